"""Short names for the cases of one run. They are only shown, and never identify a case."""

from collections.abc import Collection, Iterable, Sequence

from benchlab.results.cases import grouped
from benchlab.results.comparison import Subject
from benchlab.results.record import Case, label
from benchlab.text import clipped

MAX_CHARACTERS = 64
MAX_COMMAND_CHARACTERS = 32
"""The limit of a command that stands before the names of its harness's benchmarks."""


class ShortNames:
    """Each name keeps only the params, and the part of a command, that tell it from the others."""

    def __init__(self, named: Iterable[Subject | Case], cases: Sequence[Case] = ()) -> None:
        """The details of `cases` say which part of a name is a harness's own."""
        namesakes = grouped(named, lambda each: each.name)
        without_commands = _without_commands(cases)
        names = {name: without_commands.get(name, name) for name in namesakes}
        if len(set(names.values())) < len(names):
            names = {name: name for name in namesakes}
        clips = _clips(names.values(), MAX_CHARACTERS)
        self._names = {name: clips[shorter] for name, shorter in names.items()}
        self._telling = {name: _varying_params(group) for name, group in namesakes.items()}

    def of(self, named: Subject | Case) -> str:
        """A subject's name includes its member. A case's side and member are shown elsewhere."""
        telling = self._telling[named.name]
        params = {key: value for key, value in named.params.items() if key in telling}
        name = label(self._names[named.name], params)
        return f"{name} on {named.member}" if isinstance(named, Subject) and named.member else name

    def with_side(self, case: Case) -> str:
        """Such as `calls[mode=jit] (base, lab1)`."""
        where = ", ".join(filter(None, (case.side, case.member)))
        return f"{self.of(case)} ({where})" if where else self.of(case)


def _varying_params(namesakes: Sequence[Subject | Case]) -> set[str]:
    keys = {key for each in namesakes for key in each.params}
    return {key for key in keys if len({repr(each.params.get(key)) for each in namesakes}) > 1}


def _without_commands(cases: Sequence[Case]) -> dict[str, str]:
    """The names of a harness's cases, with their command cut, or without it if there is one."""
    parts = {}
    for case in cases:
        benchmark = str(case.details.get("benchmark"))
        if "harness" in case.details and case.name.endswith(f"/{benchmark}"):
            parts[case.name] = case.name.removesuffix(f"/{benchmark}"), benchmark
    commands = _clips({command for command, _ in parts.values()}, MAX_COMMAND_CHARACTERS)
    return {
        name: f"{commands[command]}/{benchmark}" if len(commands) > 1 else benchmark
        for name, (command, benchmark) in parts.items()
    }


def _clips(texts: Collection[str], limit: int) -> dict[str, str]:
    """Each text within the limit, as far as that keeps them all distinct."""
    clips: dict[str, str] = {}
    for clip, alike in grouped(texts, lambda text: clipped(text, limit)).items():
        shorter = [clip]
        if len(alike) > 1:  # They differ only in the middle, so that is what is shown.
            columns = zip(*alike, strict=False)
            same = next((at for at, column in enumerate(columns) if len(set(column)) > 1), 0)
            start = max(same - limit // 8, limit // 4)
            shorter = [clipped(f"{text[: limit // 4]}…{text[start:]}", limit) for text in alike]
        clips.update(zip(alike, shorter if len(set(shorter)) == len(alike) else alike, strict=True))
    return clips
