"""Open one source's part of the store: locked, checked, and set aside if it is damaged."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from ctxkit.errors import KitError
from ctxkit.folders import data_folder, write_atomically
from ctxkit.ledger import manifest
from ctxkit.ledger.manifest import Manifest
from ctxkit.progress import say


@dataclass
class Partition:
    folder: Path
    manifest: Manifest

    def file(self, segment: str, table: str) -> Path:
        return self.folder / f"{segment}.{table}.parquet"

    def commit(self, discard: tuple[str, ...] = ()) -> None:
        """Make the changes to the manifest last, and only then delete the segments that it no longer needs."""
        write_atomically(self.folder / manifest.FILE, msgspec.json.encode(self.manifest))
        for segment in discard:
            for file in self.folder.glob(f"{segment}.*"):
                file.unlink()

    def set_aside(self, segment: str, cause: str) -> None:
        """Move one damaged segment away. The logs that it came from are read again, where they still exist."""
        aside = _aside(self.folder)
        aside.mkdir(mode=0o700)
        write_atomically(aside / manifest.FILE, msgspec.json.encode(self.manifest))
        for file in self.folder.glob(f"{segment}.*"):
            file.rename(aside / file.name)
        del self.manifest.segments[segment]
        self.manifest.logs = {path: entry for path, entry in self.manifest.logs.items() if entry.segment != segment}
        self.commit()
        _report_damage(aside, cause)


def store_folder() -> Path:
    return data_folder() / "ledger"


def folder_of(store: Path, harness: str, root: Path) -> Path:
    return store / f"{harness}-{hashlib.blake2b(os.fsencode(root), digest_size=6).hexdigest()}"


def all_folders(store: Path) -> list[Path]:
    return sorted(folder for folder in store.glob("*-*") if folder.is_dir())


@contextmanager
def opened(folder: Path, harness: str, root: Path) -> Iterator[Partition]:
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _locked(folder):
            yield _open(folder, harness, root)
    except OSError as error:
        raise KitError(f"{folder}: cannot update the ledger: {error.strerror}. What it held is unharmed.") from None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder.with_name(f".{folder.name}.lock"), mode=0o600)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        say("Waiting for another ctxkit run to finish with the ledger.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _open(folder: Path, harness: str, root: Path) -> Partition:
    folder.mkdir(mode=0o700, exist_ok=True)
    if any(folder.glob("[!.]*")):
        try:
            return _without_orphans(Partition(folder, manifest.read(folder)))
        except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
            _report_damage(folder.rename(_aside(folder)), "its manifest is unreadable")
            folder.mkdir(mode=0o700)
    partition = Partition(folder, Manifest(manifest.FORMAT, harness, os.fsencode(root).decode(errors="replace")))
    partition.commit()
    return partition


def _without_orphans(partition: Partition) -> Partition:
    """Delete what a killed run wrote and never committed."""
    for draft in partition.folder.glob(".*.[0-9]*"):
        draft.unlink()
    if all(partition.file(segment, "requests").exists() for segment in partition.manifest.segments):
        for file in partition.folder.glob("*.parquet"):
            if file.name.partition(".")[0] not in partition.manifest.segments:
                file.unlink()
    return partition


def _aside(folder: Path) -> Path:
    damaged = folder.parent / "damaged"
    damaged.mkdir(mode=0o700, exist_ok=True)
    return damaged / f"{folder.name}.{time.time_ns()}"


def _report_damage(aside: Path, cause: str) -> None:
    say(
        f"Part of the ledger is damaged ({cause}). It was set aside in {aside}; "
        "the logs that still exist are read again."
    )
