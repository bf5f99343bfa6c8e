"""What only SSH has, against a real sshd."""

import fcntl
import os
import re
import select
import shlex
import subprocess
import sys
import termios

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.targets.hops.ssh import config
from benchlab.targets.hops.ssh.channel import login_line
from benchlab.targets.hops.ssh.keyfiles import private_key, public_part
from tests.rigs.sshd import PASSWORD, make_key
from tests.support import need_programs, samples, suite_file, wait_until
from tests.targets.places import Bench


def works(on, folder, **options):
    with Bench(on, folder, **options) as bench:
        return bench.sh("echo $SSH_CONNECTION").status == 0 and b"127.0.0.1" in bench.out


def refusal(on, folder):
    with pytest.raises(LabFault) as caught:
        works(on, folder)
    assert not isinstance(caught.value, LinkLost), "it would be retried"
    return str(caught.value)


@pytest.mark.parametrize("reader", ["OpenSSH", "paramiko"])
def test_an_included_file_saved_on_windows_is_followed(sshd, tmp_path, monkeypatch, reader):
    (top := tmp_path / "config").write_bytes(
        f"\ufeffInclude {sshd.config.parent}/ssh_conf*\r\n".encode()
    )
    monkeypatch.setenv("BENCHLAB_SSH_CONFIG", str(top))
    if reader == "paramiko":
        monkeypatch.setattr(config.shutil, "which", lambda name: None)
    assert works(sshd.on, tmp_path)


def test_proxy_jump_and_a_chain_of_hosts_pass_through_the_gate(sshd, jump, tmp_path):
    assert works("ssh:inner", tmp_path)
    assert works("ssh:gate+ssh:lab", tmp_path)
    assert (jump.logins(), sshd.logins()) == (2, 2)


def test_proxy_command(sshd, jump, tmp_path):
    sshd.describe("proxied", f"ProxyCommand ssh -F {sshd.config} -W %h:%p gate")
    assert works("ssh:proxied", tmp_path)
    assert jump.logins() == 1


def test_a_circle_of_jump_hosts_is_bad_input(sshd, tmp_path):
    sshd.describe("egg", "ProxyJump hen")
    sshd.describe("hen", "ProxyJump egg")
    with pytest.raises(BadInput, match="circle"):
        works("ssh:egg", tmp_path)


@pytest.mark.parametrize("kind", ["rsa", "ecdsa"])
def test_other_kinds_of_key(sshd, tmp_path, kind):
    sshd.authorized_keys.write_text(make_key(tmp_path / "key", kind))
    sshd.describe("other", f"IdentityFile {tmp_path}/key")
    assert works("ssh:other", tmp_path)
    assert "refused the login" in refusal(sshd.on, tmp_path)


@pytest.mark.parametrize("kind", ["ecdsa", "ed25519"])
def test_key_files_of_every_padding_are_read(tmp_path, kind):
    need_programs("ssh-keygen")
    for index, comment in enumerate([""] * 24 + ["x" * length + "é" for length in range(8)]):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", kind, "-N", "", "-C", comment, "-f", tmp_path / str(index)]
        )
        assert private_key(tmp_path / str(index), None).get_base64() in public_part(
            tmp_path / str(index)
        )


def test_a_key_in_the_agent(sshd, rig_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", str(address := rig_folder / "agent"))
    sshd.describe("agent", "IdentityFile /nonexistent", "IdentityAgent SSH_AUTH_SOCK")
    with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(address.exists, "the agent")
            assert "refused the login" in refusal("ssh:agent", tmp_path)
            subprocess.run(["ssh-add", "-q", sshd.key], check=True)
            assert works("ssh:agent", tmp_path)
        finally:
            agent.terminate()


def on_a_terminal(user, answers, *words):
    """Run a task, answer its prompts in turn, and return all that the terminal showed."""
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = user.start(
        *words,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY),
        **streams,
    )
    shown = bytearray()

    def read():
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 65536))
        return shown.decode(errors="replace")

    for prompt, answer in answers:
        start = len(read())
        wait_until(lambda prompt=prompt, start=start: prompt in read()[start:], prompt)
        os.write(ours, f"{answer}\n".encode())
    wait_until(lambda: read() and process.poll() is not None, "the task to end")
    text = read()
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 0, text
    return text


def test_a_passphrase_and_a_second_factor_are_asked_once_and_stored_nowhere(user, sshd):
    sshd.authorized_keys.write_text(make_key(user.folder / "locked", passphrase="open sesame"))
    sshd.describe("strict", f"IdentityFile {user.folder}/locked")
    sshd.settings = ["PasswordAuthentication yes", "AuthenticationMethods publickey,password"]
    sshd.restart()
    # The first sample ends its own connection, so the run must log in again by itself.
    cut = f"mkdir {sshd.tmp}/cut 2>/dev/null || exit 0; "
    cut += "kill -9 $(ps -eo pid,args | awk '/sshd: root/ {print $1}')"
    answers = [("Passphrase for", "open sesame"), ("password:", "wrong"), ("password:", PASSWORD)]
    shown = on_a_terminal(
        user, answers, "bench.run", suite_file(user, a=cut), "--on=ssh:strict", "--log-level=debug"
    )
    assert user.record()["retries"]
    assert len(samples(user.cases()["a"])) == 10
    stored = b"".join(
        path.read_bytes() for path in user.latest().rglob("*") if path.is_file()
    ).decode()
    assert not [secret for secret in (PASSWORD, "open sesame") if secret in stored + shown]


