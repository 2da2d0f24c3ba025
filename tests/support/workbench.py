"""The `workbench` fixture: the server on the `project` folder, and a page of Chromium that is signed in."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it does not outlive the module."""
    from playwright.sync_api import expect, sync_playwright

    from scripts.browser import FLAGS

    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def served(project):
    """The address of a server on the project's folder."""
    with serving(project.folder) as address:
        yield address


@contextmanager
def serving(folder):
    from fieldwright.server.app import application
    from fieldwright.service.service import Service

    service = Service(folder)
    with ThreadPoolExecutor(1) as apart:  # DBOS refuses the thread in which Playwright's event loop runs
        apart.submit(service.open).result()
        try:
            with listening(application(service, TOKEN)) as address:
                yield address
        finally:
            apart.submit(service.close).result()


@contextmanager
def listening(app):
    from fieldwright.server.listening import Listener

    listener = Listener("127.0.0.1", 0)
    listener.start(app)
    try:
        yield listener.url
    finally:
        listener.stop(60)


@pytest.fixture
def client(served):
    """An HTTP client that has the token."""
    import httpx2

    with httpx2.Client(base_url=served, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as opened:
        yield opened


@pytest.fixture
def workbench(browser, served):
    """A signed-in page: `workbench.goto("/new")`. A script's error or a breach of the CSP fails the test."""
    context = browser.new_context(base_url=served, viewport={"width": 1360, "height": 850})
    context.request.post("/login", form={"token": TOKEN}, max_redirects=0)
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield page
    context.close()
    assert errors == []
