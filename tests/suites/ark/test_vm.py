"""Checks that hold for a real toolchain and for the stand-in alike.

With BENCHLAB_ARK_BUILD=DIR they run on that build tree. The programs here are real ones, and
their `standin:` comments tell the stand-in what the real VM does with them.
"""

import json
import os
import subprocess
from pathlib import Path
from statistics import median

import pytest

from benchlab.suites.ark.sources import SHIPPED
from tests.standins import ark as standin
from tests.support import samples

REAL_BUILD = os.environ.get("BENCHLAB_ARK_BUILD")
if REAL_BUILD:
    pytestmark = pytest.mark.timeout(3600)

HEAP_TRIGGER = "gc-trigger-type=heap-trigger"
ONCE = "--repeats", 1, "--warmup", 0
FIELDS = (SHIPPED / "fields.pa").read_text()

CHAIN = """\
/** @State */
export class Chain {{
    /** @Param {steps} */
    steps: int;
    seed: long = 1;

    /** @Benchmark */
    public run(): long {{
        let value = this.seed;
        for (let i = 0; i < {length}; i++) {{
            value = value * value + 12345;
        }}
        this.seed = value;
        return value;
    }}
}}
// standin: prints {length}
"""

# The JIT inlines Shape.size, and the first call of Square.size comes in the timed loop.
# The count is static, so that no attempt can get past that call in its warm-up.
LATE_SUBCLASS = """\
.record Shape {}
.record Square <ets.extends=Shape> {}
.record A {
    Shape shape
    i32 rounds <static>
}
.record B {}
.function i32 Shape.size(Shape a0) {
    ldai 1
    return
}
.function i32 Square.size(Square a0) {
    ldai 2
    return
}
.function void change(A a0) {
    newobj v0, Square
    lda.obj v0
    stobj.obj a0, A.shape
    return.void
}
.function void prolog(A a0) {
    newobj v0, Square
    newobj v0, Shape
    lda.obj v0
    stobj.obj a0, A.shape
    return.void
}
.function void test_1(A a0) {
    ldobj.obj a0, A.shape
    sta.obj v0
    call.virt.short Shape.size, v0
    ldstatic A.rounds
    addi 1
    ststatic A.rounds
    movi v1, 100000
    jne v1, done
    call.short change, a0
done:
    return.void
}
.function void test_2(A a0, B a1) {
    return.void
}
.function i32 epilog(B a0) {
    ldai 0
    return
}
# standin: deoptimizes _GLOBAL::test_1
"""


def chain(*, length=1000, steps="1"):
    """Each step waits for the one before, so the time is proportional to the length."""
    return CHAIN.format(length=length, steps=steps)


def with_epilog(*instructions, direction):
    """The shipped `fields` with another epilog."""
    start = FIELDS[: FIELDS.index(".function i32 epilog")]
    lines = "".join(f"    {instruction}\n" for instruction in instructions)
    return f"{start}.function i32 epilog(B a0) {{\n{lines}    return\n}}\n# standin: {direction}\n"


@pytest.fixture
def build(user):
    if REAL_BUILD:
        return Path(REAL_BUILD).resolve()
    root = standin.build_tree(user.folder / "build", compiles=True).parent
    # The stand-in's source tree has a wrapper of its own, as upstream's has.
    corpus = "plugins/ets/tests/micro-benchmarks"
    wrapper = (SHIPPED / "wrapper/ets.pa").read_text().replace("benchlab_rounds", "test_loop")
    user.write(f"{corpus}/wrapper/test_wrapper.pa", wrapper)
    for name in ("call_known_class_method", "call_known_interface_method"):
        user.write(f"{corpus}/{name}.pa", standin.BODY)
    return root


@pytest.fixture
def bench(user, build):
    """Runs `bench.ark`, and returns the record."""

    def run(*words, status=0):
        user("bench.ark", "--bindir", build, *words, status=status)
        return user.record()

    return run


@pytest.fixture(autouse=True)
def cache(tmp_path, tmp_path_factory, monkeypatch):
    """Tests of a real build share their compiled files, which take minutes."""
    folder = tmp_path_factory.getbasetemp() if REAL_BUILD else tmp_path
    monkeypatch.setenv("BENCHLAB_CACHE", str(folder / "cache"))


@pytest.fixture
def busy_loop():
    loop = subprocess.Popen(["sh", "-c", "while :; do :; done"])
    yield
    loop.kill()
    loop.wait()


