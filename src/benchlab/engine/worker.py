"""Runs a plug-in's `plan` and launches in its session's interpreter, with the packages it pins.

The engine keeps the target. While a launch runs in the worker, the worker's `Site` calls back for
each use of it. Each connection to a target has its own channel, and its own thread in the worker.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from operator import attrgetter
from typing import Any, cast

from benchlab.engine import checking
from benchlab.engine.sessions import Session
from benchlab.errors import BadInput, BenchlabError, LabFault
from benchlab.options import Values
from benchlab.results.sample import Measurement, Result
from benchlab.suites import find_suite
from benchlab.suites.base import Launch, Plan
from benchlab.suites.site import SharedState, Site
from benchlab.targets.base import Target

# The engine's folders come after the session's, and supply the plug-in and what it does not pin.
_BOOTSTRAP = """
import json, site, sys
for folder in json.loads(sys.argv[1]):
    site.addsitedir(folder)
from benchlab.engine.worker import serve
serve(int(sys.argv[2]))
"""

_CALLBACKS = ("warn", "record", "on_send", "before_wrapped", "on_command", "keep_log")
"""The fields of `SharedState` that stay in the engine, besides the target."""


@dataclass(frozen=True)
class _Call:
    """Calls a method of the other end's object, or reads its attribute if `args` is None."""

    name: str
    args: Sequence[Any] | None = None
    kwargs: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class _Reply:
    value: Any = None
    error: BaseException | None = None


class _Channel:
    """One end of a pipe. While it waits for a reply, it answers the other end's calls."""

    def __init__(self, connection: Connection, served: object) -> None:
        self._connection = connection
        self.served = served
        self._lock = threading.RLock()

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return self.request(_Call(name, args, kwargs))

    def request(self, call: _Call) -> Any:
        with self._lock:
            try:
                self._connection.send(call)
                reply = self.answer_calls()
            except (EOFError, ConnectionError):
                raise LabFault("The process that runs the plug-in's code has ended.") from None
        if reply.error:
            raise reply.error
        return reply.value

    def answer_calls(self) -> _Reply:
        """Answer calls until a reply arrives."""
        while True:
            message = self._connection.recv()
            if isinstance(message, _Reply):
                return message
            self._connection.send(self._answer(message))

    def _answer(self, call: _Call) -> _Reply:
        try:
            value = attrgetter(call.name)(self.served)
            if call.args is not None:
                value = value(*call.args, **(call.kwargs or {}))
        except (BenchlabError, OSError) as error:
            return _Reply(error=error)
        return _Reply(value)


# The engine's end


class Worker:
    def __init__(self, control: Connection, pid: int) -> None:
        self._control = control
        self._pid = pid
        self._channels: dict[int, _Channel] = {}
        self._lock = threading.Lock()

    def plan(self, task: str, values: Values) -> Plan:
        """The plug-in's plan, with launches that run in the worker."""
        plan: Plan = self._open_channel(None).call("plan", task, values)
        launches = [replace(cast(_WorkerLaunch, launch), worker=self) for launch in plan.launches]
        return replace(plan, launches=launches)

    def call_launch(self, index: int, site: Site, seed: int | None) -> Any:
        """Prepare a launch, or with a seed take a sample."""
        channel = self._channel_for(site.shared)
        reply, site.steps, site.kept = channel.call("launch", index, _detached(site), seed)
        if reply.error:
            raise reply.error
        return reply.value

    def _channel_for(self, shared: SharedState) -> _Channel:
        """A reconnect brings a new `SharedState`, which replaces the channel of that target."""
        key = id(shared.target)
        if key not in self._channels or self._channels[key].served is not shared:
            self._channels[key] = self._open_channel(shared)
            removed: dict[str, Any] = dict.fromkeys(("target", *_CALLBACKS))
            self._channels[key].call("connect", replace(shared, **removed))
        return self._channels[key]

    def _open_channel(self, served: object) -> _Channel:
        here, there = Pipe()
        with self._lock, there, suppress(ConnectionError):  # The first call reports a dead worker.
            send_handle(self._control, there.fileno(), self._pid)
        return _Channel(here, served)


