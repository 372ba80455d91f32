"""Fixtures and checks for the tests that drive Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

MARKUP = '<img src=x id=injected onerror="document.title=1"></script>{label}'

expect.set_options(timeout=60_000)


# The shell is the same engine without the browser's own windows, which cost more than our pages do.
CHROMIUM = next(filter(None, map(shutil.which, ["chromium-headless-shell", "chromium", "chromium-browser"])), None)


@contextmanager
def chromium():
    """Playwright driving the Chromium on PATH."""
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=offline)


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a tab, signed in if given a key. No page may throw, break its policy, or ask another origin."""
    contexts, faults = [], []

    def visit(service, key=None, *, lands_on="/", **options):
        contexts.append(browser.new_context(base_url=service.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(f"{service.url}/") or faults.append(request.url))
        page.goto("/")
        if key:
            service.headers["Authorization"] = f"Bearer {key}"
            expect(page.get_by_role("textbox")).to_be_focused()
            page.keyboard.insert_text(key)
            page.keyboard.press("Enter")
            page.wait_for_url(lands_on)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


def serious_faults(page):
    found = Axe().run(page).response["violations"]
    return [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in {"serious", "critical"}]
