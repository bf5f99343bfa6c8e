"""The user's command, to which a harness's flags are added. It may be a line for a shell."""

import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from benchlab.errors import BadInput
from benchlab.suites import shell_syntax

_ENDS_OF_COMPOUND_COMMANDS = ("fi", "done", "esac", "}")


@dataclass(frozen=True)
class HarnessCommand:
    """The words that start the harness. In a shell line, they are its last simple command."""

    words: Sequence[str]
    before: str | None = None
    """The text of a shell line before the words. None if the command needs no shell."""
    redirections: Sequence[str] = ()
    has_runner: bool = False
    """Whether a build tool starts the benchmarks through a script that obeys BENCHLAB_WRAPPER."""

    @classmethod
    def parse(cls, argv: Sequence[str]) -> "HarnessCommand":
        line = shell_syntax.shell_line(argv)
        if line is None:
            return cls(list(argv))
        return _last_simple_command(line)

    @property
    def argv(self) -> list[str]:
        if self.before is None:
            return list(self.words)
        spellings = [_spelling(word) for word in self.words]
        return ["sh", "-c", self.before + " ".join([*spellings, *self.redirections])]

    def has(self, *flags: str) -> bool:
        """Whether one of these flags is given, alone or as `FLAG=VALUE`."""
        return any(word.partition("=")[0] in flags for word in self.words)

    def value(self, *flags: str) -> str | None:
        """The last value of these flags, given as `FLAG=VALUE` or as `FLAG VALUE`."""
        found = None
        for word, following in zip(self.words, [*self.words[1:], ""], strict=True):
            flag, equals, value = word.partition("=")
            if flag in flags:
                found = value if equals else following
        return found

    def plus(self, *words: str) -> "HarnessCommand":
        return self.with_words([*self.words, *words])

    def with_default(self, flag: str, value: str, *aliases: str) -> "HarnessCommand":
        """The command with `FLAG=VALUE`, unless the user gave that flag or an alias."""
        if self.has(flag, *aliases):
            return self
        return self.plus(f"{flag}={value}")

    def with_switch(self, flag: str, *aliases: str) -> "HarnessCommand":
        """The command with a flag that takes no value, unless the user gave it or an alias."""
        if self.has(flag, *aliases):
            return self
        return self.plus(flag)

    def without(self, *flags: str) -> "HarnessCommand":
        """The command without these flags and their values."""
        kept = []
        words = iter(self.words)
        for word in words:
            if word in flags:
                next(words, None)
            elif word.partition("=")[0] not in flags:
                kept.append(word)
        return self.with_words(kept)

    def with_words(self, words: Iterable[str]) -> "HarnessCommand":
        return replace(self, words=list(words))

    def index_of(self, names: Collection[str]) -> int | None:
        """The position of the first word that is one of these programs, in any folder."""
        for index, word in enumerate(self.words):
            if word.rpartition("/")[2] in names:
                return index
        return None


def _spelling(word: str) -> str:
    if isinstance(word, shell_syntax.Word):
        return word.spelling
    return shlex.quote(word)


def _last_simple_command(line: str) -> HarnessCommand:
    tokens = list(shell_syntax.tokens(f"{line}\n"))
    has_open_quote = not tokens or tokens[-1].text != "\n"  # A quote took the added newline.
    while tokens and tokens[-1].kind == "separator":
        tokens.pop()
    last: list[shell_syntax.Token] = []
    while tokens and tokens[-1].kind != "separator":
        last.insert(0, tokens.pop())
    words = [token.word for token in last if token.kind == "word"]
    is_simple = not has_open_quote and all(token.kind != "operator" for token in last)
    is_fallback = bool(tokens) and tokens[-1].text == "||"
    if not words or not is_simple or is_fallback or words[0] in _ENDS_OF_COMPOUND_COMMANDS:
        raise BadInput(
            f"A harness's flags cannot be added to `{line}`. End the line with the command that "
            'runs the benchmarks, with no pipe after it, or use a script that passes on "$@".'
        )
    redirections = [token.text for token in last if token.kind == "redirection"]
    return HarnessCommand(words, line[: last[0].start], redirections)
