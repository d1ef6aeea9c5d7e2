import base64
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


class Seen:
    """A page as the browser shows it: its text, its tables' rows, and its pictures as XML trees."""

    def __init__(self, page):
        self.text = page.inner_text("body")
        self.sections = page.eval_on_selector_all("section", "all => all.map(one => one.id)")
        self.rows = page.eval_on_selector_all("tr", "all => all.map(row => [...row.cells].map(c => c.innerText))")
        sources = page.eval_on_selector_all("img", "all => all.map(one => one.src)")
        self.pictures = [ElementTree.fromstring(base64.b64decode(source.partition(",")[2])) for source in sources]
        self.labels = [text.text.strip() for svg in self.pictures for text in svg.iterfind(".//{*}text")]


@pytest.fixture
def visit(browser):
    """Open a page, and check what must hold for all: no error, no request, no script, no broken picture."""

    def visit(path):
        page, problems, requests = browser.new_page(offline=True), [], []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert problems == []
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.locator("script, u, [onerror]").count() == 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        seen = Seen(page)
        assert not any(svg.findall(".//{*}script") + svg.findall(".//{*}u") for svg in seen.pictures)
        page.close()
        return seen

    return visit
