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
    warnings: list
    env: dict = field(default_factory=dict)

    def run(self, argv, stage, *, env=None, check=True, timeout=None):
        env = self.env | (env or {})
        return self.site.run(argv, stage=stage, env=env, cwd=self.cwd, check=check, timeout=timeout)

    def __call__(self, harness, argv, wanted=None, **env):
        """The results by name."""
        self.env = env
        self.results = take_sample(harness, self, argv, wanted or bool, lambda: None)
        return {result.name: result for result in self.results}

    @property
    def last(self):
        """The last measured command."""
        return [step for step in self.site.steps if step.stage == "run"][-1]


@pytest.fixture
def sample(tmp_path):
    (tmp_path / "cwd").mkdir()
    warnings = []
    with Bench("local", tmp_path) as bench:
        target = bench.target
        capture = (bench.stdout, bench.stderr)
        shared = SharedState(target, RunOptions(), target.workdir, capture, warnings.append, print)
        site = Site(shared, name="codec", logs=str(tmp_path / "logs"), timeout=300)
        site.sample = "measure-0"
        yield Sampler(site, str(tmp_path / "cwd"), warnings)
