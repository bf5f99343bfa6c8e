"""With the real benchdnn in its container. What it skips depends on the processor."""

import io
import tarfile

import pytest

from benchlab.suites.onednn.drivers import DRIVERS
from tests.suites.onednn.samples import INFERENCE_WITH_BIAS, MATMUL, NO_DRIVER, REORDER, line
from tests.support import shared

ONE_THREAD = ("--env", "OMP_NUM_THREADS=1")  # OpenMP's spinning threads crawl on a busy machine.
QUICK = ("--problem-ms", 10, *ONE_THREAD)

pytestmark = pytest.mark.timeout(2400)  # The first test may have to build the image.


@pytest.fixture
def bench(user, dockerd):
    def run(*words, status=0, task="bench.onednn", **options):
        done = user(task, *words, *QUICK, status=status, **options)
        return done, user.cases()

    return run


def dataset(user, batches):
    """The flags for these batch files, which are given by (driver, name)."""
    for (driver, name), text in batches.items():
        user.write(f"inputs/{driver}/{name}", text)
    return (
        "-d",
        user.write("dataset", "".join(f"{driver},{name}\n" for driver, name in batches)),
        "-i",
        "inputs",
    )


def compared(case):
    return case["metrics"]["lines_compared"]["samples"][0]


def test_the_default_dataset_covers_every_driver(bench, user):
    done, cases = bench()
    assert [text.strip() for text in done.out.splitlines()[-20:]] == [
        f"BENCHDNN TEST: {driver}, default: PASSED" for driver in DRIVERS
    ]
    assert all(compared(case) >= 2 for case in cases.values())
    assert user.record()["details"]["onednn"]["version"].startswith("3.")


def test_the_captured_cases_round_trip(bench, user):
    """A processor without bf16 skips some, so those also run as f32."""
    batches = {
        (path.stem, "all"): path.read_text()
        for path in shared("data/onednn/drivers").glob("*.batch")
    }
    assert sum(len(text.splitlines()) for text in batches.values()) == 91
    for key, text in batches.items():
        narrow = [case for case in text.splitlines() if "bf16" in case and "fpmath" not in case]
        batches[key] += "\n".join(narrow).replace("bf16f32", "f32").replace("bf16", "f32")
    _, cases = bench(*dataset(user, batches))
    skipped = [each["case"] for case in cases.values() for each in case["details"]["skipped"]]
    assert len(cases) == 20
    assert [
        case for case in skipped if not any(word in case for word in ("f16", "f8_", "--dt=s8:u8"))
    ] == []


def test_upstreams_dataset_round_trips(bench, user, dockerd):
    user("toolchain.build", "onednn")
    container = dockerd.containers.create("benchlab-onednn", "true")
    try:
        chunks, _ = container.get_archive("/opt/onednn/verbose_converter/tests/dataset_simple")
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
            user.write("dataset", archive.extractfile("dataset_simple").read())
    finally:
        container.remove()
    done, cases = bench("-d", "dataset")
    assert len(cases) == 21
    assert all(compared(case) >= 1 for case in cases.values())
    assert "'pooling' is not a driver of benchdnn, so 'pool' runs" in done.out
    assert "BENCHDNN TEST: pooling, shapes_basic: PASSED" in done.out


def test_each_way_to_fail(bench, user):
    conv = "mb1ic16ih8oc16oh8kh1ph0"
    batches = {
        ("eltwise", "other-kernel"): "--alg=relu --alpha=0 --beta=0 8x8 --skip-impl=jit 4x4 2x2",
        ("conv", "unimplemented"): f"{conv} --dt=f32:s8:f32 {conv}",
        ("conv", "bad-problem"): f"{conv} mb2zz16",
        ("conv", "crash"): f"--dir=FWD_I --attr-post-ops=dw:k3s1p1:f32 {conv}",
        ("sum", "empty"): "# Nothing",
        (
            "pool",
            "skipped",
        ): "--dir=FWD_I --dt=s8:u8 --skip-impl=jit,ref,simple mb2ic16ih8oh8kh3ph1",
        ("ip", "fine"): "mb4ic8oc8",
    }
    done, cases = bench(*dataset(user, batches), status=1)
    assert {
        name: case.get("message", "").partition("\n")[0][:45] for name, case in cases.items()
    } == {
        "eltwise/other-kernel": "2 of 3 cases came back different.",
        "conv/unimplemented": "1 of 2 cases failed.",
        "conv/bad-problem": "benchdnn ended with exit status 1. benchdnn p",
        "conv/crash": "benchdnn ended with exit status 139 (SIGSEGV)",
        "sum/empty": "benchdnn ran no case.",
        "pool/skipped": "Nothing was compared: benchdnn skipped 1 case",
        "ip/fine": "",
    }
    different = cases["eltwise/other-kernel"]
    assert [(each["field"], each["reference"]) for each in different["details"]["mismatches"]] == [
        ("impl", "ref:any")
    ] * 2
    logs = {
        path.rpartition("/")[2]: (user.latest() / path).read_text() for path in different["logs"]
    }
    assert ",eltwise,ref:any," in logs["eltwise.reference.log"]
    assert ",eltwise,ref:any," not in logs["eltwise.computed.log"]
    assert "BENCHDNN TEST: sum, empty: FAILED benchdnn ran no case." in done.out


def test_a_gpu_is_asked_for(bench):
    words = (
        "--driver",
        "sum",
        "--engine",
        "gpu",
        "--on",
        "docker:onednn",
        "-b",
        "target:/opt/onednn",
    )
    assert "gpu device is available" in bench(*words, status=1)[1]["sum/default"]["message"]


