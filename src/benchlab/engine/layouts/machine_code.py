"""A function's place and instructions, read with binutils."""

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_TIMEOUT = 120.0
_SYMBOL = re.compile(r"([0-9a-f]+) ([0-9a-f]+) [TtWw] (.*)")
_INSTRUCTION = re.compile(r" *[0-9a-f]+:\t(.*)")
_REFERENCE = re.compile(r"\b([0-9a-f]+) <(.*?)([+-]0x[0-9a-f]+)?>$")
_DISPLACEMENT = re.compile(r"-?0x[0-9a-f]+(?=\(%rip\))")


@dataclass(frozen=True)
class MachineCode:
    address: int
    instructions: list[str]
    """The instructions, with names in place of the addresses that change when code moves."""


def machine_code(file: Path, is_wanted: Callable[[str], bool]) -> MachineCode | None:
    """The code of the one function whose name is wanted. None without one, or without binutils."""
    symbols = map(_SYMBOL.fullmatch, _output("nm", "--demangle", "--print-size", str(file)))
    found = {(it[1], it[2]) for it in symbols if it and is_wanted(it[3])}
    if len(found) != 1:
        return None
    start, size = (int(number, 16) for number in found.pop())

    def portable(reference: re.Match[str]) -> str:
        offset = int(reference[1], 16) - start
        return f"+{offset}" if 0 <= offset < size else reference[2]

    span = f"--start-address={start}", f"--stop-address={start + size}"
    lines = _output("objdump", "--disassemble", "--no-show-raw-insn", *span, str(file))
    instructions = [
        _REFERENCE.sub(portable, _DISPLACEMENT.sub("", " ".join(match[1].split())))
        for match in map(_INSTRUCTION.fullmatch, lines)
        if match
    ]
    return MachineCode(start, instructions) if instructions else None


def _output(*argv: str) -> list[str]:
    try:
        done = subprocess.run(argv, capture_output=True, timeout=_TIMEOUT, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    return done.stdout.decode(errors="replace").splitlines()
