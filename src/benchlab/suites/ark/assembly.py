"""Benchmarks in Panda assembly: a wrapper, which owns `main` and the clock, and then a body.

A wrapper's millisecond clock cannot time compiled code, and its timed loop does not wait for the
JIT. So where the wrapper has the usual shape, a driver takes over its clock and its print.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from benchlab.suites.ark.program import (
    LONGEST_WAIT,
    NANOSECONDS,
    SENTINEL,
    Benchmark,
    Listing,
    SourceText,
    Timing,
)

USUAL_ROUNDS = 5_000_000
SAMPLE_SECONDS = 0.2
PASSES_TIMEOUT = 2
"""No pass starts after this many seconds, in case the prolog is slow."""
MAX_PASSES = 1000
"""The most passes. With more, the JIT would compile the wrapper's `main` between two of them."""

_CALL = r"^[ \t]*call[.\w]*[ \t]+"
_MAIN = re.compile(r"(?m)^([ \t]*\.function\s+i32\s+)main(?=\s*\(\s*\))")
_CLOCK = re.compile(rf"(?m){_CALL}([\w.]+\.(?:Date\.now|Chrono\.nanoNow)|System\.nanoTime)\b.*")
_PRINT = re.compile(rf"(?m){_CALL}(std\.core\.Console\.print\w*|IO\.print\w+).*")
_EPILOG = re.compile(rf"(?m)({_CALL})epilog\b")
_ALLOCATION = re.compile(r"\b(newobj|newarr|initobj|lda\.const|external)\b")


@dataclass(frozen=True)
class Library:
    """The parts of a runtime's standard library that the driver calls."""

    nano_clock: str
    string: str
    records: tuple[str, ...]
    functions: tuple[str, ...]
    print_number: tuple[str, ...]
    print_text: tuple[str, ...]
    parse_number: tuple[str, ...]
    call_marker: tuple[str, ...]
    markers: tuple[str, ...]
    """The VM's function behind `call_marker`, and any caller that a build may inline it in."""


_CONSOLE = "std.core.Console"
_NEW_CONSOLE = f"newobj v0, {_CONSOLE}"
_GLOBAL_CONSOLE = "ldstatic.obj std.core.ETSGLOBAL.console"

LIBRARIES = {
    "ets": Library(
        nano_clock="std.time.Chrono.nanoNow",
        string="std.core.String",
        records=("std.time.Chrono", "std.core.String", "std.core.Double", "std.core.GC"),
        functions=(
            "i64 std.time.Chrono.nanoNow()",
            f"void {_CONSOLE}.print({_CONSOLE} a0, std.core.String a1)",
            "f64 std.core.Double.parseFloat(std.core.String a0)",
            "i64 std.core.GC.getReservedHeapSize()",
        ),
        print_number=(_NEW_CONSOLE, f"call.short {_CONSOLE}.println:({_CONSOLE},f64), v0, a0"),
        print_text=(
            _NEW_CONSOLE,
            f"call.short {_CONSOLE}.print:({_CONSOLE},std.core.String), v0, a0",
        ),
        parse_number=("call.short std.core.Double.parseFloat, v0", "f64toi32"),
        call_marker=("call.short std.core.GC.getReservedHeapSize",),
        markers=("StdGetReservedHeapSize",),
    ),
    "core": Library(
        nano_clock="System.nanoTime",
        string="panda.String",
        records=("panda.String", "Convert"),
        functions=(
            "void IO.printString(panda.String a0)",
            "i32 Convert.stringToI32(panda.String a0)",
            "u64 Convert.stringToU64(panda.String a0)",
        ),
        print_number=(
            "call.short IO.printF64, a0",
            r'lda.str "\n"',
            "sta.obj v0",
            "call.short IO.printString, v0",
        ),
        print_text=("call.short IO.printString, a0",),
        parse_number=("call.short Convert.stringToI32, v0",),
        call_marker=('lda.str "0"', "sta.obj v0", "call.short Convert.stringToU64, v0"),
        markers=("ConvertStringToU64", "ConvertStringToU64CompiledAbi"),
    ),
}


