"""Benchmarks in Panda assembly: a wrapper, which owns `main` and the clock, and then a body.

A wrapper's millisecond clock cannot time compiled code, and its timed loop does not wait for the
JIT. So where the wrapper has the usual shape, a driver takes over its clock and its print.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from benchlab.suites.ark.program import (
    JIT_TIMEOUT,
    NANOSECONDS,
    Benchmark,
    Listing,
    SourceText,
)

USUAL_ROUNDS = 5_000_000
SAMPLE_SECONDS = 0.2
PASSES_TIMEOUT = 2
"""No pass starts after this many seconds, in case the prolog is slow."""
MAX_PASSES = 1000
"""The most passes. With more, the JIT would compile the wrapper's `main` between two of them."""

ENTRY_POINTS = {
    (False, False): "main",
    (True, False): "benchlab_main_jit",
    (False, True): "benchlab_main_logged",
    (True, True): "benchlab_main_jit_logged",
}
"""The driver's entry points, by whether the JIT is on and the launch is logged."""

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


_CONSOLE = "std.core.Console"
_NEW_CONSOLE = f"newobj v0, {_CONSOLE}"
_GLOBAL_CONSOLE = "ldstatic.obj std.core.ETSGLOBAL.console"

LIBRARIES = {
    "ets": Library(
        nano_clock="std.time.Chrono.nanoNow",
        string="std.core.String",
        records=("std.time.Chrono", "std.core.String"),
        functions=(
            "i64 std.time.Chrono.nanoNow()",
            f"void {_CONSOLE}.print({_CONSOLE} a0, std.core.String a1)",
        ),
        print_number=(_NEW_CONSOLE, f"call.short {_CONSOLE}.println:({_CONSOLE},f64), v0, a0"),
        print_text=(
            _NEW_CONSOLE,
            f"call.short {_CONSOLE}.print:({_CONSOLE},std.core.String), v0, a0",
        ),
    ),
    "core": Library(
        nano_clock="System.nanoTime",
        string="panda.String",
        records=("panda.String",),
        functions=("void IO.printString(panda.String a0)",),
        print_number=(
            "call.short IO.printF64, a0",
            r'lda.str "\n"',
            "sta.obj v0",
            "call.short IO.printString, v0",
        ),
        print_text=("call.short IO.printString, a0",),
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
            jit_timeout=JIT_TIMEOUT * NANOSECONDS,
            sample_time=round(SAMPLE_SECONDS * NANOSECONDS),
            passes_timeout=PASSES_TIMEOUT * NANOSECONDS,
            entry_points="\n".join(self._entry_point(*key) for key in ENTRY_POINTS),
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

    def _entry_point(self, jit: bool, logged: bool) -> str:
        # A pass starts from new objects, but static fields would keep the last pass's values.
        passes = MAX_PASSES
        if logged or "ststatic" in self._wrapper_code + self._body_code:
            passes = 1
        return (
            f".function i32 {ENTRY_POINTS[jit, logged]}() {{\n"
            f"    movi v0, {int(jit)}\n"
            f"    movi v1, {int(logged)}\n"
            f"    movi v2, {passes}\n"
            "    call benchlab_run, v0, v1, v2\n"
            "    return\n"
            "}\n"
        )


def _without_comments(source: SourceText) -> str:
    return re.sub("#.*", "", source.text)
