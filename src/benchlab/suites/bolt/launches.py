"""Taking a sample of an operator test, of `hdr` or of a model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from benchlab.results.record import Params
from benchlab.suites.base import Failure, Launch, Measurement, Result, Skip
from benchlab.suites.bolt import output
from benchlab.suites.bolt.calls import Call
from benchlab.suites.bolt.programs import Bolt, Rejected
from benchlab.suites.bolt.shapes import Numbers
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome

COARSE_TICKS = 20
PRECISIONS = {32: "fp32", 16: "fp16", 8: "int8"}


@dataclass(frozen=True, kw_only=True)
class BoltLaunch(Launch):
    """It is named after its program."""

    bolt: Bolt

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        self.bolt.require(site, self.name)
        return {}


@dataclass(frozen=True, kw_only=True)
class OperatorLaunch(BoltLaunch):
    call: Call

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        seen = Counter[tuple[int, str]]()
        for line in self._lines(site):
            variant = self.call.shape.variant(line)
            seen[line.bits, variant] += 1
            params: dict[str, str | int] = {"precision": self._precision(line)}
            params |= {"variant": variant} if variant else {}
            # The two binary types of test_convolution_bnn have the same label.
            params |= {"position": position} if (position := seen[line.bits, variant]) > 1 else {}
            yield self._result(site, line, params)

    def _lines(self, site: Site) -> list[output.Line]:
        """Try each version's arguments until one is taken, and keep to that version from then on."""
        lengths = site.once(("lengths", self.name), lambda: set(self.call.shape.lengths))
        lists = [numbers for numbers in self.call.shape.argument_lists() if len(numbers) in lengths]
        refusals = []
        for numbers in lists:
            try:
                lines = self._attempt(site, numbers)
            except Rejected as refusal:
                refusals.append(refusal)
            else:
                lengths &= {len(numbers)}
                return lines
        if len(refusals) > 1:
            tried = " and ".join(str(len(numbers)) for numbers in lists)
            raise Failure(f"{refusals[0]} Lists of {tried} arguments were tried.")
        raise (
            refusals[0]
            if refusals
            else Failure(f"This Bolt's {self.name} has no argument for groups.")
        )

    def _attempt(self, site: Site, numbers: Numbers) -> list[output.Line]:
        shape, outcome = self.call.shape, self.bolt.run(site, self.name, numbers)
        if not (lines := list(output.result_lines(outcome.lines()))):
            raise self._without_result(outcome)
        for line in lines:
            if not shape.matches(line):
                kind = Rejected if shape.ignores_other_lengths else Failure
                raise kind(
                    f"{self.name} measured {line.shape}, which is not the shape that was asked for."
                )
        return lines

    def _without_result(self, outcome: Outcome) -> Failure | Skip:
        if self.call.program.precision and not outcome.tail:
            return Skip(
                f"The precision {self.call.program.precision} is not compiled into this Bolt."
            )
        quiet_gpu = self.name.endswith("_ocl") and "maxabs" in outcome.tail
        advice = (
            " In older versions the GPU tests print their time only in a debug build."
            if quiet_gpu
            else ""
        )
        return Failure(f"{self.name} ended with exit status 0, but printed no result.{advice}")

    def _precision(self, line: output.Line) -> str:
        """Binary convolutions call themselves 8bit."""
        return (
            "bnn"
            if line.operator.startswith("BNN")
            else PRECISIONS.get(line.bits, f"{line.bits}bit")
        )

    def _result(self, site: Site, line: output.Line, params: Params) -> Result:
        details = {"operator": line.operator, "printed_shape": line.shape}
        if not line.seconds > 0:
            message = "The time is below what Bolt's clock can show. Use a larger shape."
            return Result(params=params, status="failed", message=message, details=details)
        if line.seconds < COARSE_TICKS * line.tick:
            site.warn(
                f"{self.name} {self.call.shape.title} is so fast that Bolt's rounding of its time is over 2%."
            )
        metrics = {
            "time": Measurement(line.seconds, "s"),
            "gflops": Measurement(line.gflops, "GFLOPS", "higher"),
        }
        return Result(metrics, params=params, details=details)


@dataclass(frozen=True, kw_only=True)
class NetworkLaunch(BoltLaunch):
    """A whole network: `hdr`, or a model in `benchmark`."""

    arguments: Sequence[object]
    model: str | None = None

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        model = ["-m", site.stage(self.model)] if self.model else []
        found = output.timings(self.bolt.run(site, self.name, [*model, *self.arguments]).lines())
        if not (average := found.pop("avg", None)):
            raise Failure(f"{self.name} ended with exit status 0, but printed no time.")
        others = {f"{name}_time": Measurement(seconds, "s") for name, seconds in found.items()}
        yield Result({"time": Measurement(average, "s"), **others})
