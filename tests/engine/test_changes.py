"""What `--versus` and `--scan` change, in any suite."""

import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.engine.request import make_request
from benchlab.errors import BadInput
from benchlab.lab.file import Lab
from benchlab.suites import find_suite
from benchlab.tasks.preparser import parse
from benchlab.tasks.suite_tasks import suite_task
from tests.support import plug_in, sampled, samples, suite_file, wait_until, wheel

BASE = "--runtime-options=gc-trigger-type=heap-trigger, gc-type=g1-gc"


def request_of(task, *words):
    suite = find_suite(task)
    return make_request(suite, parse(suite_task(suite), words), Lab())


@pytest.mark.parametrize(
    ("versus", "expected"),
    [
        ("runtime-options=gc-type=stw", "gc-trigger-type=heap-trigger,gc-type=stw"),
        ("runtime_options.gc-type=stw", "gc-trigger-type=heap-trigger,gc-type=stw"),
        ("runtime-options=--gc-type=stw, a", "gc-trigger-type=heap-trigger,--gc-type=stw,a"),
        ("runtime-options=unset:gc-trigger-type", "gc-type=g1-gc"),
        ("runtime-options=", ""),
    ],
)
def test_versus_changes_the_named_setting_and_keeps_the_rest(versus, expected):
    request = request_of("bench.ark", BASE, "--versus", versus)
    assert request.changed_options == {"runtime_options": expected}


SETTINGS = st.dictionaries(st.text("abc", min_size=1, max_size=2), st.text("x=:1", max_size=3))


@given(SETTINGS, SETTINGS.filter(bool))
def test_settings_change_as_a_mapping_does(base, change):
    texts = [",".join(f"{name}={value}" for name, value in each.items()) for each in (base, change)]
    request = request_of(
        "bench.ark", f"--aot-options={texts[0]}", f"--versus=aot-options={texts[1]}"
    )
    changed = request.sides["changed"].aot_options
    assert dict(item.split("=", 1) for item in changed.split(",")) == base | change


@pytest.mark.parametrize(
    "scan",
    [
        "runtime-options.gc-type=stw,gen-gc",
        "runtime-options=gc-type=stw,gen-gc",
        "runtime-options=gc-type=stw, gc-type=gen-gc",
    ],
)
def test_a_scan_varies_one_setting(scan):
    variants = request_of("bench.ark", BASE, "--scan", scan).variants
    assert [(each.params, each.options.runtime_options) for each in variants] == [
        ({"gc-type": kind}, f"gc-trigger-type=heap-trigger,gc-type={kind}")
        for kind in ("stw", "gen-gc")
    ]


