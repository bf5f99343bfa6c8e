"""Repeats a link command that `remote/linker.sh` recorded, with the code in another place."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchlab.engine.layouts.binaries import Binary

CACHE_LINE = 64
PAD_STEP = 16 * CACHE_LINE + 16
"""Layout k moves the code by k steps: to the next quarter of a cache line, and of a page."""
LINK_TIMEOUT = 3600.0
MAX_ERROR_LENGTH = 160

_SIDE_OUTPUTS = ("-Map", "--Map", "--dependency-file", "-plugin-opt=-fresolution")
"""The options that name a further file to write, which must not be the build's own."""


class NotRelinked(Exception):
    """Why a case cannot be measured in other layouts, as a clause."""


@dataclass(frozen=True)
class Link:
    """One recorded link command."""

    record: Path

    @classmethod
    def that_made(cls, program: Binary, name: str, links: Path) -> "Link | None":
        """The link of a program, which the build may have copied, renamed or stripped since."""
        records = sorted(links.glob("link-*/names"), key=os.path.getmtime, reverse=True)
        every = [cls(record.parent) for record in records]
        wanted = program.code_digest
        # Where Go's linker calls a C linker, the latter's link wins, because it takes padding.
        for link in sorted(every, key=lambda link: (link.is_go, link.output.name != name)):
            made = Binary.read(link.output)
            if made and made.code_digest == wanted:
                return link
        return None

    @cached_property
    def words(self) -> list[str]:
        return self._lines("command")

    @cached_property
    def folder(self) -> str:
        return self._lines("folder")[0]

    @property
    def is_go(self) -> bool:
        return "-importcfg" in self.words

    @cached_property
    def output(self) -> Path:
        """The record's hard link to the file that the command made."""
        named = [self.words[at + 1] for at, word in enumerate(self.words[:-1]) if word == "-o"]
        return self._kept(named[-1] if named else "a.out")

    @property
    def pinning_flag(self) -> str:
        """The flag that starts each function of this language on a cache line."""
        if self.is_go:
            return "-ldflags=-funcalign=64"
        if any(word.endswith(".rlib") for word in self.words):
            return "-C llvm-args=-align-all-functions=6"
        return "-falign-functions=64"

    def relink(self, original: Binary, layout: int, out: Path) -> Path:
        """Link a layout in the new folder `out`, check it, and return the program.

        Layout 0 must equal the build's own program, which shows that the record is faithful.
        """
        out.mkdir(parents=True)
        linker, *words = self._redirected(out)
        if self.is_go:
            words = self._for_go(words, layout, out)
        else:
            words = _padded(words, self.folder, original, layout, out)
        error = self._run([linker, *words], out)
        program = out / self.output.name
        made = Binary.read(program)
        if error is not None and self.is_go and layout:
            raise NotRelinked("its Go linker lacks -randlayout, which came with Go 1.23")
        if error is not None or not made:
            raise NotRelinked(f"its link command fails when repeated ({error})")
        if not layout and made.loaded_digest != original.loaded_digest:
            raise NotRelinked("the build changed it, or one of its objects, after the link")
        if layout and not _has_moved(original, made):
            raise NotRelinked("padding does not move its code, as under a linker script")
        return program

    def _run(self, argv: Sequence[str], out: Path) -> str | None:
        """Run the linker as the build did. Returns the first line of its error, if it fails."""
        variables = os.environ | dict(line.split("=", 1) for line in self._lines("variables"))
        folder = self.folder if os.path.isdir(self.folder) else out
        try:
            done = subprocess.run(
                argv,
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=LINK_TIMEOUT,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return getattr(error, "strerror", "it takes too long")
        first_line = done.stderr.decode(errors="replace").partition("\n")[0]
        return first_line[-MAX_ERROR_LENGTH:] if done.returncode else None

    def _redirected(self, out: Path) -> Iterator[str]:
        """The command, with its inputs where they now are, and all its outputs in `out`."""
        yield self.words[0]
        for before, word in zip(self.words, self.words[1:], strict=False):
            option, _, value = word.rpartition("=")
            if before == "-o":
                yield str(out / self.output.name)
            elif before in _SIDE_OUTPUTS:
                yield str(out / f"side{before}")
            elif option in _SIDE_OUTPUTS:
                yield f"{option}={out}/side{option.replace('=', '')}"
            elif word.startswith("-") and option:
                yield f"{option}={self._input(value)}"
            else:
                yield self._input(word)
        if "-o" not in self.words:
            yield from ("-o", str(out / self.output.name))

    def _for_go(self, words: Sequence[str], layout: int, out: Path) -> list[str]:
        """Go's linker takes no padding, but it can shuffle the functions."""
        at = words.index("-importcfg") + 1
        packages = re.sub(
            r"(?m)^(packagefile [^=]*=)(.*)",
            lambda line: line[1] + self._input(line[2]),
            os.fsdecode(Path(self.folder, words[at]).read_bytes()),
        )
        (out / "importcfg").write_bytes(os.fsencode(packages))
        shuffle = [f"-randlayout={layout}"] if layout else []
        return [*shuffle, *words[:at], str(out / "importcfg"), *words[at + 1 :]]

    def _input(self, word: str) -> str:
        """The kept file in the place of one that the build has deleted since."""
        is_gone = not os.path.exists(os.path.join(self.folder, word))
        return str(self._kept(word)) if is_gone and os.path.isfile(self._kept(word)) else word

    def _kept(self, path: str) -> Path:
        return self.record / "files" / os.path.join(self.folder, path).lstrip("/")

    def _lines(self, name: str) -> list[str]:
        return os.fsdecode((self.record / name).read_bytes()).split("\n")[:-1]


def _padded(
    words: Sequence[str], folder: str, original: Binary, layout: int, out: Path
) -> list[str]:
    """The arguments with padding before all code, and after each object that would absorb it.

    An object that is aligned to a cache line stays so, and would pin all code after it too.
    """
    padded = [*words, "--strip-debug"]  # Debug information takes most of a link's time.
    if not layout:
        return padded
    first = out / "pad.o"
    # GNU ld and gold put `.text.unlikely` first. lld and mold follow the command line.
    first.write_bytes(original.padding(layout * PAD_STEP, ".text.unlikely.benchlab"))
    for at in reversed(range(len(words))):
        is_object = words[at].endswith(".o") and words[at - 1] != "-o"
        made = Binary.read(Path(folder, words[at])) if is_object else None
        if made and any(section.alignment >= CACHE_LINE for section in made.code):
            later = out / f"pad-{at}.o"
            later.write_bytes(original.padding(layout * PAD_STEP % CACHE_LINE, ".text.benchlab"))
            padded.insert(at + 1, str(later))
    return [str(first), *padded]


def _has_moved(original: Binary, made: Binary) -> bool:
    """Whether most of the code is at another address, judged by samples of its bytes."""
    old, new = (max(each.code, key=lambda code: len(code.content)) for each in (original, made))
    starts = range(0, len(old.content), max(len(old.content) // 64, 16))
    offset = old.address - new.address
    stayed = sum(
        old.content[start : start + 16] == new.content[start + offset : start + offset + 16]
        for start in starts
    )
    return stayed < len(starts) / 2
