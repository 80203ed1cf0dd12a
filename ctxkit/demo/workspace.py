"""The invented user's projects, and pools of the text that working on them produces."""

import functools
from dataclasses import dataclass
from random import Random

from ctxkit.demo.prose import FUNCTION_LINES, NOUNS, VERBS, document, function, paragraph, sentence

REVISIONS = 4
_PROJECTS = ("parcel-router", "tide-tables", "天气看板")
_PERSIAN_FILE = "گزارش"
# The largest stays under every agent's cap on one tool result.
_FUNCTIONS_PER_FILE = (4, 5, 6, 7, 8, 10, 12, 14, 18, 24, 60, 88)
_BIG_FILE_LINES = 400


@dataclass(frozen=True, eq=False)
class SourceFile:
    name: str
    path: str
    # An edit swaps the first function for its next revision, so an edited file reads differently.
    heads: tuple[list[str], ...]
    rest: list[str]

    @property
    def length(self) -> int:
        return FUNCTION_LINES + len(self.rest)

    @property
    def big(self) -> bool:
        return self.length > _BIG_FILE_LINES


@dataclass(frozen=True)
class Excerpt:
    """Lines of one revision of a file; all of them when `limit` is None."""

    file: SourceFile
    revision: int
    first: int = 1
    limit: int | None = None

    @property
    def lines(self) -> list[str]:
        return (self.file.heads[self.revision] + self.file.rest)[self.first - 1 :][: self.limit]

    @property
    def last(self) -> int:
        return self.first + self.limit - 1 if self.limit else self.file.length


@functools.lru_cache(maxsize=4096)
def render(excerpt: Excerpt, separator: str | None = None) -> str:
    """The excerpt's text; with a separator, each line follows its number."""
    if separator is None:
        return "\n".join(excerpt.lines) + "\n"
    return "\n".join(f"{number}{separator}{line}" for number, line in enumerate(excerpt.lines, excerpt.first))


@dataclass(frozen=True, eq=False)
class Project:
    path: str
    rules: str
    files: list[SourceFile]


class Workspace:
    def __init__(self, seed: int, marker: str) -> None:
        rng = Random(seed)
        self.marker = marker
        self.home = f"/home/dev{marker}"
        self.preferences = self._marked(document("Personal preferences", 180))
        self.projects = [self._project(rng, name) for name in _PROJECTS]
        self.prompts = [self._marked(paragraph(rng, rng.randint(15, 90))) for _ in range(80)]
        self.thoughts = [self._marked(paragraph(rng, int(rng.lognormvariate(4.1, 0.8)))) for _ in range(120)]
        self.remarks = [self._marked(sentence(rng)) for _ in range(60)]
        self.answers = [self._marked(paragraph(rng, rng.randint(60, 260))) for _ in range(60)]
        self.lookups = [self._marked(paragraph(rng, rng.randint(60, 500))) for _ in range(40)]
        self.matches = [self._matches(rng, rng.randint(2, 20)) for _ in range(40)]
        self.test_runs = [self._test_run(rng, tests) for tests in (4, 6, 8, 9, 12, 15, 20, 30, 45, 160, 280)]
        self.summary = self._marked(document("Summary of the work so far", 1400))

    def _marked(self, text: str) -> str:
        return f"{text} {self.marker}" if self.marker else text

    def _project(self, rng: Random, name: str) -> Project:
        path = f"{self.home}/{name}{self.marker}"
        stems = rng.sample(NOUNS, len(_FUNCTIONS_PER_FILE))
        if name == _PROJECTS[0]:
            stems[-2] = _PERSIAN_FILE
        files = []
        for stem, functions in zip(stems, _FUNCTIONS_PER_FILE, strict=True):
            relative = f"src/{stem}{self.marker}.py"
            heads = tuple(function(rng) for _ in range(REVISIONS))
            rest = [line for _ in range(functions - 1) for line in function(rng)]
            files.append(SourceFile(relative, f"{path}/{relative}", heads, [*rest, self._marked(f"# End of {stem}")]))
        return Project(path, self._marked(document(f"Working on {name}", rng.randint(400, 900))), files)

    def _matches(self, rng: Random, hits: int) -> str:
        lines = (f"src/{rng.choice(NOUNS)}.py:{rng.randint(1, 400)}:{function(rng)[0]}" for _ in range(hits))
        return self._marked("\n".join(lines))

    def _test_run(self, rng: Random, tests: int) -> str:
        lines = (
            f"tests/test_{rng.choice(NOUNS)}.py::test_{rng.choice(VERBS)}_{rng.choice(NOUNS)} PASSED [{n / tests:4.0%}]"
            for n in range(1, tests + 1)
        )
        return self._marked("\n".join([f"collected {tests} items", *lines, f"{tests} passed in {tests / 40:.2f}s"]))