def warnings(record, phrase):
    return [warning for warning in record.get("warnings", []) if phrase in warning]


@pytest.mark.parametrize("is_busy", [False, True])
def test_no_jit_sample_is_interpreted(bench, user, request, is_busy):
    if is_busy:
        request.getfixturevalue("busy_loop")
    user.write("upstream.txt", "call_known_class_method\ncall_known_interface_method\n")
    ours = "--shipped", "--test-name", "fields", "--wrapper", SHIPPED / "wrapper/ets.pa"
    for selection in (ours, ("--test-list", "upstream.txt")):
        flags = *selection, "--interpreter-type", "cpp,irtoc", "--warmup", 0
        interpreted = bench(*flags, "--repeats", 1)["cases"]
        record = bench(*flags, "--mode", "jit", "--repeats", 40 if REAL_BUILD else 1)
        assert not warnings(record, "may be interpreted")
        for slow, fast in zip(interpreted, record["cases"], strict=True):
            [limit], times = samples(slow, "time"), samples(fast, "time")
            print(f"{fast['name']} {fast['params']}: {min(times)} to {max(times)}, int {limit}")
            assert max(times) < limit / 5


@pytest.mark.parametrize("place", ["host", "adbd"])
def test_every_benchmark_runs_in_every_mode(bench, request, place):
    flags = [*ONCE, "--mode", "int,jit,aot"]
    if place == "adbd":
        flags += ["--on", request.getfixturevalue("adbd").on]
    names = set()
    for selection in ([], ["--shipped", "--language", "pa,ets"]):
        record = bench(*flags, *selection)
        assert not warnings(record, "may be interpreted")
        assert all(min(samples(case, "time")) > 0 for case in record["cases"])
        names |= {case["name"] for case in record["cases"]}
    assert len(names) == (5 if REAL_BUILD else 2) + 6 + 6


@pytest.mark.parametrize("mode", ["jit", "aot"])
def test_a_benchmark_that_is_10_percent_slower_regresses(bench, user, mode):
    user.write("old/Chain.ets", chain(length=1000))
    user.write("new/Chain.ets", chain(length=1100))
    flags = "--sourcedir", "old", "--versus", "sourcedir=new", "--mode", mode
    bench(*flags, "--repeats", 20 if REAL_BUILD else 5, status=1)
    finding = time_finding(user)
    assert finding["verdict"] == "regressed"
    assert finding["ratio"] == pytest.approx(1.1, abs=0.04)


@pytest.mark.parametrize("mode", ["jit", "aot"])
def test_two_collectors_are_compared(bench, user, mode):
    flags = "--shipped", "--test-name", "allocation", "--mode", mode, "--repeats", 5
    flags += "--runtime-options", HEAP_TRIGGER
    bench(*flags, "--versus", f"runtime-options={HEAP_TRIGGER},gc-type=stw", status=1)
    assert time_finding(user)["verdict"] == "regressed"


def time_finding(user):
    comparison = json.loads((user.latest() / "comparison.json").read_text())
    [finding] = [each for each in comparison["cases"] if each["metric"] == "time"]
    print(finding)
    return finding


@pytest.mark.parametrize(
    ("flags", "stage", "message"),
    [
        ("--mode jit --runtime-options compiler-regex=nothing", "exec", "JIT compiled none of"),
        ("--mode aot --aot-options compiler-regex=.*prolog", "inspect", "AOT file has no code"),
        ("--mode aot --aot-options compiler-regex=nothing", "aot", "compiled no method"),
    ],
)
def test_a_mode_that_compiles_nothing_fails(bench, flags, stage, message):
    [case] = bench("--shipped", "--test-name", "fields", *ONCE, *flags.split(), status=1)["cases"]
    assert (case["stage"], case["metrics"]) == (stage, {})
    assert message in case["message"]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--mode jit --runtime-options compiler-regex=.*test_1", "had not compiled"),
        ("--mode aot --aot-options compiler-regex=.*test_1", "has no code for"),
        ("--mode jit --plain-wrapper", "does not wait for the JIT"),
    ],
)
def test_samples_that_may_be_interpreted_are_told(bench, flags, reason):
    record = bench("--shipped", "--test-name", "fields", *ONCE, *flags.split())
    [warning] = warnings(record, "samples of fields may be interpreted")
    assert reason in warning


