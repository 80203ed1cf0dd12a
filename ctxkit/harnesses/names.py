"""Names for projects and files that give away neither a home folder nor its user."""

import functools
import posixpath
import re
from pathlib import Path

from ctxkit.harnesses.rows import UNKNOWN

_HOME = re.compile(r"^(?:(?:[A-Za-z]:|/mnt/\w|/\w|/var|/usr)?/(?:home|Users)/[^/]+|/root)(?=/|$)")
# Agents name their own folders after a path, with dashes for separators.
_DASHED_HOME = re.compile(r"-(?:home|Users)-[^/]*")
_WORKTREE = re.compile(r"/(?:\.claude/|\.)worktrees/.*")
_BARE_NAME = re.compile(r"(?:(?<=/skills/)[^/]+/(?=SKILL\.md$))?[^/]*$")


@functools.lru_cache(maxsize=4096)
def project_name(cwd: str | None) -> str:
    return (posixpath.basename(_WORKTREE.sub("", _tidy(cwd))) or "/") if cwd else UNKNOWN


@functools.lru_cache(maxsize=65536)
def file_name(path: str, cwd: str | None) -> str:
    """Relative to the project, or the bare name for a file elsewhere."""
    project, full = _tidy(cwd or "/"), _tidy(path)
    if not re.match(r"[/~]|[A-Za-z]:/", full):
        full = _tidy(posixpath.join(project, full))
    inside = full.startswith(project + "/")
    return _DASHED_HOME.sub("-", full[len(project) + 1 :] if inside else "…/" + _BARE_NAME.findall(full)[0])


def without_home(path: str | Path) -> str:
    """A path to show a person, with the home folder as ~."""
    return _DASHED_HOME.sub("-", _tidy(str(path)))


def _tidy(path: str) -> str:
    path = posixpath.normpath(path.replace("\\", "/"))
    own_home = Path.home().as_posix()
    if own_home != "/" and (path + "/").startswith(own_home + "/"):
        return "~" + path[len(own_home) :]
    return _HOME.sub("~", path)
