"""Cut the resident layer's text into named, owned parts."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec

from ctxkit.harnesses.rows import BUILTIN

_ENTRY = re.compile(r"- `?([\w@./:-]+?)`?(?::\s|:?$| \()")


class Part(NamedTuple):
    kind: str
    name: str
    owner: str
    text: str | None  # None: it was sent, but the log doesn't hold it
    deferred: bool = False


def compact_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def declaration(tool: dict[str, Any]) -> str:
    """A tool as the model gets it, without the flags that are meant for the API."""
    flags = ("defer_loading", "cache_control", "eager_input_streaming")
    return compact_json({key: value for key, value in tool.items() if key not in flags})


def listing(
    kind: str, title: str, text: str, owner_of: Callable[[str], str], names: list[str] | None = None
) -> list[Part]:
    """One part per "- name: description" line, and one for the text around them."""
    entries, rest, in_guide = [], [], False
    for line in text.splitlines(keepends=True):
        if line.startswith("#"):
            in_guide = line.startswith(("### How", "### Skill roots"))
        entry = None if in_guide else _ENTRY.match(line)
        if entry and (names is None or entry[1] in names):
            entries.append(Part(kind, entry[1], owner_of(entry[1]), line))
        else:
            rest.append(line)
    return [Part(kind, title, BUILTIN, "".join(rest)), *entries] if rest else entries


def by_owner(kind: str, title: str, texts: Iterable[tuple[str, str]], deferred: bool = False) -> list[Part]:
    """Join (owner, text) pairs into one part per owner."""
    joined: dict[str, list[str]] = {}
    for owner, text in texts:
        joined.setdefault(owner, []).append(text)
    return [Part(kind, title, owner, "\n".join(lines) + "\n", deferred) for owner, lines in joined.items()]