@dataclass(frozen=True, kw_only=True)
class AssemblyBenchmark(Benchmark):
    wrapper: SourceText
    body: SourceText

    @property
    def files(self) -> list[Path]:
        return [self.wrapper.path, self.body.path]

    @cached_property
    def _wrapper_code(self) -> str:
        return _without_comments(self.wrapper)

    @cached_property
    def _body_code(self) -> str:
        return _without_comments(self.body)

    @property
    def rounds(self) -> int:
        """The number of timed rounds, which is the wrapper's largest constant."""
        constants = re.findall(r"\bmovi\s+v\d+\s*,\s*([1-9][0-9]{1,17})\b", self._wrapper_code)
        return max(map(int, constants), default=USUAL_ROUNDS)

    @property
    def iterations_of_time(self) -> int:
        return self.rounds

    @property
    def takes_rounds(self) -> bool:
        """Whether the driver can choose the number of timed rounds."""
        return self.accepts_driver and bool(self._rounds_constant.search(self.wrapper.text))

    @property
    def _rounds_constant(self) -> re.Pattern[str]:
        """The `movi` of the rounds, where a call may replace it: the accumulator is set next."""
        nothing = r"(?:\s|#.*+|\w+:)*+"
        return re.compile(
            rf"(?m)^[ \t]*movi\s+(v\d+)\s*,\s*{self.rounds}\b(?={nothing}(?:call(?!\S*acc)|lda))"
        )

    @property
    def _max_passes(self) -> int:
        """A pass starts from new objects, but static fields would keep the last pass's values."""
        return 1 if "ststatic" in self._wrapper_code + self._body_code else MAX_PASSES

    def nearest_iterations(self, wanted: int, *, in_one_loop: bool) -> int:
        """A pass never has more rounds than the wrapper's, on which a body may rely."""
        if wanted < self.rounds:
            return wanted
        return self.rounds * min(wanted // self.rounds, 1 if in_one_loop else self._max_passes)

    def entry_point(self, timing: Timing) -> list[str]:
        if timing == Timing(uses_jit=False):
            return ["_GLOBAL::main"]
        rounds, passes = 0, 1 if timing.is_inspected else self._max_passes
        if timing.iterations:
            rounds, passes = min(timing.iterations, self.rounds), timing.iterations // self.rounds
        if timing.is_baseline:
            rounds = 1
        warms_up = timing.attempt > 0 and self._max_passes > 1
        numbers = timing.uses_jit, warms_up, rounds, max(passes, 1), not timing.iterations
        return ["_GLOBAL::benchlab_main", "--", *(str(int(number)) for number in numbers)]

    @property
    def counts_milliseconds(self) -> bool:
        return "nano" not in self._wrapper_code.lower()

    @property
    def allocates(self) -> bool:
        """Whether the body may make garbage, itself or in the standard library."""
        return bool(_ALLOCATION.search(self._body_code))

    @property
    def loop(self) -> str | None:
        """The wrapper's function that calls `test_1`."""
        for function in self._wrapper_code.split(".function")[1:]:
            heading = re.match(r"\s+\S+\s+(\w+)\s*\(", function)
            if heading and re.search(rf"(?m){_CALL}test_1\b", function):
                return heading[1]
        return None

    @property
    def accepts_driver(self) -> bool:
        """Whether the wrapper has one `main`, reads one clock twice and prints one number."""
        clocks = _CLOCK.findall(self._wrapper_code)
        prints = [name for name in _PRINT.findall(self._wrapper_code) if name != "IO.printString"]
        return (
            len(_MAIN.findall(self._wrapper_code)) == 1
            and len(clocks) == 2
            and clocks[0] == clocks[1]
            and len(prints) == 1
        )

    def without_driver(self) -> Listing:
        """The wrapper and the body, with a guard that keeps `epilog` within an exit status."""
        text, calls = _EPILOG.subn(r"\1benchlab_epilog", self.wrapper.text)
        if not calls or not re.search(r"\bi32\s+epilog\s*\(\s*B\s+a0\s*\)", self._body_code):
            return Listing([self.wrapper, self.body])
        return Listing(
            [replace(self.wrapper, text=text), SourceText.driver("epilog.pa"), self.body]
        )

    def with_driver(self, library: Library) -> Listing:
        text = _MAIN.sub(r"\1benchlab_pass", self.wrapper.text)
        text = _CLOCK.sub("    call.short benchlab_clock", text)
        text = self._rounds_constant.sub(r"    call.short benchlab_timed_rounds\n    sta \1", text)
        text = _PRINT.sub("    # The driver prints the time.", text)
        return Listing([replace(self.wrapper, text=text), self._driver(library), self.body])

    def _driver(self, library: Library) -> SourceText:
        clock = _CLOCK.findall(self._wrapper_code)[0]
        if re.search(rf"\bf64\s+{re.escape(clock)}\b", self._wrapper_code):
            clock_type, load_zero = "f64", "fldai.64 0.0"
        else:
            clock_type, load_zero = "i64", "ldai.64 0"
        return SourceText.driver(
            "driver.pa",
            declarations="\n".join(self._missing_declarations(library)),
            string=library.string,
            nano_clock=library.nano_clock,
            print_number=self._instructions(library.print_number),
            print_text=self._instructions(library.print_text),
            dead_code=self._instructions(("movi v0, 1",) * 100),
            clock_type=clock_type,
            load_zero=load_zero,
            parse_number=self._instructions(library.parse_number),
            call_marker=self._instructions(library.call_marker),
            sentinel=SENTINEL,
            longest_wait=LONGEST_WAIT,
            rounds=self.rounds,
            max_passes=self._max_passes,
            sample_time=round(SAMPLE_SECONDS * NANOSECONDS),
            passes_timeout=PASSES_TIMEOUT * NANOSECONDS,
        )

    def _missing_declarations(self, library: Library) -> list[str]:
        """The assembler refuses a second declaration of a name."""
        code = self._wrapper_code + self._body_code
        records = set(re.findall(r"\.record\s+([\w.]+)", code))
        headings = re.findall(r"\.function\s+([^()\n]+\([^()\n]*\))", code)
        functions = {"".join(heading.split()) for heading in headings}
        lines = [f".record {name} <external>" for name in library.records if name not in records]
        for heading in library.functions:
            if "".join(heading.split()) not in functions:
                lines.append(f".function {heading} <external>")
        return lines

    def _instructions(self, lines: tuple[str, ...]) -> str:
        text = "\n".join(f"    {line}" for line in lines)
        # Libraries after 5.0 have one console, which their wrappers load from a global.
        if _GLOBAL_CONSOLE in self._wrapper_code:
            return text.replace(_NEW_CONSOLE, f"{_GLOBAL_CONSOLE}\n    sta.obj v0")
        return text


def _without_comments(source: SourceText) -> str:
    return re.sub("#.*", "", source.text)
