"""Follow one Claude Code context, row by row."""

import re
from typing import Any

import msgspec

from ctxkit.harnesses.claude_code.records import Attachment, Content, Message, Row, Usage
from ctxkit.harnesses.claude_code.resident import resident_parts, sent_text, shape_parts, tool_parts
from ctxkit.harnesses.claude_code.usage import context_of, miss_reason, request_from, speed_of
from ctxkit.harnesses.parts import Part
from ctxkit.harnesses.reading import NO_USAGE, Reading
from ctxkit.harnesses.reads import Read, may_read, read_by
from ctxkit.harnesses.rows import BUILTIN, UNKNOWN, Item, Request
from ctxkit.harnesses.thread import Thread, key_of

KNOWN_COPY = 2**62  # as `opened`, it loses to any other copy of the request
_NOT_TYPED = ("<local-command", "<task-notification", "<system-reminder", "<teammate", "<bash-std", "[Request interr")
_SERVERS_CAME_OR_WENT = ("deferred_tools_delta", "mcp_instructions_delta")
_COMMAND = re.compile(r"<command-name>/?([\w:.-]+)</command-name>")


class Reply(msgspec.Struct, gc=False):
    request: Request
    context: int
    size: int
    reused: bool
    recognised: bool = False
    iterations: list[Usage] | None = None


def _key(name: str, context: int, time: int | None) -> int:
    """The API's own ids are unique. A gateway's may be a counter, or the same for every reply."""
    return (
        key_of("claude-code", name) if len(name) >= 16 and time is None else key_of("claude-code", name, context, time)
    )