def test_each_variant_is_resolved_as_if_it_were_typed():
    variants = request_of("bench.bolt", "--scan", "cpu-mask=1,2").variants
    assert [variant.options.cpus for variant in variants] == [[0], [1]]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--versus runtime-options=unset:gc-typ", "names no setting of the base"),
        ("--scan mdoe=int,jit", "Did you mean 'mode'?"),
        ("--scan mode=int,jot", "Did you mean 'jit'?"),
        ("--scan repeats=1,2", "no option or var 'repeats'"),
        ("--scan mode.a=1,2", "no option or var 'mode.a'"),
        ("--scan runtime-options=a=1,b=2", "one setting at a time"),
        ("--scan env.A=1..100 --scan env.B=1..100", "limit of 1,000"),
        ("--scan mode=int,jit --versus mode=aot", "both change 'mode'"),
        ("--scan target=host,device", "cannot change the target"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(flags, complaint):
    with pytest.raises(BadInput) as refusal:
        request_of("bench.ark", *flags.split())
    assert complaint in str(refusal.value)


SCORES = """
    from dataclasses import dataclass
    from benchlab import api

    @dataclass(frozen=True, kw_only=True)
    class OwnOptions(api.RunOptions):
        tuning: str = api.option("Settings.", api.settings, "speed=1")

    @dataclass(frozen=True, kw_only=True)
    class Scored(api.Launch):
        speed: int

        def measure(self, site, seed):
            speed = site.once("shared by the launches of one variant", lambda: self.speed)
            yield api.Result({"score": api.Measurement(speed * len(self.name), "points", "higher")})

    class Own(api.Suite):
        name, summary, options = "own", "Scores.", OwnOptions

        def plan(self, options):
            speed = int(dict(item.split("=") for item in options.tuning.split(","))["speed"])
            params = {"gear": f"g{speed}"}
            return api.Plan([Scored(name=name, speed=speed, params=params) for name in ("a", "bb")])
"""


def test_a_scan_ranks_each_benchmarks_variants_with_the_best_first(user):
    done = user("bench.own", "--scan=tuning.speed=1..3", "--format=json", env=plug_in(user, SCORES))
    rankings = [
        [(case["params"]["speed"], case["median"], case["standing"]) for case in ranking["cases"]]
        for ranking in done.json()["rankings"]
    ]
    assert sorted(rankings) == [
        [(3, 3 * size, "fastest"), (2, 2 * size, "slower"), (1, size, "slower")] for size in (1, 2)
    ]


def test_the_verdict_shows_the_whole_difference_between_the_sides(user):
    flags = ["--tuning=depth=4,speed=1", "--versus=tuning=speed=2", "--versus=env.A=b"]
    flags += ["--env=API_TOKEN=madeup-first-value", "--versus=env.API_TOKEN=madeup-second-value"]
    out = user("bench.own", *flags, env=plug_in(user, SCORES)).out
    assert [line for line in out.splitlines() if line.startswith("  --")] == [
        "  --tuning: depth=4,speed=1 -> depth=4,speed=2",
        "  --env API_TOKEN: *** -> ***{API_TOKEN_CHANGED}",
        "  --env A: none -> b",
    ]


def test_scanned_secrets_are_masked_apart_and_restored(user):
    tokens = {"API_TOKEN": "madeup-first-value", "API_TOKEN_2": "madeup-second-value"}
    command = "echo $API_TOKEN >>seen; [ -f go ] || sleep 300"
    flags = [f"--scan=env.API_TOKEN={','.join(tokens.values())}", "--repeats=1", "--warmup=0"]
    process = user.start("bench.cmd", command, *flags, "--out=run")
    wait_until((user.folder / "seen").exists, "a launch")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    user.write("go", "")
    user.write("seen", "")
    user("bench.resume", "run", env=tokens)
    assert sorted((user.folder / "seen").read_text().split()) == list(tokens.values())
    assert not [path for path in user.folder.glob("run/*.json*") if "madeup" in path.read_text()]


def test_a_scanned_run_gives_each_variant_its_session_and_can_be_resumed(user):
    one, two = (wheel(user, "marker", version) for version in (1, 2))
    top = f"requirements = ['{one}']\nmetrics.value.pattern = '\\d+'"
    wait = f"until [ -f {user.folder}/go ] || mkdir {user.folder}/first; do sleep 0.1; done"
    suite_file(user, top=top, a=f"{wait}; echo $TENS$(python -c 'import marker')")
    scans = ["--scan=env.TENS=3,4", f"--scan=requirements={one},{two}"]
    env = {"BENCHLAB_CACHE": user.folder / "cache"}
    flags = ["--repeats=1", "--warmup=0", "--out=run"]
    process = user.start("bench.run", "suite.toml", *scans, *flags, env=env)
    wait_until(lambda: sampled(user.folder / "run"), "a sample", seconds=300)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    user.write("go", "")
    user("bench.resume", "run", env=env)
    cases = user.record("run")["cases"]
    values = {tuple(case["params"].values()): samples(case, "value") for case in cases}
    assert values == {
        (tens, str(path)): [10 * tens + version]
        for tens in (3, 4)
        for version, path in ((1, one), (2, two))
    }
