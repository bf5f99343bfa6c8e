"""The page in real Chromium. `browse` fails if a page makes a request or writes to the console."""

import pytest

from benchlab.results.record import Case, Member, Metric, Run
from tests.report.html.synthetic import failed, timed

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "</td></table></style><!--",
    "a[<b>x</b>,<i onclick='alert(1)'>]",
    "]]></text></svg>&amp;",
    r"$\frac{1}$ {{ 7 * 7 }} {0} %s",
    "_排序 🚀",
]


def test_failures_lead_and_come_with_their_output(report_on):
    broken = failed(
        "link",
        "ld ended with exit status 1.",
        stage="build",
        tail="one\ntwo",
        reproduce="cd x && ld a",
    )
    late = Case("spin", status="timeout", message="No end after 5 s.")
    report = report_on(Run("demo", "failed", cases=[timed("fine", 1), broken, late]))
    assert (report.text("h1"), report.text(".rest")) == ("2 failed", "1 passed")
    assert report.texts(".highlights li") == [
        "failed link ld ended with exit status 1.",
        "timeout spin No end after 5 s.",
    ]
    assert report.page.locator(".failure pre").all_inner_texts() == ["one\ntwo", "cd x && ld a"]
    assert [row["Status"] for row in report.rows("cases")] == ["failed", "timeout", "passed"]
    targets = report.page.locator("a").evaluate_all(
        "all => all.map(a => !!document.querySelector(a.hash))"
    )
    assert set(targets) == {True}


@pytest.mark.parametrize(
    ("status", "cases", "headline"),
    [
        ("passed", [Case("bare")], "Nothing failed"),
        ("passed", [], "There is no result"),
        ("failed", [Case("a", status="skipped", message="No GPU.")], "The run failed"),
        (
            "failed",
            [Case("a", status="error", message="The link is down.")],
            "1 lost to a lab fault",
        ),
        ("unfinished", [timed("a", 1, count=1)], "The run did not finish"),
        ("unfinished", [failed("a")], "1 failed, the run did not finish"),
        (
            "unfinished",
            [timed("a", 1, side="base"), timed("a", 2, side="changed")],
            "The run did not finish",
        ),
    ],
)
def test_the_headline_never_claims_more_than_the_run_shows(report_on, status, cases, headline):
    report = report_on(Run("demo", status, cases=cases))
    assert report.text("h1") == headline
    assert "None" not in report.text("body")
    assert "Ratios" not in report.texts("h2")


def test_hostile_text_stays_text(report_on):
    def run(name, seconds):
        text = " ".join(HOSTILE)
        cases = [
            timed(each, seconds, {"n": n, HOSTILE[1]: HOSTILE[0]})
            for each in HOSTILE
            for n in (1, 2)
        ]
        cases.append(
            failed(
                text + "\x1b[31m\x00\u202e\ud800",
                text,
                stage=text,
                tail=text,
                reproduce=text,
                logs=[text],
            )
        )
        members = [Member(text, {text: text})]
        return Run(
            text,
            "failed",
            name,
            revision=text,
            labels={text: text},
            members=members,
            warnings=[text],
            cases=cases,
        )

    report = report_on(run("old", 1), run("new", 2), flags=["--against", "old"], width=360)
    assert report.page.locator("script").count() == 1
    assert report.page.locator("[onerror], [onclick], svg, td b").count() == 0
    assert {row["Case"].partition("[n=")[0] for row in report.rows("cases")} > set(HOSTILE)
    legends = [
        word for figure in report.words("sweeps") for word in figure
    ]  # Long ones lose their middle.
    assert all(any(legend.startswith(name[:15]) for legend in legends) for name in HOSTILE)
    assert r"\x00\u202e\ud800" in report.text(".failure summary")
    assert report.page.title().startswith(HOSTILE[0])
    assert report.fits()


