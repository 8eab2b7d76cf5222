import pytest

OFFLINE = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in OFFLINE.split())]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def visit(browser):
    """Open a page, and check what every page owes: it fetches nothing, logs nothing and fits a phone."""
    context = browser.new_context(offline=True)

    def opened(path):
        page, requests, messages = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(path.as_uri())
        for width in (360, 1200):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") == width
        assert requests == [path.as_uri()]
        assert messages == []
        assert not {"nan", "nan%", "None", "inf"} & set(page.locator("body").text_content().split())
        return page

    yield opened
    context.close()
