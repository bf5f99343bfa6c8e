"""Benchmarks in ArkTS: a file's cases, and the program that times them.

A file is compiled once. The program's first argument selects the case.
"""

import itertools
import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.results.record import Param
from benchlab.suites.ark import doclets
from benchlab.suites.ark.doclets import MarkedMethod, Parameter, StateClass, Tag
from benchlab.suites.ark.program import (
    DRIVERS,
    LONGEST_WAIT,
    NANOSECONDS,
    SENTINEL,
    Benchmark,
    Listing,
    SourceText,
    Timing,
)

SUFFIXES = (".ets", ".sts", ".ts")
ENTRY_POINT = "ETSGLOBAL::benchlab_main"
WARMUP_SECONDS = 0.3
SAMPLE_SECONDS = 0.3
FLOOR_SECONDS = 0.1
"""How long the empty case warms up, and is then timed."""
HOT_COUNT = 4000
"""The JIT takes a method after 3,000 calls or jumps back."""
MAX_CASES = 500
"""The most cases that one file may have."""

_IMPORT_TAG = re.compile(r"(?:import\s+)?(.+?)\s+from\s+[\"']?([^\"';\s]+)[\"']?\s*;?")
_RELATIVE_IMPORT = re.compile(r"\bfrom\s+[\"'](\.\.?/[^\"'\n]+)[\"']")
_OTHER_IMPORT = re.compile(r"\bfrom\s+[\"'](?!\.\.?/|(?:std|escompat)[/\"'])")


@dataclass(frozen=True)
class ArkTsProgram:
    path: Path
    listing: Listing
    modules: Sequence[SourceText]
    """The files that the program imports by a relative path, directly or not."""

    @property
    def imports_other_files(self) -> bool:
        """Whether an import names neither one of `modules` nor the standard library."""
        sources = [*self.listing.sources, *self.modules]
        return any(_OTHER_IMPORT.search(doclets.without_comments(each.text)) for each in sources)


@dataclass(frozen=True, kw_only=True)
class ArkTsBenchmark(Benchmark):
    program: ArkTsProgram
    index: int
    class_name: str
    method: MarkedMethod
    fixed_count: int
    """The number of operations that `-fi` asks for, or 0."""

    @property
    def files(self) -> list[Path]:
        sources = [*self.program.listing.sources, *self.program.modules]
        return list(dict.fromkeys(each.path for each in sources if each.path.parent != DRIVERS))

    @property
    def aliases(self) -> list[str]:
        return [self.name, self.class_name, self.program.path.stem]

    @property
    def iterations_of_time(self) -> int:
        return 1

    def nearest_iterations(self, wanted: int, *, in_one_loop: bool) -> int:
        return self.fixed_count or wanted

    def entry_point(self, timing: Timing) -> list[str]:
        numbers = [timing.attempt]
        count = self.fixed_count or timing.iterations
        if count:
            warmup = count // 2 + 1
            if self.fixed_count:
                warmup = HOT_COUNT if timing.uses_jit else 0
            numbers = [warmup << timing.attempt, 0 if timing.is_baseline else count]
        return _entry_point(str(self.index), timing, numbers)


def empty_entry_point(timing: Timing) -> list[str]:
    """The last words of the command line for the case that only returns a constant."""
    return _entry_point("empty", timing, [0])


def _entry_point(case: str, timing: Timing, numbers: Sequence[int]) -> list[str]:
    return [ENTRY_POINT, "--", case, "jit" if timing.uses_jit else "no-jit", *map(str, numbers)]


@dataclass(frozen=True)
class _Case:
    state: StateClass
    method: MarkedMethod
    values: Sequence[tuple[Parameter, str]]

    @property
    def settings(self) -> dict[str, int]:
        return self.state.settings | self.method.settings

    @property
    def fixed_count(self) -> int:
        return max(self.settings.get("-fi", 0), 0)


def read_benchmarks(path: Path) -> list[ArkTsBenchmark]:
    """One benchmark for each marked method and each combination of parameters."""
    source = SourceText.read(path)
    # A program that benchlab made earlier lies in a run's logs, which may be below --sourcedir.
    if "function benchlab_main(" in source.text:
        return []
    if "@State" in source.text or "@Benchmark" in source.text:
        doclets.check_spelling(source)
    if "@Benchmark" not in source.text:
        return []
    found = doclets.parse(source)
    cases = list(itertools.islice(_cases(found.states), MAX_CASES + 1))
    if len(cases) > MAX_CASES:
        raise BadInput(f"{path} has over {MAX_CASES} cases. Give @Param fewer values, or split it.")
    if not cases:
        return []

    imports = [_import_statement(path, tag) for tag in found.imports]
    own = [*imports, *_common_sources(path), source]
    program = ArkTsProgram(path, Listing([*own, *_driver(path, own, cases)]), _modules(own))
    return [
        ArkTsBenchmark(
            name=f"{case.state.name}_{case.method.name}",
            params=_params(case),
            program=program,
            index=index,
            class_name=case.state.name,
            method=case.method,
            fixed_count=case.fixed_count,
        )
        for index, case in enumerate(cases)
    ]


