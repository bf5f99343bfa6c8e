"""Building and using toolchain images, with a real engine."""

import os
import secrets
from contextlib import suppress

import docker
import pytest

from benchlab.targets.hops.docker.toolchains import all_toolchains
from tests.rigs.dockerd import BASE_IMAGE
from tests.support import samples, suite_file

DOCKERFILE = (
    "# Our own tool.\nARG BASE=debian:trixie\nFROM $BASE\nCOPY tool /usr/local/bin/\nRUN tool\n"
)


@pytest.fixture
def own(user, dockerd, monkeypatch):
    """The name of a small toolchain of the user's own."""
    name = f"own{secrets.token_hex(4)}"
    user.write(f"images/{name}/Dockerfile", DOCKERFILE)
    user.write(f"images/{name}/tool", f"#!/bin/sh\necho version 1 of {name}\n", executable=True)
    monkeypatch.setenv("BENCHLAB_TOOLCHAINS", str(user.folder / "images"))
    yield name
    with suppress(docker.errors.APIError):
        dockerd.images.remove(f"benchlab-{name}")


def listed(user, name):
    return next(
        row for row in user("toolchain.list", "--format=json").json() if row["name"] == name
    )


def test_an_image_is_built_on_first_use_and_again_only_when_its_inputs_change(user, own):
    assert listed(user, own)["state"] == "not built"
    done = user("bench.run", suite_file(user, a="tool"), "--on", f"docker:{own}", "--repeats=2")
    assert f"version 1 of {own}" in done.err, "the build's progress is shown"
    assert len(samples(user.cases()["a"])) == 2
    assert user.record()["members"][0]["facts"]["image_id"] == (
        first := listed(user, own)["image_id"]
    )

    os.utime(user.folder / f"images/{own}/tool", (0, 0))
    assert "Building" not in user("toolchain.build", own).err
    user.write(f"images/{own}/tool", "#!/bin/sh\necho version 2\n", executable=True)
    assert listed(user, own)["state"] == "stale"
    assert user("toolchain.run", own, "tool").out == "version 2\n"
    assert listed(user, own)["image_id"] != first


def test_a_failed_build_shows_its_step(user, own):
    user.write(f"images/{own}/tool", "#!/bin/sh\necho no compiler; exit 9\n", executable=True)
    assert "no compiler" in user("toolchain.build", own, status=3).err
    assert listed(user, own)["state"] == "not built"


def test_a_sites_certificates_reach_the_build_and_a_key_beside_them_does_not(user, own):
    blocks = (("CERTIFICATE", "U2l0ZQ=="), ("PRIVATE KEY", "S2V5"))
    user.write(
        "site.pem",
        "".join(
            f"-----BEGIN {kind}-----\r\n{body}\r\n-----END {kind}-----\r\n" for kind, body in blocks
        ),
    )
    check = '#!/bin/sh\ngrep -qx U2l0ZQ== "$PIP_CERT" && ! grep -q PRIVATE "$PIP_CERT"\n'
    user.write(f"images/{own}/tool", check, executable=True)
    assert "is ready" in user("toolchain.build", own, "--ca-bundle=site.pem").out


def test_run_works_in_the_current_folder_with_the_callers_input(user, dockerd):
    done = user(
        "toolchain.run",
        BASE_IMAGE,
        "--env=A=b c",
        "--",
        "sh",
        "-c",
        'cat >"$A"; exit 5',
        stdin="hi",
        status=1,
    )
    assert (user.folder / "b c").read_text() == "hi"
    assert "exit status 5" in done.err


def test_an_image_is_built_behind_ssh(user, own, sshd):
    assert "is ready" in user("toolchain.build", own, "--on", sshd.on).out
    assert user("lab.run", "--on", f"{sshd.on}+docker:{own}", "tool").out == f"version 1 of {own}\n"


def test_the_shipped_toolchains_are_listed_without_an_engine(user):
    rows = user("toolchain.list", "--format=json").json()
    assert [row["name"] for row in rows] == ["ark", "bolt", "fpga", "mindspore", "onednn"]
    assert all(row["summary"] and row["state"] == "unknown" for row in rows)
    assert all(toolchain.base.startswith("debian:") for toolchain in all_toolchains().values())
