"""`--count` and `--duet`, which measure the timed loop alone."""

import shutil
from dataclasses import replace

import pytest

from benchlab.engine.methods.profilers.base import Profile
from benchlab.suites.ark import jit
from benchlab.suites.ark.assembly import LIBRARIES, AssemblyBenchmark
from benchlab.suites.ark.program import SourceText, Timing
from benchlab.suites.ark.sources import SHIPPED
from tests.standins import ark as standin
from tests.support import ONE_ROUND, samples

FIELDS = AssemblyBenchmark(
    name="fields",
    wrapper=SourceText.read(SHIPPED / "wrapper/ets.pa"),
    body=SourceText.read(SHIPPED / "fields.pa"),
)
SUM = """\
/** @State */
export class Sum {
    /** @Benchmark */
    public total(): int { return 1; }
}
// standin: prints 30000
"""


def edited(source, old, new):
    assert old in source.text
    return replace(source, text=source.text.replace(old, new))


@pytest.mark.parametrize(
    ("wanted", "in_one_loop", "rounds", "passes"),
    [(4096, True, 4096, 1), (2**24, True, 5_000_000, 1), (2**24, False, 5_000_000, 3)],
)
def test_a_pass_has_at_most_the_wrappers_rounds(wanted, in_one_loop, rounds, passes):
    iterations = FIELDS.nearest_iterations(wanted, in_one_loop=in_one_loop)
    assert iterations == rounds * passes
    timing = Timing(uses_jit=True, iterations=iterations)
    assert FIELDS.entry_point(timing)[-3:] == [str(rounds), str(passes), "0"]
    assert FIELDS.entry_point(replace(timing, is_baseline=True))[-3:] == ["1", str(passes), "0"]


def test_a_body_with_static_state_gets_one_pass():
    static = replace(FIELDS, body=edited(FIELDS.body, "stobj a1, B.result", "ststatic B.result"))
    assert static.nearest_iterations(2**30, in_one_loop=False) == 5_000_000


def test_the_rounds_are_replaced_only_where_the_accumulator_is_free():
    program = FIELDS.with_driver(LIBRARIES["ets"]).content.decode()
    assert "call.short benchlab_timed_rounds\n    sta v2\n" in program
    for following in ("sta v5", "call.acc.short f, v2, 0", "# call f\n    addi 1"):
        wrapper = edited(FIELDS.wrapper, "v2, 5000000\n", f"v2, 5000000\n    {following}\n")
        assert not replace(FIELDS, wrapper=wrapper).takes_rounds


def test_a_count_is_of_one_iteration_and_holds_no_start_up(ark, user):
    if not shutil.which("valgrind"):
        pytest.skip("valgrind is not installed.")
    standin.build_tree(user.folder / "build", work=10)
    standin.build_tree(user.folder / "new", work=20)
    ark.add("one")
    ark("--count", "instructions", "--versus", "bindir=new/bin", *ONE_ROUND)
    base, changed = (samples(case, "instructions")[0] for case in user.record()["cases"])
    assert 30 < base < 100
    assert changed / base == pytest.approx(2, abs=0.001)
    assert sum("--gc-trigger-type=heap-trigger" in call for call in ark.calls("ark")) == 2


def test_a_duet_subtracts_a_launch_without_the_timed_loop(ark, user):
    standin.build_tree(user.folder / "build", work=500)
    standin.build_tree(user.folder / "new", work=2000)
    user.write("src/Sum.ets", SUM)
    ark("--duet", "--versus", "bindir=new/bin", *ONE_ROUND)
    base, changed = (samples(case, "cpu_time")[0] for case in user.record()["cases"])
    assert changed > 2 * base
    fixed = [call[-2:] for call in ark.calls("ark") if call[-3] == "no-jit"]
    assert len({warmup for warmup, _ in fixed}) == 1
    assert sorted(count == "0" for _, count in fixed) == [False, False, True, True]


def test_a_profile_names_what_the_jit_compiled():
    line = "[TID 0012ab] I/compiler: Compiled code for '_GLOBAL::minor' has been installed to 0x5f10, code size 32"
    profile = Profile(compiled_code=jit.compiled_code(["other", line]))
    names = [profile.name_of("[unknown]", at) for at in ("5f10", "0x0000000000005f2f", "5f30")]
    assert names == ["_GLOBAL::minor", "_GLOBAL::minor", "[no symbol]"]
