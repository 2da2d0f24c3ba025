"""The values that records hold, and the bookkeeping that travels inside them."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable
from datetime import date, time
from decimal import Decimal
from typing import Any, Final

Record = dict[str, Any]

DEEPEST: Final = 100
TOO_DEEP: Final = f"it is nested more than {DEEPEST} levels deep, which is the limit"
MOST_DIGITS: Final = 1000
NOT_IN_XML: Final = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

BOOKKEEPING: Final = "___"
KEYS: Final = "___keys"
UNLINK: Final = "___keys_delete"
NO_CREATE: Final = "___no_create"
NO_UPDATE: Final = "___no_update"
FILL_ONLY: Final = "___fill_only"
ONLY_IF_CHANGED: Final = "___only_if_changed"
STAYS: Final = "___stays"  # as the tie of a row: no job takes it, nor any row that is tied to it
PENDING: Final = "___pending"
ERROR: Final = "___zbs_error"
ROWS: Final = "___rows"  # in a set-aside group: the [position, row] pairs it was made of
ID: Final = "___id"
ACTION: Final = "___action"


class Absent(enum.Enum):
    """A field that is not there, as opposed to one that is null."""

    ABSENT = "absent"

    def __bool__(self) -> bool:
        return False


ABSENT: Final = Absent.ABSENT


class Link(int):
    """The id of a related record, through which paths and code can browse.

    `fields` holds what was read of that record. `fetch(name)` gets a further field, or `ABSENT`; it does not
    survive spooling or storing.
    """

    fields: Record
    fetch: Callable[[str], Any] | None

    def __new__(cls, id_: int, fields: Record | None = None, fetch: Callable[[str], Any] | None = None) -> Link:
        link = super().__new__(cls, id_)
        link.fields = {} if fields is None else fields
        link.fetch = fetch
        return link

    def __reduce__(self) -> tuple[Any, ...]:
        return Link, (int(self),), {"fields": self.fields}

    def browse(self, name: str) -> Any:
        if name == "id":
            return int(self)
        if name in self.fields:
            return self.fields[name]
        return self.fetch(name) if self.fetch else ABSENT


def is_bookkeeping(name: Any) -> bool:
    return isinstance(name, str) and name.startswith(BOOKKEEPING)


def without_bookkeeping(value: Any, keep: str | None = None) -> Any:
    """A copy of `value` that is fit to leave the pipeline."""
    if isinstance(value, dict):
        return {
            name: item if type(item) is str else without_bookkeeping(item)
            for name, item in value.items()
            if name == keep or not is_bookkeeping(name)
        }
    if isinstance(value, list | tuple):
        return [without_bookkeeping(item) for item in value]
    return int(value) if isinstance(value, Link) else value


def copied(value: Any) -> Any:
    """A copy that code may change without touching the row as it was read."""
    if isinstance(value, dict):
        return {name: item if type(item) is str else copied(item) for name, item in value.items()}
    if isinstance(value, list):
        return [copied(item) for item in value]
    return value


def is_from_odoo(body: Any) -> bool:
    """Whether it is what Odoo's webhook action sends."""
    return isinstance(body, dict) and "_model" in body and "_id" in body


def is_blank(value: Any) -> bool:
    """Absent, null or empty text; never 0 or false."""
    return value is None or value is ABSENT or value == ""


def as_text(value: Any) -> str:
    """A scalar as a person would type it: 7310.0 is `7310`, and no usable number gets an exponent."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f").removesuffix(".0")
    if isinstance(value, Decimal):
        return format(value, "f") if abs(value.adjusted()) <= MOST_DIGITS else str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value)


def show(value: Any, limit: int = 200) -> str:
    """A value for a message: text in quotes with control characters escaped, the rest as typed."""
    if value is None:
        return "null"
    if isinstance(value, bytes):
        return f"<{len(value):,} bytes>"
    if isinstance(value, str):
        text = repr(value)
    elif isinstance(value, dict):
        text = "{" + ", ".join(f"{k}: {show(v)}" for k, v in value.items() if not is_bookkeeping(k)) + "}"
    elif isinstance(value, list | tuple):
        text = "[" + ", ".join(map(show, value)) + "]"
    else:
        text = as_text(value)
    # Cut at a space: half a secret would escape masking.
    return text if len(text) <= limit else text[:limit].rpartition(" ")[0] + " ..."
