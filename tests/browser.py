"""Fixtures for pages in a real browser. A test module imports both `chromium` and `visit`."""

import shutil
from pathlib import Path

import pytest
from helpers import wait_until

QUIET = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--disable-sync"]


def wait_for(page, condition):
    """Playwright's own waiting uses eval, which our pages forbid."""
    wait_until(lambda: page.evaluate(condition))


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(chromium):
    """Opens a file. A script error or a request to the network fails the test."""
    context, faults = chromium.new_context(offline=True), []

    def note_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            faults.append(request.url)

    def open_page(path, width=1280, height=900):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", note_request)
        page.goto(Path(path).resolve().as_uri())
        return page

    yield open_page
    context.close()
    assert not faults
