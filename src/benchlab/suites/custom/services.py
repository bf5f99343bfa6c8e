"""Starts, awaits, watches and stops the servers that run beside a suite file's samples."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from benchlab.errors import CheckFailed
from benchlab.results.store import slug
from benchlab.suites.base import Failure
from benchlab.suites.custom.runner import Runner
from benchlab.targets.scripts import script_call, script_source
from benchlab.text import log_tail

POLL_INTERVAL = 0.05
BIND_TIME = 1.0
"""The seconds in which a server is expected to fail, if its port is taken."""

_PAUSES = ("sleep", "true")
"""A ready command of this kind asks no server."""


class Service(NamedTuple):
    name: str
    argv: Sequence[str]
    ready: Sequence[str] | None
    timeout: float


class Usage(NamedTuple):
    """What all of a suite's services have used since they started."""

    cpu_time: float
    tick: float
    """The step in which the kernel reports CPU time."""
    peak_memory: int
    """The peak of the largest process."""


@contextmanager
def running(runner: Runner, services: Sequence[Service]) -> Iterator[Callable[[], Usage | None]]:
    """Have the services ready for one sample, and fail it if one of them ends meanwhile.

    The sides of an A/B run may use one port, so there each sample has newly started services.
    Otherwise they stay for the next sample. The block gets a function that reads their usage.
    """
    servers = [_Server(runner, index, service) for index, service in enumerate(services)]
    try:
        for server in servers:
            server.ensure_ready()
        try:
            yield partial(_usage, servers)
        except Failure:
            _check_all(servers)  # A dead server is the likelier cause.
            raise
        _check_all(servers)
    except CheckFailed:
        stop(runner, services)
        raise
    if runner.site.shared.has_two_sides:
        stop(runner, services)


def stop(runner: Runner, services: Sequence[Service]) -> None:
    for index, service in reversed(list(enumerate(services))):
        _Server(runner, index, service).stop()


def _usage(servers: Sequence["_Server"]) -> Usage | None:
    """A target without `/proc` tells nothing."""
    rows = [server.usage() for server in servers]
    if not all(len(row) == 3 for row in rows):
        return None
    tick = 1 / rows[0][1]
    return Usage(sum(row[0] for row in rows) * tick, tick, 1024 * max(row[2] for row in rows))


def _check_all(servers: Sequence["_Server"]) -> None:
    for server in servers:
        server.check()


class _Server:
    """One service on one side. Its state is in files on the target."""

    def __init__(self, runner: Runner, index: int, service: Service) -> None:
        self._runner = runner
        self._site = runner.site
        self._service = service
        self._stem = f"{runner.site.root}/.services/{index}"
        self._log = f"{self._stem}.log"
        if self._site.local:  # The work folder is in the run's, which must get no unmasked log.
            self._log = str(self._site.shared.capture[0].with_name(slug(self._log[-50:])))

    def ensure_ready(self) -> None:
        if self._site.dry:
            self._runner.run(self._service.argv, "service")
            self._is_ready()
        elif self._state() == "stopped":
            self._start()
        else:
            self.check()

    def check(self) -> None:
        if self._site.dry:
            return
        state = self._state()
        if state == "running":
            return
        ending = f"exit status {state}" if state.isdigit() else "a signal"
        message = f"The service {self._service.name} ended with {ending}."
        if state == "0":
            message += " A service must stay in the foreground."
        raise self._failure(message)

    def usage(self) -> list[int]:
        return list(map(int, self._site.shell(script_call("service", "usage", self._stem)).split()))

    def stop(self) -> None:
        self._site.shell(script_call("service", "terminate", self._stem))
        self._site.end_daemons(self._stem)

    def _start(self) -> None:
        service = self._service
        answered_early = self._answers_early()
        start = ["sh", "-c", script_source("start_service"), "sh", self._stem, self._log]
        wrapper = self._site.wrapper
        if wrapper and wrapper.stage == "service":  # It goes around the server, not its starter.
            service = service._replace(timeout=service.timeout * wrapper.slowdown)
            start += wrapper.words
            self._site.wrapper = replace(wrapper, words=())
        try:
            self._runner.run([*start, *service.argv], "service", scope=self._stem)
        finally:
            self._site.wrapper = wrapper
        deadline = time.monotonic() + service.timeout
        if answered_early:
            self._site.warn(
                f"The ready command of {service.name} passes before the service has started. "
                "If another server answers there, the samples may measure that one."
            )
            time.sleep(BIND_TIME)
        while not self._is_ready():
            self.check()
            if time.monotonic() > deadline:
                message = f"The service {service.name} was not ready within {service.timeout:g} s."
                raise self._failure(message)
            time.sleep(POLL_INTERVAL)
        self.check()

    def _answers_early(self) -> bool:
        """Whether `ready` passes before the start. Only the service's own traces excuse that."""
        service, starts = self._service, self._site.shared.both_sides
        if not service.ready or service.ready[0] in _PAUSES:
            return False
        key = "clean starts", service.name
        if not self._is_ready():
            starts[key] = starts.get(key, 0) + 1
            return False
        if starts.get(key) == 1:  # It passes ever since the first start, as a file's test does.
            return True
        raise Failure(
            f"The ready command of {service.name} passes before the service has started, so "
            "another server holds its port or socket. Stop that one, or give the service another.",
            stage="ready",
        )

    def _is_ready(self) -> bool:
        """Run the ready command. The steps, and so the record, keep only its latest attempt."""
        service = self._service
        if not service.ready:
            return True
        self._site.steps[:] = [step for step in self._site.steps if step.stage != "ready"]
        outcome = self._runner.run(service.ready, "ready", check=False, timeout=service.timeout)
        return not outcome.status

    def _state(self) -> str:
        return self._site.shell(script_call("service", "state", self._stem)).strip()

    def _failure(self, message: str) -> Failure:
        log = self._site.log(f"{self._site.sample}.{slug(self._service.name)}.log")
        with suppress(FileNotFoundError):
            self._site.get(self._log, log)
        tail = log_tail(log)
        if tail:
            message += f" Its log ends with:\n{tail}"
        return Failure(message, stage="service")
