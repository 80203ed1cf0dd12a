"""What an agent can do in one step, in no agent's format."""

from dataclasses import dataclass

from ctxkit.demo.toolkit import Group, Skill, Tool
from ctxkit.demo.workspace import Excerpt, SourceFile, render


@dataclass(frozen=True)
class Read:
    excerpt: Excerpt


@dataclass(frozen=True)
class Shell:
    command: str
    output: str
    failed: bool = False
    file_read: str | None = None


@dataclass(frozen=True)
class Edit:
    file: SourceFile
    old: str
    new: str


@dataclass(frozen=True)
class CallTool:
    group: Group
    tool: Tool
    query: str
    output: str


@dataclass(frozen=True)
class OpenGroup:
    group: Group


@dataclass(frozen=True)
class UseSkill:
    skill: Skill


Action = Read | Shell | Edit | CallTool | OpenGroup | UseSkill


def shell_read(excerpt: Excerpt) -> Shell:
    name = excerpt.file.name
    command = f"sed -n '{excerpt.first},{excerpt.last}p' {name}" if excerpt.limit else f"cat {name}"
    return Shell(command, render(excerpt), file_read=name)