def _cases(states: Sequence[StateClass]) -> Iterator[_Case]:
    for state in states:
        choices = [
            [(parameter, value) for value in dict.fromkeys(parameter.values)]
            for parameter in state.parameters
        ]
        for method in state.benchmarks:
            for values in itertools.product(*choices):
                yield _Case(state, method, values)


def _params(case: _Case) -> dict[str, Param]:
    params = {}
    for parameter, expression in case.values:
        name = parameter.name
        if name in ("mode", "interpreter"):  # Every case has these two already.
            name = f"{case.state.name}.{name}"
        params[name] = _param_value(expression)
    return params


def _param_value(expression: str) -> Param:
    """A literal's value, or else the expression's text."""
    try:
        value = json.loads(expression)
    except (ValueError, RecursionError):
        return expression.strip("'")
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return expression


def _import_statement(path: Path, tag: Tag) -> SourceText:
    match = _IMPORT_TAG.fullmatch(tag.value)
    if not match:
        raise BadInput(f"{path}, line {tag.line}: write `@Import {{ name }} from ./file.ets`.")
    names, module = match.groups()
    if module.endswith(SUFFIXES):
        module = os.path.splitext(module)[0]
    if not module.startswith("."):
        module = f"./{module}"
    return SourceText(path, f'import {names} from "{module}";\n', tag.line)


def _common_sources(path: Path) -> list[SourceText]:
    """VMB puts the files of `common/ets` in front of each benchmark in a sibling `ets` folder."""
    if path.parent.name != "ets":
        return []
    return [SourceText.read(file) for file in sorted(path.parent.parent.glob("common/ets/*.ets"))]


def _modules(sources: Sequence[SourceText]) -> list[SourceText]:
    """What is imported by a relative path. es2panda reports a module that is missing."""
    modules: dict[Path, SourceText] = {}
    pending = list(sources)
    while pending:
        source = pending.pop()
        for name in _RELATIVE_IMPORT.findall(doclets.without_comments(source.text)):
            base = os.path.normpath(source.path.parent / name)
            for file in (Path(base + suffix) for suffix in ("", *SUFFIXES)):
                if file.is_file() and file not in modules:
                    modules[file] = SourceText.read(file)
                    pending.append(modules[file])
    return list(modules.values())


def _driver(path: Path, own: Sequence[SourceText], cases: Sequence[_Case]) -> list[SourceText]:
    dead_code = "\n".join(["            abs(i);"] * 25)
    sources = [
        SourceText.driver(
            "driver.ets",
            sentinel=SENTINEL,
            hot_count=HOT_COUNT,
            longest_wait=LONGEST_WAIT,
            dead_code=dead_code,
        )
    ]
    code = "".join(doclets.without_comments(source.text) for source in own)
    constant = "this.constant()"  # The user's own Consumer may take no int.
    if not re.search(r"\bclass\s+Consumer\b", code):
        sources.append(SourceText.driver("consumer.ets"))
        constant = f"Consumer.consume({constant})"
    for index, case in enumerate(cases):
        sources += [SourceText(path, f"{text}\n", line) for text, line in _case_class(index, case)]
    choices = [
        f'    if (args[0] == "{index}") {{ bench = new benchlab_Case{index}(); }}'
        for index in range(len(cases))
    ]
    main = SourceText.driver(
        "main.ets",
        choices="\n".join(choices),
        floor_time=round(FLOOR_SECONDS * NANOSECONDS),
        consume_constant=constant,
    )
    return [*sources, main]


def _case_class(index: int, case: _Case) -> Iterator[tuple[str, int]]:
    """Lines of code, each with the user's line that an error in it comes from."""
    state, method, settings = case.state, case.method, case.settings

    def member(declaration: MarkedMethod | Parameter) -> str:
        owner = state.name if declaration.is_static else "this.state"
        return f"{owner}.{declaration.name}"

    warmup = WARMUP_SECONDS
    if "-wi" in settings or "-wt" in settings:
        warmup = max(warmup, settings.get("-wi", 1) * settings.get("-wt", 1))
    duration = max(SAMPLE_SECONDS, settings.get("-it", 0))
    call = f"{member(method)}()"
    if method.returns_value:
        call = f"Consumer.consume({call})"

    yield f"final class benchlab_Case{index} extends benchlab_Case {{", state.line
    yield f"    state: {state.name} = new {state.name}();", state.line
    yield "    override setUp(): void throws {", state.line
    yield f"        this.warmup = {round(warmup * NANOSECONDS)};", method.line
    yield f"        this.duration = {round(duration * NANOSECONDS)};", method.line
    if settings.get("-gc", -1) >= 0:
        yield "        this.collectsFirst = true;", method.line
    if case.fixed_count:
        yield f"        this.fixedCount = {case.fixed_count};", method.line
        yield f"        if (this.isUsed) {{ this.state = new {state.name}(); }}", state.line
    for parameter, value in case.values:
        yield f"        {member(parameter)} = {value};", parameter.line
    for setup in state.setups:
        yield f"        {member(setup)}();", setup.line
    yield "    }", state.line
    yield "    override loop(count: long): void throws {", method.line
    yield f"        for (let i: long = 0; i < count; i++) {{ {call}; }}", method.line
    yield "    }", method.line
    yield "}", state.line
