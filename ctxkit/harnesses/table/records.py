"""Find the columns of a CSV or JSON Lines file, and hand over each row's cells in the order of COLUMNS."""

import csv
import difflib
import functools
import itertools
import operator
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ctxkit.errors import BadInput
from ctxkit.harnesses.table.cells import Skipped

MAX_TABLE_BYTES = 256 * 2**20
MAX_LINES_ABOVE_HEADER = 100
COUNTS = ("input_uncached", "cache_read", "cache_write", "output", "cache_write_1h", "reasoning")
COLUMNS = ("time", "session", "model", "project", *COUNTS)
OPTIONAL = frozenset({"project", "cache_write", "cache_write_1h", "reasoning"})
_DELIMITERS = ",;\t|"
_TOTALS_LABEL = re.compile(r"\W*((grand |sub)?totals?|sum|summe|gesamt\w*)\b|[合总總小][计計]", re.IGNORECASE)

Record = tuple[int, Sequence[str]]  # a line number and its cells


def read_records(path: Path, columns: dict[str, str], skipped: Skipped) -> Iterator[Record]:
    layout, lines = _Layout(path, columns), _lines(path)
    first = next(filter(None, map(str.strip, lines)), None)
    if first is None:
        return iter(())
    if re.match(r"\[\s*(\{|\]|$)", first) or first == "{":
        raise BadInput(f"{path} is one JSON document. Write one object on each line, as `jq -c '.[]'` does.")
    is_json = first.startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson")
    return (_json_records if is_json else _csv_records)(lines, layout, skipped)


def _lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise BadInput(f"{path} is over {MAX_TABLE_BYTES // 2**20} MB. Split it, and list each part as a source.")
        with path.open(encoding="utf-8-sig") as file:
            return file.readlines()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise BadInput(f'{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as "CSV UTF-8").') from None


class _Layout:
    """Which header holds which column."""

    def __init__(self, path: Path, columns: dict[str, str]) -> None:
        for name in columns:
            if name not in COLUMNS:
                raise BadInput(f"`columns` of {path} has the key {name!r}. Its keys are: {', '.join(COLUMNS)}.")
        self.path = path
        self.headers = {name: columns.get(name, name) for name in COLUMNS}
        self.required = [name for name in COLUMNS if name not in OPTIONAL or name in columns]

    def positions(self, header: Sequence[str]) -> list[int]:
        """Where each column is, or -1."""
        positions = []
        for wanted in self.headers.values():
            alike = [position for position, cell in enumerate(header) if _plain(cell) == _plain(wanted)]
            found = [position for position in alike if header[position] == wanted] or alike
            if len(found) > 1:
                raise BadInput(f"{self.path} has {len(found)} columns named {wanted!r}. Rename all but one.")
            positions.append(found[0] if found else -1)
        return positions

    def likeness(self, header: Sequence[str]) -> tuple[int, int]:
        cells = set(map(_plain, header)) - {""}
        return sum(_plain(wanted) in cells for wanted in self.headers.values()), sum(not c[0].isdigit() for c in cells)

    def require(self, header: Sequence[str]) -> None:
        present = {_plain(cell): cell.strip() for cell in header if cell.strip()}
        spare = present.keys() - map(_plain, self.headers.values()) or present.keys()
        complaints, mapping = [], []
        for name in self.required:
            if (wanted := _plain(self.headers[name])) not in present:
                nearest = [present[key][:60] for key in difflib.get_close_matches(wanted, spare, n=1, cutoff=0)]
                complaints.append(repr(self.headers[name]) + "".join(f" (nearest: {cell!r})" for cell in nearest))
                mapping.append(f"{name}: HEADER")
        if complaints:
            raise BadInput(
                f"{self.path} has no column {', '.join(complaints)}. "
                f"Give the file's own headers in the source's `columns`: {{{', '.join(mapping)}}}."
            )


@functools.lru_cache(maxsize=1024)
def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


def _csv_records(lines: list[str], layout: _Layout, skipped: Skipped) -> Iterator[Record]:
    top = lines[: MAX_LINES_ABOVE_HEADER + 1]
    declared = re.match(r'"?sep=(.)', top[0], re.IGNORECASE)
    delimiters = declared[1] if declared and declared[1] not in '" ' else _DELIMITERS
    candidates = ((line, row, delimiter) for delimiter in delimiters for line, row in _rows(top, 0, delimiter))
    header_line, header, delimiter = max(candidates, key=lambda candidate: layout.likeness(candidate[1]))
    layout.require(header)
    positions = layout.positions(header)
    pick, width = operator.itemgetter(*positions), len(header)
    named_width = max(position for position, cell in enumerate(header) if cell.strip()) + 1
    for line, row in itertools.islice(_rows(lines, header_line - 1, delimiter), 1, None):
        if len(row) != width:
            # An unquoted 1,234 would shift every later count into the wrong column.
            if len(row) > width and "".join(row[named_width:]).strip():
                skipped.add(line, "more cells than the header has")
                continue
            if not row and lines[line - 1].strip():
                skipped.add(line, "a cell is too long")
            row += [""] * (width - len(row))
        if row[positions[0]][:1].isdigit() or _is_request(row, header, row[positions[0]]):
            row.append("")  # what an absent column's -1 picks
            yield line, pick(row)


def _is_request(row: list[str], header: list[str], time: str) -> bool:
    """False for an empty row, the header again, or a row of totals."""
    if not "".join(row).strip() or list(map(_plain, row)) == list(map(_plain, header)):
        return False
    return not any(map(_TOTALS_LABEL.match, [time] if time.strip() else row))


def _rows(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Rows with the number of their first line. A stray quote spoils its own line, not all those after it."""
    while start < len(lines):
        offset = start
        remaining = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(remaining, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                yield start + 1, row
                start = offset + reader.line_num
        except csv.Error:
            fits = len(lines[start]) <= csv.field_size_limit()
            yield (
                start + 1,
                next(csv.reader([lines[start]], delimiter=delimiter, skipinitialspace=True)) if fits else [],
            )
            start += 1


def _json_records(lines: list[str], layout: _Layout, skipped: Skipped) -> Iterator[Record]:
    decode = msgspec.json.Decoder(dict[str, Any]).decode
    positions: dict[tuple[str, ...], list[int]] = {}
    for line, text in enumerate(lines, 1):
        if not (text := text.strip().lstrip("\ufeff").rstrip(",")):
            continue
        try:
            row = decode(text)
        except (msgspec.DecodeError, RecursionError):
            skipped.add(line, "not a JSON object")
            continue
        if (keys := tuple(row)) not in positions:
            positions[keys] = layout.positions(keys)
        values = [*row.values(), ""]
        yield line, [_cell(values[position]) for position in positions[keys]]
    if positions:
        layout.require([key for keys in positions for key in keys])


def _cell(value: object) -> str:
    if isinstance(value, float):
        # Six decimals cannot be mistaken for a group of thousands.
        return str(int(value)) if value.is_integer() else f"{value:.6f}"
    return "" if value is None else str(value)
