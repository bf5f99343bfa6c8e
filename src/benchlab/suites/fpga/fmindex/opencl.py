"""The search on an OpenCL device, timed by the device's own events."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyopencl as cl

from . import Refusal
from .index import FmIndex, offsets_of
from .search import Meter
from .texts import Array

_KINDS = {"gpu": cl.device_type.GPU, "cpu": cl.device_type.CPU}


def devices() -> list[tuple[str, Any]]:
    """Each device with its kind, GPUs first. FPGAs are left out: they build no source."""
    found = []
    with suppress(cl.Error):  # No driver is installed.
        for platform in cl.get_platforms():
            with suppress(cl.Error):  # A driver without its hardware.
                found += platform.get_devices()
    return [(kind, device) for kind, bit in _KINDS.items() for device in found if device.type & bit]


@contextmanager
def errors_as_refusals() -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise Refusal(f"OpenCL failed: {str(error).strip()[:1500]}") from error


class OpenclSearcher:
    def __init__(self, index: FmIndex, device: Any, source: str, local_size: int | None) -> None:
        """`local_size` is None for one task, and 0 to let the driver choose it."""
        self.meter = Meter()
        self._local_size = local_size
        self._context = cl.Context([device])
        self._queue = cl.CommandQueue(
            self._context, properties=cl.command_queue_properties.PROFILING_ENABLE
        )
        program = cl.Program(self._context, source).build()
        self._kernels = {name: cl.Kernel(program, name) for name in ("count", "locate")}
        self._check_local_size(device)
        tables = map(self._send, (index.codes, index.starts, index.bwt, index.ranks))
        sizes = (
            index.block_size.bit_length() - 1,
            len(index.starts),
            len(index.suffixes),
            int(index.whole_row),
        )
        self._index = (*tables, *sizes)
        self._suffixes = self._send(index.suffixes)
        self.upload_seconds = self.meter.seconds["transfer"]

    def count(self, patterns: Array) -> tuple[Array, Array]:
        total, length = patterns.shape
        first, counts = self._output_buffer(total), self._output_buffer(total)
        self._launch(
            "count", total, *self._index, self._send(patterns), length, total, first, counts
        )
        return self._fetch(first), self._fetch(counts)

    def locate(self, first: Array, counts: Array) -> Array:
        positions = self._output_buffer(int(counts.sum()))
        ranges = map(self._send, (first, counts, offsets_of(counts)))
        self._launch("locate", len(first), self._suffixes, *ranges, len(first), positions)
        return self._fetch(positions)

    def _check_local_size(self, device: Any) -> None:
        limit = cl.kernel_work_group_info.WORK_GROUP_SIZE
        most = min(kernel.get_work_group_info(limit, device) for kernel in self._kernels.values())
        if (self._local_size or 0) > most:
            raise Refusal(
                f"{device.name.strip()} takes a local size of at most {most:,}. Lower --localsize."
            )

    def _launch(self, name: str, patterns: int, *arguments: Any) -> None:
        kernel = self._kernels[name]
        if kernel.num_args != len(arguments):
            raise Refusal(
                f"The kernel {name} must take {len(arguments)} arguments, "
                "as the one in search.cl does."
            )
        kernel.set_args(*(np.int32(each) if isinstance(each, int) else each for each in arguments))
        with self.meter.timing("host"):
            event = cl.enqueue_nd_range_kernel(self._queue, kernel, *self._work_sizes(patterns))
            event.wait()
        self._add_time(name, event)

    def _work_sizes(self, patterns: int) -> tuple[tuple[int], tuple[int] | None]:
        if self._local_size is None:
            return (1,), (1,)
        if not self._local_size:
            return (patterns,), None
        # OpenCL requires a global size that is a multiple of the local size.
        global_size = patterns + -patterns % self._local_size
        return (global_size,), (self._local_size,)

    def _output_buffer(self, numbers: int) -> Any:
        """A buffer of -1, so that a kernel cannot pass on right values left in reused memory."""
        buffer = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, 4 * numbers)
        cl.enqueue_fill_buffer(self._queue, buffer, np.int32(-1), 0, buffer.size).wait()
        return buffer

    def _send(self, array: Array) -> Any:
        buffer = cl.Buffer(self._context, cl.mem_flags.READ_ONLY, array.nbytes)
        self._add_time(
            "transfer", cl.enqueue_copy(self._queue, buffer, np.ascontiguousarray(array))
        )
        return buffer

    def _fetch(self, buffer: Any) -> Array:
        array = np.empty(buffer.size // 4, np.int32)
        self._add_time("transfer", cl.enqueue_copy(self._queue, array, buffer))
        return array

    def _add_time(self, part: str, event: Any) -> None:
        event.wait()
        self.meter.seconds[part] += (event.profile.end - event.profile.start) / 1e9
