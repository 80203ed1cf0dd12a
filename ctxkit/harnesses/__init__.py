"""One package per agent: find its files, parse them, say what is installed and how to switch it off."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctxkit.harnesses.harness import Harness

AGENTS = ("claude-code", "codex", "dsh")


def agent(name: str) -> "Harness":
    harness: Harness = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").HARNESS
    return harness
