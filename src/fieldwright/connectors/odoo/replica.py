"""Reading what was just written, although JSON-2 serves reads from a replica where Odoo has `db_replica_host`."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from fieldwright.records.errors import RecordError, Unreachable

PAUSES = (0.05, 0.1, 0.25, 0.5, 1, 1, 2, 5, 5, 15)  # seconds
Call = Callable[[str, list[Any]], Any]  # a method of one record, and its arguments


def await_replica(call: Call) -> None:
    """Returns when reads show the record as it stands. A replica keeps the order of commits, so it has all before."""
    try:
        for pause in PAUSES:
            stored = call("get_metadata", [])  # not marked as read-only, so the primary database answers
            if stored and not stored[0].get("write_date"):  # the model keeps no dates
                return
            if _stamp(call("read", [["write_date"]])) == _stamp(stored):
                return
            time.sleep(pause)
    except RecordError:  # this user may not read the record
        return
    raise Unreachable("Odoo's read replica does not have the last write yet", "Have its administrator look at the lag.")


def _stamp(records: list[dict[str, Any]]) -> Any:
    return records[0]["write_date"] if records else None