def test_performance_mode_gives_no_number_for_what_was_skipped(bench, user):
    batch = user.write(
        "mine", "\ufeff32x32:32x32 32x32:32x32\r\n--skip-impl=brg,gemm,jit,ref 8x8:8x8\r\n"
    )
    words = "--driver", "matmul", "--batch", batch, "--mode", "performance", "--repeats", 2
    _, cases = bench(*words, "--env", "ONEDNN_VERBOSE=1")
    timed, again, skipped = cases.values()
    assert (timed["name"], again["name"]) == ("matmul 32x32:32x32", "matmul 32x32:32x32 #2")
    times, gflops = (timed["metrics"][name]["samples"] for name in ("time", "gflops"))
    assert [time * rate for time, rate in zip(times, gflops, strict=True)] == pytest.approx(
        [2 * 32**3 / 1e9] * 2
    )
    assert (skipped["status"], skipped["metrics"]) == ("skipped", {})
    assert "onednn_verbose" not in "".join(
        (user.latest() / path).read_text() for path in timed["logs"]
    )


def test_benchdnn_accepts_the_batches_of_every_application(bench, user):
    batches = {}
    for log in shared("data/onednn/apps").glob("*.log"):
        found = user("onednn.convert", log, "--out", log.stem, "--format", "json").json()
        assert found["inexpressible"] == []
        for path in (user.folder / log.stem).iterdir():
            batches[path.stem, "all"] = batches.get((path.stem, "all"), "") + path.read_text()
    _, cases = bench(*dataset(user, batches))
    skipped = [each["case"] for case in cases.values() for each in case["details"]["skipped"]]
    assert len(cases) == 15
    assert [case for case in skipped if "bf16" not in case] == []


def test_replay_shows_the_applications_time_beside_benchdnns(bench, user):
    old_kernel = MATMUL.replace("gemm:jit:f32", "gemm:old")
    log = "onednn_verbose,v1,info,cpu,runtime:OpenMP,nthr:8\n" + line(NO_DRIVER, 40)
    log += (
        line(old_kernel, 20) + line(old_kernel, 30) + line(REORDER, 10) + "onednn_verbose,v1,prim"
    )
    done, cases = bench("-", "--top", 2, "--repeats", 2, task="onednn.replay", stdin=log)
    matmul, left_out = cases.values()
    logged = {
        "calls": 2,
        "total_s": 0.05,
        "mean_s": 0.025,
        "min_s": 0.02,
        "share": 0.5,
        "impl": "gemm:old",
    }
    assert logged.items() <= matmul["details"]["application"].items()
    assert len(matmul["metrics"]["time"]["samples"]) == 2
    assert (left_out["status"], left_out["metrics"]) == ("skipped", {})
    assert "no driver for sdpa" in left_out["message"]
    for text in (
        " 50.0%          2               25  ",
        "impl: gemm:old became",
        "OMP_NUM_THREADS=8",
        "1 line of",
    ):
        assert text in done.out
    user("results.validate")


def test_each_of_pytorchs_calls_comes_back_exactly_or_is_flagged(bench):
    log = shared("data/onednn/apps/torch-2.13.cnn-transformer.exec.log")
    _, cases = bench(log, "--top", 0, "--repeats", 1, task="onednn.replay")
    assert sum(case["details"]["application"]["calls"] for case in cases.values()) == 63
    for case in cases.values():
        fields = {each["field"] for each in case["details"]["differences"]}
        if case["status"] == "skipped":
            assert "bf16" in case["details"]["problem"]
        else:  # Only the kernel and the `any` layouts depend on the library and the processor.
            assert all(field == "impl" or field.startswith("mds.") for field in fields)
            assert case["details"]["notes"] or all(
                ":a" in each["reference"]
                for each in case["details"]["differences"]
                if each["field"] != "impl"
            )


def test_a_run_time_dimension_of_one_keeps_its_kernel(bench, user):
    problem = "--stag=ab --wtag=ab --dtag=ab --runtime_dims_masks=3:3"
    problem += " --bia_dt=f32 --bia_mask=0,1,2,3 64x16:16x1"
    _, cases = bench("--driver=matmul", "--batch", user.write("mine", problem))
    assert compared(cases["matmul/mine"]) >= 2


def test_a_missing_benchdnn_on_the_target_is_bad_input(user):
    assert "no benchdnn at /nowhere" in user("bench.onednn", "-b", "target:/nowhere", status=2).err


def test_inference_with_bias_is_replayed_as_inference_and_says_what_it_lost(bench):
    done, cases = bench("-", "--repeats", 1, task="onednn.replay", stdin=line(INFERENCE_WITH_BIAS))
    (case,) = cases.values()
    fields = {each["field"] for each in case["details"]["differences"]}
    assert case["metrics"]["time"]["samples"][0] > 0
    assert "mds.bia" in fields
    assert "prop_kind" not in fields
    assert "This benchdnn has no --bia-dt" in done.out


def test_benchdnn_runs_the_attributes_of_onednn_1(bench, user):
    user("onednn.convert", shared("data/faults/onednn/attributes-1x.log"), "--out", "old")
    batches = {(path.stem, "old"): path.read_text() for path in (user.folder / "old").iterdir()}
    _, cases = bench(*dataset(user, batches))
    assert {name: compared(case) for name, case in cases.items()} == {"conv/old": 1, "ip/old": 1}
