"""Read a JSON Lines log, plain or zstd, so that a bad line costs that line and nothing else."""

import json
import os
from collections.abc import Callable, Container, Iterator
from typing import TypeVar

import msgspec
import zstandard

MAX_LINE_BYTES = 1 << 30
MAX_LOG_BYTES = 8 << 30

_CHUNK = 8 << 20
_SURVEY_AFTER = 32 << 20
# zstd can expand 32,768-fold, so this bounds one piece at 32 MiB.
_COMPRESSED_PIECE = 1 << 10

Record = TypeVar("Record")
Skip = Callable[[str, int | None], None]


class Refused(Exception):
    """The whole file is past a limit."""


class _Typed(msgspec.Struct):
    type: str


def records(path: str, decoder: msgspec.json.Decoder[Record], used: Container[str], skip: Skip) -> Iterator[Record]:
    """The log's records. A record that doesn't fit the decoder is a fault only if its type is in `used`."""
    lines_before, previous = 0, b""
    for chunk in _chunks(path, skip):
        lines_before += previous.count(b"\n")
        previous = chunk
        try:
            yield from decoder.decode_lines(chunk)
        except (ValueError, RecursionError):
            lines = chunk.split(b"\n")
            for number, line in enumerate(lines, 1):
                decoded = _decode(line, decoder, used)
                if isinstance(decoded, str):
                    unfinished = number == len(lines) and decoded == "not JSON"
                    skip("unfinished last line" if unfinished else decoded, lines_before + number)
                elif decoded is not None:
                    yield decoded


def _decode(line: bytes, decoder: msgspec.json.Decoder[Record], used: Container[str]) -> Record | str | None:
    """The record, or why there is none, or None for a line that doesn't matter."""
    if not line.strip():
        return None
    try:
        try:
            return decoder.decode(line)
        except ValueError:
            # Clients cut text in the middle of a character, which only the standard library accepts.
            value = json.loads(line.strip(b"\0").decode("utf-8-sig", "replace"))
            line = json.dumps(value, ensure_ascii=False).encode(errors="replace")
            if msgspec.json.decode(line, type=_Typed).type not in used:
                return None
            return decoder.decode(line)
    except RecursionError:
        return "nested deeper than the limit of about 1,000 levels"
    except msgspec.ValidationError as error:
        return f"unexpected value at {str(error).partition(' - at ')[2] or 'the top level'}"
    except ValueError:
        return "not JSON"


def _chunks(path: str, skip: Skip) -> Iterator[bytes]:
    """Runs of whole lines; only the last may lack its newline."""
    if os.path.getsize(path) > MAX_LOG_BYTES:
        raise _too_large()
    overlong: set[int] | None = None
    held: list[bytes] = []
    offset = line_start = held_start = 0
    for piece in _pieces(path, skip):
        offset += len(piece)
        if overlong is None and (offset if _compressed(path) else offset - line_start) > _SURVEY_AFTER:
            overlong = _overlong_lines(path)
        end = piece.rfind(b"\n") + 1
        if overlong and line_start in overlong:
            kept = b"".join(held)
            held = [kept[: kept.rfind(b"\n") + 1]]
            piece = piece[piece.find(b"\n") :] if end else b""
            end = piece.rfind(b"\n") + 1
        if end:
            line_start = offset - len(piece) + end
        if end and offset - held_start >= _CHUNK:
            chunk, held, held_start = b"".join([*held, piece[:end]]), [piece[end:]], line_start
            yield chunk
        else:
            held.append(piece)
    for _ in overlong or ():
        skip(f"longer than the limit of {MAX_LINE_BYTES >> 20:,} MiB for a line", None)
    yield b"".join(held)


def _overlong_lines(path: str) -> set[int]:
    """Where the lines past the limit start, found without holding any of them."""
    starts, offset, line_start = set(), 0, 0
    for piece in _pieces(path, lambda cause, line: None):
        first_end = piece.find(b"\n")
        if offset + (len(piece) if first_end < 0 else first_end) - line_start > MAX_LINE_BYTES:
            starts.add(line_start)
        if first_end >= 0:
            line_start = offset + piece.rfind(b"\n") + 1
        offset += len(piece)
        if offset > MAX_LOG_BYTES:
            raise _too_large()
    return starts


def _pieces(path: str, skip: Skip) -> Iterator[bytes]:
    with open(path, "rb") as file:
        if not _compressed(path):
            yield from iter(lambda: file.read(_CHUNK), b"")
            return
        decompressor, frame = zstandard.ZstdDecompressor(), None
        try:
            for data in iter(lambda: file.read(_COMPRESSED_PIECE), b""):
                while data:
                    frame = frame or decompressor.decompressobj()
                    yield frame.decompress(data)
                    data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
        except zstandard.ZstdError:
            skip("damaged compressed data; the rest of the file is unreadable", None)
        else:
            if frame is not None:
                skip("unfinished last compressed frame", None)


def _compressed(path: str) -> bool:
    return path.endswith((".zst", ".zstd"))


def _too_large() -> Refused:
    return Refused(f"larger than the limit of {MAX_LOG_BYTES >> 20:,} MiB, uncompressed, for a log")