def test_a_loop_that_the_warm_up_leaves_cold_is_taken_again(bench, user):
    flags = "--shipped", "--test-name", "fields", "--mode", "jit", "--repeats", 2, "--warmup", 0
    [usual] = bench(*flags)["cases"]
    record = bench(*flags, "--runtime-options", "compiler-hotness-threshold=30000")
    [case] = record["cases"]
    assert (samples(usual, "retakes"), samples(case, "retakes")) == ([0, 0], [1, 1])
    assert max(samples(case, "time")) < 5 * max(samples(usual, "time"))
    assert not warnings(record, "may be interpreted")
    assert len(list(user.latest().rglob("measure-*.discarded-1.log"))) == 2


def test_a_time_at_the_floor_is_told(bench, user):
    removed = chain().replace("this.seed = value;", "").replace("return value", "return 1")
    user.write(
        "src/Removed.ets", removed.replace("Chain", "Gone").replace("prints 1000", "prints 1")
    )
    user.write("src/Chain.ets", chain(length=10_000))
    user.write("src/empty.pa", standin.body("prints 0.01"))
    user.write("src/slow.pa", (SHIPPED / "allocation.pa").read_text() + "# standin: prints 50\n")
    record = bench("--sourcedir", "src", "--mode", "jit", *ONCE)
    told = {warning.split()[4] for warning in warnings(record, "is at the floor")}
    assert told == {"empty", "Gone_run"}


def test_a_fixed_count_is_compiled_and_no_object_gets_more_calls(bench, user):
    text = chain(length=20).replace("@Benchmark", "@Benchmark -fi 2000")
    text = text.replace("seed: long = 1;", "seed: long = 1;\n    calls: int = 0;")
    text = text.replace("let value", "assert ++this.calls <= 2000;\n        let value")
    user.write("src/Chain.ets", text)
    record = bench("--sourcedir", "src", "--mode", "int,jit", "--repeats", 3, "--warmup", 0)
    slow, fast = (min(samples(case, "time")) for case in record["cases"])
    assert fast < slow / 3
    assert not warnings(record, "may be interpreted")


def test_a_loop_that_falls_back_to_the_interpreter_fails_unless_allowed(bench, user):
    user.write("src/late.pa", LATE_SUBCLASS)
    flags = "--sourcedir", "src", "--wrapper", SHIPPED / "wrapper/ets.pa", "--mode", "jit", *ONCE
    assert "add --allow-interpreted" in bench(*flags, status=1)["cases"][0]["message"]
    record = bench(*flags, "--allow-interpreted")
    [warning] = warnings(record, "may be interpreted")
    assert "the VM deoptimized _GLOBAL::" in warning
    assert samples(record["cases"][0], "retakes")[0] >= 2


def test_a_body_with_static_state_runs_only_once(bench, user):
    """A second pass would find the counter at 1."""
    check = "ldstatic Count.passes", "sta v0", "addi 1", "ststatic Count.passes", "lda v0"
    body = with_epilog(*check, direction="returns 0")
    user.write("src/once.pa", body + ".record Count {\n    i32 passes <static>\n}\n")
    [case] = bench("--sourcedir", "src", "--mode", "aot", *ONCE)["cases"]
    assert samples(case, "time")[0] > 0
    assert "main() {\n    movi v0, 1\n" in next(user.latest().rglob("test.pa")).read_text()


@pytest.mark.parametrize("wrapper", [[], ["--plain-wrapper"]])
def test_an_epilog_is_told_from_an_exception_and_a_signal(bench, user, wrapper):
    for value in (1, 134, 256, -1):
        user.write(f"src/{value}.pa", with_epilog(f"ldai {value}", direction=f"returns {value}"))
    user.write(
        "src/throws.pa", with_epilog("movi v0, 0", "ldai 1", "div2 v0", direction="throws epilog")
    )
    flags = "--sourcedir", "src", "--runtime-options", "log-info=compiler"
    record = bench(*flags, *ONCE, *wrapper, status=1)
    messages = {case["name"]: case["message"] for case in record["cases"]}
    assert "Unhandled exception: std.core.ArithmeticError" in messages.pop("throws")
    for value, message in messages.items():
        told = "a number outside 0 to 124" if wrapper and value != "1" else value
        assert f"epilog returned {told}," in message


def test_the_default_gc_trigger_is_told_where_it_matters(bench, user):
    user.write("list.txt", "allocation\nfields\n")
    flags = "--shipped", "--test-list", "list.txt", *ONCE
    [warning] = warnings(bench(*flags), "GC trigger")
    assert warning.startswith("allocation ")
    assert not warnings(bench(*flags, "--runtime-options", HEAP_TRIGGER), "GC trigger")


