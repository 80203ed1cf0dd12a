"""Read a client's settings files, to learn where its request would go."""

import getpass
import json
import plistlib
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from ctxkit.errors import BadInput

Settings = dict[str, Any]

SYSTEM_ROOT = Path("/")

_PARSERS: dict[str, Callable[[bytes], object]] = {
    ".json": lambda content: json.loads(content.strip() or b"{}"),
    ".toml": lambda content: tomllib.loads(content.decode()),
    ".plist": plistlib.loads,
}


def refusal(where: object, cause: str) -> BadInput:
    return BadInput(
        f"Capture refused, as the request could reach a paid endpoint or leave this machine: {where} {cause}."
    )


def content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except OSError as error:
        raise refusal(path, f"cannot be checked ({error.strerror})") from error


def read(paths: Iterable[Path]) -> dict[Path, Settings]:
    """The files that exist. One that cannot be parsed is refused, since the client may be more lenient."""
    found = {}
    for path in paths:
        if (content := content_of(path)) is None:
            continue
        try:
            parsed = _PARSERS.get(path.suffix, _PARSERS[".json"])(content)
        except (ValueError, ExpatError) as error:
            raise refusal(path, "cannot be parsed, so it cannot be checked") from error
        if not isinstance(parsed, dict):
            raise refusal(path, "is not a table of settings, so it cannot be checked")
        found[path] = parsed
    return found


def table(settings: Settings, key: str) -> Settings:
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


def in_project(*relative: str) -> list[Path]:
    """Clients differ in where they take a project to start, so look in every folder above this one."""
    return [folder / name for folder in (Path.cwd(), *Path.cwd().parents) for name in relative]


def managed_preferences(domain: str) -> list[Path]:
    """Where device management puts an application's settings on macOS."""
    folder = SYSTEM_ROOT / "Library/Managed Preferences"
    if not folder.is_dir():
        return []
    return [folder / f"{domain}.plist", folder / getpass.getuser() / f"{domain}.plist"]
