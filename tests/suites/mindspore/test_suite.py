import sys
from pathlib import Path

import pytest

from benchlab.engine.request import make_request
from benchlab.errors import BadInput
from benchlab.lab.file import Lab
from benchlab.suites.mindspore import MINDSPORE, MindsporeSuite
from tests.suites.mindspore.lines import PAIR, marker, printing
from tests.support import ENTRY_POINTS, ROOT

pytestmark = pytest.mark.timeout(1800)  # The first of them may have to download MindSpore.

KILLED_MID_CALL = """
import os, subprocess, mindspore, numpy
log = f"/proc/{os.getpid()}/fd/1"
watch = f"until grep -q 'begin to invoke primitive::execute' {log}; do sleep 0.02; done"
subprocess.Popen(["sh", "-c", f"{watch}; kill -KILL {os.getpid()}"])
mindspore.set_device("CPU")
large = mindspore.Tensor(numpy.ones((9000, 9000), numpy.float32))
mindspore.ops.MatMul()(large, large).asnumpy()
"""
TESTS = """
import mindspore, numpy
from shapes import SHAPE

def test_matmul():
    ones = mindspore.Tensor(numpy.ones(SHAPE, numpy.float32))
    assert mindspore.ops.MatMul()(ones, ones).asnumpy()[0, 0] == SHAPE[0]

def test_max_pool3d():
    ones = mindspore.Tensor(numpy.ones((1, 1, 4, 4, 4), numpy.float32))
    mindspore.ops.MaxPool3D(2)(ones).asnumpy()
"""


def options_of(**given):
    return make_request(MindsporeSuite(), given, Lab()).options


def plan_of(**given):
    return MindsporeSuite().plan(options_of(**given))


def test_the_default_workload_reaches_onednn_in_both_modes(user, mindspore):
    done = user(
        "bench.mindspore", env={"GLOG_logtostderr": 0, "GLOG_log_dir": user.folder, "GLOG_v": 3}
    )
    record = user.record()
    assert [case["params"] for case in record["cases"]] == [{"mode": "graph"}, {"mode": "pynative"}]
    assert f"mindspore=={record['details']['mindspore']}" == MINDSPORE
    for case in record["cases"]:
        details, time = (
            case["details"],
            {name: metric["samples"][0] for name, metric in case["metrics"].items()},
        )
        assert [row["calls"] for row in details["operators"]] == [3] * 6
        assert {row["operator"] for row in details["operators"]} == {
            "convolution",
            "matmul",
            "softmax",
            "lrn",
        }
        assert 0 < time["matmul_time"] < time["onednn_time"] < time["wall_time"]
        assert f"{details['pairs']} pairs" in done.out


def test_a_workload_killed_mid_call_is_named(user, mindspore):
    done = user("bench.mindspore", "--script", user.write("big.py", KILLED_MID_CALL), status=1)
    case = user.cases()["big.py"]
    (call,) = case["details"]["open"]
    line = (user.latest() / case["logs"][-1]).read_text().split("\n")[call["line"] - 1]
    assert f"({call['pid']},{call['tid']}," in line
    assert line.endswith("begin to invoke primitive::execute")
    assert (
        f"(SIGKILL). primitive::execute began and never ended: process {call['pid']}, thread "
        in done.out
    )
    assert case["metrics"] == {}


def test_pytest_ids_with_their_files_and_all_logs(user, mindspore):
    user.write("tests/test_ops.py", TESTS)
    user.write("shapes.py", "SHAPE = (8, 8)")
    ids = [f"--pytest=tests/test_ops.py::{name}" for name in ("test_matmul", "test_max_pool3d")]
    user("bench.mindspore", *ids, "--files", "shapes.py", "--full-log", "--thread-logs", status=1)
    matmul, pool = user.cases().values()
    assert (matmul["name"], matmul["status"]) == ("test_ops.py::test_matmul", "passed")
    assert matmul["details"]["operators"][0]["shape"] == "8x8:8x8"
    assert pool["message"].startswith("No call into oneDNN was logged")
    log, threads = (user.latest() / name for name in matmul["logs"][-2:])
    assert "[DEBUG] CORE(" in log.read_text()
    for thread in matmul["details"]["threads"]:
        assert (threads / f"onednn_dfx-{thread['tid']}.log").read_text().count(
            "end to invoke"
        ) == thread["pairs"]


def test_a_hang_names_the_open_call(user, mindspore):
    user.write("hang.py", printing([*PAIR, marker("begin", "stuck", tid="abc")], "time.sleep(600)"))
    user("bench.mindspore", "--script", "hang.py", "--timeout", 4, status=1)
    case = user.cases()["hang.py"]
    assert case["status"] == "timeout"
    assert "stuck began and never ended: process 7, thread abc, line 3 of " in case["message"]


