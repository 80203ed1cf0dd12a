"""See what the store holds, and take things out of it."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from ctxkit.errors import BadInput
from ctxkit.ledger import manifest, partition, segments
from ctxkit.ledger.partition import Partition
from ctxkit.ledger.tables import Numbers, numbers


class Holding(NamedTuple):
    harness: str
    root: str
    requests: int
    first: int | None
    last: int | None


def holdings() -> list[Holding]:
    found = []
    for opened in _partitions(None):
        time = _times(opened)
        ends = (int(time.min()), int(time.max())) if len(time) else (None, None)
        found.append(Holding(opened.manifest.harness, opened.manifest.root, len(time), *ends))
    return found


def forget(root: Path | None, period: tuple[int, int] | None) -> int:
    """Delete a period, which stays out even if its logs are read again, or else a source. Counts the requests."""
    forgotten = 0
    for opened in _partitions(root):
        forgotten += len(_times(opened))
        if period is None:
            shutil.rmtree(opened.folder)
            continue
        opened.manifest.forgotten.append(period)
        for name in list(opened.manifest.segments):
            segments.rewrite(opened, [name])
        opened.commit()
        forgotten -= len(_times(opened))
    return forgotten


def _partitions(root: Path | None) -> Iterator[Partition]:
    matched = False
    for folder in partition.all_folders(partition.store_folder()):
        try:
            known = manifest.read(folder)
        except (OSError, msgspec.DecodeError):
            raise BadInput(
                f"{folder}: its manifest is unreadable. Running ctxkit usage on its source sets it aside."
            ) from None
        if root is None or root.resolve() == Path(known.root):
            matched = True
            with partition.opened(folder, known.harness, Path(known.root)) as opened:
                yield opened
    if root and not matched:
        raise BadInput(f"{root}: the ledger has no such source. ctxkit ledger lists those that it has.")


def _times(opened: Partition) -> Numbers:
    """Of each distinct request."""
    while True:
        try:
            requests = segments.read(opened, {"requests": ("key", "thread", "time")})["requests"]
            return numbers(requests, "time")[np.unique(numbers(requests, "key"), return_index=True)[1]]
        except segments.Damaged as damage:
            opened.set_aside(damage.segment, damage.cause)
