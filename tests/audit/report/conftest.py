"""One headless Chromium for all the tests of the pages."""

import shutil

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        try:
            chromium = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        except playwright.Error:
            pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
        yield chromium


@pytest.fixture
def profile(browser):
    """A browser profile with empty storage. The test fails if a page logs an error or fetches anything."""
    context, events = browser.new_context(offline=True), []
    for event in ("console", "weberror"):
        context.on(event, lambda detail: events.append(str(getattr(detail, "error", detail))))
    context.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    yield context
    context.close()
    assert events == []


@pytest.fixture
def show(profile, tmp_path):
    """Open a report in a new tab, after writing the results to it if any are given."""

    def open_page(results=None, name="report.html", width=1280):
        if results is not None:
            results.write(tmp_path / name)
        page = profile.new_page()
        page.set_viewport_size({"width": width, "height": 720})
        page.goto((tmp_path / name).as_uri())
        return page

    return open_page
