"""A function's address, source line and instructions, read with binutils."""

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

_TIMEOUT = 120.0
_SYMBOL = re.compile(r"([0-9a-f]+) ([0-9a-f]+) [TtWw] (.*)")
_SOURCE = re.compile(r"([^?].*):([1-9]\d*)")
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
    found = _find(file, is_wanted)
    if not found:
        return None
    start, size = found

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


def source_line(file: Path, is_wanted: Callable[[str], bool]) -> tuple[str, int] | None:
    """Where the one wanted function begins, if the file has debug information."""
    found = _find(file, is_wanted)
    lines = _output("addr2line", "--inlines", "--exe", str(file), hex(found[0])) if found else []
    match = _SOURCE.match(lines[-1]) if lines else None  # Earlier ones were inlined into it.
    return (match[1], int(match[2])) if match else None


def _find(file: Path, is_wanted: Callable[[str], bool]) -> tuple[int, int] | None:
    """The address and the size of a function."""
    symbols = _symbols(file, file.stat().st_mtime_ns) if file.is_file() else []
    whole = (it for it in symbols if ".cold" not in it[3])  # That is a split-off part of one.
    found = {(int(it[1], 16), int(it[2], 16)) for it in whole if is_wanted(it[3])}
    return found.pop() if len(found) == 1 else None


@lru_cache(maxsize=4)
def _symbols(file: Path, modified: int) -> list[re.Match[str]]:
    lines = _output("nm", "--demangle", "--print-size", str(file))
    return list(filter(None, map(_SYMBOL.fullmatch, lines)))


def _output(*argv: str) -> list[str]:
    try:
        done = subprocess.run(argv, capture_output=True, timeout=_TIMEOUT, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    return done.stdout.decode(errors="replace").splitlines()
