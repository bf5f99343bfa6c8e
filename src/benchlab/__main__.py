"""The `benchlab` command, which is also `python -m benchlab`."""

import atexit
import gc
import sys
from typing import NoReturn

from benchlab.lazy import lazy_imports

with lazy_imports():
    from benchlab.tasks import program, status


def main() -> NoReturn:
    # The command's modules and samples live until it ends, so collecting would only cost time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.exit(status.guarded(lambda: program.run(sys.argv[1:])))


if __name__ == "__main__":
    main()
