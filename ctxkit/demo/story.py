"""Play one planned session, step by step, into any agent's log."""

from collections import deque
from random import Random

from ctxkit.demo.actions import Action, CallTool, Edit, OpenGroup, Read, Shell, UseSkill, shell_read
from ctxkit.demo.log import Log
from ctxkit.demo.plan import Twist
from ctxkit.demo.prose import NOUNS
from ctxkit.demo.toolkit import Group
from ctxkit.demo.workspace import REVISIONS, Excerpt, SourceFile

_WORK = {"read": 15, "range": 15, "reread": 5, "cat": 6, "search": 18, "edit": 22, "test": 10, "error": 5, "lookup": 4}
_BETWEEN_TURNS = ("model-switch", "tool-change", "idle")
_RANGE_LINES = 24
_HOUR = 3600


class Story:
    def __init__(self, log: Log) -> None:
        self.log, self.plan = log, log.plan
        self.workspace, self.toolkit = log.stage.workspace, log.stage.toolkit
        self.rng = Random(self.plan.seed)
        self.revisions: dict[SourceFile, int] = {}
        self.files_read: deque[SourceFile] = deque(maxlen=4)
        self.queued: deque[Action] = deque()
        self.usable_groups: list[Group] = []

    def play(self) -> str:
        """Write the thread, and return its last answer."""
        log, rng, pools = self.log, self.rng, self.workspace
        self._queue_opening_moves()
        answer, turn_steps_left = "", 0
        for step in range(self.plan.steps):
            twist = self.plan.twists.get(step)
            if not turn_steps_left:
                if step:
                    self._between_turns(twist)
                log.prompt(rng.choice(pools.prompts))
                turn_steps_left = self.plan.steps if self.plan.single_turn else rng.randint(6, 22)
            last_step = step == self.plan.steps - 1
            if last_step or self.plan.twists.get(step + 1) in _BETWEEN_TURNS:
                turn_steps_left = 1
            elif twist or self.queued or log.meter.nearly_full:
                turn_steps_left = max(turn_steps_left, 2)
            turn_steps_left -= 1
            if turn_steps_left:
                self._work(twist)
            else:
                answer = rng.choice(pools.answers)
                log.step(rng.choice(pools.thoughts), answer, None)
        log.save()
        return answer

    def _queue_opening_moves(self) -> None:
        if self.plan.opens_group:
            self.queued.append(OpenGroup(self.toolkit.always_opened))
            self._start_using(self.toolkit.always_opened)
        if self.plan.uses_daily_group:
            self._start_using(self.toolkit.daily)
        if self.plan.has_added_group:
            self._start_using(self.toolkit.added_later)

    def _start_using(self, group: Group) -> None:
        self.usable_groups.append(group)
        self.queued.append(self._call(group))

    def _between_turns(self, twist: Twist | None) -> None:
        log, rng = self.log, self.rng
        # A coffee break outlasts only the shortest cache lifetime; an idle twist outlasts them all.
        coffee = not twist and rng.random() < 0.12
        log.time += rng.uniform(400, 1500) if coffee else rng.uniform(15, 200)
        if twist == "idle":
            log.time += rng.uniform(1.5, 3) * _HOUR
        elif twist == "model-switch":
            log.switch_model()
        elif twist == "tool-change" and self.toolkit.added_later not in log.groups:
            log.add_group(self.toolkit.added_later)
            self._start_using(self.toolkit.added_later)

    def _work(self, twist: Twist | None) -> None:
        log, rng, pools = self.log, self.rng, self.workspace
        if twist == "compaction" or log.meter.nearly_full:
            log.compact(pools.summary)
            return
        if twist == "delegate":
            log.delegate(rng.choice(pools.prompts), lambda child: Story(child).play())
            return
        if twist == "skill":
            self.queued.append(UseSkill(rng.choice(self.toolkit.used_skills)))
        elif twist == "rare-group":
            self.queued.extend(self._call(self.toolkit.rarely_needed) for _ in range(3))
        action = self.queued.popleft() if self.queued else self._everyday_action()
        thought = rng.choice(pools.thoughts) if rng.random() < 0.6 else ""
        log.step(thought, rng.choice(pools.remarks) if rng.random() < 0.3 else "", action)
        if isinstance(action, OpenGroup) and self.plan.opening_loses_cache:
            log.meter.lose_cache("group-opened")

    def _everyday_action(self) -> Action:
        rng, pools = self.rng, self.workspace
        file = rng.choice(self.plan.project.files)
        match rng.choices(list(_WORK), list(_WORK.values()))[0]:
            case "read":
                return self._read_whole(file)
            case "reread":
                return self._read_whole(rng.choice(self.files_read or [file]))
            case "range":
                return Read(self._range(file))
            case "cat":
                return shell_read(self._range(file) if file.big or rng.random() < 0.5 else self._whole(file))
            case "edit":
                return self._edit(file)
            case "test":
                return Shell(f"pytest -v tests{pools.marker}", rng.choice(pools.test_runs))
            case "error":
                script = f"scripts/{rng.choice(NOUNS)}{pools.marker}.py"
                return Shell(f"python {script}", f"python: can't open file '{script}': No such file", failed=True)
            case "lookup" if self.usable_groups:
                return self._call(rng.choice(self.usable_groups))
        return Shell(f"rg -n '{rng.choice(NOUNS)}{pools.marker}' src", rng.choice(pools.matches))

    def _whole(self, file: SourceFile) -> Excerpt:
        return Excerpt(file, self.revisions.get(file, 0))

    def _read_whole(self, file: SourceFile) -> Read:
        self.files_read.append(file)
        return Read(self._whole(file))

    def _range(self, file: SourceFile) -> Excerpt:
        # Few distinct ranges, so their counts come from the cache.
        first = self.rng.randrange(1, file.length - _RANGE_LINES, 2 * _RANGE_LINES)
        return Excerpt(file, self.revisions.get(file, 0) if first == 1 else 0, first, _RANGE_LINES)

    def _edit(self, file: SourceFile) -> Edit:
        old = self.revisions.get(file, 0)
        new = self.revisions[file] = (old + 1) % REVISIONS
        return Edit(file, "\n".join(file.heads[old]).rstrip(), "\n".join(file.heads[new]).rstrip())

    def _call(self, group: Group) -> CallTool:
        rng, pools = self.rng, self.workspace
        return CallTool(group, rng.choice(group.tools[:3]), rng.choice(NOUNS) + pools.marker, rng.choice(pools.lookups))