def test_a_thousand_cases_stay_usable(report_on, tmp_path):
    cases = [timed(f"case-{number}", (number * 7 % 1000 + 1) / 500) for number in range(1000)]
    report = report_on(
        Run("large", "failed", cases=[*cases, *(failed(f"bad-{number}") for number in range(150))])
    )
    page = report.page
    assert (tmp_path / "results/run-0/report.html").stat().st_size < 600_000
    assert page.locator("img").count() == 13
    assert report.text(".left-out") == "Left out: 988 figures."
    assert "Left out here: 50 failures." in report.text("#run1-failures")
    assert report.text("output") == "20 of 1,150 rows"

    page.get_by_role("button", name="time").click()
    assert [row["time"] for row in report.rows("cases")[:2]] == ["2 ms", "4 ms"]
    page.get_by_role("button", name="time").click()
    assert [row["time"] for row in report.rows("cases")[:2]] == ["2 s", "1.998 s"]

    page.get_by_role("button", name="Show more").click()
    assert len(report.rows("cases")) == 220

    page.get_by_role("searchbox").fill("PASSED case-99")
    page.get_by_role("button", name="Case").click()
    assert [row["Case"] for row in report.rows("cases")] == [
        "case-99",
        *(f"case-99{digit}" for digit in range(10)),
    ]
    assert page.get_by_role("button", name="Show more").count() == 0


def test_a_phone_shows_every_value_without_scrolling_sideways(report_on):
    wide = timed("x" * 300, 1, {"size": 1})
    wide.metrics |= {f"metric_{number}": Metric("B", "lower", [2048]) for number in range(10)}
    report = report_on(
        Run("demo", "failed", cases=[wide, failed("y", tail="z" * 500, reproduce="w" * 500)]),
        width=320,
    )
    assert report.fits()
    assert report.page.locator("td, th, img").evaluate_all(
        "all => all.every(e => e.getBoundingClientRect().right <= 320)"
    )
    assert "run.json has 2 more metrics." in report.text("#run1-cases .legend")


def test_outcomes_differ_in_more_than_colour(report_on):
    cases = [timed("a", 1), failed("b"), Case("c", status="skipped", message="No GPU.")]
    badges = report_on(Run("demo", "failed", cases=cases)).page.locator("td [class^=is-]")
    assert (
        len(
            set(badges.evaluate_all("all => all.map(e => getComputedStyle(e, '::before').content)"))
        )
        == 3
    )


def test_without_scripts_all_rows_are_there(report_on):
    run = Run("demo", "passed", cases=[timed(f"case-{number}", 1, count=1) for number in range(30)])
    assert len(report_on(run, java_script_enabled=False).rows("cases")) == 30


def test_a_pool_names_each_machine(report_on):
    members = [
        Member("ssh:a", {"cpu": "Cortex-A78", "memory": 2**33}),
        Member("ssh:b", {"cpu": "Neoverse"}),
    ]
    cases = [timed("x", 1, member="ssh:a"), timed("x", 3, member="ssh:b")]
    retries = [{"member": "ssh:b", "time": "12:00", "cause": "reset"}]
    report = report_on(
        Run("demo", "passed", options={"each": True}, members=members, cases=cases, retries=retries)
    )
    assert report.rows("side-by-side") == [
        {"Case": "x", "ssh:a": "1 s", "ssh:b": "3 s", "ssh:b / ssh:a": "3"}
    ]
    assert {"Cortex-A78", "8 GiB", "Neoverse"} <= set(report.texts("dd"))
    assert report.text(".cautions") == "The link was lost 1 time."


def test_odd_numbers_and_details_cost_at_most_a_figure(report_on):
    samples = [
        [0, 0],
        [-1, -2, 0],
        [1e308, -1e308, 1.7e308],
        [5e-324, 1e-320],
        [],
        list(range(5000)),
    ]
    cases = [
        Case("n", {"at": at}, metrics={"m": Metric("", "higher", each)})
        for at, each in enumerate(samples)
    ]
    for case, odd in zip(cases, [None, 3, "x", [1], {}, {"ms": [], "watts": [1]}], strict=True):
        case.details = dict.fromkeys(
            ("power", "threads", "application", "operators", "open", "impl"), odd
        )
    report = report_on(Run("demo", "passed", started="last week", pivot=["absent"], cases=cases))
    assert [row["m"] for row in report.rows("cases")][:2] == ["0", "-1"]
    assert "5,000 samples drawn as 120 quantiles" in report.text("#run1-distributions")
