"""The site and the report as the person on duty uses them: by eye, finger and keyboard."""

import re

import pytest

from benchlab.results import explanation, store
from benchlab.results.record import Case, Metric, Run
from benchlab.tasks import program
from tests.report.html.synthetic import timed
from tests.results.team import commit, fill

STEADY = [100] * 24
PHONE = {"width": 360, "has_touch": True, "is_mobile": True}


@pytest.fixture
def open_site(tmp_path, monkeypatch, browse):
    monkeypatch.chdir(tmp_path)

    def build(**view):
        assert program.run(["results.site"]) == 0
        return browse(tmp_path / "site/index.html", within=tmp_path / "site", **view)

    return build


@pytest.mark.parametrize("view", [{}, PHONE])
def test_the_first_screen_is_enough_to_write_to_the_author(tmp_path, open_site, view):
    cases = {f"small{n}": [100] * (4 + n) + [120] * (20 - n) for n in range(9)}
    cases["fixed"] = [100] * 16 + [900] * 2 + [100] * 6
    fill(tmp_path / "results", **cases, worst=[100] * 14 + [200] * 5 + [190] * 5)
    site = open_site(**view)
    assert site.text("header.bad h1") == "10 cases have standing regressions"
    first = site.page.locator(".entry").first
    box = first.bounding_box()
    assert box["y"] + box["height"] < 600
    assert " ".join(first.inner_text().split()).startswith(
        f"{commit(14).commit[:10]} Change 14 Author 14 <a14@example.org>, 2025-01-01 "
        "standing worst time on lab1 100 ms to 200 ms (+100%), now 190 ms"
    )
    forge, mail = (link.get_attribute("href") for link in first.locator(".place a").all())
    assert forge == f"https://forge.example.org/team/tool/commit/{commit(14).commit}"
    assert mail.startswith("mailto:a14@example.org?subject=")
    assert "fixed" not in site.text("#site-open")
    assert "bench.bisect" not in site.text("main")
    assert site.fits()


@pytest.mark.parametrize(
    ("levels", "header", "state"),
    [
        (STEADY, "good", None),
        ([*STEADY, 300], "unsure", "unconfirmed"),
        ([100 * 1.75 ** (at / 39) for at in range(40)], "bad", "drifting"),
        (STEADY + ["crash"] * 11, "bad", "failing"),
    ],
)
def test_the_header_is_green_only_when_nothing_is_wrong(tmp_path, open_site, levels, header, state):
    fill(tmp_path / "results", a=levels)
    site = open_site()
    assert site.page.locator("header").get_attribute("class") == header
    (row,) = site.rows("latest")
    assert row.get("State") == state
    assert ("Latest" in row) == (state != "failing")


def test_a_link_lands_on_its_machine_and_each_bisect_line_stands_with_its_range(
    tmp_path, open_site
):
    every_other = [commit(2 * at) for at in range(24)]
    fill(tmp_path / "results", commits=every_other, a=STEADY)
    fill(
        tmp_path / "results",
        start=100,
        host="lab2",
        commits=every_other,
        a=[1] * 8 + [2] * 8 + [6] * 8,
    )
    site = open_site()
    site.page.locator(".entry .highlights a").first.click()
    site.page.wait_for_url("**/cases/*")
    assert site.text(":target h2") == "time on lab2"
    entries = site.texts(":target .entry")
    assert len(entries) == 2
    for text in entries:
        assert re.match(r"Between (\w+) and (\w+) .* --good \1 --bad \2 ", text)
    assert "Change 46 (Author 46" in site.page.locator(":target tbody tr").first.inner_text()


def test_a_filter_survives_back_and_finds_a_full_hash(tmp_path, open_site):
    cases = {f"case{n}": [100] * (4 + n) + [150] * (20 - n) for n in range(10)}
    fill(tmp_path / "results", **cases)
    site = open_site()
    site.page.get_by_label("Filter what is still wrong").fill(commit(13).commit)
    site.page.locator(".entry:visible .highlights a").click()
    site.page.wait_for_url("**/cases/case9-*")
    site.page.get_by_label(re.compile("Filter time")).fill(commit(3).commit)
    assert site.page.locator("tbody tr:visible").count() == 1
    site.page.go_back()
    site.page.locator("#site-open output").get_by_text("1 of 10").wait_for()
    assert site.page.locator(".entry:visible").count() == 1


@pytest.fixture
def case_page(tmp_path, open_site):
    def open_case(**view):
        fill(tmp_path / "results", a=[100] * 12 + [200] * 12)
        site = open_site(**view)
        site.page.locator("#site-latest td a").click()
        site.page.wait_for_url("**/cases/*")
        return site, site.plots("history")[0]

    return open_case


def test_each_tap_reads_its_own_commit(case_page):
    site, plot = case_page(**PHONE)
    for at in (3, 4, 17, 16, 0, 23, 11, 12):
        box = plot.locator(".point").nth(at).bounding_box()
        site.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        assert f"· Change {at} ·" in site.text(".reading")


def test_the_keyboard_reads_points_skips_tables_and_sees_its_row(case_page):
    site, plot = case_page()
    plot.focus()
    for key in ("End", "ArrowLeft"):
        site.page.keyboard.press(key)
    assert site.text(".reading").startswith(f"200 ms · {commit(22).commit[:10]} · Change 22")
    site.page.keyboard.press("Tab")
    assert site.text(":focus") == "Skip the time on lab1"
    site.page.keyboard.press("Enter")
    assert (
        site.page.evaluate("document.activeElement.previousElementSibling.className")
        == "table live"
    )


