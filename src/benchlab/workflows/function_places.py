"""Where a profile's functions are: in the source, in the diff, and in the program."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from benchlab.engine.layouts.machine_code import machine_code, source_line
from benchlab.engine.methods.profilers.base import Profile, SourceLine, function_name
from benchlab.engine.planning import planned_without_sessions
from benchlab.engine.request import Request
from benchlab.errors import BadInput, LabFault
from benchlab.results.explanation import FunctionChange
from benchlab.results.record import Side
from benchlab.text import read_text
from benchlab.workflows.git import Checkout

SIDES: tuple[Side, Side] = ("base", "changed")


class FunctionPlaces:
    def __init__(self, request: Request, profiles: Mapping[Side | None, Profile]) -> None:
        self._request, self._profiles = request, profiles

    def placed(self, function: FunctionChange) -> FunctionChange:
        """The function with its file and line, and whether the diff touched it."""
        base, changed = (self._source(side, function.name) for side in SIDES)
        found = changed or base
        if not found:
            return function
        touched = self._is_touched(function.name, base or found, found)
        return replace(function, file=found.file, line=found.line, touched=touched)

    def note_on_move(self, name: str) -> Iterator[str]:
        """Say if a function has only moved within its program."""
        base, changed = (machine_code(self._program(side, name), _is(name)) for side in SIDES)
        is_same = base and changed and base.instructions == changed.instructions
        if base and changed and is_same and base.address != changed.address:
            yield (
                f"{name} has the same machine code on both sides, and has only moved, from "
                f"{base.address:#x} to {changed.address:#x}. Unless it gets more work, the cause "
                "is code layout, which bench.diff can check and -falign-functions=64 would pin."
            )

    def _source(self, side: Side, name: str) -> SourceLine | None:
        found = self._profiles[side].sources.get(name) or source_line(
            self._program(side, name), _is(name)
        )
        return found and SourceLine(self._in_repository(side, found[0]), found[1])

    def _in_repository(self, side: Side, file: str) -> str:
        """A source's path in its revision. An installed copy is known by the end of its path."""
        tree = self._request.sides[side].worktree
        path = Path(os.path.normpath(file))
        if not tree:
            return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
        is_copy = not path.is_absolute() or "site-packages" in path.parts
        if not is_copy:
            return str(path.relative_to(tree.root) if path.is_relative_to(tree.root) else path)
        end = str(path).rpartition("site-packages/")[2]
        matches = [name for name in self._tracked[side] if f"/{name}".endswith(f"/{end}")]
        return matches[0] if len(matches) == 1 else end

    def _is_touched(self, name: str, base: SourceLine, changed: SourceLine) -> bool | None:
        trees = [self._request.sides[side].worktree for side in SIDES]
        if not (trees[0] and trees[1]):
            return None
        if changed.file not in self._tracked["changed"] and base.file not in self._tracked["base"]:
            return False if os.path.isabs(changed.file) else None
        try:
            old = read_text(trees[0].root / base.file, errors="replace").splitlines()
            new = read_text(trees[1].root / changed.file, errors="replace").splitlines()
        except BadInput:
            return True  # One side lacks the file.
        word = name.partition(" (")[0].partition("(")[0].replace("::", ".").rpartition(".")[2]
        return old != new and function_text(old, base.line, word) != function_text(
            new, changed.line, word
        )

    def _program(self, side: Side, name: str) -> Path:
        """A profiled program, or the input of which it was a copy on the target."""
        path = Path(self._profiles[side].files.get(name, ""))
        if path.is_file() or not path.name:
            return path
        plans = planned_without_sessions(self._request).plans
        inputs = (it for variant in plans if variant.side == side for it in plans[variant].inputs)
        places = (each for top in map(Path, inputs) for each in (top, top / path.name))
        return next((it for it in places if it.name == path.name and it.is_file()), path)

    @cached_property
    def _tracked(self) -> dict[Side, set[str]]:
        tracked: dict[Side, set[str]] = {side: set() for side in SIDES}
        for side in SIDES:
            if tree := self._request.sides[side].worktree:
                with suppress(LabFault):
                    tracked[side] = set(Checkout(tree.root).entries("ls-files", "-z"))
        return tracked


def function_text(lines: list[str], line: int, name: str) -> list[str]:
    """The lines of the function around a line, going by its name and by indentation."""
    at = max(min(line, len(lines)) - 1, 0)
    while at + 1 < len(lines) and lines[at].lstrip().startswith("@"):
        at += 1  # Python gives the line of a function's first decorator.
    named = (it for it in range(at, -1, -1) if it < len(lines) and name in lines[it])
    heads = (it for it in named if it == at or _indent(lines[it]) <= _indent(lines[at]))
    start = next(heads, at)
    text = lines[start : start + 1]
    for each in lines[start + 1 :]:
        is_outside = each.strip() and _indent(each) <= _indent(text[0])
        if is_outside and not each.lstrip().startswith(("{", ")", "#", "where")):
            break
        text.append(each)
    return [each.strip() for each in text if each.strip()]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is(name: str) -> Callable[[str], bool]:
    return lambda symbol: name in (function_name(symbol), function_name(symbol).partition("(")[0])
