"""What stands in the queue. A later release reads it, so a field may only be added."""

from __future__ import annotations

import os
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from fieldwright.records.values import Record
from fieldwright.store import runs

FORMAT = "1"  # DBOS hands work only to processes with the same application version, so this never changes
OrderKind = Literal["run", "retry", "undo", "extract"]


def new_run_id() -> str:
    """These sort by time. The queue goes by them within one tick of its clock, which on SQLite may be a second."""
    now = datetime.now(UTC)
    return runs.id_at(now, f"{now.microsecond:05x}{os.urandom(4).hex()[:7]}")


class RunOrder(msgspec.Struct, kw_only=True, tag="run"):
    file: str  # within the served folder
    env: str | None
    scope: str  # runs with the same one take turns
    run: str
    trigger: str
    kind: OrderKind = "run"
    request: str = "{}"  # a `Request`, encrypted if it holds a secret
    retry_failures: int = 0
    only_retries: bool = False
    awaited: bool = False
    reply: str | None = None  # the path of the webhook whose `reply` shapes the answer
    keyed: bool = False  # its request has an idempotency key, so it may come again
    texts: str | None = None  # the pipeline's files, encrypted, if they are not those that the server hands out


class JobOrder(msgspec.Struct, kw_only=True, tag="job"):
    file: str
    env: str | None
    run: int
    step: str
    job: int
    queue: str


class Tick(msgspec.Struct, kw_only=True, tag="tick"):
    """A schedule has come round."""

    schedule: str
    order: RunOrder
    timezone: str | None = None  # if the schedule names times of day, some of which come twice when clocks go back


Order = RunOrder | JobOrder | Tick


class Request(msgspec.Struct, kw_only=True):
    """What the caller chose."""

    run: str | None = None  # to retry or undo
    planned: bool = False  # it applies the plan that the store keeps under its id
    batch: str | None = None
    flows: list[str] = []
    arguments: Record = {}
    input: Any = None
    since: str | None = None
    force_prune: bool = False
    changed_fields: list[str] | None = None
