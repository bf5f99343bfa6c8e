"""Each figure, from a record that its suite wrote wherever that is quick."""

from benchlab.report.html.sections.curves import curves
from benchlab.results import store
from benchlab.results.record import Case, MemberRecord, Run
from tests.report.html.synthetic import failed, timed
from tests.standins import ark, bolt
from tests.support import shared

ONCE = ("--repeats=1", "--warmup=0")


def test_two_stored_runs_lead_with_the_regression(report_on):
    old = Run(
        "demo",
        "passed",
        "old",
        cases=[timed("slow", 1), timed("fast", 1), timed("same", 1), timed("gone", 1)],
    )
    new = Run(
        "demo", "passed", "new", cases=[timed("same", 1), timed("fast", 0.5), timed("slow", 2)]
    )
    old.members, new.members = (
        [MemberRecord("local", {"cpu": "A"})],
        [MemberRecord("local", {"cpu": "B"})],
    )
    report = report_on(old, new, flags=["--against", "old"])
    assert report.text("h1") == "1 regressed"
    assert [text.split()[:2] for text in report.texts(".highlights li")] == [
        ["regressed", "slow"],
        ["removed", "gone"],
        ["improved", "fast"],
    ]
    worst = report.rows("ratios")[0]
    assert (worst["Verdict"], worst["Ratio"], worst["Base"], worst["Changed"]) == (
        "regressed",
        "2.000",
        "1 s",
        "2 s",
    )
    low, high = map(float, worst["Interval"].split(" to "))
    assert 1 < low < 2 < high
    assert {"slow", "regressed", "fast", "improved"} <= set(report.words("ratios")[0])
    assert {"base", "changed"} <= set(report.words("distributions")[0])
    assert "cpu" in report.text(".cautions").lower()


def test_history_names_the_revision_of_a_change(report_on):
    def run(day, suite="demo"):
        cases = [
            timed("steady", 1 + day % 3 / 500),
            timed("step", (2 if day >= 6 else 1) + day % 3 / 500),
        ]
        return Run(
            suite,
            "passed",
            f"{suite}{day}",
            started=f"2025-01-1{day}T00:00",
            revision=f"r{day}",
            cases=cases,
        )

    report = report_on(run(0, "other"), *map(run, range(10)))
    step, steady = report.texts("#run1-history figcaption")
    assert step.startswith("step time")
    assert (step[-7:], steady[-7:]) == ("10 runs", "10 runs")
    assert report.text("#run1-history .place") == "Between r5 and r6"
    assert report.text("#run1-history .entry li") == "standing step time 1.002 s to 2.001 s (+100%)"
    assert {"r0", "r9"} <= set(report.words("history")[0])
    report.plots("history")[0].locator(".point").nth(6).click(force=True)
    report.page.get_by_text("2 s · r6 · demo6").wait_for()


def test_history_has_every_case_and_every_change(report_on):
    def run(day):
        cases = [timed(f"case-{n}", (2 if 8 <= day < 16 else 1) + day % 3 / 500) for n in range(12)]
        return Run("demo", "passed", f"day{day}", started=f"2025-01-{day + 1:02}", cases=cases)

    report = report_on(*map(run, range(24)))
    assert report.texts("#run1-history .place") == [
        "Between day15 and day16",
        "Between day7 and day8",
    ]
    assert len(report.texts("#run1-history .is-recovered")) == 24
    report.page.get_by_label("Filter figures of history").fill("case-11")
    assert report.page.locator("#run1-history figure:visible").count() == 1


def test_long_names_are_told_apart(report_on):
    names = [f"{'prefix_' * 12}{middle}{'_suffix' * 12}" for middle in ("alpha", "beta")]
    (words,) = report_on(Run("demo", "passed", cases=[timed(name, 1) for name in names])).words(
        "medians"
    )
    assert "alpha" in words[0]
    assert "beta" in words[2]


def test_a_sweep_joins_cases_whose_names_hold_the_value(report_on):
    cases = [
        timed(f"{tool}-{n}", n, {"n": str(n)}) for tool in ("sha1", "sha256") for n in (1, 2, 256)
    ]
    (words,) = report_on(
        Run("demo", "passed", cases=[*cases, failed("sha1-4", params={"n": 4})])
    ).words("sweeps")
    assert words[:3] == ["1", "2", "256"]
    assert {"n", "sha1-{n}", "sha256-{n}"} <= set(words)


def test_a_parameter_that_is_constant_or_no_number_is_no_sweep():
    cases = [
        timed("a", 1, {"threads": 4, "fast": fast, "kind": kind})
        for fast in (True, False)
        for kind in ("nan", "inf")
    ]
    assert curves(Run("demo", cases=cases)).figures == []


def test_arks_modes_stand_side_by_side(user, report_on):
    user.write("bodies/loop.pa", ark.body("prints 0.25"))
    user(
        "bench.ark",
        "--bindir",
        ark.build_tree(user.folder / "ark"),
        "--sourcedir=bodies",
        "--mode=int,jit,aot",
        *ONCE,
    )
    run = store.load(user.latest())
    _, jit, aot = run.cases
    jit.metrics["time"].samples, aot.status, aot.message, run.id = (
        [0.05],
        "failed",
        "It broke.",
        "edited",
    )
    report = report_on(run)
    assert report.words("side-by-side") == [
        ["int cpp", "250 ms", "jit cpp", "50 ms (0.2x)", "aot cpp", "failed"]
    ]
    assert report.rows("side-by-side")[0]["jit cpp / int cpp"] == "0.2"


