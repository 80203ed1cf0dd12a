"""Bring one agent's partition up to date with its logs, and read it."""

import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ctxkit import progress
from ctxkit.errors import KitError
from ctxkit.harnesses.harness import Harness, Log
from ctxkit.harnesses.rows import Installed, Problem
from ctxkit.ledger import scan
from ctxkit.ledger.partition import Partition

if TYPE_CHECKING:
    from ctxkit.ledger.segments import Columns
    from ctxkit.ledger.tables import Tables

_SEGMENT_BYTES = 48 << 20


def updated(partition: Partition, harness: Harness, root: Path, logs: list[Log], columns: "Columns") -> "Tables":
    while True:
        tasks = scan.changed(logs, partition.manifest)
        with scan.reading(harness.name, root, tasks) as batches:
            # Imported while the workers run.
            from ctxkit.ledger import segments

            try:
                _store(partition, batches, sum(task.size for task in tasks))
                segments.tidy(partition)
                return segments.read(partition, columns)
            except segments.Damaged as damage:
                segments.set_aside(partition, damage)
            except BrokenExecutor:
                raise KitError(f"{root}: a reader was killed, perhaps for lack of memory. Nothing was lost.") from None


def problems_in(partition: Partition, logs: list[Log]) -> list[Problem]:
    entries = partition.manifest.logs
    return [problem for log in logs if (entry := entries.get(scan.name_of(log))) for problem in entry.problems]


def inventory(partition: Partition, harness: Harness, root: Path, problems: list[Problem]) -> list[Installed]:
    """What is installed now, then what once was, each with the earliest time at which it is known to have been."""
    manifest = partition.manifest
    projects = sorted({project for entry in manifest.logs.values() for project in entry.projects})
    known = {(row.kind, row.name, row.owner): row for row in manifest.inventory}
    rows = harness.installed(root, projects, problems) if root.is_dir() else []
    for row in rows:
        earlier = known.get((row.kind, row.name, row.owner))
        row.first_seen = min(filter(None, (row.first_seen, earlier.first_seen if earlier else None)), default=None)
    for identity in known.keys() - {(row.kind, row.name, row.owner) for row in rows}:
        gone = known[identity].last_seen or time.time_ns() // 1_000_000
        rows.append(msgspec.structs.replace(known[identity], enabled=False, last_seen=gone, switch_off=None))
    rows.sort(key=lambda row: (row.owner, row.kind, row.name))
    if rows != manifest.inventory:
        manifest.inventory = rows
        partition.commit()
    return rows


def _store(partition: Partition, batches: Iterator[scan.Batch], total: int) -> None:
    from ctxkit.ledger import segments, tables

    held: list[scan.Batch] = []
    done = 0
    while True:
        if batch := next(batches, None):
            held.append(batch)
            done += batch.size
            progress.show(f"Reading {partition.manifest.harness} logs: {done / max(total, 1):.0%}")
        if held and (not batch or sum(len(rows) for part in held for rows in part.rows.values()) > _SEGMENT_BYTES):
            entries = {path: entry for part in held for path, entry in part.entries.items()}
            new = {
                name: tables.from_json_lines(name, b"".join(part.rows[name] for part in held)) for name in held[0].rows
            }
            segments.add(partition, entries, new)
            held = []
        if not batch:
            return
