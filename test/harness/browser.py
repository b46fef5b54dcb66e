"""A real, headless Chromium for the HTML pages."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from playwright.sync_api import Page, sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@dataclass
class Visit:
    """An open page (Playwright's), and what it did that a self-contained page must not."""

    page: Page
    errors: list = field(default_factory=list)
    requests: list = field(default_factory=list)

    def texts(self, selector):
        """The text of each match; `.legendtext` is Plotly's legend."""
        return self.page.locator(selector).all_text_contents()

    def screenshot(self, path):
        self.page.screenshot(path=str(path), full_page=True)


def _watch(visit, url):
    def on_console(message):
        if message.type == "error":
            visit.errors.append(message.text)

    def on_request(request):
        if request.url != url and not request.url.startswith(("data:", "blob:")):
            visit.requests.append(request.url)

    def on_dialog(dialog):
        visit.errors.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    visit.page.on("console", on_console)
    visit.page.on("pageerror", lambda error: visit.errors.append(str(error)))
    visit.page.on("request", on_request)
    visit.page.on("dialog", on_dialog)


@contextmanager
def open_page(path, width=1200, has_touch=False):
    """Yield a Visit once the page's figures are drawn.

    On leaving, fail if the page logged an error or asked for anything outside itself.
    """
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    url = Path(path).resolve().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=FLAGS, chromium_sandbox=os.geteuid() != 0
        )
        try:
            viewport = {"width": width, "height": 900}
            visit = Visit(browser.new_page(viewport=viewport, offline=True, has_touch=has_touch))
            _watch(visit, url)
            visit.page.goto(url, timeout=120_000)
            assert visit.errors == []
            visit.page.wait_for_selector("body[data-drawn]", timeout=120_000)
            yield visit
            assert visit.errors == []
            assert visit.requests == []
        finally:
            browser.close()
