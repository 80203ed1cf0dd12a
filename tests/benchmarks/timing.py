"""Run commands in a scratch home, and take their time and their memory."""

import contextlib
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil


class Timing(NamedTuple):
    seconds: float
    peak_bytes: int


class Bench:
    def __init__(self, home, rounds):
        self.home, self.rounds = home, rounds
        home.mkdir(exist_ok=True)
        environment = {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self._options = {"env": environment | {"CTXKIT_DATA": str(home / "data")}, "cwd": home}

    def removing(self, folder):
        return lambda: shutil.rmtree(self.home / folder, ignore_errors=True)

    def output(self, *command):
        return subprocess.run(command, capture_output=True, check=True, **self._options).stdout

    def once(self, command, watch_memory=False):
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self._options)
        while watch_memory and process.poll() is None:
            peak = max(peak, _memory_with_children(process.pid))
            time.sleep(0.02)
        status = process.wait()
        if status != 0 and not (status == 1 and "gate" in command):
            sys.exit(f"{' '.join(map(str, command))} exited with {status}")
        return Timing(time.perf_counter() - started, peak)

    def in_turn(self, **commands):
        """Each is (command, what to do before it). Watching memory takes a core, so it has an untimed round."""
        runs = {name: [] for name in commands}
        for number in range(self.rounds + 1):
            for name, (command, prepare) in commands.items():
                if prepare:
                    prepare()
                runs[name].append(self.once(command, watch_memory=number == 0))
        return {
            name: Timing(statistics.median(run.seconds for run in timed), watched.peak_bytes)
            for name, (watched, *timed) in runs.items()
        }


def _memory_with_children(pid):
    """Pages that forked processes share count once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in [process := psutil.Process(pid), *process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                memory = member.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
    return total


def print_rows(*rows):
    for name, timing, other, against in rows:
        memory = f"{timing.peak_bytes / 2**20:,.0f} MiB" if timing.peak_bytes else ""
        ratio = f"{timing.seconds / other.seconds:.2f}× the time of {against}" if other else ""
        print(f"  {name:<38}{timing.seconds:>7.2f} s{memory:>11}  {ratio}", flush=True)
