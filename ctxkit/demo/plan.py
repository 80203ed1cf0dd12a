"""When each session happens, how long it is, and what is scripted to go wrong in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from random import Random
from typing import Literal

from ctxkit.demo.workspace import Project, Workspace

DAY = 86_400
FIRST_DAY = datetime(2026, 11, 21, tzinfo=UTC).timestamp()
INSTALLED_AT = FIRST_DAY - 20 * DAY
_DAYS = 28

Twist = Literal["rare-group", "skill", "delegate", "model-switch", "tool-change", "compaction", "idle"]

# Both halves make about as many requests, so their bills differ by the size of the context.
_LENGTHS = (12, 48, 22, 61, 15, 208, 27, 44, 18, 38, 14, 7, 19, 424, 11, 6, 22, 9, 16, 8)
_TOOL_CHANGE_SESSION = 13
# Session, then the step from which a twist is due.
_TWISTS: dict[int, dict[int, Twist]] = {
    1: {5: "skill", 30: "idle"},
    3: {10: "delegate", 52: "rare-group"},
    5: {20: "skill", 90: "idle", 170: "model-switch"},
    7: {36: "rare-group"},
    9: {6: "skill", 22: "model-switch"},
    _TOOL_CHANGE_SESSION: {30: "delegate", 70: "skill", 120: "tool-change", 210: "idle", 290: "compaction"},
    16: {4: "skill", 12: "idle"},
}


@dataclass(frozen=True)
class Shape:
    """How much to write.

    `sessions` is per harness. `steps` is the exact number of requests in each session, or None for the story's
    mix of lengths. A `marker` is planted in everything private, for leak tests.
    """

    harnesses: tuple[str, ...] = ("claude-code", "codex", "dsh")
    sessions: int = len(_LENGTHS)
    steps: int | None = None
    marker: str = ""

    @property
    def slim(self) -> bool:
        """Every log repeats the resident layer, so thousands of sessions get a small one instead of gigabytes."""
        return self.sessions > 1000


@dataclass(frozen=True)
class Plan:
    seed: str
    project: Project
    start: float
    steps: int
    upgraded: bool
    single_turn: bool = False
    has_added_group: bool = False
    uses_daily_group: bool = False
    opens_group: bool = False
    opening_loses_cache: bool = False
    twists: dict[int, Twist] = field(default_factory=dict)


def plan_sessions(seed: str, shape: Shape, workspace: Workspace) -> Iterator[Plan]:
    rng = Random(seed)
    for index in range(shape.sessions):
        part = index % len(_LENGTHS)
        day = round(index * (_DAYS - 1) / max(1, shape.sessions - 1))
        twists = _TWISTS.get(part, {})
        yield Plan(
            seed=f"{seed}/{index}",
            project=workspace.projects[(index + len(seed)) % len(workspace.projects)],
            start=FIRST_DAY + day * DAY + rng.randrange(3600, 12 * 3600),
            steps=shape.steps or _LENGTHS[part] + rng.randrange(4),
            upgraded=day >= _DAYS // 2,
            has_added_group=index > _TOOL_CHANGE_SESSION,
            uses_daily_group=part != 11,
            opens_group=part not in (4, 15),
            opening_loses_cache=part % 3 == 2,
            # A sub-agent's requests would come on top of a fixed number.
            twists={step: twist for step, twist in twists.items() if not (shape.steps and twist == "delegate")},
        )
