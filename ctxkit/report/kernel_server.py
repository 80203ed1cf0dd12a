"""A process that imports the heavy libraries once, and forks a clean kernel for each request on its stdin.

It never runs a notebook's code itself, so every kernel starts from the same state.
"""

import gc
import importlib
import os
import pkgutil
import signal
import sys

_PRELOADED = (
    "ipykernel.kernelapp",
    "ipykernel.debugger",
    "matplotlib.backends.backend_svg",
    "ctxkit.show",
    "ctxkit.figures",
)


def serve() -> None:
    gc.disable()
    for name in _PRELOADED:
        importlib.import_module(name)
    for package in ("ctxkit.measures", "ctxkit.findings"):
        for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
            importlib.import_module(module.name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        for line in sys.stdin:
            if pid := os.fork():
                print(pid, flush=True)
            else:
                _become_kernel(line.rstrip("\n"))
    finally:
        os.killpg(0, signal.SIGKILL)  # the caller is done or dead, and no kernel may outlive it


def _become_kernel(connection_file: str) -> None:
    from ipykernel.kernelapp import IPKernelApp

    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)
        gc.enable()
        IPKernelApp.launch_instance(["-f", connection_file, "--HistoryManager.enabled=False"])
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
