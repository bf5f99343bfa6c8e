"""The xrt.ini that turns profiling on. Its keys changed twice, and XRT ignores the old ones."""

import re
from collections.abc import Iterable

_UP_TO_2020 = ("profile=true", "timeline_trace=true", "data_transfer_trace=coarse")
_OF_2021 = ("opencl_summary=true", "opencl_trace=true", "data_transfer_trace=coarse")
_FROM_2022 = ("opencl_trace=true", "device_trace=coarse", "device_counters=true")

_KEYS_SINCE = {(2, 13): _FROM_2022, (2, 9): _OF_2021, (2, 0): _UP_TO_2020}
"""The keys by XRT's own version: 2020.2 is 2.8, 2021.1 is 2.11 and 2022.1 is 2.13."""


def version_in(text: str) -> str | None:
    """Such as `2.13.466`."""
    match = re.search(r"(?:version\W*|\.so\.)([2-9]\.[0-9]{1,3}\.[0-9]+)", text, re.IGNORECASE)
    return match[1] if match else None


def ini_for(version: str | None) -> tuple[str, str]:
    """The file's name and text. For an unknown release it has the keys of all releases."""
    if version is None:
        return "xrt.ini", _text(dict.fromkeys(_UP_TO_2020 + _OF_2021 + _FROM_2022))
    number = tuple(map(int, version.split(".")[:2]))
    keys = next(keys for since, keys in _KEYS_SINCE.items() if number >= since)
    name = "sdaccel.ini" if number < (2, 2) else "xrt.ini"
    return name, _text(keys)


def _text(keys: Iterable[str]) -> str:
    return "\n".join(["[Debug]", "power_profile=true", *keys, "stall_trace=all", ""])
