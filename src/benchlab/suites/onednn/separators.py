"""Numbers that oneDNN printed in the application's locale.

oneDNN separates its fields with commas, and prints numbers in the locale of the process. After
`setlocale`, fractions can have a decimal comma (`0,25`). After `std::locale::global`, sizes can
also have thousands separators (`1.024` or `1,024`).
"""

import re

MAX_COMMAS = 40

_FIELD = r"(?:[^,]|(?<=\d),(?=\d))*"
# The attributes and the auxiliary field never start with a digit, so a comma between two digits
# cannot end the field before them.
_LAST_FIELDS = re.compile(rf"(?P<mds>{_FIELD}),(?P<exts>{_FIELD}),(?P<rest>.*)")

# `%g` prints neither leading zeros nor trailing zeros. That rules out most wrong readings.
_FRACTION = r"\d*[1-9](?:e[-+]\d+)?"
_TIME = re.compile(rf"(?:0|[1-9]\d*)(?:,{_FRACTION}|e[-+]\d+)?")
_PARAMETER_COMMA = re.compile(rf"\b((?:alpha|beta|p|eps):-?\d+),(?={_FRACTION}(?: |$))")
_LRN_BETA_COMMA = re.compile(rf"(beta-?\d+),(?={_FRACTION}$)")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_THOUSANDS_POINT = re.compile(r"(?<=\d)\.(?=\d{3}(?!\d))")


def readings(text: str) -> list[list[str]]:
    """Each way to read text with too many commas as `mds,exts,aux,shapes,time`.

    The fields of a reading have decimal points and no thousands commas.
    """
    if text.count(",") > MAX_COMMAS:
        return []
    match = _LAST_FIELDS.fullmatch(text.rstrip())
    if not match:
        return []
    mds, exts = match["mds"], match["exts"]
    cells = match["rest"].split(",")
    return _with_decimal_commas(mds, exts, cells) or _with_thousands_commas(mds, exts, cells)


def without_thousands_points(sizes: str) -> str:
    """Sizes are whole numbers. The only fraction among them is LRN's beta, which comes last."""
    whole_numbers, beta, fraction = sizes.partition("beta")
    return _THOUSANDS_POINT.sub("", whole_numbers) + beta + fraction


def _with_decimal_commas(mds: str, exts: str, cells: list[str]) -> list[list[str]]:
    found = []
    for aux, shapes, time in _splits(cells):
        aux = _PARAMETER_COMMA.sub(r"\1.", aux)
        shapes = _LRN_BETA_COMMA.sub(r"\1.", shapes)
        if shapes.endswith("beta0"):
            continue  # LRN with that exponent would do nothing, so the next cell is its fraction.
        if _TIME.fullmatch(time) and "," not in aux + shapes:
            fields = [mds, exts, aux, shapes, time]
            found.append([field.replace(",", ".") for field in fields])
    return found


def _with_thousands_commas(mds: str, exts: str, cells: list[str]) -> list[list[str]]:
    found = []
    for aux, shapes, time in _splits(cells):
        fields = [_THOUSANDS_COMMA.sub("", field) for field in (mds, exts, aux, shapes)]
        fields.append(time)
        if "," not in "".join(fields):
            found.append(fields)
    return found


def _splits(cells: list[str]) -> list[tuple[str, str, str]]:
    """Each way to join cells into `aux`, `shapes` and a time of one or two cells."""
    splits = []
    for time_start in (len(cells) - 2, len(cells) - 1):
        for shapes_start in range(1, time_start):
            aux = ",".join(cells[:shapes_start])
            shapes = ",".join(cells[shapes_start:time_start])
            if not re.match(r"0\d", shapes):
                splits.append((aux, shapes, ",".join(cells[time_start:])))
    return splits
