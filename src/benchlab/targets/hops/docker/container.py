"""The container of one run."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from docker.errors import APIError, NotFound

from benchlab.errors import BadInput, LabFault
from benchlab.targets.hops.docker.daemon import Daemon
from benchlab.targets.hops.docker.stream import Stream

LABEL = "benchlab.token"

_IDLE_COMMAND = ["/bin/sh", "-c", "cat >/dev/null; exit"]
"""Process 1. A shell that waits for a child also reaps the orphans."""
_ADVICE = {
    "Requested CPUs are not available": "Choose others with --cpus.",
    "bind source path does not exist": "Check the mounts, which are paths on the engine's host.",
    "ounts denied": "Add the folder under File sharing in Docker Desktop's settings.",
    "error gathering device information": "Check the devices' paths on the engine's host.",
    "Duplicate mount point": "Check the mounts.",
    "could not find a network": "Check the network.",
    'exec: "/bin/sh"': "Choose an image that has a shell.",
}


class Container:
    """A container that runs while its input is open, and so ends even if benchlab is killed."""

    def __init__(self, daemon: Daemon, name: str) -> None:
        self.name = name
        self._daemon = daemon
        self._api = daemon.api
        self._stdin: Stream | None = None

    def start(self, image: str, config: Mapping[str, Any], host: Mapping[str, Any]) -> None:
        """`config` and `host` are the SDK's arguments for a container and its host config."""
        try:
            # Ctrl-C waits for the thread. A container still being made could not be removed.
            with ThreadPoolExecutor(1) as thread, self._daemon.errors("start a container"):
                thread.submit(self._start, image, config, host).result()
        except LabFault as error:
            for phrase, advice in _ADVICE.items():
                if phrase in str(error):
                    raise BadInput(f"{str(error).rstrip('.')}. {advice}") from error
            raise

    def execute(self, script: str, *, user: str = "") -> tuple[str, Stream]:
        """Start a script. The id that comes back is for `status`."""
        # The SDK loses output that arrives together with the reply's headers, so the script
        # first waits for a line.
        argv = ["/bin/sh", "-c", f"read -r _ || exit\n{script}"]
        with self._daemon.errors("start a process in the container"):
            exec_id = self._api.exec_create(self.name, argv, stdin=True, user=user)["Id"]
            stream = Stream(self._api.exec_start(exec_id, socket=True))
        with suppress(OSError):
            stream.write(b"\n")
        return exec_id, stream

    def status(self, exec_id: str) -> int:
        """The exit status of a script whose output has ended. The engine may need a moment."""
        with self._daemon.errors("read a command's status"):
            for _ in range(300):
                state = self._api.exec_inspect(exec_id)
                if not state["Running"]:
                    return int(state["ExitCode"])
                time.sleep(0.1)
        raise LabFault("Docker dropped the output of a command that was still running. Try again.")

    def remove(self) -> None:
        """Remove the container of this name, whoever started it, and wait until it is gone."""
        try:
            with self._daemon.errors("remove a container"), suppress(NotFound):
                self._remove()
        finally:
            if self._stdin:
                self._stdin.kill()

    def _start(self, image: str, config: Mapping[str, Any], host: Mapping[str, Any]) -> None:
        self._api.create_container(
            image,
            name=self.name,
            entrypoint=_IDLE_COMMAND,
            stdin_open=True,
            stop_timeout=0,  # Podman would wait 10 s for process 1, which ignores SIGTERM.
            healthcheck={"test": ["NONE"]},
            use_config_proxy=host["network_mode"] != "none",
            host_config=self._api.create_host_config(auto_remove=True, **host),
            **config,
        )
        self._stdin = Stream(
            self._api.attach_socket(self.name, {"stdin": 1, "stdout": 1, "stream": 1})
        )
        self._api.start(self.name)

    def _remove(self) -> None:
        try:
            self._api.remove_container(self.name, v=True, force=True)
        except APIError as error:
            if error.status_code != 409:  # The engine's own removal came first.
                raise
            self._api.wait(self.name, timeout=self._api.timeout, condition="removed")
