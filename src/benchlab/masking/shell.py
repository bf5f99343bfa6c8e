"""Shell lines to paste, which take their secrets from the environment."""

import re

from benchlab.masking.secrets import NAMED_MASK, in_single_quotes, known

_BARE_MASK = re.compile(r"(?<!\w)(\w+)=\*\*\*(?![{*])")
_PIECE = re.compile(r"""'(?P<quoted>(?:'"'"'|[^'])*)'|[^']+""")


def with_variables(line: str) -> str:
    """A line from `shlex.join`, with `"${NAME:?}"` for each secret and for each mask.

    The shell refuses such a line, and names the variable, unless that is set.
    """
    line = _BARE_MASK.sub(r"\1=***{\1}", line)
    masked = known().mask(line)
    if not NAMED_MASK.search(masked):
        return masked
    return _PIECE.sub(_rewritten, line)


def _rewritten(piece: re.Match[str]) -> str:
    if piece["quoted"] is None:
        return NAMED_MASK.sub(_expansion, known().mask(piece[0]))
    text = known().mask(piece["quoted"].replace(in_single_quotes("'"), "'"))
    parts, done = [], 0
    for mask in NAMED_MASK.finditer(text):
        parts += [_quoted(text[done : mask.start()]), _expansion(mask)]
        done = mask.end()
    return "".join([*parts, _quoted(text[done:])]) or "''"


def _quoted(text: str) -> str:
    return f"'{in_single_quotes(text)}'" if text else ""


def _expansion(mask: re.Match[str]) -> str:
    variable, spelling = mask["variable"], mask["spelling"]
    if not spelling:
        return f'"${{{variable}:?}}"'
    return f'"${{{variable}_{spelling.upper()}:?set it to {variable} as the command spells it}}"'
