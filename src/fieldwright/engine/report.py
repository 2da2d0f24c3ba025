"""What a run did, or what a plan would do."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from fieldwright.records.values import Record

COUNTS = ("read", "created", "updated", "unchanged", "deleted", "written", "skipped", "failed")
LISTED = 1000  # changes and failures in a report
Kind = Literal["run", "plan", "retry", "undo", "extract"]
Status = Literal["success", "partial", "failed", "skipped", "cancelled"]


def all_counts(counts: Counter[str]) -> dict[str, int]:
    return {name: counts[name] for name in COUNTS}


@dataclass
class StepReport:
    name: str
    flow: str
    type: str
    resource: str | None = None
    counts: Counter[str] = field(default_factory=Counter)
    skips: Counter[str] = field(default_factory=Counter)  # by reason

    def as_dict(self) -> Record:
        return vars(self) | {"counts": all_counts(self.counts), "skips": dict(self.skips)}


@dataclass
class Report:
    """Secrets are masked in all of it."""

    run: str | None
    kind: Kind
    status: Status = "success"
    error: str | None = None
    summary: str | None = None
    steps: list[StepReport] = field(default_factory=list)
    failures: list[Record] = field(default_factory=list)
    changes: list[Record] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    failures_truncated: bool = False
    changes_truncated: bool = False
    withheld: Counter[str] = field(default_factory=Counter)  # calls that a plan did not make
    irreversible: Counter[str] = field(default_factory=Counter)  # calls that `undo` cannot take back
    notes: list[str] = field(default_factory=list)
    batch: str | None = None
    undoes: str | None = None
    trigger: str | None = None  # what started a run of `serve`
    seconds: float = 0

    @property
    def counts(self) -> dict[str, int]:
        return {name: sum(step.counts[name] for step in self.steps) for name in COUNTS}

    @property
    def exit_status(self) -> int:
        return {"failed": 1, "cancelled": 1, "partial": 3}.get(self.status, 0)

    def as_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        calls = {
            name: [{"call": call, "count": count} for call, count in getattr(self, name).items()]
            for name in ("withheld", "irreversible")
        }
        head = {name: getattr(self, name) for name in ("run", "kind", "status", "error", "summary", "counts")}
        return head | vars(self) | calls | {"steps": [step.as_dict() for step in self.steps]}
