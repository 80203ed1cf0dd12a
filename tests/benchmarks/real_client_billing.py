"""Bill Anthropic Messages requests from the wire alone. Of ctxkit, only the tokenizer is used."""

import hashlib
import json
from collections import Counter

from ctxkit.tokens import count

DOLLARS_PER_MILLION = {
    "input_tokens": 4.0,
    "cache_read_input_tokens": 0.20,
    "cache_creation_input_tokens": 5.0,
    "output_tokens": 20.0,
}
SHORTEST_CACHED = 1024
LOOKBACK = 20  # blocks that a breakpoint searches for an earlier entry


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(block):
    match block.get("type"):
        case "text":
            return block["text"]
        case "tool_use":
            return block["name"] + compact(block["input"])
        case "tool_result":
            return "".join(map(text_of, as_blocks(block.get("content", ""))))
    return compact({key: value for key, value in block.items() if key != "cache_control"})


def blocks_of(request):
    """(role, block) in the order of the cached prefix: tools, system, messages."""
    yield from (("tool", tool) for tool in request.get("tools", []))
    for block in as_blocks(request.get("system", [])):
        # This block is addressed to the API and not to the model, and may differ from one request to the next.
        if not block["text"].startswith("x-anthropic-billing-header"):
            yield "system", block
    for message in request["messages"]:
        yield from ((message["role"], block) for block in as_blocks(message["content"]))


class Bill:
    """One run's usage, with a prefix cache that starts empty. A run is too short for an entry to expire."""

    def __init__(self):
        self.requests = []
        self._cached = set()

    def charge(self, request, reply):
        digest = hashlib.sha256(request["model"].encode())
        prefixes, breakpoints, context = [], [], 0
        for role, block in blocks_of(request):
            text = text_of(block)
            digest.update(compact([role, text]).encode())
            context += count(text)
            if "cache_control" in block:
                breakpoints.append(len(prefixes))
            prefixes.append((digest.digest(), context))
        if "cache_control" in request:
            breakpoints.append(len(prefixes) - 1)

        searched = [prefix for end in breakpoints for prefix in prefixes[max(0, end - LOOKBACK) : end + 1]]
        read = max((size for key, size in searched if key in self._cached), default=0)
        stored = {key: size for key, size in (prefixes[end] for end in breakpoints) if size >= SHORTEST_CACHED}
        self._cached.update(stored)
        written = max([read, *stored.values()]) - read
        usage = {
            "input_tokens": context - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": sum(count(text_of(block)) for block in reply),
        }
        self.requests.append(usage)
        return usage | {"cache_creation": {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0}}

    @property
    def tokens(self):
        return sum(map(Counter, self.requests), Counter())

    @property
    def dollars(self):
        return sum(rate * self.tokens[kind] for kind, rate in DOLLARS_PER_MILLION.items()) / 1e6
