"""A plug-in's faults cost only its own case, and it can bring options and tasks."""

import pytest

from tests.support import plug_in, samples

FAULTS = {
    "1 / 0": "ZeroDivisionError at ",
    "exit(0)": "SystemExit",
    "site.get(site.root + '/absent', site.log('absent'))": "is missing: ",
    "Result({'m': Measurement(1, 's', 'high')})": "Did you mean 'higher'?",
    "Result({'m': Measurement('1', 's')})": "not a finite number",
    "Result({'m': Measurement(-1, 'ms')})": "a time cannot be negative",
    "Result({'m': 1.5})": "not a Measurement",
    "Result(ONE, details={'at': object()})": "details cannot be stored",
    "Result(ONE, params={'shape': [1, 2]})": "Its param shape is [1, 2]",
    "Result(ONE, status='ok')": "status cannot be 'ok'",
    "Result({'m': Measurement(1, site.sample)})": "Its m was in 'warmup-0', and then",
    "None": "in place of a Result",
}
FAULTY = f"""
    from benchlab.api import Launch, Measurement, Plan, Result, Suite

    ONE = {{"m": Measurement(1, "s")}}

    class Evaluated(Launch):
        def measure(self, site, seed):
            yield eval(self.name)

    class Own(Suite):
        name, summary = "own", "Goes wrong in many ways."

        def plan(self, values):
            return Plan([Evaluated(name=code) for code in {["Result(ONE)", *FAULTS]!r}])
"""


def test_a_fault_in_a_launch_fails_that_case_and_keeps_the_run(user):
    user("bench.own", "--repeats=2", env=plug_in(user, FAULTY), status=1)
    cases = user.cases()
    assert samples(cases["Result(ONE)"], "m") == [1, 1]
    for code, complaint in FAULTS.items():
        assert cases[code]["status"] == "failed"
        assert complaint in cases[code]["message"]
    user("results.validate", "latest")


TYPED = """
    from dataclasses import dataclass
    from benchlab import api

    @dataclass(frozen=True, kw_only=True)
    class OwnOptions(api.RunOptions):
        sizes: list[int] = api.option("Sizes.", api.positive, [1], many="list")

    @dataclass(frozen=True, kw_only=True)
    class CountOptions(api.FormatOptions):
        words: list[str] = api.option("What to count.", positional=True, many="repeated")

    class Sized(api.Launch):
        def measure(self, site, seed):
            yield api.Result({"size": api.Measurement(self.params["size"], "B")})

    def count(options, context):
        return api.Output([f"{len(options.words)} words"], {"count": len(options.words)})

    class Own(api.Suite[OwnOptions]):
        name, summary, options = "own_sizes", "Has options and a task.", OwnOptions

        def plan(self, options):
            return api.Plan([Sized(name="a", params={"size": size}) for size in options.sizes])

        def extra_tasks(self):
            return [api.SuiteTask("own.count", "Count words.", CountOptions, count)]
"""


@pytest.mark.parametrize("via", ["benchlab", "invoke"])
def test_a_plug_in_brings_typed_options_and_a_task_of_its_own(user, via):
    env = plug_in(user, TYPED)
    done = user("bench.own_sizes", "--sizes", 2, 3, "own.count", "a", "b", env=env, via=via)
    assert [samples(case, "size")[0] for case in user.record()["cases"]] == [2, 3]
    assert done.out.endswith("2 words\n")
    assert user("own.count", "a", "--format=json", env=env, via=via).json() == {"count": 1}


def test_a_plug_in_whose_options_are_no_dataclass_is_refused_with_the_cause(user):
    code = FAULTY.replace("        def plan(", "        options = ()\n\n        def plan(")
    done = user("bench.own", env=plug_in(user, code), status=2)
    assert "its options are not a subclass of benchlab.api.RunOptions" in done.err