class Conversation:
    def __init__(self, reading: Reading, thread: Thread) -> None:
        self.reading, self.thread, self.owners = reading, thread, reading.owners
        self._replies: dict[str, Reply] = {}
        self._with_iterations: list[Reply] = []
        self._spans: dict[str, tuple[int, int]] = {}
        self._calls: dict[str, tuple[str, str, Read | None]] = {}
        self._results: dict[str, Item] = {}
        self._deferred: dict[str, Part] = {}
        self._just_loaded: list[str] = []
        self._shape: bytes | None = None
        self._command: str | None = None
        self._answered = False

    def follow(self, row: Row, shape: bytes | None) -> None:
        thread, uuid = self.thread, row.uuid
        start = len(thread.items)
        if row.cwd:
            thread.cwd, thread.version = thread.cwd or row.cwd, row.version
        if row.type == "assistant":
            if row.message is None:
                self.reading.skip(NO_USAGE)
            elif row.message.model != "<synthetic>":
                self._assistant(row, row.message, shape, uuid not in self._spans)
        elif uuid in self._spans:
            return
        elif row.type == "user":
            if row.message:
                self._user(row, row.message)
        elif row.attachment:
            self._attachment(row, row.attachment)
        elif row.subtype == "compact_boundary":
            thread.compact(self._preserved(row.compact_metadata or {}))
        elif row.subtype == "microcompact_boundary":
            cleared = (row.microcompact_metadata or {}).get("compactedToolIds", ())
            thread.drop(self._results[call] for call in cleared if call in self._results)
            thread.note("pruning")
        if uuid and uuid not in self._spans:
            self._spans[uuid] = (start, len(thread.items))

    def compaction_request(self, request: Request, prompt: str) -> None:
        instruction = self.thread.add("injection", prompt, "compaction prompt")
        self.thread.bill(request, self.thread.begin_step())
        self.thread.drop([instruction])

    def finish(self) -> None:
        for reply in self._replies.values():
            if not reply.recognised:
                self.reading.skip(NO_USAGE)
        # A reply with several iterations was several requests, and its top-level usage is not their sum.
        for reply in self._with_iterations:
            whole, iterations = reply.request, reply.iterations or []
            last = max((at for at, usage in enumerate(iterations) if usage.type in ("message", None)), default=0)
            for at, usage in enumerate(iterations):
                kind = "step" if at == last else "compaction" if usage.type == "compaction" else "side"
                key = whole.key if at == last else key_of(whole.key, at)
                request = request_from(usage, key, whole.time, whole.model, kind)
                request.opened = whole.opened
                if usage.speed is None and usage.model is None:
                    request.speed = whole.speed
                if at == last:
                    self.thread.bill(request, whole.step).turn = whole.turn
                else:
                    self.reading.bill_aside(self.thread, request)

    def _assistant(self, row: Row, message: Message, shape: bytes | None, is_new: bool) -> None:
        thread = self.thread
        self._bill(row, message, shape)
        if not is_new:
            return
        content = message.content
        for block in [Content("text", content)] if isinstance(content, str) else content or ():
            if block.type == "tool_use":
                self._call(block)
            elif block.type == "text":
                thread.add_output("reply", block.text)
            elif block.type in ("thinking", "redacted_thinking"):
                thread.add_output("reasoning", block.thinking or None)

    def _bill(self, row: Row, message: Message, shape: bytes | None) -> None:
        usage = message.usage or Usage()
        name = message.id or row.request_id or row.uuid or f"{row.session_id} {row.timestamp}"
        context = context_of(usage)
        size = context + (usage.output_tokens or 0)
        reply = self._replies.get(name)
        # Some gateways give every reply the same id; the context tells them apart.
        reused = reply is not None and self._answered and context != reply.context and min(context, reply.context) > 0
        self._answered = False
        if reply is None or reused:
            self._prepare_step(shape)
            if reply:
                reply.request.key = _key(name, reply.context, reply.request.time)
            time = self.reading.time(row.timestamp)
            request = request_from(usage, _key(name, context, time if reused else None), time, message.model or UNKNOWN)
            if row.request_session_id not in (None, row.session_id):
                request.opened = KNOWN_COPY
            self.thread.bill(request, self.thread.begin_step())
            reply = self._replies[name] = Reply(request, context, size, reused)
        elif size > reply.size:
            first = reply.request
            request = request_from(
                usage, _key(name, context, first.time if reply.reused else None), first.time, first.model
            )
            request.opened, request.miss_reason = first.opened, first.miss_reason
            reply.request, reply.context, reply.size = self.thread.bill(request, first.step), context, size
        reply.recognised |= usage.input_tokens is not None and usage.output_tokens is not None
        if message.diagnostics:
            reply.request.miss_reason = miss_reason(message.diagnostics)
        if usage.iterations and len(usage.iterations) > 1 and size >= reply.size:
            if reply.iterations is None:
                self._with_iterations.append(reply)
            reply.iterations, reply.request.speed = usage.iterations, speed_of(usage)

    def _prepare_step(self, shape: bytes | None) -> None:
        thread = self.thread
        if shape is not None and shape is not self._shape:
            if self._shape is None and thread.steps:
                thread.start()  # a fork's own first request: the copied ones came without their shapes
            system, tools = shape_parts(shape, self.owners)
            thread.declare("instructions", system)
            thread.declare("tools", (tool for tool in tools if not tool.deferred))
            self._deferred.update((tool.name, tool) for tool in tools if tool.deferred)
            self._shape = shape
        if self._just_loaded:
            unknown = (Part("tool", name, self.owners.tool(name), None, True) for name in self._just_loaded)
            thread.open_groups(thread.add_blocks(self._deferred.get(part.name, part) for part in unknown))
            self._just_loaded = []

    def _call(self, block: Content) -> None:
        if block.id in self._calls and block.id not in self._results:
            return
        name, arguments = block.name or UNKNOWN, bytes(block.input)
        owner, read = self.owners.tool(name), None
        if may_read(name):
            read = read_by(name, msgspec.json.decode(arguments))
        elif name == "Skill":
            fields = msgspec.json.decode(arguments)
            skill = str(fields.get("skill") or fields.get("command") or UNKNOWN).removeprefix("/")
            self.thread.use_skill(skill, self.owners)
        self.thread.add_output("tool_call", name + arguments.decode(errors="replace"), name, owner)
        self._calls[block.id or ""] = (name, owner, read)

    def _user(self, row: Row, message: Message) -> None:
        self._answered = True
        content = message.content
        for block in [Content("text", content)] if isinstance(content, str) else content or ():
            if block.type == "tool_result":
                self._result(block)
            elif block.text is not None:
                self._text(row, block.text)
            else:
                self.thread.add("image", None)

    def _text(self, row: Row, text: str) -> None:
        thread = self.thread
        if row.is_compact_summary:
            thread.add("summary", text)
        elif row.is_meta or text.startswith(_NOT_TYPED):
            is_skill = text.startswith("Base directory for this skill")
            if is_skill and self._command:
                thread.use_skill(self._command, self.owners)
            thread.add("injection", text, "skill body" if is_skill else "notice")
            self._command = None
        else:
            # A prompt that follows on from an earlier row takes back what came between.
            parent = self._spans.get(row.parent_uuid or "")
            if parent and any(
                item.kind == "prompt" and item.first <= thread.steps for item in thread.items[parent[1] :]
            ):
                thread.revert(parent[1])
            command = _COMMAND.search(text, 0, 400) if text.startswith("<") else None
            self._command = command[1] if command else None
            thread.add("prompt", text)

    def _result(self, block: Content) -> None:
        thread, call, text = self.thread, block.tool_use_id or "", block.content
        name, owner, read = self._calls.get(call, (UNKNOWN, BUILTIN, None))
        if not isinstance(text, str):
            parts = [part for part in (text if isinstance(text, list) else [text]) if isinstance(part, dict)]
            self._just_loaded += [str(part.get("tool_name")) for part in parts if part.get("type") == "tool_reference"]
            for part in parts:
                if part.get("type") in ("image", "document"):
                    thread.add("image", None, name, owner)
            text = "\n".join(part["text"] for part in parts if isinstance(part.get("text"), str))
        item = self._results[call] = thread.add("error" if block.is_error else "tool_result", text, name, owner)
        if read and text and not block.is_error:
            thread.mark_read(item, read, text)
            item.repeat |= text.startswith("File unchanged since")

    def _attachment(self, row: Row, attachment: Attachment) -> None:
        if attachment.type == "deferred_tools_record":
            tools = tool_parts(attachment.entries, self.owners)
            self._deferred.update((tool.name, tool._replace(deferred=True)) for tool in tools)
        elif (parts := resident_parts(row, attachment, self.owners)) is not None:
            self.thread.add_blocks(parts)
            if attachment.type in _SERVERS_CAME_OR_WENT and self.thread.steps and self._shape is None:
                self.thread.note("tools_changed")  # with no shapes in the log, this is the only sign of it
        elif (text := sent_text(row, attachment)) is not None:
            self.thread.add("injection", text, attachment.type.replace("_", " "))
            if attachment.type == "read_truncation_notice" and attachment.tool_use_id in self._results:
                self._results[attachment.tool_use_id].truncated = True

    def _preserved(self, metadata: dict[str, Any]) -> set[int]:
        """Positions of the items that a compaction kept."""
        spans = [self._spans.get(uuid) for uuid in (metadata.get("preservedMessages") or {}).get("uuids", ())]
        segment = metadata.get("preservedSegment") or {}
        head, tail = self._spans.get(segment.get("headUuid", "")), self._spans.get(segment.get("tailUuid", ""))
        if not spans and head and tail:
            spans = [(head[0], tail[1])]
        return {at for span in spans if span for at in range(*span)}
