"""The secrets that this process has met, their masks, and the way back from a mask to its value.

A mask such as `***{API_TOKEN}` names the variable that gives the value again. Different values
have different masks, so cases that differ only in a secret stay apart.
"""

import base64
import copy
import json
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from benchlab.errors import BadInput
from benchlab.masking import finding
from benchlab.masking.finding import MASK, URL_PASSWORD, URL_USER, Found, is_secret

NAMED_MASK = re.compile(r"\*\*\*\{(?P<variable>\w+)(?::(?P<spelling>\w+))?\}")

_MIN_LINE_LENGTH = 16
"""A line of a key is masked by itself from this length, because logs may indent or prefix it."""
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


def in_single_quotes(text: str) -> str:
    """The text as it stands between the quotes of `shlex.quote`."""
    return text.replace("'", "'\"'\"'")


_SPELLINGS: dict[str, Callable[[str], str]] = {
    "trimmed": str.strip,
    "sh": in_single_quotes,
    "sh2": lambda value: in_single_quotes(in_single_quotes(value)),
    "bash": lambda value: value.replace("'", "'\\''"),
    "quoted": lambda value: re.sub(r'([$`"\\])', r"\\\1", value),
    "json": lambda value: json.dumps(value)[1:-1],
    "json2": lambda value: json.dumps(value, ensure_ascii=False)[1:-1].replace("/", "\\/"),
    "repr": lambda value: repr(value)[1:-1],
    "xml": lambda value: value.translate(_ENTITIES),
    "url": lambda value: quote(os.fsencode(value), safe=""),
    "path": lambda value: quote(os.fsencode(value)),
    "form": lambda value: quote_plus(os.fsencode(value)),
    "decoded": unquote,
    "base64": lambda value: base64.b64encode(os.fsencode(value)).decode().rstrip("="),
}
"""How programs spell a value. A mask names its spelling, so that the text can be made again."""

_LOCK = threading.RLock()


