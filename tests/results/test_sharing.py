"""Pushing and pulling runs, and the site that is built from them."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.results.team import git, keep


def ids(user, folder):
    return [run["id"] for run in user("results.list", "--format=json", "--store", folder).json()]


@pytest.fixture
def origin(user):
    git(user.folder, "init", "-q", "--bare", "origin.git")
    git(user.folder / "origin.git", "config", "uploadpack.allowFilter", "true")
    return f"file://{user.folder}/origin.git"


@pytest.mark.parametrize("kind", ["folder", "ssh", "git"])
def test_runs_arrive_once_and_unchanged(request, user, origin, kind):
    destination = {"folder": "shared runs", "git": f"git:{origin}#bench"}.get(kind)
    destination = destination or f"{request.getfixturevalue('sshd').on}:~/shared runs"
    user("results.pull", destination, status=2)
    place = keep(user.folder / "results", 1)
    assert "Pushed 1 run." in user("results.push", destination).out
    keep(user.folder / "results", 2)
    assert "Pushed 1 run. Already there: 1." in user("results.push", destination).out
    assert "Pulled 2 runs." in user("results.pull", destination, "--store=copy").out
    assert (user.folder / "copy/run1/run.json").read_bytes() == (place / "run.json").read_bytes()
    assert "Pulled 0 runs." in user("results.pull", destination, "--store=copy").out


def test_an_extended_run_replaces_its_pulled_form(user):
    for finished in ("2025-02-01", "2025-03-01"):
        keep(user.folder / "results", 1, finished=finished)
        user("results.push", "shared")
        user("results.pull", "shared", "--store=copy")
    assert ids(user, "copy") == ["run1"]
    assert user.record("copy/run1")["finished"] == "2025-03-01"


def test_ten_pushes_at_once_all_arrive_and_a_fresh_clone_builds_the_site(user, origin):
    for number in range(10):
        keep(user.folder / f"job{number}", number)
    pushes = [
        user.start("results.push", f"git:{origin}#bench", f"--store=job{n}") for n in range(10)
    ]
    assert [(push.communicate()[1], push.returncode) for push in pushes] == [("", 0)] * 10
    git(user.folder, "clone", "-q", "-b", "bench", origin, "clone")
    user.folder /= "clone"
    user("results.pull", "git:origin#bench")
    assert len(ids(user, "results")) == 10
    assert user("results.site", "--format=json").json() == {"cases": 1, "written": 1}


def test_what_is_pulled_is_checked_and_stays_in_the_store(user):
    keep(user.folder / "results", 1, id="../../escaped")
    keep(user.folder / "results", 2)
    user("results.push", "shared")
    (sound,) = user.folder.glob("shared/run2.*")
    bundle = json.loads(sound.read_text())
    user.write("shared/renamed.000000000000.json", json.dumps(bundle))
    user.write("shared/list.000000000000.json", "[]")
    bundle["run"]["cases"][0]["metrics"]["time"]["samples"] = ["fast"]
    sound.write_text(json.dumps(bundle))
    done = user("results.pull", "shared", "--store=deep/er/store", status=2)
    assert "Pulled 1 run. Already there: 0. Refused: 3." in done.out
    assert "samples" in done.err
    records = list((user.folder / "deep").rglob("run.json"))
    assert records == [user.folder / "deep/er/store/escaped/run.json"]


def test_a_token_in_the_url_is_not_shown(user):
    destination = "git:http://user:hunter22@127.0.0.1:1/runs.git#bench"
    assert "hunter22" not in user("results.push", destination, status=3).err


@pytest.fixture
def site(user):
    for number in range(12):
        later = number >= 6
        place = {"folder": user.folder / "results", "revision": f"r{number}"}
        keep(number=number, seconds=1.2 if later else 1, names=["small <b>"], **place)
        keep(number=100 + number, seconds=3 if later else 1, names=["large"], **place)
    user("results.site", "--out=site")
    return user.folder / "site"


@pytest.mark.parametrize("width", [1280, 360])
def test_a_reader_goes_from_the_largest_change_to_one_point(site, browse, width):
    reader = browse(site / "index.html", width=width, within=site, has_touch=width < 500)
    assert reader.text("h1") == "2 cases have standing regressions"
    assert reader.text(".place") == "Between r5 and r6"
    assert reader.texts(".entry .highlights a") == ["large", "small <b>"]
    assert reader.fits()
    reader.page.locator("#site-latest").get_by_text("small <b>").click()
    reader.page.wait_for_url("**/cases/*")
    point = reader.plots("history")[0].locator(".point").nth(6)
    (point.tap if width < 500 else point.click)(force=True)
    reader.page.get_by_text("1.2 s · r6 · run6").wait_for()
    assert reader.rows("history")[0]["Run"] == "run11"
    assert reader.fits()


def test_the_site_works_from_a_web_server(site, chromium):
    handler = partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, chromium.new_page() as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/site/")
        page.get_by_role("link", name="large").first.click()
        page.locator(".plot.drawn").wait_for()
        assert page.locator(".point").count() == 12
        server.shutdown()


def test_only_the_pages_of_changed_cases_are_written_again(user, site):
    keep(user.folder / "results", 50, 3, names=["large"])
    assert user("results.site", "--format=json").json() == {"cases": 2, "written": 1}
