"""Real Chromium, driven by playwright, for pages on disk."""

import shutil

import pytest

from tests.support import need_programs

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update"
)


class Report:
    """An open report. `trouble` collects requests, console messages, script errors and dialogs."""

    def __init__(self, page, path, within):
        self.page, self.trouble = page, []
        own = (f"{within.as_uri()}/" if within else path.as_uri(), "data:")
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

    def plots(self, section):
        """The figures of a section, each scrolled into view and drawn."""
        plots = self.page.locator(f"[id$=-{section}] .plot").all()
        for plot in plots:
            plot.scroll_into_view_if_needed()
            plot.locator(".main-svg").first.wait_for()
        return plots

    def drawings(self, section):
        """The SVG of each figure in a section."""
        return [plot.inner_html() for plot in self.plots(section)]

    def words(self, section):
        """The texts in each figure of a section."""
        return [plot.locator("text").all_text_contents() for plot in self.plots(section)]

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
    """Opens a report offline. Its `trouble` must stay empty. A site may load files `within`."""
    opened = []

    def open_report(path, width=1280, within=None, **options):
        page = chromium.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
        page.set_default_timeout(120_000)
        opened.append(report := Report(page, path, within))
        return report

    yield open_report
    for report in opened:
        report.page.close()
        assert report.trouble == []
