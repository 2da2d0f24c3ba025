"""What a run stores for its jobs, and they for it. A later release reads these, so a field may only be added."""

from __future__ import annotations

from typing import Any, TypeVar

import msgspec

from fieldwright.records.values import Record

T = TypeVar("T", bound=msgspec.Struct)


class Briefing(msgspec.Struct, kw_only=True):
    """What the run knew when it reached the queued step."""

    run: str
    flows: list[str]
    variables: Record
    arguments: Record
    input: Any
    instance_env: Record
    secrets: list[str]
    identity: str | None  # of the system that the step's connector points at
    cursor: Any
    wanted_key: list[str] | None
    heard: bool
    rebases: bool
    consumed: bool
    pruned: list[str]
    references: bool
    lists_changes: bool
    step: Any  # the step's own `for_jobs`


class Work(msgspec.Struct, kw_only=True):
    parcels: list[Any]
    proven: bool  # the step has had a success, so `abort_after` is done with
    failed: int = 0  # until then, how many rows have failed
    attempt: int = 0
    due: list[int] | None = None  # the turns to process, where the other rows are there only as `data`


class Result(msgspec.Struct, kw_only=True):
    error: str | None = None
    parcels: list[Any] = []
    counts: dict[str, int] = {}
    skips: dict[str, int] = {}
    failures: list[Record] = []
    lines: list[Record] = []
    notes: list[str] = []
    changes: list[Record] = []
    dropped: list[Any] = []
    made: dict[str, int] = {}
    rewritten: list[Any] = []
    references: bool = False
    proven: bool = False
    step: Any = None  # the step's own `job_account`
    again: int | None = None  # the job that tries some rows again later
    deferred: list[str] = []  # the digests of those rows


def stored(value: msgspec.Struct) -> Record:
    return msgspec.structs.asdict(value)


def restored(kind: type[T], data: Record) -> T:
    return kind(**{name: data[name] for name in kind.__struct_fields__ if name in data})


def briefing_name(step: str) -> str:
    return f"briefing {step}"
