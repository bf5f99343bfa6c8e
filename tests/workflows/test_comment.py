"""`results.comment`, against each service's API on loopback."""

import json

import pytest

from tests.standins.forge import HEAD_SHA, READING_TOKEN, TOKEN, Forge
from tests.support import User, costs_suite


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Folders of A/B runs: one with no change, and one for each case that regressed."""
    user = User(tmp_path_factory.mktemp("runs"))
    for name, cost in {"same": "01000", "parse": 2000, "encode": 2000}.items():
        flags = f"--versus=cost={cost}", f"--out={name}"
        user("bench.run", costs_suite(user, name), *flags, status=int(name != "same"))
    return user.folder


@pytest.fixture(params=["github", "gitlab"])
def forge(request, tmp_path):
    with Forge(request.param, tmp_path) as forge:
        yield forge


@pytest.fixture
def comment(user, forge, runs):
    def comment(run, *words, **variables):
        done = user("results.comment", runs / run, *words, env=forge.variables | variables)
        assert TOKEN not in done.out + done.err
        return done.err

    return comment


def test_a_request_has_one_comment_and_only_a_new_regression_notifies(forge, comment):
    comment("same")
    assert forge.bodies() == []
    comment("parse", "--link=https://ci.example.org/report")
    [body] = forge.bodies()
    assert "parse" in body
    assert "https://ci.example.org/report" in body
    comment("parse")
    assert forge.writes[1:] in (["PATCH"], ["PUT"])
    comment("encode")
    assert forge.writes[2:] == ["POST", "DELETE"]
    comment("same")
    [body] = forge.bodies()
    assert "encode" not in body
    assert forge.writes[4:] == forge.writes[1:2]


def test_its_comment_is_found_on_a_later_page_and_a_copy_is_left_alone(forge, comment):
    for number in range(120):
        forge.add(f"Before {number}", "reviewer")
    comment("parse")
    copy = forge.add(forge.bodies()[-1], "reviewer")["body"]
    for number in range(120):
        forge.add(f"After {number}", "reviewer")
    comment("same")
    assert len(forge.comments) == 242
    assert [forge.bodies()[at] == copy for at in (120, 121)] == [False, True]


def test_a_rate_limit_is_waited_for_and_a_lost_answer_posts_nothing_twice(forge, comment):
    forge.faults.append((429, {"Retry-After": 1}))
    forge.loses_next_answer = True
    assert comment("parse").count("Trying again") == 2
    assert len(forge.comments) == 1


def test_a_comment_that_cannot_be_posted_is_a_warning_with_the_cause(forge, comment):
    assert "status 403" in comment("parse", **{forge.token_variable: READING_TOKEN})
    assert "holds no token" in comment("parse", **{forge.token_variable: ""})
    forge.faults.append((403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 2**32}))
    assert "was not posted" in comment("parse")
    forge.faults.append((200, {}))
    assert "unreadable" in comment("parse")
    assert forge.bodies() == []


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_forks_run_finds_its_request_unless_a_newer_commit_is_there(forge, comment):
    source = {"head_repository": {"owner": {"login": "guest"}}, "head_branch": "topic", "id": 5}
    for commit, comments in (("b" * 40, 0), (HEAD_SHA, 1)):
        forge.event.write_text(json.dumps({"workflow_run": source | {"head_sha": commit}}))
        comment("parse")
        assert len(forge.comments) == comments
    assert "team/tool/actions/runs/5" in forge.bodies()[0]


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_many_long_names_fit_the_size_limit_and_mention_nobody(user, forge):
    names = [f"@everyone <b> {number} {'x' * 900}" for number in range(90)]
    user("bench.run", costs_suite(user, *names), "--versus=cost=2000", "--warmup=0", status=1)
    user("results.comment", env=forge.variables)
    [body] = forge.bodies()
    prose = "".join(body.replace("```", "`").split("`")[::2])
    assert "@everyone" not in prose
    assert "<b>" not in prose


def test_outside_a_job_it_can_only_print(user, runs):
    outside = {"GITHUB_API_URL": "", "CI_API_V4_URL": ""}
    assert "--dry-run" in user("results.comment", runs / "parse", env=outside, status=2).err
    assert "parse" in user("results.comment", runs / "parse", "--dry-run", env=outside).out
