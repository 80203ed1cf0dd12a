"""Start the command as fast as Python allows."""

import gc
import os
import sys

from ctxkit import tokens


def main() -> None:
    # A run is short and makes few cycles, and nothing in it needs tearing down.
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] in (["report"], ["usage"], ["gate"], ["publish"]):
        tokens.count_ahead()
    from ctxkit.cli import commands

    try:
        commands(prog_name="ctxkit")
    except SystemExit as leaving:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(leaving.code if isinstance(leaving.code, int) else 1)


if __name__ == "__main__":
    main()
