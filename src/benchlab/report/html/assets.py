"""The templates, style sheet and scripts that the report and the site share."""

import base64
import hashlib
import re
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from benchlab import __version__
from benchlab.results.cases import case_title
from benchlab.results.commits import link_to, mail_to, short
from benchlab.text import clipped, plural, printable

TEMPLATES = Path(__file__).with_name("templates")


@cache
def assets() -> dict[str, str]:
    """The style sheet and scripts by file name. Plotly's script comes from its makers' package."""
    own = {name: (TEMPLATES / name).read_text("utf-8") for name in ("report.css", "report.js")}
    plotly = files("plotly").joinpath("package_data", "plotly.min.js").read_text("utf-8")
    return {**own, "plotly.min.js": plotly}


def generator_of(page: Path) -> str | None:
    """Return the release of benchlab that wrote a page, or None if the file is no such page."""
    with suppress(OSError), page.open("rb") as file:
        match = re.search(rb'<meta name="generator" content="benchlab ([\w.+]+)"', file.read(1000))
        return match[1].decode() if match else None
    return None


def digest(text: str) -> str:
    """Return the hash by which a content security policy allows an inline script."""
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


@cache
def environment() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable_value,
    )
    made.filters.update(plural=plural, clipped=clipped, case_title=case_title, digest=digest)
    made.filters.update(case_name=_case_name, anchor=anchor)
    made.filters.update(short=short, link_to=link_to, mail_to=mail_to)
    made.globals.update(version=__version__)
    return made


def anchor(name: str) -> str:
    """Return the part of a link that stands for a case. It stays the same from run to run."""
    return hashlib.sha256(ascii(name).encode()).hexdigest()[:12]


def _case_name(text: str) -> Markup:
    """Return a name whose params are in small type, and may wrap at each comma."""
    name, bracket, params = printable(text).partition("[")
    if not bracket:
        return escape(name)
    wrapping = Markup(",<wbr>").join(params.split(","))
    return Markup("{}<wbr><small>[{}</small>").format(name, wrapping)


def _printable_value(value: object) -> object:
    # Markup is a subclass of str, and must stay as it is.
    return printable(value) if type(value) is str else value
