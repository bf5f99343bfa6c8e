"""`results.report` as users call it."""

import json

import pytest

MINIMAL = {
    "format": 1,
    "suite": "by-hand",
    "status": "passed",
    "cases": [
        {
            "name": "a",
            "params": {},
            "status": "passed",
            "metrics": {"time": {"unit": "s", "better": "lower", "samples": [0.012, 0.011]}},
        }
    ],
}

SUITE = """
name = "work"
vars = { size = 100 }
[[cases]]
name = "grows"
command = "echo {size}"
metrics.size = { pattern = '(\\d+)', unit = "B", better = "lower" }
[[cases]]
name = "breaks"
command = "echo {size}; test {size} = 100"
"""


def test_a_real_ab_run_is_reported_with_the_verdicts_it_was_given(user, browse):
    user(
        "bench.run",
        user.write("work.toml", SUITE),
        "--versus",
        "size=130",
        "--metric",
        "size",
        status=1,
    )
    page = user.latest() / "report.html"
    assert user("results.report").out == f"The report is in {page.relative_to(user.folder)}\n"
    report = browse(page)
    assert report.text("h1") == "1 regressed, 1 failed"
    assert report.texts(".highlights li")[0].startswith("regressed grows size larger by 30%")
    assert report.texts(".failure pre")[0] == "130"
    assert report.texts(".failure pre")[1] == user.cases()["breaks"]["reproduce"]
    assert report.texts("h2") == [
        "Ratios",
        "Distributions",
        "Failures",
        "Cases",
        "Machine and set-up",
    ]
    user("results.report", "--threshold", "50")
    assert browse(page).text("h1") == "1 failed"


def test_several_runs_share_one_file_in_the_store(user, browse):
    user.write("results/one/run.json", json.dumps(MINIMAL))
    user.write(
        "two.json",
        json.dumps(MINIMAL | {"suite": "other", "status": "unfinished"}).encode("utf-16"),
    )
    user.write("results/damaged/run.json", "{")
    user("results.report", "one", "two.json", "one")
    report = browse(user.folder / "results/report.html")
    assert report.text("h1") == "1 run did not finish"
    assert report.texts("h2") == ["by-hand", "other"]


def test_the_same_run_gives_the_same_bytes(user):
    user.write("one.json", json.dumps(MINIMAL))
    user("results.report", "one.json")
    user("results.report", "one.json", "--out", "new/folder/page.html", via="invoke")
    assert (user.folder / "report.html").read_bytes() == (
        user.folder / "new/folder/page.html"
    ).read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "There is no run 'latest'"),
        (["one.json", "--against", "absent"], "There is no run 'absent'"),
        (["one.json", "--against", "other.json"], "shares no measured case"),
        (["one.json", "--out", "one.json"], "exists and is not an HTML file"),
        (["one.json", "--out", "one.json/page.html"], "one.json is a file"),
        (["one.json", "--metric", "tim"], "Did you mean 'time'?"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(user, words, message):
    one = user.write("one.json", json.dumps(MINIMAL))
    user.write("other.json", json.dumps(MINIMAL | {"suite": "other", "cases": []}))
    assert message in user("results.report", *words, status=2).err
    assert json.loads(one.read_text()) == MINIMAL
    assert not list(user.folder.rglob("*.html"))
