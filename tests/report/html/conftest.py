import pytest

from benchlab.results import store
from benchlab.tasks import program


@pytest.fixture
def report_on(tmp_path, browse):
    """Store runs and open the report on the last."""

    def make(*runs, flags=(), **view):
        for number, run in enumerate(runs):
            folder = tmp_path / "results" / (run.id or f"run-{number}")
            folder.mkdir(parents=True)
            store.save(run, folder)
        assert (
            program.run(["results.report", str(folder), "--store", str(folder.parent), *flags]) == 0
        )
        return browse(folder / "report.html", **view)

    return make