def test_files_that_options_write_are_kept(bench, user):
    flags = "--shipped", "--test-name", "fields", "--repeats", 2, "--warmup", 0
    bench(*flags, "--mode", "jit", "--runtime-options", "compiler-dump-jit-stats-csv=mine.csv")
    kept = list(user.latest().rglob("mine.csv"))
    assert len(kept) == 2
    assert all("_GLOBAL::test_1" in file.read_text() for file in kept)
    bench(*flags, "--mode", "aot", "--aot-options", "paoc-dump-stats-csv=mine.csv")
    [file] = user.latest().rglob("mine.csv")
    assert "_GLOBAL::test_1" in file.read_text()


def test_the_users_log_is_kept_beside_the_proof_of_a_jit_sample(bench, user):
    options = "log-info=gc,log-stream=file,log-file=gc.log"
    flags = "--shipped", "--test-name", "allocation", "--mode", "jit", "--runtime-options", options
    assert not warnings(bench(*flags, *ONCE), "may be interpreted")
    [log] = user.latest().rglob("measure-0.exec.files/gc.log")
    assert "I/gc: " in log.read_text()


def test_statistics_have_a_sample_in_each_round(bench, user):
    flags = "--shipped", "--test-name", "allocation", "--mode", "int,jit,aot"
    record = bench(*flags, "--stats", "gc,jit,aot", "--repeats", 2, "--warmup", 0)
    compiler_metrics = {
        "int": [],
        "jit": ["jit_methods", "jit_compile_time", "jit_code_size"],
        "aot": ["aot_methods", "aot_compile_time", "aot_code_size"],
    }
    for case in record["cases"]:
        names = ["gc_pauses", "gc_pause_total", "gc_pause_max"]
        for name in names + compiler_metrics[case["params"]["mode"]]:
            assert len(samples(case, name)) == 2
            assert min(samples(case, name)) > 0
        count, total, longest = (samples(case, name)[0] for name in names)
        assert longest <= total <= longest * count * 1.001
    assert all("/gc:" not in log.read_text() for log in user.latest().rglob("test.ark_*"))
    assert all("[TID" not in log.read_text() for log in user.latest().rglob("test.ark_out"))


def test_a_compile_error_names_the_users_file_and_line(bench, user):
    body = user.write("src/Body.ets", chain().replace("seed: long = 1", 'seed: int = "one"'))
    param = user.write("src/Param.ets", chain(steps='"many"').replace("Chain", "Other"))
    record = bench("--sourcedir", "src", *ONCE, status=1)
    first, second = record["cases"]
    assert (first["stage"], second["stage"]) == ("compile", "compile")
    assert first["message"].startswith(f"{body}, line 5: TypeError: Type ")
    if REAL_BUILD and "aborted" in second["message"]:  # Some builds do, in a function's body.
        assert second["message"].startswith(f"{param}, or a file that it imports: Type 'string'")
    else:
        assert second["message"].startswith(f"{param}, line 3: TypeError: Type ")


def test_a_benchmark_imports_modules_beside_assembly_ones(bench, user):
    user.write("src/lib/twice.ets", "export function twice(x: int): int { return 2 * x; }\n")
    user.write("src/half.ets", "export function half(x: int): int { return x / 2; }\n")
    text = chain(steps="1, 2").replace("return value", "return value + twice(half(this.steps))")
    text = text.replace("@State", "@State\n * @Import { half } from half.ets\n")
    user.write("src/Chain.ets", f'import {{ twice }} from "./lib/twice";\n{text}')
    user.write("src/fields.pa", FIELDS)
    record = bench("--sourcedir", "src", *ONCE, "--mode", "jit,aot")
    assert not warnings(record, "may be interpreted")
    assert [(case["name"], case["params"].get("steps")) for case in record["cases"][::2]] == [
        ("fields", None),
        ("Chain_run", 1),
        ("Chain_run", 2),
    ]


def test_a_result_is_kept_alive(bench, user):
    """Were it dropped, the compiler would remove the loop, and both would take the same time."""
    for length in (200, 2000):
        text = chain(length=length).replace("this.seed = value;", "this.seed++;")
        user.write(f"src/{length}.ets", text)
    short, long = bench("--sourcedir", "src", *ONCE, "--mode", "aot")["cases"]
    assert median(samples(long, "time")) > 4 * median(samples(short, "time"))
