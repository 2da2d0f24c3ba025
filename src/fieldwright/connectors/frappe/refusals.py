"""What an error from Frappe means for the run, in plain words."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Mapping
from typing import Any

from fieldwright.records.errors import Abort, FieldwrightError, InDoubt, RecordError, Unreachable

STALE = "TimestampMismatchError"
NOT_NOW = frozenset({
    "QueryDeadlockError", "QueryTimeoutError", "SessionStopped", "InReadOnlyMode", "TooManyRequestsError",
    "QueueOverloaded",  # every deletion queues a job, and so do many saves
})  # fmt: skip
_LOST_DATABASE = re.compile(r"\((?:0|1040|1053|1927|200[236]|2013), ")  # MariaDB's codes; one may strike in the commit
_BREAK = re.compile(r"<(?:br|hr|/?(?:p|div|li|ul|tr|td|details|summary))\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-z][a-z0-9]*(?:\s[^<>]*)?/?>", re.IGNORECASE)
_RAISED = re.compile(r"^(?:\w+\.)*(\w+)(?:: (.*))?\Z", re.MULTILINE | re.DOTALL)
_LONGEST = 1000


def plain(markup: str) -> str:
    text = html.unescape(_TAG.sub("", _BREAK.sub(" ", markup)))
    text = "".join(filter(str.isprintable, " ".join(text.split())))
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST].rpartition(' ')[0]} ..."


def messages(answer: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What the desk would show in pop-ups. They come as JSON text of a list of JSON texts."""
    shown = map(json.loads, json.loads(answer.get("_server_messages") or "[]"))
    return [one if isinstance(one, dict) else {"message": one} for one in shown]


def refusal(answer: Mapping[str, Any]) -> FieldwrightError:
    """Goes by the exception's name, as status 500 also stands for a bad date."""
    kind, shown = str(answer["exc_type"]), messages(answer)
    # Earlier documents of the same call leave their notices too.
    said = [str(one.get("message")) for one in [one for one in shown if one.get("raise_exception")][-1:] or shown[-5:]]
    raised = str(answer.get("exception") or "").partition(": ")[2]
    text = plain("; ".join(said) or answer.get("_error_message") or raised) or kind
    if kind == "AuthenticationError":
        return Abort("Frappe refused the login", "Check the connector's api_key and api_secret.")
    if kind in NOT_NOW:
        return Unreachable(f"Frappe cannot take the call now: {text}")
    if kind == "InterfaceError" or (kind == "OperationalError" and (not raised or _LOST_DATABASE.match(raised))):
        return InDoubt(f"Frappe's database failed: {text}")
    return refused(kind, text, raised)


def refused(kind: str, text: str, raised: str) -> RecordError:
    return RecordError(f"Frappe refused it: {text}", code=kind, details=raised or text)


def from_traceback(traceback: str) -> RecordError:
    """A bulk update tells why a document failed in no other way."""
    found = _RAISED.search(traceback.rpartition('\n  File "')[2].strip())
    kind, raised = (found[1], found[2] or "") if found else ("Error", "")
    text = plain(raised) or kind
    if kind == "MandatoryError":
        text = f"a value is missing for {text.rpartition(']: ')[2]}"
    elif kind == "UniqueValidationError" and (twice := re.search(r"Duplicate entry (.*) for key '(.*)'", raised)):
        text = f"{twice[2]} must be unique, and another document has {twice[1]}"
    return refused(kind, text, raised)


def blamed(error: RecordError, labels: Mapping[str, str]) -> RecordError:
    """The error with the field that it is about, where its text tells. `labels` has each field's label."""
    names = re.findall(r"(?:\]: |for key '|for column '|`\.`)(\w+)", str(error.details))
    for name, label in labels.items():
        if label and re.search(
            rf"(?:: |find |change |for |'){re.escape(label)}(?::|'| must| cannot| after|$)", error.message
        ):
            names.append(name)
    error.field = error.field or next((name for name in names if name in labels), None)
    return error


def foreign(status: int, url: str) -> FieldwrightError:
    """For a reply that is not from Frappe's API, such as a proxy's page."""
    if status >= 500:
        return InDoubt(f"{url} answered HTTP {status}, and may still be at work")
    if status == 413:
        return RecordError("the request is larger than the site or its proxy accepts", code=status)
    if status in (408, 429):
        return Unreachable(f"{url} is too busy (HTTP {status})")
    return Abort(f"{url} answered HTTP {status}, and not as a Frappe site does", "Check the connector's url.")