@dataclass(frozen=True, kw_only=True)
class _WorkerLaunch(Launch):
    index: int
    worker: Worker | None = None

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        assert self.worker
        return dict(self.worker.call_launch(self.index, site, None))

    def measure(self, site: Site, seed: int) -> Iterable[Result]:
        assert self.worker
        return list(self.worker.call_launch(self.index, site, seed))


def _detached(site: Site) -> Site:
    return replace(site, shared=cast(SharedState, None))


@contextmanager
def started(session: Session) -> Iterator[Worker]:
    here, there = Pipe()
    folders = [os.path.abspath(folder) for folder in sys.path]
    argv = [session.interpreter, "-I", "-u", "-c", _BOOTSTRAP, json.dumps(folders)]
    with there:
        process = subprocess.Popen(
            [*argv, str(there.fileno())],
            stdin=subprocess.DEVNULL,
            env=os.environ | session.variables(os.environ),
            pass_fds=[there.fileno()],
            start_new_session=True,  # Ctrl-C goes to the engine, which ends the worker.
        )
    with process, here:
        try:
            yield Worker(here, process.pid)
        finally:
            process.kill()


# The worker's end


def serve(descriptor: int) -> None:
    """Start a thread for each channel that the engine sends, until the engine ends."""
    control = Connection(descriptor)
    launches: list[Launch] = []
    with suppress(EOFError, ConnectionError):
        while True:
            service = _Service(Connection(recv_handle(control)), launches)
            threading.Thread(target=service.run, daemon=True).start()


class _Service:
    """What the engine may call over one channel."""

    def __init__(self, connection: Connection, launches: list[Launch]) -> None:
        self._connection = connection
        self._channel = _Channel(connection, self)
        self._launches = launches

    def run(self) -> None:
        with self._connection, suppress(EOFError, ConnectionError):
            self._channel.answer_calls()

    def plan(self, task: str, values: Values) -> Plan:
        suite = find_suite(task)
        if not suite:
            raise BadInput(f"The session's interpreter cannot find the plug-in of {task}.")
        plan = suite.plan(suite.read_options(values))
        self._launches += plan.launches
        stand_ins = [_stand_in(launch, index) for index, launch in enumerate(plan.launches)]
        return Plan(
            stand_ins, plan.name, list(plan.inputs), dict(plan.details), list(plan.warnings)
        )

    def connect(self, shared: SharedState) -> None:
        callbacks: dict[str, Any] = {name: partial(self._channel.call, name) for name in _CALLBACKS}
        target = cast(Target, _TargetProxy(self._channel))
        self._shared = replace(shared, target=target, **callbacks)

    def launch(self, index: int, site: Site, seed: int | None) -> tuple[_Reply, Any, Any]:
        """The launch's answer, and the steps and logs that the site has afterwards."""
        site.shared = self._shared
        launch = self._launches[index]
        try:
            if seed is None:
                reply = _Reply(checking.measurements(launch.prepare(site)))
            else:
                # Checked results hold no object of the session's packages, which the engine lacks.
                reply = _Reply(checking.case_results(launch, launch.measure(site, seed)))
        except (Exception, SystemExit) as error:
            reply = _Reply(error=checking.classified(error))
        return reply, site.steps, site.kept


class _TargetProxy:
    def __init__(self, channel: _Channel) -> None:
        self._channel = channel

    def __getattr__(self, name: str) -> Any:
        if callable(getattr(Target, name, None)):
            return partial(self._channel.call, f"target.{name}")
        return self._channel.request(_Call(f"target.{name}"))


def _stand_in(launch: Launch, index: int) -> _WorkerLaunch:
    declared = {each.name: getattr(launch, each.name) for each in fields(Launch)}
    declared["params"] = dict(launch.params)
    return _WorkerLaunch(**declared, index=index)
