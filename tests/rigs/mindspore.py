"""Real MindSpore, in the session that `bench.mindspore` itself uses."""

import os
from pathlib import Path

import pytest

from benchlab.engine import sessions
from benchlab.suites.mindspore import MindsporeSuite
from benchlab.suites.mindspore.options import MindsporeOptions
from tests.support import need


@pytest.fixture(scope="session")
def mindspore():
    """The session's Python. Outside CI, only a run of `bench.mindspore` downloads it."""
    needs = MindsporeSuite().needs(MindsporeOptions(), local=True)
    need(
        os.environ.get("CI") or sessions.find("mindspore", needs),
        "run bench.mindspore once to download it",
    )
    return Path(sessions.ensure("mindspore", needs, print).interpreter)
