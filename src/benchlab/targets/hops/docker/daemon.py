"""The Docker engine, through the SDK, with its errors in benchlab's terms."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import docker
import requests
import urllib3
from docker.errors import APIError, DockerException, NotFound

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.targets.base import Notify

CALL_TIMEOUT = 60
SILENCE_TIMEOUT = 3600
"""How long a build, a pull or an import may be silent."""


@dataclass(frozen=True)
class DockerImage:
    name: str
    id: str
    labels: Mapping[str, str]
    size: int


class Daemon:
    """A connection to one engine. Use `api` inside `errors()`."""

    def __init__(self, api: docker.APIClient, location: str) -> None:
        self.api = api
        self.location = location
        """The engine's place in messages, such as `on ssh:lab1`."""
        self._last_response: requests.Response | None = None
        self._aborted = False
        api.hooks["response"].append(self._remember)

    @contextmanager
    def errors(self, action: str) -> Iterator[None]:
        """A refusal is a `LabFault` and a broken connection a `LinkLost`."""
        try:
            yield
        except APIError as error:
            raise LabFault(f"Docker could not {action}: {error.explanation}") from error
        except (DockerException, requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise LinkLost(
                f"The Docker engine {self.location} stopped answering: {root_cause(error)}."
            ) from error

    def image(self, name: str) -> DockerImage | None:
        """An image that the engine already has."""
        with self.errors(f"look for the image {name}"), suppress(NotFound):
            found = self.api.inspect_image(name)  # type: ignore[no-untyped-call]
            config = found.get("Config") or {}
            return DockerImage(name, found["Id"], config.get("Labels") or {}, found["Size"])
        return None

    def pull(self, name: str, progress: Notify) -> DockerImage:
        progress(f"Pulling {name}.")
        with self.errors(f"pull {name}"):
            self.follow(self.api.pull(name, stream=True, decode=True), progress)
        return self.new_image(name)

    def new_image(self, name: str) -> DockerImage:
        """The image that a pull, an import or a build has just made."""
        image = self.image(name)
        if not image:
            raise LabFault(f"Docker did not finish the image {name}. Try again.")
        return image

    def follow(self, events: Iterable[Mapping[str, Any]], progress: Notify) -> None:
        """Pass on a long call's output line by line. A failure is an event, after status 200."""
        unfinished = ""
        statuses: dict[str, str] = {}
        for event in events:
            failure = event.get("errorDetail", {}).get("message") or event.get("error")
            if failure:
                raise APIError(failure, explanation=failure)
            unfinished += event.get("stream", "")
            # A layer's status repeats with each piece of it. Docker 29 no longer marks the repeats.
            status, layer = event.get("status"), event.get("id", "")
            if status and statuses.get(layer) != status:
                statuses[layer] = status
                unfinished += f"{status} {layer}\n"
            *lines, unfinished = unfinished.split("\n")
            for line in filter(str.strip, lines):
                progress(line.rstrip().rpartition("\r")[2])

    def abort(self) -> None:
        """End another thread's long call. The engine cancels its work."""
        self._aborted = True
        if self._last_response is not None:
            with suppress(OSError, RuntimeError, ValueError):  # The call may be over already.
                self._last_response.raw.shutdown()

    def check_aborted(self) -> None:
        if self._aborted:
            raise LabFault("The work on the image was stopped.")

    def close(self) -> None:
        self.api.close()

    def _remember(self, response: requests.Response, **_: object) -> None:
        self._last_response = response


def connect(*, timeout: int = CALL_TIMEOUT) -> Daemon:
    """The engine that the `docker` command would use here."""
    host = os.environ.get("DOCKER_HOST")
    location = f"at {host}" if host else "on this machine"
    try:
        return Daemon(docker.from_env(timeout=timeout).api, location)
    except (DockerException, ValueError) as error:
        cause = root_cause(error)
        if isinstance(cause, PermissionError):
            raise LabFault(
                f"You may not use the Docker engine {location}. "
                "Join its group: sudo usermod -aG docker $USER"
            ) from error
        if not isinstance(cause, OSError):
            raise BadInput(
                f"Cannot use the Docker engine {location}: {cause}. "
                "Check DOCKER_HOST and `docker context ls`."
            ) from error
        raise LinkLost(
            f"No Docker engine answers {location}: {cause.strerror or cause}. "
            "Start one, or name another in DOCKER_HOST."
        ) from error


def root_cause(error: BaseException) -> BaseException:
    """The SDK, requests and urllib3 each wrap an error in their own."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
