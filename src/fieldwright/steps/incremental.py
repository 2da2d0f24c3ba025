"""A cursor that follows the source's own clock."""

from __future__ import annotations

import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from pydantic import Field

from fieldwright.records import paths
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort
from fieldwright.records.settings import Settings
from fieldwright.records.values import ABSENT, is_blank, show
from fieldwright.records.yamltext import scalar
from fieldwright.steps.context import StepContext

OVERLAP = 300  # seconds


class IncrementalSettings(Settings):
    field: str = Field(description="The field that rises when a record changes: an ISO time, a date or a number.")
    initial: Any = Field(None, description="Where the first run starts; by default it reads everything.")
    overlap: float | None = Field(
        None,
        ge=0,
        description="How far to look back for late commits: seconds (default 300), or for a number units (0).",
    )


class Incremental:
    """`cursor` is the newest value read so far, less the overlap, spelled as the source spells it."""

    def __init__(self, settings: IncrementalSettings, run: StepContext) -> None:
        self._settings, self._run, self._path = settings, run, paths.split(settings.field)
        self._name = f"cursor {settings.field} {run.roster}"
        self._began, self._took = time.monotonic(), 0.0
        self._stored = run.state.get_many([self._name]).get(self._name)
        self._newest: Any = None
        if run.since is not None:
            self.cursor = scalar(run.since)
        elif self._stored:
            self.cursor = self._earlier(self._stored["newest"], self._stored["took"])
        else:
            self.cursor = settings.initial
        run.namespace["cursor"] = self.cursor
        run.read_partly("the read is incremental")

    def values(self, batch: Batch) -> list[Any]:
        found = [paths.get(record, self._path) for record in batch.records()]
        if found and all(value is ABSENT for value in found):
            missing = paths.missing(batch.record(0), self._path, "")
            raise Abort(f"{batch.position(0)}: incremental.field: {missing.message}", missing.remedy)
        return found

    def observe(self, batch: Batch) -> None:
        seen = [value for value in (self._newest, *self.values(batch)) if not is_blank(value)]
        self._newest = max(seen, key=self._order, default=None)
        self._took = time.monotonic() - self._began

    def due(self, batch: Batch) -> Batch:
        """The rows at or past the cursor, for a source that cannot filter."""
        if self.cursor is None:
            return batch
        start = self._order(self.cursor)
        due = batch.take(
            [n for n, value in enumerate(self.values(batch)) if is_blank(value) or self._order(value) >= start]
        )
        due.unreadable = batch.unreadable
        return due

    def commit(self) -> None:
        if self._newest is None:
            return
        stored = self._stored and self._order(self._stored["newest"])
        # A --since that starts past the cursor has skipped records, which the next run must still read.
        skipped = self._stored and self._run.since is not None and self._order(self.cursor) > stored
        if not skipped and (not self._stored or self._order(self._newest) >= stored):
            self._run.state.put_many({self._name: {"newest": self._newest, "took": self._took}})

    def _order(self, value: Any) -> Any:
        point = value
        if isinstance(value, str):
            point = scalar(value)
            with suppress(ValueError):
                point = datetime.fromisoformat(value) if isinstance(point, str) else point
        if isinstance(point, datetime):
            return (point if point.tzinfo else point.replace(tzinfo=UTC)).timestamp()
        if isinstance(point, date):
            return datetime(point.year, point.month, point.day, tzinfo=UTC).timestamp()
        if isinstance(point, int | float | Decimal):
            return point
        raise Abort(
            f"the incremental field {self._settings.field} has {show(value)}", "It must be an ISO time or a number."
        )

    def _earlier(self, value: Any, took: float) -> Any:
        """A record may have changed behind the last read while that was under way, so its length counts too."""
        overlap = self._settings.overlap
        if isinstance(number := scalar(value) if isinstance(value, str) else value, int | float | Decimal):
            return number - int(overlap or 0)
        back = timedelta(seconds=(OVERLAP if overlap is None else overlap) + int(took))
        if not isinstance(value, str):
            return value - (back if isinstance(value, datetime) else timedelta(days=-(-back // timedelta(days=1))))
        moment = (datetime.fromisoformat(value) - back).replace(microsecond=0)
        text = moment.isoformat(value[10]) if len(value) > 10 else moment.date().isoformat()
        return text.replace("+00:00", "Z") if value.endswith("Z") else text
