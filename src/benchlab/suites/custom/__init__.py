"""`bench.run`: a user's own suite, from a TOML file."""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from benchlab.errors import BadInput
from benchlab.options import Option, Values, path
from benchlab.suites.base import Needs, Plan, Suite

if TYPE_CHECKING:
    from benchlab.suites.custom.file import SuiteFile


class CustomSuite(Suite[Values]):
    name = "run"
    summary = "Run your own suite file."
    options = (
        Option("file", "The suite file.", path, positional=True, metavar="FILE"),
        Option("set", "Change one of the file's vars.", many="pairs", metavar="NAME=VALUE"),
    )

    def __init__(self) -> None:
        self._read = lru_cache(_read)

    def resolve(self, values: Values) -> Values:  # type: ignore[override]
        document = self._read(values["file"]).document
        return {
            key: int(document[key])
            for key in ("repeats", "warmup")
            if values[key] is None and key in document
        }

    def variables(self, values: Values) -> Collection[str]:
        return self._read(values["file"]).variables

    def needs(self, values: Values, *, local: bool) -> Needs:
        return Needs(self._read(values["file"]).requirements if local else ())

    def plan(self, values: Values) -> Plan:
        from benchlab.suites.custom.plan import make_plan

        return make_plan(self._read(values["file"]), values["set"], values["env"])


def _read(file: str | None) -> "SuiteFile":
    from benchlab.suites.custom.file import SuiteFile

    if not file:
        raise BadInput("bench.run needs a suite file, as in: bench.run examples/compress.toml")
    return SuiteFile.read(Path(file))
