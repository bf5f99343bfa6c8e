"""The comments that mark benchmarks in an ArkTS file, in the format of ARK's VMB."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.suites.ark.program import SourceText

_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
# Strings and line comments are matched too, so that a `/*` inside one opens no comment.
_TOKEN = re.compile(rf"/\*[\s\S]*?(?:\*/|\Z)|//.*|{_STRING}|`(?:[^`\\]|\\[\s\S])*`")
_TAG = re.compile(r"(?<![^\s*])@+(\w+)[ \t]*((?:" + _STRING + r"|[^@\n])*)")
_MODIFIERS = r"\s*+((?:(?:export|default|final|public|override|static)\s+)*)"
_CLASS = re.compile(rf"{_MODIFIERS}class\s+(\w+)")
_METHOD = re.compile(rf"{_MODIFIERS}(\w+)\s*\(\s*\)\s*(?::([^{{]*))?(?:throws\s*)?\{{")
_FIELD = re.compile(rf"{_MODIFIERS}(\w+)\s*[:=]")
_BODY_TOKEN = re.compile(rf"{_STRING}|=>\s*\{{|[{{}}]|\breturn\b(?=[ \t]*[^\s;}}])")

_TAG_NAMES = ("State", "Benchmark", "Param", "Setup", "Import")
_JSDOC_NAMES = ("param", "params", "typeparam", "typeParam", "import", "imports", "important")
"""Tags of documentation comments that only look like ours."""

_SETTINGS = {
    "-wi": "--warmup-iters",
    "-mi": "--measure-iters",
    "-wt": "--warmup-time",
    "-it": "--iter-time",
    "-fi": "--fast-iters",
    "-gc": "--sys-gc-pause",
}
MAX_SETTING = 1_000_000_000


@dataclass(frozen=True)
class Tag:
    """A tag in a comment, such as `@Param 1, 2`."""

    name: str
    value: str
    line: int


@dataclass(frozen=True)
class MarkedMethod:
    name: str
    line: int
    is_static: bool
    returns_value: bool
    settings: dict[str, int] = field(default_factory=dict)
    """The options after `@Benchmark`, by their short names."""


@dataclass(frozen=True)
class Parameter:
    name: str
    line: int
    is_static: bool
    values: list[str]
    """ArkTS expressions."""


@dataclass
class StateClass:
    """A class that holds benchmarks."""

    name: str
    line: int
    settings: dict[str, int]
    parameters: list[Parameter] = field(default_factory=list)
    setups: list[MarkedMethod] = field(default_factory=list)
    benchmarks: list[MarkedMethod] = field(default_factory=list)


@dataclass
class Doclets:
    states: list[StateClass] = field(default_factory=list)
    imports: list[Tag] = field(default_factory=list)


def parse(source: SourceText) -> Doclets:
    found = Doclets()
    code = without_comments(source.text)
    for tags, end in _comments(source.text):
        found.imports += [tag for tag in tags if tag.name == "Import"]
        named = {tag.name: tag for tag in tags}
        if "State" in named:
            found.states.append(_state(source.path, named, _CLASS.match(code, end)))
            continue
        members = [tag for tag in tags if tag.name in ("Param", "Setup", "Benchmark")]
        if not members:
            continue
        tag = members[-1]
        if len(members) > 1:
            raise _error(source.path, tag, f"shares its comment with @{members[0].name}")
        if not found.states:
            raise _error(source.path, tag, "must be inside a class that is marked @State")
        state = found.states[-1]
        if tag.name == "Param":
            state.parameters.append(_parameter(source.path, tag, _FIELD.match(code, end)))
        elif tag.name == "Setup":
            state.setups.append(_method(source.path, tag, _METHOD.match(code, end)))
        else:
            state.benchmarks.append(_method(source.path, tag, _METHOD.match(code, end)))
    return found


def check_spelling(source: SourceText) -> None:
    """Refuse a tag that is nearly one of ours, because what it marks would be passed over."""
    known = {name.lower(): name for name in _TAG_NAMES}
    for tags, _ in _comments(source.text):
        for tag in tags:
            if tag.name in _TAG_NAMES or tag.name in _JSDOC_NAMES:
                continue
            for near in difflib.get_close_matches(tag.name.lower(), known, n=1, cutoff=0.75):
                raise _error(source.path, tag, f"is no tag. Write @{known[near]}, or remove it")


def without_comments(text: str) -> str:
    """The text with spaces in place of its comments, so that positions stay the same."""

    def blank(token: re.Match[str]) -> str:
        if token[0].startswith("/"):
            return re.sub(".", " ", token[0])
        return token[0]

    return _TOKEN.sub(blank, text)


def split_values(text: str) -> list[str]:
    """Split at the commas that are outside strings and brackets."""
    values = [""]
    depth = 0
    for token in re.findall(rf"{_STRING}|.", text):
        if token == "," and depth == 0:
            values.append("")
            continue
        if token in ("(", "["):
            depth += 1
        elif token in (")", "]"):
            depth -= 1
        values[-1] += token
    return [value.strip() for value in values if value.strip()]


def _comments(text: str) -> Iterator[tuple[list[Tag], int]]:
    """The tags of each block comment, and the position of its end."""
    line = 1
    position = 0
    for token in _TOKEN.finditer(text):
        if not token[0].startswith("/*"):
            continue
        line += text.count("\n", position, token.start())
        position = token.start()
        tags = [
            Tag(match[1], match[2].strip(), number)
            for number, row in enumerate(token[0].removesuffix("*/").split("\n"), line)
            # A tag starts its line. One in a sentence, or in code that is commented out, is none.
            if re.match(r"(/\*)?[\s*]*@", row)
            for match in _TAG.finditer(row)
        ]
        yield tags, token.end()


def _state(path: Path, tags: dict[str, Tag], declaration: re.Match[str] | None) -> StateClass:
    if not declaration:
        raise _error(path, tags["State"], "must stand before a class")
    settings = {}
    if "Benchmark" in tags:
        settings = _settings(path, tags["Benchmark"])
    return StateClass(declaration[2], tags["State"].line, settings)


def _parameter(path: Path, tag: Tag, declaration: re.Match[str] | None) -> Parameter:
    if not declaration:
        raise _error(path, tag, "must stand before a public field")
    values = split_values(tag.value)
    if not values:
        raise _error(path, tag, "needs values, as in `@Param 10, 1000`")
    return Parameter(declaration[2], tag.line, "static" in declaration[1], values)


def _method(path: Path, tag: Tag, declaration: re.Match[str] | None) -> MarkedMethod:
    if not declaration:
        raise _error(path, tag, "must stand before a public method without parameters")
    return_type = (declaration[3] or "").strip().removesuffix("throws").strip()
    if return_type:
        returns_value = return_type != "void"
    else:
        returns_value = _returns_value(declaration.string, declaration.end())
    settings = {}
    if tag.name == "Benchmark":
        settings = _settings(path, tag)
    return MarkedMethod(
        declaration[2], tag.line, "static" in declaration[1], returns_value, settings
    )


def _returns_value(code: str, start: int) -> bool:
    """Whether the body from this position on has a `return` with a value, outside its lambdas."""
    in_lambda = [False]  # One entry for each open brace.
    for token in _BODY_TOKEN.finditer(code, start):
        if token[0] == "}":
            in_lambda.pop()
            if not in_lambda:
                break
        elif token[0].endswith("{"):
            in_lambda.append(in_lambda[-1] or token[0] != "{")
        elif token[0] == "return" and not in_lambda[-1]:
            return True
    return False


def _settings(path: Path, tag: Tag) -> dict[str, int]:
    short_names = {name: short for short, long in _SETTINGS.items() for name in (short, long)}
    words = iter(tag.value.replace("=", " ").split())
    settings = {}
    for word in words:
        if word not in short_names:
            raise _error(path, tag, f"has no option '{word}'. It takes {', '.join(_SETTINGS)}")
        value = next(words, "")
        if not re.fullmatch(r"-?[0-9]{1,10}", value) or int(value) > MAX_SETTING:
            raise _error(path, tag, f"needs a whole number up to {MAX_SETTING:,} after {word}")
        settings[short_names[word]] = int(value)
    return settings


def _error(path: Path, tag: Tag, problem: str) -> BadInput:
    return BadInput(f"{path}, line {tag.line}: @{tag.name} {problem}.")
