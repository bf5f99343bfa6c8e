"""Finding the benchmarks and their wrapper, and reading the lists that name benchmarks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.suites.ark import arkts
from benchlab.suites.ark.assembly import AssemblyBenchmark
from benchlab.suites.ark.options import ArkOptions
from benchlab.suites.ark.program import Benchmark, SourceText
from benchlab.suites.ark.toolchain import compiles_only_arkts
from benchlab.text import read_entries, read_text, suggestion

SHIPPED = Path(__file__).with_name("corpus")
IN_TREE = Path("plugins/ets/tests/micro-benchmarks")
"""Where a source tree keeps the benchmarks, and a build tree their logs."""


def find_benchmarks(options: ArkOptions) -> list[Benchmark]:
    """The benchmarks that the options select."""
    _require_local_paths(options)
    tree = None
    if options.runtime == "ets":
        tree = next(_source_trees(options), None)
    folder = SHIPPED
    if not options.shipped:
        folder = Path(options.sourcedir or tree or SHIPPED)
    wrapper = _wrapper(options, [each for each in (folder, tree) if each and each != SHIPPED])
    wanted = _wanted_names(options)
    languages = _languages(options, by_name=bool(wanted))

    available: list[Benchmark] = []
    if "pa" in languages:
        available += _assembly_benchmarks(folder, wrapper)
    if "ets" in languages and folder == tree and not options.sourcedir:
        available += _arkts_benchmarks(SHIPPED)  # A source tree has only .pa benchmarks there.
    elif "ets" in languages:
        available += _arkts_benchmarks(folder)
    if not available:
        raise _no_benchmarks(folder, languages)
    if not wanted:
        return available
    if options.dry_run and folder == SHIPPED:
        # A name may be in a build tree that is not on this machine.
        available += [
            AssemblyBenchmark(name=name, wrapper=wrapper, body=SourceText(folder / name, ""))
            for name in dict.fromkeys(name for _, name in wanted)
            if not _matching(name, available)
        ]
    return _select(wanted, available, folder)


def _select(
    wanted: Sequence[tuple[str, str]], available: Sequence[Benchmark], folder: Path
) -> list[Benchmark]:
    chosen: dict[int, Benchmark] = {}
    for place, name in wanted:
        matches = _matching(name, available)
        if not matches:
            hint = suggestion(name, {benchmark.name for benchmark in available})
            if folder != SHIPPED and _matching(name, _shipped_benchmarks()):
                hint = "benchlab ships one of that name: add --shipped."
            raise BadInput(f"{place}: {folder} has no benchmark '{name}'. {hint}")
        chosen |= {id(benchmark): benchmark for benchmark in matches}
    return list(chosen.values())


def _shipped_benchmarks() -> list[Benchmark]:
    wrapper = SourceText.read(SHIPPED / "wrapper" / "ets.pa")
    return [*_assembly_benchmarks(SHIPPED, wrapper), *_arkts_benchmarks(SHIPPED)]


def read_skiplist(path: Path) -> set[str]:
    """The normalized names of the benchmarks that are expected to fail."""
    if not path.exists():
        return set()
    return {_normalized(name) for _, name in read_entries(path)}


def is_listed(benchmark: Benchmark, names: set[str]) -> bool:
    return any(_normalized(alias) in names for alias in benchmark.aliases)


def _normalized(name: str) -> str:
    return re.sub(r"\.(pa|ets|sts|ts)$", "", name.strip().lower())


def _matching(name: str, benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
    exact = [benchmark for benchmark in benchmarks if benchmark.name == name]
    return exact or [each for each in benchmarks if is_listed(each, {_normalized(name)})]


def _require_local_paths(options: ArkOptions) -> None:
    paths = {
        "--sourcedir": options.sourcedir,
        "--host-builddir": options.host_builddir,
        "--wrapper": options.wrapper,
        "--test-list": options.test_list,
        "--skiplist-dir": options.skiplist_dir,
    }
    for flag, path in paths.items():
        if path and on_target(path):
            raise BadInput(f"{flag} must be on this machine, not at {path}.")


def _languages(options: ArkOptions, *, by_name: bool) -> Sequence[str]:
    if options.runtime == "core":
        if "ets" in options.language:
            raise BadInput("ArkTS needs the ETS runtime. Leave out --runtime core.")
        return ["pa"]
    if options.language:
        return options.language
    if by_name or (options.sourcedir and not options.shipped):
        return ["pa", "ets"]
    if compiles_only_arkts(options):
        return ["ets"]
    return ["pa"]


def _no_benchmarks(folder: Path, languages: Sequence[str]) -> BadInput:
    kinds = {"pa": "no .pa file", "ets": "no ArkTS file with @State and @Benchmark comments"}
    problem = "is no folder"
    if folder.is_dir():
        problem = "holds " + " and ".join(kinds[language] for language in languages)
    return BadInput(f"{folder} {problem}. Give the folder of the benchmarks with --sourcedir.")


def _source_trees(options: ArkOptions) -> Iterator[Path]:
    """Folders of benchmarks in the sources that a build was made from."""
    for start in (options.host_builddir, options.bindir):
        if not start or on_target(start):
            continue
        build = Path(start).resolve()
        for root in (*_cmake_sources(build), *_cmake_sources(build.parent), *build.parents[:3]):
            for folder in (root / IN_TREE, root / "static_core" / IN_TREE):
                if (folder / "wrapper").is_dir():
                    yield folder


def _cmake_sources(build: Path) -> list[Path]:
    cache = build / "CMakeCache.txt"
    if not cache.is_file():
        return []
    text = read_text(cache, errors="replace")
    entries = re.findall(r"(?m)^(?:PANDA_SOURCE_DIR|CMAKE_HOME_DIRECTORY):\w+=(.+)", text)
    return [Path(entry.strip()) for entry in entries]


def _wrapper(options: ArkOptions, folders: list[Path]) -> SourceText:
    """A corpus's own wrapper comes first, as what it calls differs between standard libraries."""
    if options.wrapper:
        return SourceText.read(Path(options.wrapper))
    for folder in folders:
        file = folder / "wrapper" / "test_wrapper.pa"
        if not file.is_file():
            continue
        source = SourceText.read(file)
        if options.runtime == "ets" or not re.search(r"(?m)^[ \t]*\.language\s+eTS", source.text):
            return source
    return SourceText.read(SHIPPED / "wrapper" / f"{options.runtime}.pa")


