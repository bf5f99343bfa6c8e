"""What a history says is still wrong, and the check for a nightly job."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.results import store
from benchlab.results.commits import link_to, mail_to, web_address
from benchlab.results.record import Provenance
from benchlab.tasks import program
from tests.results.team import commit, fill, git, project

STEADY = [100] * 12


@pytest.fixture
def history(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def ask(*flags, status=0):
        assert program.run(["results.history", *flags]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--format=json" in flags else printed.out + printed.err

    return ask


def kinds(document):
    return [(case["case"], case["kind"]) for it in document["entries"] for case in it["cases"]]


def states(document):
    return [(it["verdict"], it["state"]) for it in document["cases"][0]["change_points"]]


@pytest.mark.parametrize(
    ("levels", "expected", "status"),
    [
        (STEADY * 2, [], 0),
        (STEADY + [200] * 8 + [190] * 8, ["standing", "improved"], 1),
        (STEADY + [200] * 8 + STEADY, ["recovered", "recovered"], 0),
        (STEADY + [200] * 8 + [50] * 8, ["recovered", "recovered"], 0),
        (STEADY + [200] * 8 + STEADY + [200] * 8, ["standing", "recovered", "recovered"], 1),
        (STEADY + [50] * 12 + STEADY, ["standing", "recovered"], 1),
        (STEADY + [50] * 3 + STEADY, ["recovered", "recovered"], 0),
        ([*STEADY, 300], ["unconfirmed"], 0),
        ([100, 100, 300], ["unconfirmed"], 0),
        ([*STEADY, 300, 100], [], 0),
        ([100 * 1.75 ** (at / 59) for at in range(60)], ["drifting"], 1),
        ([100 * 1.15 ** (at / 59) for at in range(60)], ["drifting"], 0),
        ([100 / 1.75 ** (at / 59) for at in range(60)], [], 0),
        (STEADY + ["crash"] * 11, ["failing"], 1),
        ([*STEADY, "crash", 100], [], 0),
        (["crash"] * 3, ["failing"], 1),
        (STEADY + [None] * 2, ["vanished"], 0),
        (STEADY + [200] * 4 + [None] * 2, ["standing", "vanished"], 1),
        (STEADY + [200] * 4 + [None] * 11, ["retired"], 0),
        ([100, 140, 85, 120, 150, 90, 130, 95, 145, 100], ["noisy"], 0),
    ],
)
def test_each_kind_of_store_reads_truly(tmp_path, history, levels, expected, status):
    fill(tmp_path / "results", a=levels, other=[100] * len(levels))
    assert kinds(history("--format=json", "--check", status=status)) == [
        ("a", kind) for kind in expected
    ]
    is_green = not {"standing", "unconfirmed", "drifting", "failing", "vanished"} & {*expected}
    assert history().splitlines()[-1].startswith("Nothing stands") == is_green


def test_one_commit_is_one_entry_and_the_worst_comes_first(tmp_path, history):
    fill(
        tmp_path / "results",
        fixed=[100] * 4 + [900] * 4 + [100] * 16,
        small=[100] * 12 + [120] * 12,
        large=[100] * 18 + [300] * 6,
        faster=[100] * 18 + [50] * 6,
    )
    lines = history("--check", status=1).splitlines()
    assert lines[:4] == [
        f"{commit(18).commit[:10]} Change 18 (Author 18 <a18@example.org>, 2025-01-01)",
        f"  https://forge.example.org/team/tool/commit/{commit(18).commit}",
        "  standing     large time on lab1: 100 ms to 300 ms (+200%)",
        "  improved     faster time on lab1: 100 ms to 50 ms (-50%)",
    ]
    assert not any("fixed" in line or "bench.bisect" in line for line in lines)
    assert (
        lines[-1]
        == f"2 cases have standing regressions. The newest commit is {commit(23).commit[:10]}."
    )
    assert [kind for _, kind in kinds(history("--format=json"))][-2:] == ["recovered"] * 2


def test_a_throughput_stands_when_it_falls(tmp_path, history):
    for place in fill(tmp_path / "results", a=STEADY + [50] * 8):
        run = store.load(place)
        run.cases[0].metrics["time"].better = "higher"
        store.save(run, place)
    assert states(history("--format=json")) == [("regressed", "standing")]


def test_the_printed_line_accepts_a_regression_up_to_its_size(tmp_path, history):
    fill(tmp_path / "results", a=STEADY + [150] * 8)
    (line,) = (it for it in history("--check", status=1).splitlines() if "REASON" in it)
    settings = tmp_path / "benchlab.toml"
    settings.write_text(f"[accepted]\n{line.replace('REASON', 'It is safer')}\n")
    assert states(history("--format=json", "--check")) == [("regressed", "accepted")]
    assert "150 ms (+50%): It is safer" in history()
    for other in ("a +20%", "b +60%"):
        settings.write_text(f"[accepted]\n{commit(12).commit[:7]} = '{other}'\n")
        history("--check", status=1)
    settings.write_text(f"[accepted]\n{commit(11).commit} = 'a +60%'\n")
    history("--check", status=1)
    settings.write_text("[accepted]\nabcdef0 = 'a'\n")
    assert "[accepted] abcdef0 takes cases, a size" in history(status=2)


@pytest.mark.parametrize("rule", ["gate = false", "threshold = 60"])
def test_the_projects_rules_hold_in_its_history(tmp_path, history, rule):
    fill(tmp_path / "results", a=STEADY + [150] * 8)
    (tmp_path / "benchlab.toml").write_text(f"[[rules]]\ncases = 'a'\n{rule}\n")
    assert "Nothing stands" in history("--check")


def test_an_empty_store_passes_no_check(history):
    assert "no measurement to check" in history("--check", status=2)


def branch_run(folder, number, level, **fields):
    fill(folder, start=number, commits=[replace(commit(number), **fields)], a=[level])


def test_a_pull_requests_runs_are_no_part_of_the_main_line(tmp_path, history):
    fill(tmp_path / "results", a=STEADY)
    for number in (12, 13, 14):
        branch_run(tmp_path / "results", number, 300, branch="topic")
    assert "other branches than main, in 3 runs" in history("--check")


def test_the_records_alone_show_a_merged_branch(tmp_path, history):
    """As release 2's sweep stored it, with the main branch's name on the merged commits."""
    line = [commit(number) for number in range(12)]
    line[6] = replace(line[6], parents=[line[5].commit, commit(111).commit])
    line[6:] = [replace(each, depth=each.depth + 12) for each in line[6:]]
    topic = [replace(commit(100 + at), depth=4 + at) for at in range(12)]
    topic[0] = replace(topic[0], parents=[line[2].commit])
    fill(tmp_path / "results", commits=line, a=[100] * 4 + [450] * 8)
    fill(tmp_path / "results", start=100, commits=topic, a=STEADY)
    (entry,) = history("--format=json", "--check", status=1)["entries"]
    assert entry["commit"] == line[4].commit


def test_uncommitted_experiments_do_not_stand(tmp_path, history):
    fill(tmp_path / "results", a=STEADY)
    dirty = [replace(commit(11), dirty=True)] * 4
    fill(tmp_path / "results", start=20, commits=dirty, a=[300, 300, 300, "crash"])
    assert history("--format=json", "--check")["entries"] == []


def test_a_trailer_accepts_with_and_without_the_checkout(user):
    commits = project(user.folder, [1000] * 2)
    git(user.folder, "remote", "add", "origin", "https://me:hunter22@forge.example.org/a/b.git")
    user.write("value", "1500")
    git(user.folder, "commit", "-qam", "Check bounds\n\nBenchlab-Accept: size +55% It is safer")
    user("bench.run", "suite.toml")
    stored = user.record()["provenance"]
    assert (stored["subject"], stored["author"]) == ("Check bounds", "tester <tester@localhost>")
    assert stored["forge"] == "https://forge.example.org/a/b"
    git(user.folder, "commit", "-q", "--allow-empty", "-m", "Later")
    for revision in ("HEAD", *commits):
        git(user.folder, "checkout", "-q", revision)
        user("bench.run", "suite.toml")
    git(user.folder, "checkout", "-q", "main")
    for _ in range(2):
        document = user("results.history", "--check", "--format=json").json()
        assert document["cases"][0]["change_points"][0]["reason"] == "It is safer"
        assert document["entries"][0]["commits"][0]["subject"] == "Check bounds"
        if (user.folder / ".git").exists():
            (user.folder / ".git").rename(user.folder / "was-git")


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("git@github.com:a/b.git", "https://github.com/a/b"),
        ("ssh://git@git.example.org:2222/a/b/c.git", "https://git.example.org/a/b/c"),
        ("https://oauth2:p@ss@example.org:8443/a/b/", "https://example.org:8443/a/b"),
        ("https://example.org/a/b?token=1", ""),
        ("/srv/git/a.git", ""),
        ("../a.b/c", ""),
        ("work:a/b", ""),
        ("javascript:alert(1)//example.org/a", ""),
    ],
)
def test_a_remote_tells_the_forge(remote, address):
    assert web_address(remote) == address


@given(st.text(), st.text())
def test_no_record_can_make_another_kind_of_link(text, other):
    found = Provenance(other, "", subject=other, author=f"{text}@x", forge=f"https://a.b/{text}")
    assert link_to(found)[:8] in ("", "https://")
    assert mail_to(found).count("?") <= 1
    assert "&" not in mail_to(found)
