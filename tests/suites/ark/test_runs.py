"""`bench.ark` on this machine, against the stand-in."""

import shutil
from pathlib import Path

import pytest

from tests.standins import ark as standin

CORPUS = ["allocation", "arithmetic", "arrays", "branches", "calls", "fields"]
LOGS = [f"test.{tool}_{stream}" for tool in ("aot", "ark", "asm") for stream in ("err", "out")]


def test_the_shipped_corpus_is_the_default(ark, user):
    done = ark()
    cases = user.cases()
    assert list(cases) == CORPUS
    calls = cases["calls"]
    assert (calls["params"], calls["primary"]) == ({"mode": "int", "interpreter": "cpp"}, "time")
    assert (calls["metrics"]["time"]["samples"], calls["metrics"]["time"]["unit"]) == ([1.5], "s")
    assert calls["metrics"]["ns_per_round"]["samples"] == [300]
    assert "TESTS 6 | FAILED (compile) 0 | FAILED (exec) 0\n\nallocation     1.5\n" in done.out
    assert done.out.endswith("\nSUCCESS!\n")
    assert user.record()["details"][f"version of {ark.bindir}/ark_asm"].endswith(
        "; Bytecode version 0.0.0.5"
    )
    user("results.validate", "latest")


def test_the_tools_get_the_original_arguments(ark, user):
    ark.add("one")
    ark(
        "--mode",
        "aot",
        "--aot-options",
        "gc-type=stw, compiler-inlining=false",
        "--runtime-options",
        "gc-type=stw",
    )
    boot = f"--boot-panda-files={user.folder}/build/plugins/ets/etsstdlib.abc --load-runtimes=ets"
    boot += " --compiler-ignore-failures=false"
    [[text, bytecode]] = ark.calls("ark_asm")
    assert (Path(text).name, bytecode) == ("test.pa", text.removesuffix("pa") + "abc")
    code = text.removesuffix("pa") + "an"
    assert " ".join(*ark.calls("ark_aot")) == (
        f"--paoc-mode=aot {boot} --gc-type=stw --compiler-inlining=false --paoc-panda-files {bytecode} "
        f"--paoc-output {code}"
    )
    assert " ".join(*ark.calls("ark")) == (
        f"{boot} --gc-type=stw --compiler-enable-jit=false --interpreter-type=cpp --aot-file {code} {bytecode} "
        "_GLOBAL::main"
    )


def test_configurations_share_one_compilation_and_stand_side_by_side(ark, user):
    ark.add("one")
    done = ark(
        "--mode", "int,jit,aot", "--interpreter-type", "cpp,irtoc", "--repeats", 2, "--warmup", 1
    )
    assert [len(ark.calls(tool)) for tool in ("ark_asm", "ark_aot", "ark")] == [1, 1, 18]
    assert sum("--compiler-enable-jit=true" in call for call in ark.calls("ark")) == 6
    assert "case  int cpp  int irtoc  jit cpp  jit irtoc  aot cpp  aot irtoc\n" in done.out
    assert "TESTS 6 | FAILED (compile) 0 | FAILED (aot compile) 0 | FAILED (exec) 0" in done.out
    for case in user.record()["cases"]:
        logs = {Path(log).name: user.latest() / log for log in case["logs"]}
        assert case["metrics"]["code_size"]["samples"] == [
            len(standin.MAGIC) + 1 + logs["test.pa"].stat().st_size
        ]
        assert logs["test.ark_out"].read_text() == "1.5\n"
        ahead = case["params"]["mode"] == "aot"
        assert set(LOGS if ahead else LOGS[2:]) <= logs.keys()
        assert ("aot_compile_time" in case["metrics"]) == ahead


def test_each_failure_is_told_by_stage_and_stops_no_other(ark, user):
    ark.add("good")
    ark.add("no_aot", "aot fails")
    ark.add("no_output", "assembles nothing")
    ark.add("throws", "throws cpp")
    ark.add("wrong", "prints 2.5", "returns 1")
    ark.add("silent", "prints nothing é")
    ark.add("backwards", "prints -3.2")
    ark.add("hangs", "sleeps 600")
    typo = user.write("src/typo.pa", standin.BODY.replace("ldai 0", "mulx 31"))
    user.write("src/incomplete.pa", standin.BODY.replace("test_2", "test_3"))
    done = ark("--mode", "aot", "--timeout", 4, status=1)
    cases = user.cases()
    expected = {
        "typo": ("compile", f"{typo}, line 13, column 5: Invalid operation."),
        "incomplete": ("compile", "This function does not exist. A body defines A, B, prolog"),
        "no_output": ("compile", "wrote no test.abc"),
        "no_aot": ("aot", "Failed to compile _GLOBAL::test_1"),
        "throws": ("exec", "Unhandled exception: std.core.ClassCastException"),
        "wrong": ("exec", "The self-check failed: epilog returned 1"),
        "silent": ("exec", "printed no time"),
        "backwards": ("exec", "clock was set back"),
        "hangs": ("exec", "deadline of 4 s"),
    }
    for name, (stage, message) in expected.items():
        assert (cases[name]["stage"], cases[name]["metrics"]) == (stage, {})
        assert message in cases[name]["message"]
    assert (cases["good"]["status"], cases["hangs"]["status"]) == ("passed", "timeout")
    assert "TESTS 10 | FAILED (compile) 3 | FAILED (aot compile) 1 | FAILED (exec) 5" in done.out
    assert done.out.endswith("\nNew failures:\n" + "\n".join(sorted(expected)) + "\n\nFAIL!\n")


