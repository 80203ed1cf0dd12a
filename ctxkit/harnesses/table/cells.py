"""What can be wrong with a row or a cell, and how a file's own cells settle an ambiguous one."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ctxkit.harnesses.rows import Problem


class BadRow(ValueError):
    """The message is the cause, and holds no text of the file."""


class Ambiguous(Exception):
    """The message quotes the value and names the parameter that settles it."""


class Skipped:
    """The rows left out of one file, as one problem for each cause."""

    def __init__(self, path: Path) -> None:
        self._file = path.name
        self.by_cause: dict[str, Problem] = {}

    def add(self, line: int, cause: str) -> None:
        self.by_cause.setdefault(cause, Problem(self._file, cause, count=0, line=line)).count += 1


def convention(cells: Iterable[str], readings: Callable[[str], Mapping[str, object]]) -> str | None:
    """The convention that some cells can be read in alone, if they all agree on it."""
    needed = {name for options in map(readings, cells) if len(options) == 1 for name in options}
    return needed.pop() if len(needed) == 1 else None
