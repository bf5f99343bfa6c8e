"""What only containers have, against a real engine."""

import os
import signal
import subprocess

import docker
import pytest

from benchlab.errors import BadInput, LabFault
from benchlab.targets.hops.docker.daemon import connect
from tests.rigs.dockerd import BASE_IMAGE, HOST
from tests.support import need, need_programs, sampled, suite_file, wait_until
from tests.targets.places import Bench


def containers(engine, run):
    every = engine.api.containers(all=True, filters={"label": "benchlab.token"})
    return [each for each in every if each["Labels"]["benchlab.token"].startswith(run)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_run_has_one_container_which_goes_however_the_run_ends(user, dockerd, docker_on, stop):
    file = suite_file(user, a="sleep 0.1", b="sleep 0.1")
    process = user.start("bench.run", file, "--on", docker_on, "--repeats=5000", "--out=run")
    wait_until(lambda: len(sampled(user.folder / "run")) > 3, "samples")
    run = user.record("run")["id"]
    assert len(containers(dockerd, run)) == 1
    process.send_signal(stop)
    process.wait()
    wait_until(
        lambda: not containers(dockerd, run),
        "the container to go",
        30 if stop == signal.SIGKILL else 0,
    )


def test_a_container_has_no_time_to_stop_which_podman_would_wait_for(dockerd, docker_on, tmp_path):
    with Bench(docker_on, tmp_path) as bench:
        (container,) = containers(dockerd, bench.target.settings.token)
        assert dockerd.api.inspect_container(container["Id"])["Config"]["StopTimeout"] == 0


def test_the_record_names_the_image(user, dockerd, docker_on):
    user(
        "bench.run",
        suite_file(user, a="grep trixie /etc/os-release"),
        "--on",
        docker_on,
        "--repeats=1",
    )
    (member,) = user.record()["members"]
    assert member["facts"]["image_id"] == dockerd.images.get(BASE_IMAGE).id


def test_there_is_no_network_and_cpus_and_devices_are_passed_on(docker_on, tmp_path):
    with Bench(docker_on, tmp_path, cpus=[0], devices=["/dev/zero:/dev/card"]) as bench:
        bench.sh("grep eth /proc/net/dev; nproc; head -c 2 /dev/card; wc -l </proc/net/route")
        assert bench.out in (b"1\n\0\x000\n", b"1\n\0\x001\n")


def test_the_changed_side_can_use_other_cpus(docker_on, tmp_path):
    need({0, 1} <= os.sched_getaffinity(0), "this needs CPUs 0 and 1")
    with Bench(docker_on, tmp_path, cpus=[0], versus={"cpu_mask": "3"}) as bench:
        bench.run("nproc", cpus=[0, 1])
        assert bench.out == b"2\n"


def test_mounts_are_read_only_unless_they_say_otherwise(docker_on, tmp_path):
    for name in ("kept", "open"):
        (tmp_path / name).mkdir()
    with Bench(
        docker_on, tmp_path, mounts=[f"{tmp_path}/kept:/kept", f"{tmp_path}/open:/open:rw"]
    ) as bench:
        assert [bench.run("touch", f"/{name}/new").status for name in ("kept", "open")] == [1, 0]
    assert (tmp_path / "open" / "new").exists()


def test_commands_run_as_the_user_who_reaches_the_engine(user, docker_on, rig_folder):
    (tool := rig_folder / "bin" / "id").write_text(
        "#!/bin/sh\ncase $1 in -un) echo tester ;; *) echo 4321 ;; esac\n"
    )
    tool.chmod(0o755)
    user.folder.chmod(0o777)
    user("toolchain.run", BASE_IMAGE, "touch built")
    assert (user.folder / "built").stat().st_uid == 4321
    assert user("lab.run", "--on", docker_on, "--file=built", "ls; id -u").out == "built\n4321\n"


@pytest.mark.parametrize(
    "options", [{"devices": ["/dev/nothing"]}, {"mounts": ["/nothing"]}, {"mounts": ["here"]}]
)
def test_what_cannot_be_passed_on_is_bad_input(docker_on, tmp_path, options):
    with pytest.raises(BadInput), Bench(docker_on, tmp_path, **options):
        pass


def test_an_unknown_image_gets_the_nearest_toolchain(user, dockerd):
    assert "Did you mean 'onednn'?" in user("lab.run", "--on=docker:ondnn", "true", status=2).err


def test_an_engine_that_is_not_running_is_a_lab_fault(user):
    assert "Docker" in user("lab.run", "--on=docker:ark", "true", status=3).err


def test_the_current_context_names_the_engine(user, docker_on, monkeypatch):
    need_programs("docker")
    monkeypatch.setenv("DOCKER_CONFIG", str(user.folder / "docker"))
    monkeypatch.delenv("DOCKER_HOST")
    for words in (["create", "lab", f"--docker=host={HOST}"], ["use", "lab"]):
        subprocess.run(["docker", "context", *words], check=True, capture_output=True)
    assert user("lab.run", "--on", docker_on, "echo here").out == "here\n"


def test_progress_and_failures_in_the_form_of_docker_29(dockerd):
    """Its API 1.52 has only `progressDetail`, and announces the end of `error`."""
    piece = {"status": "Downloading", "id": "a1", "progressDetail": {"current": 1, "total": 9}}
    events = [{"stream": "Step 1/2 : FROM base"}, {"stream": "\n"}, piece, piece, piece]
    events.append({"status": "Pull complete", "id": "a1", "progressDetail": {}})
    events.append({"errorDetail": {"code": 1, "message": "returned a non-zero code"}})
    daemon, shown = connect(), []
    with pytest.raises(LabFault, match="non-zero code"), daemon.errors("build"):
        daemon.follow(events, shown.append)
    assert shown == ["Step 1/2 : FROM base", "Downloading a1", "Pull complete a1"]


def test_docker_desktop_gets_only_the_mounts_that_were_asked_for(docker_on, tmp_path, monkeypatch):
    """The real engine, with the three fields in which Docker Desktop describes itself."""
    desktop = {"Name": "docker-desktop", "OperatingSystem": "Docker Desktop"}
    desktop["KernelVersion"] = "6.10.14-linuxkit"
    info = docker.APIClient.info
    monkeypatch.setattr(docker.APIClient, "info", lambda api: info(api) | desktop)
    (tmp_path / "shared").mkdir()
    with Bench(docker_on, tmp_path, mounts=[f"{tmp_path}/shared:/shared"]) as bench:
        assert bench.target.stage(tmp_path / "shared") == "/shared"
        bench.run("cat", bench.target.stage(bench.write("other", b"sent")))
        assert bench.out == b"sent"
