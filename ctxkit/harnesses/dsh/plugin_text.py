"""Trace a tool name or a prompt paragraph to the plugin whose files hold it: DSH's logs name no owner."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

MAX_PLUGIN_BYTES = 8 * 2**20
MAX_PLUGIN_FILES = 2_000
_CODE = (".js", ".mjs", ".cjs", ".ts")
_PROSE = (".md", ".txt")
_NOT_SHIPPED_TO_THE_MODEL = re.compile(r"\.|node_modules$|(tests?|docs?)$|readme|changelog|license", re.IGNORECASE)
# Stretches that read the same in a string literal as in the prompt, and are too long to match by chance.
_PHRASE = re.compile(r"[^\n\t\"'`\\]{16,}")


class PluginText:
    def __init__(self, folders: list[tuple[str, Path]]) -> None:
        self._code: dict[str, bytes] = {}
        self._prose: dict[str, bytes] = {}
        self._authors: dict[str, str | None] = {}
        for owner, folder in folders:
            # One copy is enough of a plugin that several profiles have.
            if not self._code.get(owner):
                self._code[owner], self._prose[owner] = _read(folder, _CODE), _read(folder, _PROSE)

    def declarer(self, tool: str) -> str | None:
        """The one plugin that quotes the name; of several, the one that gives it as a name."""
        literal = rb"[\"'`]%b[\"'`]" % re.escape(tool.encode(errors="replace"))
        owners = list(self._code)
        for pattern in (literal, rb"name[\"']?\s*:\s*" + literal):
            owners = [owner for owner in owners if re.search(pattern, self._code[owner])]
            if len(owners) == 1:
                return owners[0]
        return None

    def author(self, paragraph: str) -> str | None:
        """The plugin that holds most of the paragraph, if that is over half of it."""
        if paragraph not in self._authors:
            phrases = [phrase.encode(errors="replace") for phrase in _PHRASE.findall(paragraph)]
            held = {
                owner: sum(len(phrase) for phrase in phrases if phrase in code or phrase in self._prose[owner])
                for owner, code in self._code.items()
            }
            majority = [owner for owner in held if 2 * held[owner] > sum(map(len, phrases))]
            self._authors[paragraph] = max(majority, key=held.__getitem__, default=None)
        return self._authors[paragraph]


def _read(folder: Path, endings: tuple[str, ...]) -> bytes:
    content = bytearray()
    for _, file in zip(range(MAX_PLUGIN_FILES), _files(folder), strict=False):
        if file.name.endswith(endings) and len(content) < MAX_PLUGIN_BYTES and os.path.isfile(file):
            with contextlib.suppress(OSError), file.open("rb") as stream:
                content += stream.read(MAX_PLUGIN_BYTES - len(content))
    return bytes(content)


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder) if os.path.isdir(folder) else ():
        folders[:] = sorted(name for name in folders if not _NOT_SHIPPED_TO_THE_MODEL.match(name))
        yield from (Path(parent, name) for name in sorted(names) if not _NOT_SHIPPED_TO_THE_MODEL.match(name))
