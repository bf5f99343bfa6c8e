"""Real Chromium, driven by playwright, for pages on disk."""

import base64
import shutil
from xml.etree import ElementTree

import pytest

from tests.support import need_programs

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update"
)


class Report:
    """An open report. `trouble` collects requests, console messages, script errors and dialogs."""

    def __init__(self, page, path):
        self.page, self.trouble = page, []
        own = (path.as_uri(), "data:")
        page.on(
            "request",
            lambda request: request.url.startswith(own) or self.trouble.append(request.url),
        )
        page.on("console", lambda message: self.trouble.append(message.text))
        page.on("pageerror", lambda error: self.trouble.append(error.message))
        page.on("dialog", lambda dialog: (self.trouble.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.page.locator(selector).all_text_contents()]

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def rows(self, section):
        """The rows on show in a section's first table, by column title."""
        table = self.page.locator(f"[id$=-{section}] table").first
        titles = table.locator("th").all_text_contents()
        cells = table.evaluate(
            "t => [...t.tBodies[0].rows].map(r => [...r.cells].map(c => c.textContent.trim()))"
        )
        return [dict(zip(titles, row, strict=True)) for row in cells]

    def drawings(self, section):
        """The SVG of each figure in a section."""
        sources = self.page.locator(f"[id$=-{section}] img").evaluate_all(
            "images => images.map(image => image.src)"
        )
        return [base64.b64decode(source.partition(",")[2]).decode() for source in sources]

    def words(self, section):
        """The texts in each figure of a section."""
        trees = map(ElementTree.fromstring, self.drawings(section))
        return [
            ["".join(node.itertext()).strip() for node in tree.iterfind(".//{*}text")]
            for tree in trees
        ]

    def fits(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def chromium():
    """For one module at a time, because playwright keeps an event loop running in this thread."""
    from playwright.sync_api import sync_playwright

    need_programs("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET.split()
        )
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium):
    """Opens a report offline. Its `trouble` must stay empty, and all its images must decode."""
    opened = []

    def open_report(path, width=1280, **options):
        page = chromium.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
        page.set_default_timeout(120_000)
        opened.append(report := Report(page, path))
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return report

    yield open_report
    for report in opened:
        report.page.close()
        assert report.trouble == []
