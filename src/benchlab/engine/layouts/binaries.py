"""What a linked program loads, and an object file for its machine that holds only padding."""

import hashlib
import struct
from dataclasses import dataclass
from pathlib import Path

from benchlab import elf
from benchlab.elf import Section

_PROGBITS, _STRTAB, _NOTE = 1, 3, 7
_ALLOC, _EXECUTE, _RETAIN = 0x2, 0x4, 0x200000
_RELOCATABLE = 1
_GNU_ABI = b"\3"
_MAX_HEADER_SIZE = 64


@dataclass(frozen=True)
class Binary:
    header: bytes
    sections: list[Section]
    """The sections that are loaded into memory."""

    @classmethod
    def read(cls, path: Path) -> "Binary | None":
        """None if the file is missing, or is no ELF file."""
        if not elf.is_elf(str(path)):
            return None
        data = path.read_bytes()
        loaded = [section for section in elf.sections(data) if section.flags & _ALLOC]
        return cls(data[:_MAX_HEADER_SIZE], loaded) if loaded else None

    @property
    def code(self) -> list[Section]:
        return [section for section in self.sections if section.flags & _EXECUTE]

    @property
    def code_digest(self) -> str:
        """What identifies a program after it was copied, stripped or given another RPATH."""
        return _digest(self.code)

    @property
    def loaded_digest(self) -> str:
        """A digest of all that is loaded, but for the notes, which hold the build's id."""
        return _digest([section for section in self.sections if section.kind != _NOTE])

    def padding(self, size: int, section_name: str) -> bytes:
        """An object file with `size` bytes of code that never runs. See elf(5)."""
        order = "<" if self.header[5] == 1 else ">"
        word = "Q" if self.header[4] == 2 else "I"
        header = struct.Struct(f"{order}16sHHI3{word}I6H")
        entry = struct.Struct(f"{order}II4{word}II2{word}")
        ident, _, machine, _, _, _, _, flags, *_ = header.unpack_from(self.header)
        sections = [
            Section(section_name, 0, size, bytes(size), _PROGBITS, _ALLOC | _EXECUTE | _RETAIN),
            # Without these two, the linker would drop the program's stack and branch protection.
            Section(".note.GNU-stack", 0, 0, b"", _PROGBITS),
            *(section for section in self.sections if section.name == ".note.gnu.property"),
        ]
        names = "".join(f"\0{section.name}" for section in sections) + "\0.shstrtab\0"
        sections.append(Section(".shstrtab", 0, len(names), names.encode(), _STRTAB))
        body, table = b"", bytes(entry.size)
        for each in sections:
            name_at, place = names.index(f"{each.name}\0"), (header.size + len(body), each.size)
            table += entry.pack(name_at, each.kind, each.flags, 0, *place, 0, 0, each.alignment, 0)
            body += each.content + bytes(-each.size % 8)
        about_file = _RELOCATABLE, machine, 1, 0, 0, header.size + len(body), flags, header.size
        about_tables = 0, 0, entry.size, len(sections) + 1, len(sections)
        return header.pack(ident[:7] + _GNU_ABI, *about_file, *about_tables) + body + table


def _digest(sections: list[Section]) -> str:
    digest = hashlib.sha256()
    for section in sections:
        digest.update(f"{section.name} {section.address} {section.size}\n".encode())
        digest.update(section.content)
    return digest.hexdigest()
