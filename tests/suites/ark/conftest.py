import pytest

from tests.standins import ark as standin


class Lab:
    """A user with a build tree in `build` and their own benchmarks in `src`."""

    def __init__(self, user):
        self.user = user
        self.bindir = standin.build_tree(user.folder / "build")
        self.log = user.folder / "calls.txt"

    def add(self, name, *directions):
        return self.user.write(f"src/{name}.pa", standin.body(*directions))

    def __call__(self, *words, **how):
        """One sample of each benchmark. Later flags replace earlier ones."""
        self.log.write_text("")
        source = ["--sourcedir", "src"] if (self.user.folder / "src").exists() else []
        usual = ["--bindir", "build/bin", *source, "--repeats", 1, "--warmup", 0]
        return self.user("bench.ark", *usual, *words, env={"STANDIN_CALLS": self.log}, **how)

    def calls(self, tool):
        """The arguments of each call in the last run, apart from questions and inspections."""
        calls = [line.split() for line in self.log.read_text().splitlines()]
        unmeasured = {"--help", "--version", "empty", "--log-components=gc:AOT:runtime:interop"}
        return [words[1:] for words in calls if words[0] == tool and unmeasured.isdisjoint(words)]


@pytest.fixture(autouse=True)
def cache(own_cache):
    """The folder of compiled files, which is the test's own."""
    return own_cache / "ark"


@pytest.fixture
def ark(user):
    return Lab(user)