def _assembly_benchmarks(folder: Path, wrapper: SourceText) -> list[Benchmark]:
    return [
        AssemblyBenchmark(name=file.stem, wrapper=wrapper, body=SourceText.read(file))
        for file in sorted(folder.glob("*.[pP][aA]"))
        if file.is_file() and not file.name.startswith(".")
    ]


def _arkts_benchmarks(folder: Path) -> list[Benchmark]:
    """The ArkTS benchmarks below a folder. A name that several files use gets its file's path."""
    benchmarks = []
    for file in sorted(folder.rglob("*.*[sS]")):
        parts = file.relative_to(folder).parts
        is_foreign = any(part.startswith(".") or part == "node_modules" for part in parts)
        if file.suffix.lower() in arkts.SUFFIXES and file.is_file() and not is_foreign:
            benchmarks += arkts.read_benchmarks(file)

    files_by_name = defaultdict(set)
    for benchmark in benchmarks:
        files_by_name[benchmark.name].add(benchmark.program.path)
    named: list[Benchmark] = []
    for benchmark in benchmarks:
        name = benchmark.name
        if len(files_by_name[name]) > 1:
            name = f"{benchmark.program.path.relative_to(folder)}:{name}"
        named.append(replace(benchmark, name=name))
    return named


def _wanted_names(options: ArkOptions) -> list[tuple[str, str]]:
    """The place where the user asks for each name, and that name."""
    if options.test_name is not None:
        return [("--test-name", options.test_name)]
    if not options.test_list:
        return []
    entries = read_entries(Path(options.test_list))
    names = [(f"{options.test_list}, line {number}", name) for number, name in entries]
    if not names:
        raise BadInput(f"{options.test_list} names no benchmark. Write one name a line.")
    return names