def test_a_failed_child_and_a_lone_end_each_fail(user, mindspore):
    user.write("crash.py", printing(PAIR, "import absent"))
    user.write("lone.py", printing([*PAIR, marker("end")]))
    user.write("silent.py", "")
    user("bench.mindspore", "--script=crash.py", "--script=lone.py", "--script=silent.py", status=1)
    crash, lone, silent = (case["message"] for case in user.cases().values())
    assert "exit status 1. ModuleNotFoundError: No module named 'absent'. Name what" in crash
    assert "ended without a begin" in lone
    assert "No call into oneDNN" in silent


def test_a_named_interpreter_runs_a_project_with_its_layout_and_arguments(user, mindspore):
    user.write("project/data/in.txt", "a b")
    user.write(
        "project/bin/go.py",
        printing(PAIR, "assert sys.argv[1:] == ['-n', open('data/in.txt').read()]"),
    )
    flags = [
        "--files",
        "project",
        "--args",
        "-n 'a b'",
        "--python",
        mindspore,
        "--requirements",
        "tqdm",
    ]
    done = user("bench.mindspore", "--script", "project/bin/go.py", *flags)
    assert user.cases()["go.py"]["metrics"]["onednn_time"]["samples"] == [0.005]
    assert "must have them already" in done.out


def test_an_interpreter_without_mindspore_is_bad_input(user):
    assert "has no MindSpore" in user("bench.mindspore", "--python", sys.executable, status=2).err


@pytest.mark.parametrize("via", ENTRY_POINTS)
def test_every_entry_point_plans_the_same(user, via):
    done = user(
        "bench.mindspore", "--mode", "pynative", "--operators", "lrn,matmul", "--dry-run", via=via
    )
    assert "operators.py pynative 3 lrn matmul" in done.out
    assert "graph" not in done.out


def test_the_download_is_announced_and_made_only_when_asked():
    suite = MindsporeSuite()
    assert "800 MB" in suite.missing(options_of())
    assert suite.missing(options_of(), download=True) is None
    assert suite.missing(options_of(), installed=True) is None
    assert not suite.needs(options_of(), local=False).requirements


def test_requirements_join_the_session_and_may_replace_mindspore(tmp_path):
    (tmp_path / "req.txt").write_bytes(
        "# ours\r\n numpy>=1,<2 \r\n\r\n./pkg\r\nmindspore-lite\r\n".encode("utf-16")
    )
    needs = MindsporeSuite().needs(options_of(requirements=[str(tmp_path / "req.txt")]), local=True)
    assert needs.requirements == [
        MINDSPORE,
        "pytest",
        "numpy>=1,<2",
        str(tmp_path / "pkg"),
        "mindspore-lite",
    ]
    for own in ("MindSpore==2.9.0", "/wheels/mindspore-2.9.0-cp311-linux_x86_64.whl"):
        assert MindsporeSuite().needs(options_of(requirements=[own]), local=True).requirements == [
            "pytest",
            own,
        ]


def test_a_newer_python_asks_for_one_that_mindspore_supports(monkeypatch):
    options = options_of()
    monkeypatch.setattr(sys, "version_info", (3, 14, 0))
    assert MindsporeSuite().needs(options, local=True).python == "3.12"


def test_the_image_holds_the_same_version():
    assert MINDSPORE in (ROOT / "docker/mindspore/Dockerfile").read_text()


def test_a_test_on_the_target_runs_where_it_is():
    (launch,) = plan_of(pytest=["target:/opt/ms/test_a.py::test_b[x/../y]"]).launches
    assert (launch.cwd, launch.words[-1], launch.files) == (
        "/opt/ms",
        "/opt/ms/test_a.py::test_b[x/../y]",
        {},
    )


def test_two_scripts_under_versus_are_one_case():
    request = make_request(
        MindsporeSuite(),
        {"script": [__file__], "versus": {"script": sys.executable}},
        Lab(),
    )
    assert [MindsporeSuite().plan(side).launches[0].name for side in request.sides.values()] == [
        "workload"
    ] * 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"script": [__file__], "mode": ["graph"]}, "--mode is for the default workload"),
        ({"files": [__file__]}, "--files is for your own workload"),
        ({"script": ["/absent.py"]}, "There is no file /absent.py"),
        ({"pytest": ["::test_a"]}, "takes a file"),
        ({"requirements": ["-e ."]}, "is no requirement"),
        ({"script": [__file__], "files": [f"target:/{Path(__file__).name}"]}, "have the same name"),
    ],
)
def test_bad_options_are_explained(given, message):
    with pytest.raises(BadInput, match=message):
        plan_of(**given)


def test_a_clock_that_jumps_during_a_call_gives_no_time(user, mindspore):
    user.write("back.py", printing([marker("begin", ms=9), marker("end")]))
    user.write("ahead.py", printing([marker("begin"), marker("end").replace("-10:", "-11:")]))
    user("bench.mindspore", "--script=back.py", "--script=ahead.py", status=1)
    messages = [case["message"] for case in user.cases().values()]
    assert messages == ["The target's clock was changed during a call, so its times are wrong."] * 2


def test_only_the_default_workload_ignores_pythonpath():
    assert MindsporeSuite().needs(options_of(), local=True).isolated
    assert not MindsporeSuite().needs(options_of(script=[__file__]), local=True).isolated
