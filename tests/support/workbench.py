"""The `workbench` fixture: the server on the `project` folder, and a page of Chromium that is signed in."""

import os
import shutil
import socket
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

import fieldwright

TOKEN = "a-token-for-the-tests"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it does not outlive the module."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


class Catalog:
    def __init__(self, folder):
        self.folder = folder

    def refresh(self):
        pass

    def entries(self):
        return [self._entry(path) for path in sorted(self.folder.rglob("*.y*ml"))]

    def _entry(self, path):
        try:
            definition, findings = fieldwright.load(path).definition, []
        except fieldwright.SetupError as error:
            definition, findings = None, error.findings
        file, name = path.relative_to(self.folder).as_posix(), definition.name if definition else path.stem
        return SimpleNamespace(file=file, name=name, definition=definition, findings=findings)

    def path(self, file):
        path = (self.folder / file).resolve()
        if not path.is_relative_to(self.folder) or any(p[0] == "." for p in path.relative_to(self.folder).parts):
            raise fieldwright.FieldwrightError(f"{file} is outside the served folder, or hidden")
        return path


class Service:
    def __init__(self, folder):
        self.folder, self.environ, self.env, self.catalog = folder, os.environ, None, Catalog(folder)

    def start(self, file, kind, env=None, **options):
        return getattr(fieldwright.load(self.catalog.path(file), env), kind)(**options).run

    def status(self, file, run, env=None):
        return fieldwright.load(self.catalog.path(file), env).run_details(run)


@pytest.fixture
def served(project):
    """The address of a server on the project's folder."""
    with serving(project.folder) as address:
        yield address


def serving(folder):
    from fastapi import FastAPI

    from fieldwright.server.access import protect
    from fieldwright.server.workbench.app import mount

    app = FastAPI()
    mount(app, Service(folder))
    protect(app, TOKEN, [])
    return listening(app)


@contextmanager
def listening(app):
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        while not server.started:
            time.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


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
