"""Each iteration sleeps, which a busy machine disturbs far less than computing."""

import os
import sys
import time

import pyperf

runner = pyperf.Runner(loops=1, values=2)
runner.bench_func("encode", time.sleep, int(os.environ.get("MILLISECONDS", 2)) / 1e3)
if "FAULT" in os.environ and not runner.args.worker:
    sys.exit(int(os.environ["FAULT"]))
runner.timeit("parse text", "time.sleep(0.004)", "import time")
