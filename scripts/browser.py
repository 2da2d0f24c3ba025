"""A page of Chromium that is signed in to `fieldwright serve` on a folder."""

import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def signed_in(folder: Path) -> Iterator[Page]:
    token, command = secrets.token_hex(), [sys.executable, "-m", "fieldwright", "serve", str(folder), "--port", "0"]
    environ = os.environ | {"FIELDWRIGHT_TOKEN": token}
    with subprocess.Popen(command, env=environ, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=[*FLAGS, "--disable-lcd-text"]
                )
                page = browser.new_page(base_url=address, viewport={"width": 1200, "height": 700})
                page.request.post("/login", form={"token": token})
                yield page
        finally:
            server.terminate()


def make_plan(page: Page, file: str) -> None:
    page.goto(f"/plan?file={file}")
    page.get_by_role("button", name="Make a plan").click()
    page.get_by_role("button", name="Run this plan").wait_for(timeout=600_000)
