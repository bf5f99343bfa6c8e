"""Take a sample of an operator test, of `hdr` or of a model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from benchlab.results.record import Params
from benchlab.suites.base import Failure, Launch, Measurement, Region, Result, Skip
from benchlab.suites.bolt import output
from benchlab.suites.bolt.calls import ProgramCall
from benchlab.suites.bolt.programs import Bolt, Rejected
from benchlab.suites.bolt.shapes import Numbers
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome

MIN_STEPS = 20
"""A time of fewer steps of its last printed digit is rounded by over 2%."""
KERNEL = Region(
    "its kernel",
    # Bolt's clock is inlined before v1.2, and has no name in a stripped program. The C library's
    # clock remains, which under valgrind has the second name in glibc and the third in others.
    markers=("ut_time_ms()", "__gettimeofday_syscall", "gettimeofday"),
    iterations=6,
)
"""An operator test also makes inputs and checks a reference, which is most of its work."""
GPU_WORK = Region("work on the GPU")
PRECISIONS = {32: "fp32", 16: "fp16", 8: "int8"}


@dataclass(frozen=True, kw_only=True)
class BoltLaunch(Launch):
    """A launch whose name is that of its program."""

    bolt: Bolt

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        self.bolt.require(site, self.name)
        return {}


@dataclass(frozen=True, kw_only=True)
class OperatorLaunch(BoltLaunch):
    call: ProgramCall

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        seen = Counter[tuple[int, str]]()
        for line in self._run_any_version(site):
            params: dict[str, str | int] = {"precision": _precision(line)}
            variant = self.call.shape.variant(line)
            if variant:
                params["variant"] = variant
            # The two binary types of test_convolution_bnn have the same label.
            seen[line.bits, variant] += 1
            if seen[line.bits, variant] > 1:
                params["position"] = seen[line.bits, variant]
            yield self._result(site, line, params)

    def _run_any_version(self, site: Site) -> list[output.ResultLine]:
        """Try each version's arguments until the program accepts one, and remember which."""
        lengths = site.once(("lengths", self.name), lambda: set(self.call.shape.lengths))
        lists = [numbers for numbers in self.call.shape.argument_lists() if len(numbers) in lengths]
        if not lists:
            raise Failure(f"This Bolt's {self.name} has no argument for groups.")
        rejections = []
        for numbers in lists:
            try:
                lines = self._run(site, numbers)
            except Rejected as rejection:
                rejections.append(rejection)
            else:
                lengths &= {len(numbers)}
                return lines
        if len(rejections) == 1:
            raise rejections[0]
        tried = " and ".join(str(len(numbers)) for numbers in lists)
        raise Failure(f"{rejections[0]} Lists of {tried} arguments were tried.")

    def _run(self, site: Site, numbers: Numbers) -> list[output.ResultLine]:
        outcome = self.bolt.run(site, self.name, numbers)
        lines = list(output.result_lines(outcome.lines()))
        if not lines:
            raise self._no_result(outcome)
        for line in lines:
            if self.call.shape.matches(line):
                continue
            message = (
                f"{self.name} measured {line.shape}, which is not the shape that was asked for."
            )
            if self.call.shape.ignores_other_lengths:
                raise Rejected(message)
            raise Failure(message)
        return lines

    def _no_result(self, outcome: Outcome) -> Failure | Skip:
        precision = self.call.program.precision
        if precision and not outcome.tail:
            return Skip(f"The precision {precision} is not compiled into this Bolt.")
        message = f"{self.name} ended with exit status 0, but printed no result."
        if self.name.endswith("_ocl") and "maxabs" in outcome.tail:
            message += " In older versions the GPU tests print their time only in a debug build."
        return Failure(message)

    def _result(self, site: Site, line: output.ResultLine, params: Params) -> Result:
        details = {"operator": line.operator, "printed_shape": line.shape}
        if not line.time.value > 0:
            message = "The time is below what Bolt's clock can show. Use a larger shape."
            return Result(params=params, status="failed", message=message, details=details)
        if line.time.value < MIN_STEPS * (line.time.resolution or 0):
            site.warn(
                f"{self.name} {self.call.shape.title} is so fast "
                "that Bolt's rounding of its time is over 2%."
            )
        return Result({"time": line.time, "gflops": line.gflops}, params=params, details=details)


@dataclass(frozen=True, kw_only=True)
class NetworkLaunch(BoltLaunch):
    """A whole network: `hdr`, or a model in `benchmark`."""

    arguments: Sequence[object]
    model: str | None = None
    loops: int = 1
    """The timed inferences of a model, unless the site asks for a number of iterations."""

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        arguments = self.arguments
        if self.model:
            arguments = ["-m", site.stage(self.model), *arguments]
            arguments += ["-l", site.iterations or self.loops]
        times = output.timings(self.bolt.run(site, self.name, arguments).lines())
        average = times.pop("avg", None)
        if not average or not average.value:
            raise Failure(f"{self.name} ended with exit status 0, but printed no time.")
        others = {f"{name}_time": time for name, time in times.items()}
        yield Result({"time": average, **others})


def _precision(line: output.ResultLine) -> str:
    if line.operator.startswith("BNN"):
        return "bnn"  # Binary convolutions print `8bit`.
    return PRECISIONS.get(line.bits, f"{line.bits}bit")
