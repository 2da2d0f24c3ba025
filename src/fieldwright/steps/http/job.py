"""One record's request, and what came of it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from fieldwright.connectors.http.call import Call
from fieldwright.connectors.http.client import Reply
from fieldwright.connectors.http.paging import Pager
from fieldwright.records.values import Record

IN_DOUBT = (
    "It may have reached the server, so it was not sent again. Look there before you run fieldwright retry. "
    "If the API takes one, set idempotency_key."
)


@dataclass(slots=True)
class Job:
    """Once sent, it has a `reply`, an `error`, or both."""

    i: int
    record: Record
    index: int
    call: Call | None = None
    pager: Pager | None = None
    reply: Reply | None = None
    error: Exception | None = None
    mark: str | None = None  # for `send_if_changed`
    part: Path | None = None  # where a download goes
    received: bool = False  # the reply is that of an earlier run
    unconnected: bool = False
    left: bool = False  # the server may have acted on it
    unchanged: bool = False
    slot: str = ""  # under which `Once` notes it