@pytest.mark.parametrize("version", ["5.0", "2026"])
def test_compiled_code_that_was_not_loaded_fails(ark, user, version):
    standin.build_tree(user.folder / "build", version=version)
    ark.add("one")
    conflict = "--runtime-options", "gc-type=stw", "--aot-options", "gc-type=g1-gc"
    ark("--mode", "aot", *conflict, status=1)
    assert "did not load the AOT file" in user.cases()["one"]["message"]
    assert "gc-type must be the same" in user.cases()["one"]["message"]


def test_skiplists_are_expected_failures_of_one_configuration(ark, user):
    ark.add("broken", "throws irtoc")
    ark.add("mended")
    user.write("skiplist_int_irtoc.txt", "broken\nmended")
    done = ark("--interpreter-type", "irtoc")
    assert [case["status"] for case in user.record()["cases"]] == ["expected_failure", "passed"]
    assert done.out.endswith(
        "FAILED (exec) 1\n\nbroken     None\nmended     1.5\n\nNew passed:\nmended\n\nSUCCESS!\n"
    )
    done = ark("--interpreter-type", "irtoc", "--mode", "int,jit", status=1)
    assert done.out.endswith("New failures:\nbroken[mode=jit,interpreter=irtoc]\n\nFAIL!\n")


def test_new_passes_are_told_when_nothing_failed(ark, user):
    ark.add("mended")
    user.write("lists/skiplist_int_cpp.txt", "\r\n Mended.pa \r\n".encode("utf-16"))
    assert ark("--skiplist-dir", "lists").out.endswith("New passed:\nmended\n\nSUCCESS!\n")


def test_a_run_of_only_expected_failures_measured_nothing(ark, user):
    ark.add("broken", "returns 1")
    user.write("skiplist_int_cpp.txt", "broken\n")
    assert ark(status=1).out.endswith("\nFAIL!\n")


def test_a_banner_is_passed_over_and_a_coarse_clock_is_told(ark, user):
    standin.install_stdlib(user.folder / "build/plugins/ets/etsstdlib.abc", nano_clock=False)
    ark.add("fast", "prints 0.004")
    ark.add("slow", "prints 1.25e+01")
    ark("--runtime-options", "startup-time=true")
    assert [case["metrics"]["time"]["samples"] for case in user.record()["cases"]] == [
        [0.004],
        [12.5],
    ]
    [warning] = [warning for warning in user.record()["warnings"] if "too coarse" in warning]
    assert warning.startswith("fast ")


def test_the_core_runtime_gets_only_options_that_it_knows(ark, user):
    standin.build_tree(user.folder / "old", version="2022")
    ark.add("one", "prints 0.004")
    core = "--bindir", "old/bin", "--runtime", "core"
    done = ark(*core, "--mode", "int,jit", "--interpreter-type", "cpp,llvm")
    stdlib = f"{user.folder}/old/pandastdlib/arkstdlib.abc"
    assert [call[:-2] for call in ark.calls("ark")] == [
        [f"--boot-panda-files={stdlib}", "--compiler-enable-jit=false"]
    ]
    assert [case["status"] for case in user.record()["cases"]] == [
        "passed",
        "skipped",
        "skipped",
        "skipped",
    ]
    assert "has no compiler" in done.out
    assert "too coarse" not in done.out
    assert ark(*core, "--mode", "int,jit", "--fail-on", "skipped", status=1).out.endswith(
        "SKIPPED 1\n\nFAIL!\n"
    )
    assert "add --runtime core" in ark("--bindir", "old/bin", status=2).err


