import pytest

from tests.support import samples, suite_file


def test_lab_defaults_make_a_bare_task_work_and_flags_win(user):
    suite_file(user, a='test "$A$B" = 13')
    lab = (
        '\ufeff[Suites.Run]\r\nFile = "../suite.toml"\r\nrepeats = 2\r\nenv = { A = 1, B = 2 }\r\n'
    )
    user("bench.run", "--env", "B=3", env={"BENCHLAB_LAB": user.write("etc/lab.toml", lab)})
    assert len(samples(user.cases()["a"])) == 2


def test_the_lab_file_is_found_in_the_current_folder_and_names_targets(user):
    user.write("vendor.sh", "export VENDOR=ready; echo banner")
    user.write("lab.toml", '[targets.desk]\non = "local"\ninit = ". ./vendor.sh"')
    user(
        "bench.run",
        suite_file(user, a='test "$VENDOR" = ready'),
        "--on",
        "desk",
        env={"BENCHLAB_LAB": ""},
    )
    assert user.record()["members"][0]["name"] == "desk"


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("[suites.run]\nrepeat = 2", "unknown key 'repeat'. Did you mean 'repeats'?"),
        ("[suites.run]\nrepeats = 'x'", "repeats: --repeats takes a whole number"),
        ("[suites.akr]", "Did you mean 'ark'?"),
        ("[target.a]", "Did you mean 'targets'?"),
        ("[pools]\np = ['p']\n[suites.run]\non = 'p'", "contains itself"),
        ("format = 2", "Upgrade benchlab"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(user, text, hint):
    lab = user.write("lab.toml", text)
    done = user("bench.run", suite_file(user, a="true"), env={"BENCHLAB_LAB": lab}, status=2)
    assert f"{lab}" in done.err
    assert hint in done.err