class Secrets:
    """The known secrets. The dicts are replaced and never changed, as other threads read them."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._values: dict[str, str] = {}
        """The secrets, by their variables."""
        self._masks: dict[str, str] = {}
        """The mask of each text. A common value's text starts with its lead."""
        self._texts: dict[str, str] = {}
        """The text that each mask stands for."""
        for name, value in sorted(environment.items()):
            if is_secret(name, value) or (name.isidentifier() and _has_credentials(value)):
                self._add(Found(name, value, f"{name}="), name)
        self.learn_variables(environment)

    def copy(self) -> "Secrets":
        """A copy that learns without teaching the original."""
        return copy.copy(self)

    # Learning

    def learn(self, data: Any) -> None:
        """Find the secrets in what a user gave: a command line, or a list or mapping of any."""
        if not finding.may_hold_secret(repr(data)):
            return
        if isinstance(data, str):
            for found in finding.in_command(data):
                self.add(found)
        elif isinstance(data, Mapping):
            for name, value in data.items():
                if isinstance(value, str | int) and is_secret(str(name), str(value)):
                    self.add(Found(name, str(value), f"{name}="))
                else:
                    self.learn(value)
        elif isinstance(data, list | tuple):
            self._learn_words(data)

    def learn_variables(self, environment: Mapping[str, str]) -> None:
        """Unlike a command line, an unrelated variable is searched only for credentials."""
        for name, value in environment.items():
            if is_secret(name, value):
                self.add(Found(name, value, f"{name}="))
            for _, found in finding.in_output(value):
                is_password = found.name == URL_PASSWORD
                self.add(found._replace(name=f"{name}_PASSWORD") if is_password else found)

    def add(self, found: Found) -> str:
        """Learn one secret, and return its mask."""
        with _LOCK:
            named = (name for name, value in self._values.items() if value == found.value)
            variable = next(named, None) or self._unused_variable(found)
            is_known = variable in self._values and (
                found.value in self._masks or found.lead + found.value in self._masks
            )
            if not is_known:
                self._add(found, variable)
            return self._masks.get(found.value) or _mask_of(variable)

    def _learn_words(self, words: Sequence[Any]) -> None:
        """In an argv, the value of a flag is a whole word, even if it has spaces."""
        flag = ""
        for word in words:
            if isinstance(word, str) and word.startswith("-"):
                flag, has_value, value = word.partition("=")
                if has_value:
                    self._learn_flag(flag, "=", value)
                    flag = ""
            elif flag:
                self._learn_flag(flag, " ", str(word))
                flag = ""
            self.learn(word)

    def _learn_flag(self, flag: str, separator: str, value: str) -> None:
        if is_secret(flag.lstrip("-"), value):
            self.add(Found(flag.lstrip("-"), value, flag + separator))

    def _unused_variable(self, found: Found) -> str:
        stem = re.sub(r"\W|^(?=\d)", "_", found.name.rpartition(".")[2], flags=re.ASCII)
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        return next(
            name for name in names if name not in self._values and name not in self._environment
        )

    def _add(self, found: Found, variable: str, *, overrule: bool = False) -> None:
        value, mask = found.value, _mask_of(variable)
        spellings = {mask: value}
        for name, spell in _SPELLINGS.items():
            spellings[_mask_of(variable, name)] = spell(value)
        for number, line in enumerate(value.splitlines()):
            if len(line.strip()) >= _MIN_LINE_LENGTH:
                spellings[_mask_of(variable, f"line{number}")] = line.strip()
        lead = found.lead if finding.is_common(found) else ""
        masks: dict[str, str] = {}
        for its_mask, text in spellings.items():
            if lead or len(text) >= finding.MIN_LENGTH:
                masks.setdefault(lead + text, lead + its_mask)
        self._values = {**self._values, variable: value}
        self._texts = self._texts | spellings
        self._masks = self._masks | masks if overrule else masks | self._masks

    # Masking

    def mask(self, text: str) -> str:
        spans = self.spans(text)
        if not spans:
            return text
        pieces, done = [], 0
        for start, end, mask in sorted(spans, key=lambda span: (span[0], -span[1])):
            if end > done:
                pieces += [text[done:start], mask]
                done = end
        return "".join([*pieces, text[done:]])

    def mask_name(self, text: str) -> str:
        """Mask a case's name. Each secret gets a mask of its own, so that names stay distinct."""
        for _, found in finding.in_output(text):
            self.add(found)
        return self.mask(text)

    def mask_data(self, data: Any, name: str = "") -> Any:
        """A copy of JSON data. The value of a key with a secret's name becomes a bare `***`."""
        if isinstance(data, str):
            return MASK if is_secret(name, data) else self.mask(data)
        if isinstance(data, Mapping):
            return {key: self.mask_data(value, str(key)) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.mask_data(item, name) for item in data]
        return data

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """The start, end and mask of each secret in a text. They may overlap."""
        spans: list[tuple[int, int, str]] = []
        for secret, mask in self._masks.items():
            if secret in text:
                spans += _occurrences(text, secret, mask)
        for start, found in finding.in_output(text):
            spans.append((start, start + len(found.value), MASK))
        if spans:  # A mask stays as it is, also if its variable's name holds a secret.
            spans += [(*mask.span(), mask[0]) for mask in NAMED_MASK.finditer(text)]
        return spans

    @property
    def reach(self) -> int:
        """More bytes than any secret has. Text that is cut needs this margin while it is masked."""
        return max([finding.MAX_MATCH, *(4 * len(text) for text in self._masks)])

    # The way back

    def unmask(self, text: str) -> str:
        """The text with the values of those masks that this process knows."""
        return NAMED_MASK.sub(lambda mask: self._texts.get(mask[0], mask[0]), text)

    def values_in(self, text: str) -> dict[str, str]:
        """The variables that the masks in a text name, with their values."""
        return {name: self._values[name] for name in variables_in(text) if name in self._values}

    def adopt(self, values: Mapping[str, str]) -> None:
        """Give these values the masks of these variables, as an earlier process did."""
        with _LOCK:
            for variable, value in values.items():
                self._add(Found(variable, value, f"{variable}="), variable, overrule=True)

    def recover(self, variables: Sequence[str]) -> None:
        """Adopt the environment's values of a stored run's variables, or say how to give them."""
        values = {**self._values, **self._environment}
        missing = [name for name in variables if name not in values]
        if missing:
            raise BadInput(
                f"The run stores no secret, and needs one where its record has "
                f"{_mask_of(missing[0])}. Set the variable {' and '.join(missing)}, and try again."
            )
        self.adopt({name: values[name] for name in variables})


@cache
def known() -> Secrets:
    """The secrets of this process, which starts with those of its environment."""
    return Secrets(os.environ)


def variables_in(text: str) -> list[str]:
    return list(dict.fromkeys(mask["variable"] for mask in NAMED_MASK.finditer(text)))


def _mask_of(variable: str, spelling: str = "") -> str:
    return f"{MASK}{{{variable}:{spelling}}}" if spelling else f"{MASK}{{{variable}}}"


def _has_credentials(value: str) -> bool:
    return any(found.name in (URL_PASSWORD, URL_USER) for _, found in finding.in_output(value))


def _occurrences(text: str, secret: str, mask: str) -> Iterator[tuple[int, int, str]]:
    """A number within a longer number is another one, and so is a common value that goes on."""
    lead = mask.rpartition(f"{MASK}{{")[0]
    pattern = re.escape(secret)
    if lead:
        pattern += r"(?![^\W_])"
    elif secret.isdigit():
        pattern += rf"(?<![\d.]{pattern})(?!\.?\d)"
    for match in re.finditer(pattern, text):
        yield match.start() + len(lead), match.end(), mask.removeprefix(lead)
