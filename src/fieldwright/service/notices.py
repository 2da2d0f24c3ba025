"""Tells people of a run that has failed."""

from __future__ import annotations

import time

import httpx2

from fieldwright.engine import mail
from fieldwright.pipeline.definition import Definition
from fieldwright.pipeline.triggers import MailNotice, WebhookNotice
from fieldwright.records import jsontext
from fieldwright.records.values import Record
from fieldwright.service.logs import log

SHOWN = 10  # failures
PAUSES = (0, 1, 5)  # seconds before each attempt


def notify(definition: Definition, report: Record) -> None:
    for notice in (notice for notice in definition.notices if report["status"] in notice.on):
        for pause in PAUSES:
            time.sleep(pause)
            try:
                _send(definition, notice, report)
                break
            except Exception as error:  # whatever the cause, the runs behind this one must go on
                why = definition.secrets.mask(str(error))
        else:
            log(
                "error", f"the notice by {notice.type} was not sent: {why}", pipeline=definition.name, run=report["run"]
            )


def _send(definition: Definition, notice: MailNotice | WebhookNotice, report: Record) -> None:
    failures, failed = report.get("failures", [])[:SHOWN], report["counts"]["failed"]
    what = "was aborted" if report["status"] == "failed" else f"set {failed:,} record{'s' * (failed > 1)} aside"
    subject = f"{definition.name} ({definition.environment}): {report['kind']} {report['run']} {what}"
    if isinstance(notice, WebhookNotice):
        about = {"text": subject, "pipeline": definition.name, "environment": definition.environment}
        brief = {name: report.get(name) for name in ("run", "kind", "trigger", "status", "error", "counts")}
        body = jsontext.lenient_dumps(about | brief | {"failures": failures})
        headers = {"content-type": "application/json", **notice.headers}
        httpx2.post(notice.url, content=body, headers=headers, timeout=10).raise_for_status()
        return
    counts = ", ".join(f"{count:,} {name}" for name, count in report["counts"].items() if count)
    lines = [subject, report.get("error"), counts, *(f"{one['position']}  {one['message']}" for one in failures)]
    lines.append(f"See all of it with: fieldwright runs {definition.file} --run {report['run']}")
    mail.send(definition.mail, notice.to, subject, "\n\n".join(filter(None, lines)))
