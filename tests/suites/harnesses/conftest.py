from dataclasses import dataclass, field

import pytest

from benchlab.run_options import RunOptions
from benchlab.suites.harnesses.sampling import take_sample
from benchlab.suites.site import SharedState, Site
from tests.targets.places import Bench


@dataclass
class Sampler:
    """Takes samples of one launch on this machine, with no engine around it."""

    site: Site
    cwd: str
    env: dict = field(default_factory=dict)

    def run(self, argv, stage, *, env=None, check=True):
        env = self.env | (env or {})
        return self.site.run(argv, stage=stage, env=env, cwd=self.cwd, check=check)

    def __call__(self, harness, argv, wanted=None, **env):
        """The results by name."""
        self.env = env
        self.results = take_sample(harness, self, argv, wanted)
        return {result.name: result for result in self.results}

    @property
    def last(self):
        return self.site.steps[-1]


@pytest.fixture
def sample(tmp_path):
    (tmp_path / "cwd").mkdir()
    with Bench("local", tmp_path) as bench:
        target = bench.target
        capture = (bench.stdout, bench.stderr)
        shared = SharedState(target, RunOptions(), target.workdir, capture, print, print)
        site = Site(shared, name="codec", logs=str(tmp_path / "logs"), timeout=300)
        site.sample = "measure-0"
        yield Sampler(site, str(tmp_path / "cwd"))
