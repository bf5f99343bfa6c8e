"""The registry of benchmark harnesses, such as Google Benchmark, and of other tools' results.

A harness is one module of this package, which `base` describes, and one line here. Listing the
tasks needs only the names, so a harness's module is imported when it is first used.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchlab.suites.harnesses.base import Harness, Tool

HARNESSES = {
    "google": "google:GoogleBenchmark",
    "pytest": "pytest:PytestBenchmark",
    "go": "go:Go",
    "criterion": "criterion:Criterion",
    "libtest": "libtest:Libtest",
    "catch2": "catch2:Catch2",
    "jmh": "jmh:Jmh",
    "vitest": "vitest:Vitest",
    "llama-bench": "llama_bench:LlamaBench",
    "asv": "asv:Asv",
    "pyperf": "pyperf:Pyperf",
    "wrk": "wrk:Wrk",
}
"""The module and class for each value of `--harness`."""

IMPORT_ONLY = {
    "hyperfine": "hyperfine:Hyperfine",
    "vmb": "vmb:Vmb",
}
"""The tools whose results benchlab imports, but which it does not run."""


def find_harness(name: str) -> "Harness":
    """Unlike `lazy_imports`, `resolve_name` is safe in the threads of a pool."""
    harness: Harness = resolve_name(f"{__name__}.{HARNESSES[name]}")()
    return harness


def all_tools() -> list["Tool"]:
    return [resolve_name(f"{__name__}.{place}")() for place in (HARNESSES | IMPORT_ONLY).values()]
