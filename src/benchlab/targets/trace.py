"""The engine's end of `_tracer.py`, which logs the files that local commands use."""

import io
import marshal
import os
import sys
import tempfile
from typing import Literal, NamedTuple


def helper_argv(module: str) -> list[str]:
    """The words that call `main` of a module in this folder, in an interpreter of its own.

    An import uses cached bytecode. Compiling a script would cost time and raise the memory floor.
    """
    start = f"import sys; sys.path.append(sys.argv[1]); import {module} as m; m.main(*sys.argv[2:])"
    flags = "-ISB" if sys.dont_write_bytecode else "-IS"
    return [sys.executable, flags, "-c", start, os.path.dirname(__file__)]


class Access(NamedTuple):
    """One use of a file, a folder or a socket."""

    kind: Literal[
        "run", "read", "look", "list", "write", "make", "bind", "connect", "hidden", "disturbed"
    ]
    """`run` is to execute or load, `look` to ask for a status, and `make` to create or overwrite.

    After `hidden` the log may lack files. After `disturbed`, tracing may have failed the command.
    """
    path: str
    """The path without links, a socket's address, or the reason for `hidden` and `disturbed`."""
    named: str = ""
    """The path as the program spelled it, if that is another."""
    version: tuple[int, ...] = ()
    """The file's mode, size and modification time just before."""


class TraceLog:
    """The file to which a target's tracers append."""

    def __init__(self, *, thorough: bool) -> None:
        self._thorough = thorough
        self._file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._offset = 0
        self.descriptor = self._file.fileno()

    def tracer(self, *, filtered: bool) -> list[str]:
        """The words that come before a launcher's."""
        settings = [str(self.descriptor), "filtered" * filtered, "thorough" * self._thorough]
        return [*helper_argv("_tracer"), *settings]

    def read(self) -> list[Access]:
        """What was logged since the last call."""
        size = os.fstat(self.descriptor).st_size - self._offset
        data = io.BytesIO(os.pread(self.descriptor, size, self._offset))
        accesses, end = [], 0
        try:
            while True:
                accesses.append(Access(*marshal.load(data)))
                end = data.tell()
        except EOFError:  # A daemon's tracer may be in the middle of an entry.
            self._offset += end
        return accesses

    def close(self) -> None:
        self._file.close()
