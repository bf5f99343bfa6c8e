"""The page in real Chromium. `browse` fails if a page makes a request or writes to the console."""

import re

import pytest
from playwright.sync_api import expect

from benchlab.results.record import Case, MemberRecord, Metric, Run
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
    assert "None" not in report.page.inner_text("body")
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
        members = [MemberRecord(text, {text: text})]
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
    assert report.page.locator("script:not([type])").count() == 2
    assert report.page.locator("[onerror], [onclick], img, td b, .plot a").count() == 0
    assert {row["Case"].partition("[n=")[0] for row in report.rows("cases")} > set(HOSTILE)
    legends = [
        word for figure in report.words("sweeps") for word in figure
    ]  # Long ones lose their middle.
    assert all(any(legend.startswith(name[:15]) for legend in legends) for name in HOSTILE)
    assert r"\x00\u202e\ud800" in report.text(".failure summary")
    assert report.page.title().startswith(HOSTILE[0])
    assert report.fits()


def test_two_thousand_cases_stay_usable(report_on):
    cases = [timed(f"case-{number}", (number * 7 % 2000 + 1) / 1000) for number in range(2000)]
    report = report_on(
        Run("large", "failed", cases=[*cases, *(failed(f"bad-{number}") for number in range(150))])
    )
    page = report.page
    assert report.text(".left-out") == "Left out: 1,988 figures."
    assert "Left out here: 50 failures." in report.text("#run1-failures")
    assert report.text("#run1-cases output") == "2,150 of 2,150 rows"
    assert page.evaluate("window.find('case-1999')")
    assert page.locator(".plot.drawn").count() < page.locator(".plot").count()

    page.locator("th button", has_text="time").click()
    assert [row["time"] for row in report.rows("cases")[:2]] == ["1 ms", "2 ms"]
    page.locator("th button", has_text="time").click()
    assert [row["time"] for row in report.rows("cases")[:2]] == ["2 s", "1.999 s"]

    page.locator("#run1-cases input").fill("PASSED case-199")
    page.locator("th button", has_text="Case").click()
    shown = page.locator("#run1-cases tbody tr:not([hidden]) a").all_text_contents()
    assert shown == ["case-199", *(f"case-199{digit}" for digit in range(10))]


def test_a_link_leads_to_a_case_and_print_has_every_row(report_on):
    report = report_on(Run("demo", "passed", cases=[timed(f"c{n}", 1) for n in range(200)]))
    page = report.page
    page.locator("#run1-cases").get_by_text("c150").click()
    link = page.url
    page.goto("about:blank")
    page.goto(link)
    assert report.text("tr:target a") == "c150"
    expect(page.locator("tr:target")).to_be_in_viewport()
    page.emulate_media(media="print")
    assert page.locator("#run1-cases .scroll").evaluate("e => e.scrollHeight <= e.clientHeight")


def test_numbers_sort_within_their_unit(report_on):
    values = {"a": (3, "s"), "b": (2, "B"), "c": (1, "s"), "d": (4, "B")}
    cases = [
        Case(name, metrics={"m": Metric(unit, "lower", [n])}) for name, (n, unit) in values.items()
    ]
    report = report_on(Run("demo", "passed", cases=cases))
    report.page.get_by_role("button", name=re.compile("^m\\b")).click()
    assert [row["m"] for row in report.rows("cases")] == ["2 B", "4 B", "1 s", "3 s"]


def test_a_regression_outside_the_gate_is_not_shown_as_green(report_on):
    def run(name, size):
        case = timed("a", 1)
        case.metrics["size"] = Metric("B", "lower", [size] * 10)
        return Run("demo", "passed", name, cases=[case])

    report = report_on(run("old", 1000), run("new", 3000), flags=["--against", "old"])
    assert report.text("header.unsure h1") == "The gate passes, but 1 metric outside it regressed"
    assert "size larger by 200%" in report.text(".highlights li")
    assert report.rows("ratios")[0]["Confidence"] == "90%"


def test_a_case_that_fails_on_both_sides_counts_once_and_its_command_can_be_copied(report_on):
    cases = [failed("a", side=side, reproduce="make test") for side in ("base", "changed")]
    permissions = ["clipboard-read", "clipboard-write"]
    report = report_on(Run("demo", "failed", cases=cases), permissions=permissions)
    assert report.text("h1") == "1 failed"
    report.page.get_by_role("button", name="Copy").first.click()
    report.page.get_by_text("Copied").wait_for()
    assert report.page.evaluate("navigator.clipboard.readText()") == "make test"


def test_the_dark_theme_reaches_the_figures(report_on):
    report = report_on(Run("demo", "passed", cases=[timed("a", 1), timed("b", 2)]))
    label = report.plots("medians")[0].locator("text").first
    expect(label).to_have_css("fill", "rgb(28, 33, 40)")
    report.page.emulate_media(color_scheme="dark")
    expect(report.page.locator("body")).to_have_css("background-color", "rgb(15, 20, 26)")
    expect(label).to_have_css("fill", "rgb(230, 237, 243)")


def test_a_phone_shows_every_value_without_scrolling_sideways(report_on):
    wide = timed("x" * 300, 1, {"size": 1})
    wide.metrics |= {f"metric_{number}": Metric("B", "lower", [2048]) for number in range(10)}
    report = report_on(
        Run("demo", "failed", cases=[wide, failed("y", tail="z" * 500, reproduce="w" * 500)]),
        width=320,
    )
    assert report.fits()
    assert report.page.locator("td, th, .plot").evaluate_all(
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
        MemberRecord("ssh:a", {"cpu": "Cortex-A78", "memory": 2**33}),
        MemberRecord("ssh:b", {"cpu": "Neoverse"}),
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
