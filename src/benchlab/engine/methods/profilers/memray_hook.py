"""The `sitecustomize` of a Python whose heap is profiled. It imports nothing of benchlab.

It tracks the whole process with memray, and at its end writes a line of JSON for each stack.
"""

from __future__ import annotations

import atexit
import importlib
import json
import os
import signal
import sys


def _track() -> None:
    folder, metric, packages = json.loads(os.environ["BENCHLAB_MEMRAY"])
    sys.path += [packages] if packages else []
    memray = importlib.import_module("memray")
    pid = os.getpid()
    capture = os.path.join(folder, f".{pid}.bin")
    # With only the peak wanted, memray need not write each allocation to the disk.
    is_peak = metric == "peak_memory"
    formats = memray.FileFormat
    tracker = memray.Tracker(
        destination=memray.FileDestination(capture, overwrite=True, compress_on_exit=False),
        native_traces=True,
        trace_python_allocators=True,
        file_format=formats.AGGREGATED_ALLOCATIONS if is_peak else formats.ALL_ALLOCATIONS,
    )

    def write() -> None:
        if os.getpid() != pid:  # A forked child has this handler, and no tracker.
            return
        tracker.__exit__(None, None, None)
        reader = memray.FileReader(capture)
        costs, examples = {}, {}  # type: ignore[var-annotated]
        for record in (
            reader.get_high_watermark_allocation_records(merge_threads=True)
            if is_peak
            else reader.get_allocation_records()
        ):
            if record.size and (
                is_peak or "MAP" not in memray.AllocatorType(record.allocator).name
            ):
                key = record.stack_id, record.native_stack_id
                costs[key] = costs.get(key, 0) + (1 if metric == "allocations" else record.size)
                examples.setdefault(key, record)
        with open(os.path.join(folder, str(pid)), "w") as file:
            for key, cost in costs.items():
                file.write(json.dumps([cost, examples[key].hybrid_stack_trace()[::-1]]) + "\n")
        os.remove(capture)

    atexit.register(write)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # That is how a service is stopped.
    tracker.__enter__()


if __name__ == "sitecustomize":
    _track()
