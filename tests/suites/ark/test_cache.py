"""Compiled files that are kept between runs."""

import os
import time

import pytest

from benchlab.suites.ark import cache as ark_cache
from tests.standins import ark as standin

PROGRAM = """\
import { one } from "./one";
/** @State */
export class Sum {
    /** @Benchmark */
    public total(): int { return one(); }
}
// standin: prints 3000
"""
EVERYTHING = ["es2panda", "es2panda", "test.an", "stdlib.an"]


@pytest.fixture
def compiled(ark, user):
    """Runs an ArkTS benchmark in aot mode, and returns what was compiled for it."""
    user.write("src/Sum.ets", PROGRAM)
    user.write("src/one.ets", "export function one(): int { return 1; }\n")

    def run(*words):
        ark("--mode", "aot", *words)
        outputs = [call[-1].rpartition("/")[2] for call in ark.calls("ark_aot")]
        return ["es2panda"] * len(ark.calls("es2panda")) + outputs

    return run


def append(path, text):
    path.write_text(path.read_text() + text)


def test_only_a_run_that_compiles_reports_compile_times(compiled, user, cache):
    def metrics():
        return set(user.cases()["Sum_total"]["metrics"]) - {"time"}

    sizes, times = {"code_size", "aot_code_size"}, {"compile_time", "aot_compile_time"}
    assert (compiled(), metrics()) == (EVERYTHING, sizes | times)
    assert (compiled(), metrics()) == ([], sizes)
    assert {"test.asm_out", "test.aot_err"} < {log.name for log in user.latest().rglob("test.*")}
    assert (compiled("--recompile"), metrics()) == (EVERYTHING[:3], sizes | times)
    assert compiled("--metric", "compile_time") == EVERYTHING[:3]
    for entry in cache.iterdir():  # As after a power cut.
        entry.write_bytes(
            entry.read_bytes().replace(b"PANDA", b"\0" * 5).replace(b"g1-gc", b"\0" * 5)
        )
    assert compiled() == EVERYTHING


def test_all_that_a_compiler_reads_is_in_the_key(compiled, user):
    build, methods = user.folder / "build", user.write("methods.txt", "Sum::total\n")
    option = "--aot-options", f"compiler-methods-from-file={methods}"
    compiled(*option)
    append(user.folder / "src/one.ets", "// changed\n")
    assert compiled(*option) == EVERYTHING[:3]
    append(build / "stdlib/std/Object.ets", "// changed\n")
    append(methods, "Sum::other\n")
    assert compiled(*option) == EVERYTHING
    (build / "lib/libarkcompiler.so").write_text("new")
    assert compiled(*option) == EVERYTHING
    assert compiled(*option, "--runtime-options", "gc-type=stw") == EVERYTHING[2:]


def test_a_pushed_build_gets_its_files_in_another_runs_folder(compiled, adbd):
    """The stand-in, like ark, refuses an AOT file that names another path."""
    assert compiled("--on", adbd.on)[:2] == EVERYTHING[:2]
    assert compiled("--on", adbd.on) == []


def test_tools_on_a_device_are_known_by_their_content(ark, user, adbd):
    standin.install_tools(adbd.path("/data/ark/bin"))
    standin.install_stdlib(adbd.path("/data/ark/lib/etsstdlib.abc"))
    ark.add("one")

    def compiles():
        ark("--target", "device", "--on", adbd.on, "--bindir", "/data/ark/bin", "--mode", "aot")
        return "aot_compile_time" in user.cases()["one"]["metrics"]

    assert [compiles(), compiles()] == [True, False]
    adbd.path("/data/ark/lib/libarkcompiler.so").write_text("new")
    assert compiles()


def test_the_oldest_entries_go_first(cache, monkeypatch):
    cache.mkdir()
    monkeypatch.setattr(ark_cache, "MAX_BYTES", 25)
    days = {"new.zip": 0, "used.zip": 2, "old.zip": 3, "killed.partial": 4, "notes.txt": 99}
    for name, age in days.items():
        (cache / name).write_bytes(b"0123456789")
        os.utime(cache / name, (0, time.time() - age * 86_400))
    ark_cache.prune(cache)
    assert {path.name for path in cache.iterdir()} == {"new.zip", "used.zip", "notes.txt"}
    monkeypatch.setattr(ark_cache, "MAX_UNUSED_DAYS", 1)
    ark_cache.prune(cache)
    assert {path.name for path in cache.iterdir()} == {"new.zip", "notes.txt"}
