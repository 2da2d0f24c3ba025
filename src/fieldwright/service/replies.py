"""What a webhook with `wait` answers."""

from __future__ import annotations

import re
from typing import Any

from fieldwright.engine.execution import Execution
from fieldwright.expressions.python import Code, explained
from fieldwright.pipeline.triggers import REPLY_PARAMS, WebhookTrigger
from fieldwright.records import jsontext
from fieldwright.records.errors import RecordError
from fieldwright.records.values import ERROR, Record, as_text, show, without_bookkeeping

_PARTS = {"status", "headers", "body"}
_NAME, _VALUE = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII), re.compile(r"[\t -~\xa0-\xff]*")
_OURS = {"content-length", "transfer-encoding", "connection"}


def plain_reply(report: Record) -> Record:
    return _reply(500 if report["status"] in ("failed", "cancelled") else 200, {}, report)


def shaped_reply(execution: Execution, path: str) -> Record:
    """The code is asked about an aborted run too, but not if its webhook has left the file meanwhile."""
    report, definition = execution.report.as_dict(), execution.definition
    for n, trigger in enumerate(definition.triggers):
        if isinstance(trigger, WebhookTrigger) and trigger.path == path and trigger.reply:
            code = Code(trigger.reply, definition.where / "triggers" / n / "reply", REPLY_PARAMS)
            try:
                given = code.bind(execution.namespace(code.names))(report, execution.output)
                if given is None:
                    break
                reply = _checked(execution.secrets.masked(given), report)
                text = reply["body"].decode(errors="surrogateescape")  # the code may have given bytes
                return reply | {"body": execution.secrets.mask(text).encode(errors="surrogateescape")}
            except Exception as error:
                failure = explained(error)
                why = execution.secrets.mask(f"{failure.where or code.where}: reply failed: {failure}")
                return _reply(500, {}, report | {"error": report["error"] or why})
    return plain_reply(report)


def _checked(given: Any, report: Record) -> Record:
    if not isinstance(given, dict) or not given.keys() <= _PARTS:
        raise RecordError(f"it gave {show(given, 60)}", "Give a record with body, status and headers, or some of them.")
    status = given.get("status", plain_reply(report)["status"])
    if type(status) is not int or not 200 <= status < 600:
        raise RecordError(f"the status is {show(status)}", "Give a number from 200 to 599.")
    headers = {str(name).lower(): as_text(value).strip() for name, value in (given.get("headers") or {}).items()}
    for name, value in headers.items():
        if name in _OURS or not (_NAME.fullmatch(name) and _VALUE.fullmatch(value)):
            raise RecordError(f"the header {name!r} cannot be sent with the value {show(value, 60)}")
    return _reply(status, headers, without_bookkeeping(given.get("body", report), keep=ERROR))


def _reply(status: int, headers: dict[str, str], body: Any) -> Record:
    if status in (204, 304):
        return {"status": status, "headers": headers, "body": b""}
    if isinstance(body, str):
        kind, body = "text/plain; charset=utf-8", body.encode(errors="replace")
    elif isinstance(body, bytes):
        kind = "application/octet-stream"
    else:
        kind, body = "application/json", jsontext.lenient_dumps(body)
    return {"status": status, "headers": {"content-type": kind} | headers, "body": body}
