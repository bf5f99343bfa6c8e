import signal

from tests.support import is_alive, sampled, samples, suite_file, wait_until

MEMBERS = "".join(
    f'[targets.{name}]\non = "local"\ninit = "export WHO={n}"\n' for n, name in enumerate("abc")
)
LAB = MEMBERS + '[targets.dead]\non = "local"\ninit = "false"\n[pools]\nfarm = ["a", "b", "c"]'


def pool_suite(user, line):
    return user.write(
        "suite.toml",
        f"vars = {{ x = 1 }}\n[[cases]]\nname = 'case-{{n}}'\ncommand = '{line}'\nmatrix.n = {list(range(9))}\n"
        "metrics.who.pattern = '\\d'",
    )


def run(user, *flags, status=0):
    lab = user.write("lab.toml", LAB)
    return user(
        "bench.run", "suite.toml", "--warmup=0", *flags, env={"BENCHLAB_LAB": lab}, status=status
    )


def assert_each_from_its_member(cases, repeats):
    for case in cases:
        assert samples(case, "who")[:repeats] == ["abc".index(case["member"])] * repeats


def test_members_share_the_cases_and_keep_both_sides_together(user):
    pool_suite(user, "sleep 0.05; echo $WHO")
    run(user, "--on=farm", "--repeats=3", "--versus=x=2", "--threshold=500")
    cases = user.record()["cases"]
    assert len(cases) == 18
    assert len({(case["name"], case["member"]) for case in cases}) == 9
    assert len({case["member"] for case in cases}) > 1
    assert_each_from_its_member(cases, 3)


def test_a_lost_members_cases_start_afresh_on_another(user):
    pool_suite(
        user,
        "sleep 0.1; echo $WHO; echo >> n; [ $WHO != 1 ] || [ $(wc -l < n) -lt 2 ] || kill -9 $PPID",
    )
    done = run(user, "--on=a,b,dead", "--repeats=3")
    record = user.record()
    assert [case["member"] for case in record["cases"]] == ["a"] * 9
    assert_each_from_its_member(record["cases"], 3)
    assert [(case["member"], samples(case, "who")) for case in record["superseded"]] == [("b", [1])]
    assert "b left the pool" in done.out
    assert "dead left the pool" in done.out


def test_a_pool_with_no_member_left_is_a_lab_fault(user):
    pool_suite(user, "echo 1")
    assert "The init line of dead" in run(user, "--on=dead,dead", status=3).err
    assert user.record()["status"] == "unfinished"
    assert {case["status"] for case in user.record()["cases"]} == {"error"}


def test_each_runs_everything_everywhere_and_shows_it_side_by_side(user):
    pool_suite(user, "echo $WHO")
    done = run(user, "--on=farm", "--each", "--repeats=2")
    assert len(user.record()["cases"]) == 27
    assert_each_from_its_member(user.record()["cases"], 2)
    assert ["case", "a", "b", "c"] in [line.split() for line in done.out.splitlines()]


def test_an_interrupted_pool_stops_every_member_and_resumes(user):
    here = user.folder
    line = f"echo >> n; [ $(wc -l < n) = 1 ] || [ -f {here}/go ] || {{ echo $$ >> {here}/pids; sleep 300; }}"
    pids = user.write("pids", "")
    flags = ["--on=local,local", "--out=run", "--warmup=0", "--repeats=2"]
    process = user.start("bench.run", suite_file(user, a=line, b=line, c=line), *flags)
    wait_until(lambda: len(pids.read_text().split()) == 2, "both members to hang")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert not any(map(is_alive, pids.read_text().split()))
    user.write("go", "")
    user("bench.resume", "run")
    assert len(sampled(here / "run")) == 6
    assert [len(samples(case)) for case in user.record("run")["cases"]] == [2, 2, 2]
