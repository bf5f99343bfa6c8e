"""The process of a detached job: `python -m benchlab.tasks.job FOLDER`. See `remote/jobs.sh`."""

import io
import json
import os
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path

from benchlab.engine.planning import planned_without_sessions
from benchlab.engine.request import Request
from benchlab.engine.signals import interruptible
from benchlab.errors import BadInput
from benchlab.lab.file import reread_lab
from benchlab.masking.secrets import known
from benchlab.report.progress import ProgressLines
from benchlab.results import store
from benchlab.results.events import Event, MemberConnected, SampleTaken
from benchlab.results.record import Provenance
from benchlab.suites import find_suite
from benchlab.targets.address import HERE
from benchlab.tasks import running
from benchlab.tasks.conclusion import ending_status
from benchlab.tasks.status import OK, guarded
from benchlab.workflows import explain
from benchlab.workflows.detached import CONNECTED, ORDER, Order, Sequel
from benchlab.workflows.measure import extend, measure
from benchlab.workflows.reopening import reopened, resume_folder, with_builds
from benchlab.workflows.stored_run import StoredRun


class _Listener(ProgressLines):
    """Progress lines, and the files by which `lab.jobs` tells a waiting job from a running one."""

    def __init__(self, level: str, folder: Path) -> None:
        super().__init__(level)
        self._folder = folder
        self._is_running = False

    def on_wait(self) -> None:
        self._is_running = False
        (self._folder / "waiting").touch()

    def on_event(self, event: Event) -> None:
        super().on_event(event)
        if not self._is_running and isinstance(event, MemberConnected | SampleTaken):
            self._is_running = True
            (self._folder / "waiting").unlink(missing_ok=True)
            (self._folder / CONNECTED).touch()


def main(folder: Path) -> None:
    order = Order(**json.loads((folder / ORDER).read_bytes()))
    (folder / ORDER).unlink()
    os.environ.update({**order.variables, HERE: order.here})
    known().adopt(order.secrets)
    with interruptible():
        _go_to_background(folder)
        status = 1  # As Python's own, after a traceback.
        try:
            status = guarded(lambda: _run(order, folder))
        finally:
            store.write_atomically(folder / "status", f"{status}\n")


def _go_to_background(folder: Path) -> None:
    """The parent exits only when the child is out of its session, which may then be killed."""
    reader, writer = os.pipe()
    if os.fork():
        os.close(writer)
        os._exit(0 if os.read(reader, 1) else 1)
    os.setsid()
    boot = "unknown"
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    store.write_atomically(folder / "pid", f"{os.getpid()} {boot}\n")
    os.write(writer, b".")
    os.close(reader)
    os.close(writer)


def _run(order: Order, folder: Path) -> int:
    if order.sequel:
        return _go_on(Sequel(**order.sequel), Path(order.out), _Listener("info", folder))
    os.chdir(order.folder)
    request = _request(order)
    listener = _Listener(request.options.log_level, folder)
    with with_builds(request, Path(order.out), listener.notify) as request:
        _require_relative_inputs(request, order)
        measured = measure(request, listener, explains=request.method.explain)
        if request.method.explain:
            with redirect_stdout(io.StringIO()):  # `bench.attach` prints it from its file.
                running.explain_regressions(measured, request)
    return ending_status(measured)


def _go_on(sequel: Sequel, out: Path, listener: _Listener) -> int:
    if not out.exists():
        raise BadInput("The host no longer has the run and its inputs. Start a new run.")
    if sequel.task == "resume":
        return ending_status(resume_folder(out, listener, sequel.changes))
    stored = StoredRun.load(out)
    with reopened(stored, listener.notify) as request:
        if sequel.task == "extend":
            return ending_status(extend(stored, request, listener, sequel.budget))
        subjects = explain.choose(stored, sequel.globs)
        explain.explain(stored, request, subjects, listener, sequel.profiler)
    return OK


def _request(order: Order) -> Request:
    suite = find_suite(order.task)
    assert suite
    sides = {side: replace(suite.read_options(each), out=order.out) for side, each in order.sides}
    lab = reread_lab(order.lab, order.project)
    provenance = {side: Provenance(**each) for side, each in order.provenance}
    return Request(suite, sides, lab, order.run_id, provenance)


def _require_relative_inputs(request: Request, order: Order) -> None:
    for path in set(planned_without_sessions(request).inputs) & set(order.sent):
        raise BadInput(
            f"{path} is named by its whole path, which on {order.here} is another file. "
            "For --detach, name it relative to the suite file."
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
