"""Write captures: private, without identifiers, and never over an earlier one."""

import itertools
import json
import os
from datetime import UTC, datetime
from pathlib import Path

from ctxkit.errors import BadInput
from ctxkit.folders import write_atomically

# Dropped at the top level only: deeper down, these are the names of tools' parameters.
_IDENTIFYING = {"metadata", "client_metadata", "prompt_cache_key", "safety_identifier", "user"}


def prepare(out: Path) -> None:
    """Find a bad folder out before any server is started."""
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot use {out} as the folder for captures: {error.strerror}.") from error
    if not os.access(out, os.W_OK | os.X_OK):
        raise BadInput(f"Cannot use {out} as the folder for captures: it is not writable.")


def save(out: Path, harness: str, documents: dict[str, object]) -> list[Path]:
    """One file per document, named HARNESS-TIME-KIND.json."""
    moment = f"{harness}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    stems = itertools.chain([moment], (f"{moment}.{number}" for number in itertools.count(2)))
    stem = next(stem for stem in stems if not any(out.glob(f"{stem}-*")))
    paths = [out / f"{stem}-{kind}.json" for kind in documents]
    for path, document in zip(paths, documents.values(), strict=True):
        if isinstance(document, dict):
            document = {key: value for key, value in document.items() if key not in _IDENTIFYING}
        # Half a surrogate pair has no UTF-8 form; its backslash form is also its JSON escape.
        content = json.dumps(document, ensure_ascii=False, indent=1).encode(errors="backslashreplace")
        try:
            write_atomically(path, content + b"\n")
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}.") from error
    return paths
