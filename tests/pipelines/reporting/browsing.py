"""Fixtures for headless Chromium. A test that uses a page also fails on a console message or a network request."""

import csv
import shutil

import pytest

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 900}}


class Pages:
    """Opens each report once, since loading the plotting library takes most of a test's time."""

    def __init__(self, browser, folder):
        self._browser, self._folder, self._open, self.faults = browser, folder, {}, []

    def of(self, result, device=DESKTOP, **options):
        key = result, repr(device), repr(options)
        if key not in self._open:
            path = self._folder / f"{len(self._open)}.html"
            result.report(path, **options)
            self._open[key] = self.at(path, device)
            self._open[key].wait_for_selector("body[data-drawn]")
        self._open[key].evaluate("for (const listing of Object.values(listings)) listing.show(listing.firstView)")
        return self._open[key]

    def at(self, path, device=DESKTOP):
        page = self._browser.new_page(**device)
        page.on("console", lambda message: self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", lambda request: request.url == path.as_uri() or self.faults.append(request.url))
        page.goto(path.as_uri())
        return page


@pytest.fixture(scope="module")
def open_pages(tmp_path_factory):
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    assert executable, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=OFFLINE)
        yield Pages(browser, tmp_path_factory.mktemp("pages"))


@pytest.fixture
def pages(open_pages):
    open_pages.faults.clear()
    yield open_pages
    assert not open_pages.faults


def charts_on(page):
    return {chart.get_attribute("data-chart") for chart in page.locator(".chart:has(svg)").all()}


def cells(table, name):
    return table.locator(f"td.{name}").all_text_contents()


def status(table):
    return table.get_by_role("status").text_content()


def downloaded(table):
    """The rows of the CSV file that the table's button saves."""
    with table.page.expect_download() as download:
        table.get_by_role("button", name="as CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def middle_of(target):
    """Plotly listens on a layer above its dots, so a test points at a place and not at an element."""
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
