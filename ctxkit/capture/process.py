"""Run a client until it ends or its time is up, and leave none of its processes behind."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass

from ctxkit.errors import BadInput

_POLL = 0.02
_TIME_TO_EXIT = 3.0  # once the request is in, the client only has to tidy up
_TIME_TO_OBEY = 0.5  # between SIGTERM and SIGKILL


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if it had to be stopped
    stdout: bytes
    stderr: bytes

    def describe(self) -> str:
        ending = "it was stopped at the deadline" if self.status is None else f"it exited with status {self.status}"
        words = (self.stderr.strip() or self.stdout.strip()).decode(errors="replace").split()
        last = "".join(filter(str.isprintable, " ".join(words)))[-400:]
        return f"{ending}. Its last output: {last}" if last else f"{ending}."


def run(
    command: list[str], environment: dict[str, str], stop_at: float, done: threading.Event | None = None
) -> Outcome:
    """`stop_at` is on the monotonic clock. Setting `done` brings it forward."""
    # Files, not pipes: a server that inherited a pipe would hold it open after the client has gone.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            client = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
            )
        except OSError as error:
            raise BadInput(f"Cannot run {command[0]}: {error.strerror}.") from error
        try:
            while (status := client.poll()) is None and time.monotonic() < stop_at:
                if done and done.is_set():
                    stop_at = min(stop_at, time.monotonic() + _TIME_TO_EXIT)
                time.sleep(_POLL)
        finally:
            _stop(client)
        stdout.seek(0)
        stderr.seek(0)
        return Outcome(status, stdout.read(), stderr.read())


def _stop(client: subprocess.Popen[bytes]) -> None:
    try:
        _signal_session(client.pid, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            client.wait(_TIME_TO_OBEY)
    finally:
        _signal_session(client.pid, signal.SIGKILL)
        client.wait()


def _signal_session(leader: int, number: signal.Signals) -> None:
    """Codex gives each MCP server a process group of its own, but they stay in its session."""
    groups = {leader}
    for pid in _process_ids():
        with contextlib.suppress(OSError):
            if os.getsid(pid) == leader:
                groups.add(os.getpgid(pid))
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, number)


def _process_ids() -> list[int]:
    if os.path.isdir("/proc/self"):
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]
    try:
        return [int(word) for word in subprocess.check_output(["/bin/ps", "-A", "-o", "pid="]).split()]
    except (OSError, subprocess.CalledProcessError):
        return []
