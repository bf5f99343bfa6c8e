"""The parsers and the stand-in, against what real tools printed."""

import json
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.suites.ark import output
from benchlab.suites.ark.sources import SHIPPED
from tests.standins import ark as standin
from tests.support import shared


def captures(name):
    return {
        case["case"]: case
        for case in json.loads(shared(f"data/ark/{name}.json").read_text())["cases"]
    }


def test_only_a_benchmark_prints_a_time():
    found = {
        name: output.times(case["stdout"].splitlines())
        for name, case in captures("ark_core_2022").items()
    }
    assert {name: times for name, times in found.items() if times} == {
        "benchmark": [17.8255],
        "self_check_fails": [16.2533],
        "startup_time_pollutes_stdout": [17.7561],
    }


def test_every_error_of_the_vm_has_a_first_line():
    found = {
        name: output.complaint(case["stderr"].splitlines())
        for name, case in captures("ark_core_2022").items()
    }
    assert found["unknown_option"] == 'pandargs: Invalid option "bogus"'
    assert found["missing_stdlib"] == "E/pandafile: Can't fopen location: nope.abc"
    for name, case in captures("ark_core_2022").items():
        assert bool(found[name]) == (bool(case["stderr"]) and name != "no_arguments"), name


def test_source_errors_are_located():
    found = {
        name: output.source_error(case["stderr"].splitlines())
        for name, case in captures("ark_asm_5.0.0").items()
    }
    assert {
        name: (error.message, error.line, error.column) for name, error in found.items() if error
    } == {
        "syntax_error": ("Invalid operation.", 2, 5),
        "stale_output_survives_failure": ("Invalid operation.", 2, 5),
        "bad_label": ("This label does not exist.", 3, 9),
        "body_lacks_test_2": ("This function does not exist.", 27, 16),
        "error_in_body": ("Invalid operation.", 83, 5),
    }


@given(st.floats(0, 1e9), st.sampled_from(["{}", "{:g}", "{:E}", "{:f}\r"]))
def test_a_time_is_read_however_it_is_written(seconds, style):
    assert output.times(["", "Startup start time: 17", style.format(seconds)]) == [
        float(style.format(seconds))
    ]


@given(
    st.lists(
        st.text() | st.sampled_from(["nan", "inf", "ERROR: x", " Line 1, Column 2:", "1_0", "٣"])
    )
)
def test_no_text_breaks_a_parser(lines):
    assert all(number == number for number in output.times(lines))
    assert output.source_error(lines) is None or any(line.startswith("ERROR:") for line in lines)
    assert len(output.complaint(lines) or "") <= 300


ASSEMBLER_CASES = (
    "good syntax_error no_main missing output_dir_missing version stale_output_survives_failure"
)
VM_CASES = (
    "good missing_entry_point missing_file not_an_abc missing_stdlib unknown_option bad_enum_value comma_list "
    "space_separated_value repeated_scalar_bad_then_good repeated_scalar_good_then_bad option_after_file no_arguments"
)


@pytest.mark.parametrize(
    ("capture", "version", "names"),
    [("ark_asm_5.0.0", "5.0", ASSEMBLER_CASES), ("ark_core_2022", "2022", VM_CASES)],
)
def test_the_stand_in_answers_as_the_real_tools_did(tmp_path, capture, version, names):
    bindir = standin.build_tree(tmp_path / "build", version=version)
    shutil.copytree(
        shared("data/ark/pa"), tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    standin.install_stdlib(tmp_path / "arkstdlib.abc")

    def run(tool, *words):
        env = {"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": f"{tmp_path}/build/lib"}
        return subprocess.run(
            [bindir / tool, *words], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    for name in ("good", "no_main"):
        run("ark_asm", f"{name}.pa", f"{name}.abc")
    for name in names.split():
        case = captures(capture)[name]
        done = run(*case["argv"])
        assert (done.returncode, done.stdout) == (case["returncode"], case["stdout"]), name
        real, imitated = (re.sub(r"TID \w+", "TID", text) for text in (case["stderr"], done.stderr))
        assert imitated.startswith(real) if "stderr_total_lines" in case else imitated == real, name


def test_the_logs_of_the_ets_vm_are_read():
    cases = captures("ets_5.0.0")

    def log(name):
        return output.vm_log(cases[name]["stderr"].splitlines(), has_marks=False)

    assert log("gc_log").pauses == pytest.approx(
        [415.269e-6, 24.316e-6, 172.327e-6, 136.673e-6, 123.064e-6]
    )
    assert log("gc_log").triggered_collections == 1
    assert log("gc_log_stw").triggered_collections == 3
    assert log("aot_prolog_only").aot_methods == {"_GLOBAL::prolog"}
    assert not log("int").is_visible
    first, *others = output.jit_methods(cases["jit_proof"]["files"]["jit.csv"].splitlines())
    assert first == output.JitMethod("_GLOBAL::benchlab_rounds", 538, 0.002360961)
    assert len(others) == 2
    assert len(output.aot_methods(cases["aot_stats_csv"]["files"]["paoc.csv"].splitlines())) == 6
    error = output.es2panda_error(cases["es2panda_syntax_error"]["stdout"].splitlines())
    assert error == output.SourceError(
        "SyntaxError: Identifier expected.", 1, 29, "syntax_error.ets"
    )


def test_the_stand_in_answers_as_the_real_ets_tools_did(tmp_path):
    bindir = standin.build_tree(tmp_path / "BUILD")
    work = tmp_path / "WORK"
    work.mkdir()
    env = {"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": f"{tmp_path}/BUILD/lib"}

    def run(*argv):
        return subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)

    def messages(text):
        """The log without thread ids, addresses, stack traces and what the signals' setup says."""
        lines = re.sub(r"TID \w+|0x\w+", "", text).splitlines()
        return sorted(line for line in lines if re.search("AOT|Unhandled|pandargs", line))

    wrapper = (SHIPPED / "wrapper/ets.pa").read_text()
    bodies = {
        "fields": standin.body(),
        "epilog_256": standin.body("returns 256"),
        "throw_epilog": standin.body("throws epilog"),
    }
    for name, body in bodies.items():
        (work / f"{name}.pa").write_text(wrapper + body)
        run(bindir / "ark_asm", f"WORK/{name}.pa", f"WORK/{name}.abc")
    run(
        bindir / "ark_aot",
        "--paoc-panda-files",
        "WORK/fields.abc",
        "--paoc-output",
        "WORK/fields.an",
    )
    for name in (
        "aot_compile_nothing",
        "aot_compile_bad_option",
        "aot_compile_prolog_only",
        "aot_proof",
        "aot_prolog_only",
        "aot_gc_mismatch",
        "aot_no_async_jit",
        "epilog_256",
        "throw_epilog",
        "throw_with_log_info",
        "throw_with_log_components_runtime",
        "jit_nothing_compiled",
        "jit_proof",
    ):
        case = captures("ets_5.0.0")[name]
        done = run(*case["argv"])
        assert done.returncode == case["returncode"], name
        assert messages(done.stderr) == messages(case["stderr"]), name
        assert bool(done.stdout) == bool(case["stdout"]), name
        for file, text in case.get("files", {}).items():
            real, imitated = (
                re.findall('".*"', each) for each in (text, (tmp_path / file).read_text())
            )
            assert imitated == real, name
