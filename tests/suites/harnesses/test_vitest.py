"""vitest, which CI does not install. A stand-in replays what the real one wrote."""

import json

import pytest

from tests.suites.harnesses.test_captured import CAPTURED
from tests.suites.harnesses.test_import import imported
from tests.suites.harnesses.test_reports import REPORTS

_VERSION_5 = f"""#!/bin/sh
for word; do
    case $word in
    --help) echo vitest/5.1.2; exit ;;
    --outputJson=*) exit 1 ;;
    --outputFile.json=*) cp {CAPTURED}/vitest-5.json "${{word#*=}}" ;;
    esac
done
exit 1
"""
SCAN = "table.bench.js > table > lookup > scan"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("checkout", ["/src/site", "/tmp/base"])
def test_packages_are_told_apart_in_any_order_and_checkout(user, order, checkout):
    text = (REPORTS / "vitest-packages.json").read_text().replace("/src/site", checkout)
    path = user.write("report.json", json.dumps({"files": json.loads(text)["files"][::order]}))
    assert {case.label: case.metrics["time"].samples for case in imported(path).cases} == {
        "index.bench.js > start[file=api/index.bench.js]": [0.001],
        "index.bench.js > start[file=web/index.bench.js]": [0.009],
    }


@pytest.mark.parametrize("order", [1, -1])
def test_two_projects_that_run_one_file_keep_their_places(user, order):
    text = (REPORTS / "vitest-packages.json").read_text().replace("/api/", "/web/")
    path = user.write("report.json", json.dumps({"files": json.loads(text)["files"][::order]}))
    assert [case.metrics["time"].samples for case in imported(path).cases] == [[0.009], [0.001]]


def test_version_5_runs_and_is_imported(sample, user):
    argv = [str(user.write("vitest", _VERSION_5, executable=True)), "bench"]
    results = sample("vitest", argv)
    assert {name: result.status for name, result in results.items()} == {
        "broken.bench.js": "failed",
        "more.bench.js > single > one": "passed",
        "more.bench.js > single > two": "passed",
        "more.bench.js > group > throws": "failed",
        "more.bench.js > group > late > ok": "failed",
        "more.bench.js > group > skipped": "skipped",
        "table.bench.js > table > lookup > hash": "passed",
        SCAN: "passed",
    }
    assert results["more.bench.js > group > throws"].message == "Error: bad input"
    assert results[SCAN].metrics["time"].value == pytest.approx(0.0218565)
    assert [case.name for case in imported(CAPTURED / "vitest-5.json").cases] == list(results)

    sample("vitest", argv, SCAN.__eq__)
    assert {"--run", "--testNamePattern=(table|lookup|scan)$"} <= set(sample.last.command.argv)