def test_an_sdk_works_with_the_assembler_of_another_build(ark, user):
    standin.install_tools(
        user.folder / "sdk/linux_host_tools/bin", ("ark", "ark_aot"), version="2026"
    )
    standin.install_stdlib(user.folder / "sdk/ets/etsstdlib.abc")
    ark.add("one")
    assert "--ark-asm" in ark("--bindir", "sdk/linux_host_tools/bin", status=2).err
    ark("--bindir", "sdk", "--ark-asm", "build/bin/ark_asm")
    assert ark.calls("ark")[0][0] == f"--boot-panda-files={user.folder}/sdk/ets/etsstdlib.abc"


def test_sources_and_their_wrapper_are_found_from_the_build_tree(ark, user):
    home = "ark source/plugins/ets/tests/micro-benchmarks"
    wrapper = ".function i32 main() {\n    movi v0, 10\n    movi v1, 1000 # movi v2, 9999\n    call.short test_1\n}"
    user.write(f"{home}/wrapper/test_wrapper.pa", wrapper)
    user.write(f"{home}/theirs, née.pa", standin.BODY.replace("\n", "\r\n").encode("utf-16"))
    user.write("build/CMakeCache.txt", f"CMAKE_HOME_DIRECTORY:INTERNAL={user.folder}/ark source\n")
    ark("--mode", "aot")
    [case] = user.record()["cases"]
    assert (case["name"], case["metrics"]["ns_per_round"]["samples"]) == ("theirs, née", [1.5e6])
    assert next(user.latest().glob("logs/*/test.pa")).read_text() == f"{wrapper}\n{standin.BODY}"
    assert "add --shipped" in ark("--test-name", "calls", status=2).err
    ark("--shipped", "--test-name", "calls")
    assert next(user.latest().glob("logs/*/test.pa")).read_text().startswith(wrapper)


def test_logs_reach_the_host_build_folder_and_a_shorter_body_leaves_no_tail(ark, user):
    ark.add("one", "prints 123.456", "an afterthought")
    ark("--host-builddir", "build", "--mode", "aot")
    ark.add("one")
    ark("--host-builddir", "build", "--mode", "aot")
    home = user.folder / "build/plugins/ets/tests/micro-benchmarks/one_aot_cpp"
    assert sorted(file.name for file in home.iterdir()) == [*LOGS, "test.pa"]
    assert (home / "test.ark_out").read_text() == "1.5\n"
    assert (home / "test.pa").read_text().endswith(standin.BODY)


def test_two_builds_are_compared_each_with_its_own_libraries(ark, user):
    standin.build_tree(user.folder / "new", version="2026", seconds=3)
    ark.add("one")
    done = ark("--versus", "bindir=new/bin", "--repeats", 10, status=1)
    record = user.record()
    assert {case["side"]: set(case["metrics"]["time"]["samples"]) for case in record["cases"]} == {
        "base": {1.5},
        "changed": {3},
    }
    assert {
        f"version of {user.folder}/{build}/bin/ark_asm" for build in ("build", "new")
    } <= record["details"].keys()
    assert "regressed" in done.out
    assert done.out.endswith("\nFAIL!\n")


def test_a_lab_file_makes_the_bare_task_work(ark, user):
    lab = user.write(
        "conf/lab.toml", '[suites.ark]\nbindir = "../build/bin"\nmode = ["jit"]\nrepeats = 1\n'
    )
    done = user(
        "bench.ark",
        "--test-name=calls",
        "--log-level=silence",
        via="invoke",
        env={"BENCHLAB_LAB": lab},
    )
    assert done.out == ""
    assert user.cases()["calls"]["params"]["mode"] == "jit"


def test_a_tool_that_cannot_start_is_bad_input(ark, user):
    shutil.rmtree(user.folder / "build/lib")
    assert "--libdir" in ark(status=2).err
    assert not list(user.folder.glob("results/*"))


def test_a_versus_cannot_compare_the_jit_with_itself(ark):
    versus = "--versus", "runtime-options=compiler-enable-jit=false"
    assert "conflicts with compiler-enable-jit=false" in ark("--mode=jit", *versus, status=2).err


def test_a_collector_that_is_named_for_ark_aot_reaches_ark(ark):
    ark.add("one")
    ark("--mode", "int,aot", "--aot-options", "gc-type=stw")
    assert {("--aot-file" in call, "--gc-type=stw" in call) for call in ark.calls("ark")} == {
        (False, False),
        (True, True),
    }


def test_a_library_without_a_nanosecond_clock_cannot_wait_for_the_jit(ark, user):
    standin.install_stdlib(user.folder / "build/plugins/ets/etsstdlib.abc", nano_clock=False)
    ark.add("one")
    ark("--mode", "int,jit", status=1)
    interpreted, compiled = user.record()["cases"]
    assert interpreted["metrics"]["time"]["resolution"] == 0.001
    assert "because the standard library has no Chrono.nanoNow" in compiled["message"]
