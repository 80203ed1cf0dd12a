"""What the invented user has installed. Each server, plugin and skill is there to earn a different verdict."""

import itertools
from dataclasses import dataclass
from random import Random
from typing import Any

from ctxkit.demo.prose import document, paragraph, sentence

MARKETPLACE = "team"
PLUGIN_VERSION = "1.2.0"
_ACTIONS = ("search", "get", "create", "update")


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Group:
    """The tools of one MCP server, which a plugin may have brought."""

    name: str
    tools: list[Tool]
    deferred: bool = False
    plugin: str | None = None


@dataclass(frozen=True, eq=False)
class Skill:
    name: str
    description: str
    body: str

    @property
    def file_text(self) -> str:
        return f"---\nname: {self.name}\ndescription: {self.description}\n---\n\n{self.body}\n"


class Toolkit:
    def __init__(self, slim: bool) -> None:
        self._slim = slim
        self.never_called = self._group("cloud", "bucket cluster alarm secret queue", 170)
        self.daily = self._group("tickets", "ticket", 150, plugin="ticket-desk")
        self.rarely_needed = self._group("design", "frame layer style asset page icon", 220, plugin="design-studio")
        self.always_opened = self._group("docs", "article", 200, deferred=True)
        self.never_opened = self._group("calendar", "event", 200, deferred=True)
        self.added_later = self._group("database", "table", 90)
        self.groups = [
            self.never_called,
            self.daily,
            self.rarely_needed,
            self.always_opened,
            self.never_opened,
            self.added_later,
        ]
        self.used_skills = [
            self._skill("schema-change", "Write a database migration and its rollback.", 2200),
            self._skill("release-checklist", "Walk through the checks that come before a release.", 1400),
        ]
        self.skills = [
            *self.used_skills,
            self._skill("incident-review", "Turn an outage timeline into a review with follow-up tasks.", 3600),
            self._skill("load-testing", "Plan a load test, run it and read its latency percentiles.", 5200),
            self._skill("translation", "Add or update the strings of a locale.", 1800),
        ]

    def document(self, title: str, tokens: int) -> str:
        return document(title, tokens // 40 if self._slim else tokens)

    def tool(self, name: str, tokens: int, parameters: str = "query") -> Tool:
        """A tool with a description of about that many tokens."""
        rng = Random(name)
        properties = {key: {"type": "string", "description": sentence(rng)} for key in parameters.split()}
        schema = {"type": "object", "properties": {} if self._slim else properties}
        return Tool(name, paragraph(rng, 0 if self._slim else tokens), schema)

    def _group(self, name: str, subjects: str, tokens: int, deferred: bool = False, plugin: str | None = None) -> Group:
        names = [f"{action}_{subject}" for subject, action in itertools.product(subjects.split(), _ACTIONS)]
        tools = [self.tool(tool, tokens, "query limit") for tool in (names[:1] if self._slim else names)]
        return Group(name, tools, deferred, plugin)

    def _skill(self, name: str, description: str, tokens: int) -> Skill:
        return Skill(name, description, self.document(name, tokens))
