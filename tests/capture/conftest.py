import json
import os
import sys
from pathlib import Path

import pytest

from ctxkit.capture import capture, settings
from ctxkit.capture.launch import is_proxy


class Machine:
    """A project folder, an empty system root, and fake clients as the only programs on PATH."""

    def __init__(self, folder):
        self.out = folder / "out"
        self.bin, self.project, self.system, self.reports = (
            folder / name for name in ("bin", "project", "sys", "seen")
        )
        for made in (self.bin, self.project, self.system, self.reports):
            made.mkdir()
        for name in ("claude", "codex"):
            (self.bin / name).write_text(
                f"#!{sys.executable} -S\n" + Path(__file__).with_name("fake_client.py").read_text()
            )
            (self.bin / name).chmod(0o755)
        self.said = []

    def capture(self, harness, deadline=20):
        return capture(harness, self.out, deadline, self.said.append)

    def write(self, name, content):
        """`~/` is the home, `/` the system root, and anything else is in the project."""
        path = Path(name).expanduser() if name[0] == "~" else self.system / name[1:] if name[0] == "/" else Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict | list) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def seen(self, first_argument):
        return json.loads((self.reports / f"{first_argument}.json").read_text())

    @property
    def started(self):
        return any(self.reports.iterdir())


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.chdir(machine.project)
    monkeypatch.setattr(settings, "SYSTEM_ROOT", machine.system)
    monkeypatch.setenv("PATH", str(machine.bin))
    monkeypatch.setenv("FAKE_REPORTS", str(machine.reports))
    for name in list(filter(is_proxy, os.environ)):
        monkeypatch.delenv(name)
    return machine
