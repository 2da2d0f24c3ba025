"""Shared fixtures. In CI a skipped test is a failure."""

import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = [
    f"support.{name}"
    for name in (
        "project",
        "databases",
        "odoo",
        "api",
        "frappe",
        "sftp",
        "odata",
        "odata_dataverse",
        "serving",
        "workbench",
    )
]


def pytest_configure():
    """A shell starts a background job with SIGINT ignored, which the processes that tests interrupt would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr[2]}"
    return report