def test_without_a_terminal_a_password_is_not_waited_for(user, sshd):
    sshd.settings = ["PasswordAuthentication yes", "PubkeyAuthentication no"]
    sshd.restart()
    process = user.start("lab.run", "--on", sshd.on, "true", start_new_session=True)
    assert "only asked for on a terminal" in process.communicate()[1]
    assert process.returncode == 3


def follow(advice):
    """Run the command that a message gives, and say yes to ssh's question."""
    line = advice.partition("run: ")[2].replace(
        "StrictHostKeyChecking=ask", "StrictHostKeyChecking=accept-new"
    )
    subprocess.run(line, shell=True, check=True, capture_output=True)


def test_an_unknown_key_is_refused_with_a_command_that_mends_it(sshd, tmp_path):
    sshd.known_hosts.write_text("")
    message = refusal(sshd.on, tmp_path)
    assert "is unknown" in message
    assert (sshd.logins(), sshd.known_hosts.read_text()) == (0, "")
    follow(message)
    assert works(sshd.on, tmp_path)


def test_a_changed_key_is_refused_even_where_new_ones_are_accepted(sshd, tmp_path):
    sshd.known_hosts.write_text(f"{sshd.known_as} {make_key(tmp_path / 'former')}\n")
    sshd.describe("lax", "StrictHostKeyChecking no")
    message = refusal("ssh:lax", tmp_path)
    assert "has changed" in message
    assert sshd.logins() == 0
    follow(message)
    assert works(sshd.on, tmp_path)


def test_marker_lines_and_hashed_names_are_read_and_a_revoked_key_is_refused(sshd, tmp_path):
    subprocess.run(["ssh-keygen", "-H", "-f", sshd.known_hosts], check=True, capture_output=True)
    other = make_key(tmp_path / "other")
    lines = f"@cert-authority * {other}\r\n@revoked * {other}\n\n# note\nbroken\n"
    lines += sshd.known_hosts.read_text()
    sshd.known_hosts.write_text(lines)
    assert works(sshd.on, tmp_path)
    sshd.known_hosts.write_text(f"{lines}@revoked * {sshd.host_key}\n")
    assert "is revoked" in refusal(sshd.on, tmp_path)


def test_a_talkative_login_and_a_flood_on_both_streams_do_no_harm(sshd, tmp_path):
    with (sshd.home / ".bashrc").open("a") as profile:
        profile.write("echo Welcome; echo 'Last login: never' >&2\n")
    flood = "import sys\nfor _ in range(60): "
    flood += "sys.stdout.write('o' * 99999); sys.stderr.write('e' * 99999)"
    with Bench(sshd.on, tmp_path) as bench:
        assert bench.sh(shlex.join([sys.executable, "-c", flood])).status == 0
        assert (bench.out, bench.err) == (b"o" * 5999940, b"e" * 5999940)


def test_a_silent_command_outlasts_the_limit_of_silence_but_a_silent_link_does_not(sshd, tmp_path):
    with Bench(sshd.on, tmp_path, silence=2) as bench:
        assert bench.sh("sleep 4").status == 0
        sshd.link.stall()
        with pytest.raises(LinkLost):
            bench.sh("true")
    assert sshd.logins() == 1


@pytest.mark.parametrize("on", ["rack", "rack+hdc"])
def test_a_failed_init_line_is_named_and_not_taken_for_a_lost_link(user, sshd, hdc, on):
    env = {
        "BENCHLAB_LAB": user.write(
            "lab.toml", f"[targets.rack]\non = '{sshd.on}'\ninit = 'source missing.sh'"
        )
    }
    assert re.search(
        r"init line.* failed.*missing\.sh",
        user("lab.run", "--on", on, "true", env=env, status=3).err,
    )


def test_an_init_line_in_bash_sets_up_every_command(user, sshd):
    (sshd.home / "setup.sh").write_text(
        "echo Ready.\nnames=(it 'is set'); export VENDOR=${names[1]}\n"
    )
    env = {
        "BENCHLAB_LAB": user.write(
            "lab.toml", f"[targets.rack]\non = '{sshd.on}'\ninit = 'source setup.sh'"
        )
    }
    assert user("lab.run", "--on=rack", 'echo "$VENDOR"', env=env).out == "is set\n"


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.text(st.sampled_from("a0 \n!'\"\\%$`-é*~")))
def test_a_script_passes_any_login_shell_unchanged(text):
    need_programs("tcsh")
    line = login_line(f"printf %s {shlex.quote(text)}")
    for shell in ("tcsh", "bash", "dash"):
        assert subprocess.check_output([shell, "-f", "-c", line], text=True) == text
