"""The sections of a program or library in the ELF format. See elf(5)."""

import struct
from typing import NamedTuple

MAGIC = b"\x7fELF"

_NOBITS = 8


class Section(NamedTuple):
    name: str
    address: int
    size: int
    content: bytes
    """Empty for a section such as .bss, which takes no room in the file."""
    kind: int = 0
    flags: int = 0
    alignment: int = 1


def is_elf(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def sections(data: bytes) -> list[Section]:
    """A file's sections, and then what was appended to it. Empty if they cannot be read."""
    order = "<" if data[5:6] == b"\1" else ">"
    word = "Q" if data[4:5] == b"\2" else "I"
    try:
        header = struct.unpack_from(f"{order}24x3{word}10x3H", data)
        _, _, table, entry_size, count, names_index = header
        entries = [
            struct.unpack_from(f"{order}2I4{word}8x{word}", data, table + index * entry_size)
            for index in range(count)
        ]
        names = entries[names_index][4]
        found, end = [], table + count * entry_size
        for name, kind, flags, address, offset, size, alignment in entries:
            title = data[names + name : data.index(b"\0", names + name)].decode(errors="replace")
            content = b"" if kind == _NOBITS else data[offset : offset + size]
            found.append(Section(title, address, size, content, kind, flags, alignment))
            end = max(end, offset + len(content))
    except (struct.error, IndexError, ValueError, OverflowError):
        return []
    return [*found, Section("", 0, len(data[end:]), data[end:])]