def test_bolts_precisions_meet_across_its_programs(user, browse):
    user(
        "bench.bolt",
        "--on=local",
        "-t",
        bolt.install(user.folder / "bolt", "1.2"),
        "--filter=test_mmm*",
        *ONCE,
    )
    user("results.report")
    (row,) = browse(user.latest() / "report.html").rows("gflops-by-precision")
    assert [row[precision] for precision in ("fp32", "fp16", "int8")] == [
        "50 GFLOPS",
        "100 GFLOPS",
        "200 GFLOPS",
    ]


def test_a_cards_power_is_drawn_with_the_kernels_span(user, browse):
    user("results.import", shared("data/xrt/thesis-u250-results"))
    user("results.report")
    report = browse(user.latest() / "report.html")
    assert report.text("#run1-power-over-time figcaption").endswith(
        "mean_power 36.09 W, energy 1.433 J (unreliable)"
    )
    assert report.plots("power-over-time")[0].locator(".shapelayer path").count() == 1
    assert "FPGA" in report.text(".byline")


def test_mindspores_open_call_is_marked_in_its_thread(user, report_on):
    log = shared("data/mindspore/killed-mid-call.log")
    details = user("mindspore.check", log, "--format=json", status=1).json()
    report = report_on(Run("mindspore", "failed", cases=[failed("script", details=details)]))
    (call,) = details["open"]
    assert (
        f"{call['label']} is open at line {call['line']}"
        in report.texts("#run1-calls-by-thread figcaption")[0]
    )
    assert f"{call['pid']} / {call['tid']}" in report.words("calls-by-thread")[0]
    assert "<pattern" in report.drawings("calls-by-thread")[0]


def test_a_replay_shows_the_applications_hot_spots(report_on):
    def used(total, **more):
        return {
            "application": {
                "calls": 10,
                "total_s": total,
                "mean_s": total / 10,
                "share": total / 4,
                **more,
            }
        }

    cases = [
        timed("small", 0.05, {"driver": "conv"}, details=used(1, reference=False)),
        Case(
            "large",
            {"driver": "rnn"},
            "skipped",
            message="No such type.",
            details=used(3, reference=True),
        ),
    ]
    report = report_on(Run("replay", "passed", task="onednn.replay", cases=cases))
    assert report.words("hot-spots") == [
        ["large", "75.0%, 10x", "small", "25.0%, 10x"],
        ["small", "50 ms / 100 ms"],
        ["rnn", "3 s", "conv", "1 s"],
    ]
    assert ["<pattern" in svg for svg in report.drawings("hot-spots")] == [True, False, False]


def test_benchdnns_problems_show_the_slowest_first(report_on):
    cases = [
        timed(f"p{n}", n, {"driver": "conv"}, details={"impl": "jit", "reference": False})
        for n in (1, 2)
    ]
    assert report_on(Run("onednn", "passed", cases=cases)).words("hot-spots") == [
        ["p2", "2 s", "p1", "1 s"],
        ["conv", "3 s"],
    ]


def test_another_suites_details_are_not_taken_for_a_built_in_suites(report_on):
    details = {"impl": "mine", "power": {"ms": [0, 1], "watts": [1, 2], "kernel_ms": []}}
    cases = [timed(name, 1, {"precision": "fp16"}, details=details) for name in "ab"]
    report = report_on(Run("fpga", "passed", task="bench.run", cases=cases))
    assert report.texts("h2") == ["Medians", "Distributions", "Cases", "Machine and set-up"]


PLUG_IN = """
from benchlab.api import Bar, BarChart, ChartGroup, Launch, Measurement, Plan, Result, Suite


class Query(Launch):
    def measure(self, site, seed):
        yield Result({"rows": Measurement(7, "")}, details={"stages": {"parse": 2, "join": 5}})


class Queries(Suite):
    name = "queries"
    summary = "Run queries."

    def plan(self, options):
        return Plan([Query(name="q1")])

    def charts(self, run):
        stages = run.cases[0].details["stages"]
        bars = [Bar(name, rows, f"{rows} rows") for name, rows in stages.items()]
        yield ChartGroup("Stages", "Rows of each stage.", [BarChart("q1", "rows", bars)])
"""


def test_a_plug_in_has_its_own_chart_and_a_fault_in_it_costs_only_that(user, browse):
    user.write("site/queries.py", PLUG_IN)
    user.write("site/queries-1.dist-info/METADATA", "Name: queries\nVersion: 1\n")
    entry_point = "[benchlab.suites]\nqueries = queries:Queries\n"
    user.write("site/queries-1.dist-info/entry_points.txt", entry_point)
    env = {"PYTHONPATH": str(user.folder / "site")}
    user("bench.queries", *ONCE, env=env)
    user("results.report", env=env)
    page = user.latest() / "report.html"
    assert browse(page).words("stages") == [["parse", "2 rows", "join", "5 rows"]]

    user.write("site/queries.py", PLUG_IN.replace('details["stages"]', 'details["absent key"]'))
    assert "KeyError: 'absent key'" in user("results.report", env=env).err
    assert "The charts of queries are left out" in browse(page).text(".cautions")
