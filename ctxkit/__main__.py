"""Start the command as fast as Python allows."""

import gc
import os
import sys

from ctxkit import tokens


def main() -> None:
    # A run is short and makes few cycles, and nothing in it needs tearing down.
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps freed tables, which on a large ledger is a third of a gigabyte.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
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