def test_a_sticky_header_leaves_the_focused_row_in_sight(report_on):
    report = report_on(Run("demo", "passed", cases=[timed(f"c{n}", 1) for n in range(80)]))
    report.page.locator("#run1-cases td a").last.focus()
    for _ in range(45):
        report.page.keyboard.press("Shift+Tab")
        assert report.page.evaluate(
            "document.activeElement.getBoundingClientRect().top >= "
            "document.querySelector('#run1-cases th').getBoundingClientRect().bottom - 1"
        )


def test_printing_from_the_dark_theme_gives_dark_ink(case_page):
    site, _ = case_page(color_scheme="dark")
    ink = "getComputedStyle(document.querySelector('.ytick text')).fill"
    on_screen = site.page.evaluate(ink)
    site.page.evaluate(f"addEventListener('beforeprint', () => window.onPaper = {ink})")
    site.page.pdf()
    assert (on_screen, site.page.evaluate("onPaper")) == ("rgb(155, 165, 176)", "rgb(87, 96, 106)")
    site.page.wait_for_function(f"() => {ink} === '{on_screen}'")


@pytest.mark.parametrize(
    ("unit", "size", "shown"), [("B", 2**20, "MiB"), ("s", 1e-6, "us"), ("ops/s", 1, "ops/s")]
)
def test_an_axis_has_the_unit_of_its_values(report_on, unit, size, shown):
    metric = Metric(unit, "lower", [each * size for each in (90, 100, 110)])
    report = report_on(Run("demo", "passed", cases=[Case("a", metrics={"m": metric})]))
    assert f"100 {shown}" in report.text("#run1-distributions figcaption")
    words = report.words("distributions")[0]
    assert f"100 {shown}" in words or {"100", shown} <= set(words)


def two_sides(ratios, **params):
    return [
        timed(name, ratio if side == "changed" else 1, params, count=20, side=side)
        for name, ratio in ratios.items()
        for side in ("base", "changed")
    ]


def test_no_figure_of_a_regression_is_cut_and_the_headline_counts_its_rows(report_on):
    cases = two_sides({f"c{n}": 1.5 + n / 10 for n in range(30)})
    for case in cases[-2:]:
        case.metrics = {"cpu_time": case.metrics["time"]}
    report = report_on(Run("demo", "passed", cases=cases, versus={"n": "2"}))
    assert report.text("h1") == "30 regressed"
    assert report.texts("header .highlights a") == [
        "c29",
        "c28",
        "c27",
        "c26",
        "c25",
        "and 25 more",
    ]
    assert sum(words.count("regressed") for words in report.words("ratios")) == 30
    report.page.locator("header .highlights a").nth(1).click()
    assert report.text("tr:target").startswith("c28")


def test_a_sweep_keeps_both_sides_of_a_case_in_one_figure(report_on):
    cases = [case for n in (1, 2, 4) for case in two_sides(dict.fromkeys("abc", 1), n=n)]
    figures = report_on(Run("demo", "passed", cases=cases, versus={"x": "2"})).words("sweeps")
    assert [[word for word in words if "(" in word] for words in figures] == [
        ["a (base)", "a (changed)", "b (base)", "b (changed)"],
        ["c (base)", "c (changed)"],
    ]


@pytest.fixture
def flames(tmp_path, browse):
    def open_report(**view):
        run = Run("demo", "passed", cases=two_sides({"a": 2, "b": 3}), versus={"n": "2"})
        store.save(run, tmp_path)
        for side, cost in (("base", 10), ("changed", 40)):
            stacks = {("main", "parse", "next"): 30, ("main", "encode"): cost}
            explanation.write_folded(tmp_path / explanation.FOLDER / side, stacks, 1)
        files = {"base_stacks": "base", "changed_stacks": "changed"}
        cases = [
            explanation.ExplainedCase(name, {}, None, profiler="perf", **files) for name in "ab"
        ]
        explanation.add(cases, tmp_path)
        assert program.run(["results.report", str(tmp_path), f"--store={tmp_path}/none"]) == 0
        report = browse(tmp_path / "report.html", **view)
        report.page.get_by_text("See the cause").first.click()
        assert report.text(".cause:target .name") == "b"
        return report, report.page.locator(".cause:target .flames")

    return open_report


def test_a_flame_graph_is_read_and_zoomed_by_taps(flames):
    report, graph = flames(**PHONE, color_scheme="dark")
    box = graph.locator("svg", has_text="parse")
    box.tap()
    assert report.text(".cause:target .reading").startswith("parse: from 75.0% to 75.0%")
    box.tap()
    assert box.get_attribute("width") == "100%"
    assert graph.locator("svg", has_text="encode").is_hidden()
    colours = [
        box.locator(tag).evaluate("e => getComputedStyle(e).fill") for tag in ("text", "rect")
    ]
    assert colours[0] == "rgb(230, 237, 243)"
    assert all(float(part) < 0.3 for part in re.findall(r"0\.\d+", colours[1]))
    assert colours[1].startswith("color(srgb 0.")


def test_a_flame_graph_is_read_and_zoomed_by_keys(flames):
    report, graph = flames()
    graph.focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "Enter", "ArrowDown"):
        report.page.keyboard.press(key)
    assert report.text(".cause:target .reading").startswith("next:")
    assert graph.locator("svg", has_text="encode").is_hidden()
    report.page.keyboard.press("Escape")
    assert graph.locator("svg", has_text="encode").is_visible()
