"""Chromium, from PATH."""

import shutil

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]


@pytest.fixture(scope="module")
def chromium():
    """For one module at a time: while Playwright runs, `asyncio.run` cannot be used on this thread."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "The browser tests need `chromium` on PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """new_page(base_url=...) gives a page. A script error or a breach of the CSP on it fails the test."""
    contexts, complaints = [], []

    def make(**options):
        contexts.append(chromium.new_context(**{"viewport": {"width": 1440, "height": 900}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on(
            "console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text)
        )
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    yield make
    for context in contexts:
        context.close()
    assert complaints == []


@pytest.fixture
def browse(new_page, web, signed_in):
    """browse("operator", locale="ru") gives a signed-in page of the real web process."""

    def make(role="admin", **options):
        page = new_page(base_url=web, **options)
        session = signed_in(role).cookies["errata_session"].value
        page.context.add_cookies([{"name": "errata_session", "value": session, "url": web}])
        return page

    return make
