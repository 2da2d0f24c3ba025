"""What the caller of a run chooses."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fieldwright.records.values import Record

File = str | Path


@dataclass
class Options:
    arguments: Mapping[str, Any] = field(default_factory=dict)  # --arg
    input: Any = None  # a record or a list of them; `initial_data`
    flows: Sequence[str] = ()  # only these
    batch: str | None = None  # an import batch, in place of the source
    since: str | None = None
    force_prune: bool = False
    changes: File | None = None  # gets every change: .jsonl, .json, .csv or .xlsx
    failures: File | None = None  # gets every failed row, likewise
    out: File | None = None  # where a plan is saved
    report: File | None = None  # a workbook for signing a plan off
    on_records: Callable[[list[Record]], None] | None = None  # takes printed records, in place of the report
    on_progress: Callable[[str, int], None] | None = None  # a step, and how many records it has dealt with
    on_log: Callable[[Record], None] | None = None
