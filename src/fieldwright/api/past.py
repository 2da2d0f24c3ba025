"""A pipeline's history, to be leafed through, charted and searched. It only reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from fieldwright.api.changes import Journalled
from fieldwright.api.paging import SIZE, Page
from fieldwright.api.results import Result
from fieldwright.engine.exports import key_text
from fieldwright.engine.history import summary
from fieldwright.engine.host import Host
from fieldwright.pipeline.definition import Definition
from fieldwright.records.values import Record, as_text
from fieldwright.store.browsing import BatchShelf, FailureShelf, JournalShelf, RunShelf
from fieldwright.store.runs import PastRun

STOPPED = ("failed", "interrupted")


@dataclass
class Period:
    """The runs that started in one stretch of time."""

    start: str
    runs: int = 0
    stopped: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    run: str | None = None  # its id, where the period is just one run


@contextmanager
def open_history(definition: Definition) -> Iterator[History]:
    with Host(definition, planning=True) as host:
        yield History(host)


class History:
    """Runs are shaped as `Pipeline.runs` gives them. Secrets are masked in all of it."""

    def __init__(self, host: Host) -> None:
        self._definition, self._store, self._secrets = host.definition, host.store, host.secrets
        parts = host.store.database, host.store.vault, host.store.scope
        self._runs, self._journal = RunShelf(*parts), JournalShelf(*parts)
        self._failures, self._batches = FailureShelf(*parts), BatchShelf(*parts)

    def runs(self, page: int = 1, status: str = "", kind: str = "", size: int = SIZE) -> Page[Record]:
        """The newest first."""

        def fetch(start: int, size: int) -> list[Record]:
            return list(map(self._summary, self._runs.part(status, kind, start, size)))

        return Page(self._runs.count(status, kind), page, fetch, size)

    def _summary(self, past: PastRun) -> Record:
        status = "interrupted" if past.status == "running" and self._has_died(past) else past.status
        masked: Record = self._secrets.masked(summary(past) | {"status": status})
        return masked

    def _has_died(self, past: PastRun) -> bool:
        """The store hears of a killed command only from the next run. A worker's run is taken over by another."""
        if self._runs.standing(past.number)[0] is not None:
            return False
        with self._store.database.exclusive(self._store.scope) as free:
            return free and self._runs.numbered(past.number).status == "running"

    def status(self, id_: str) -> str | None:
        """None for a run that has not begun."""
        past = self._runs.find(id_)
        return self._summary(past)["status"] if past else None

    def run(self, id_: str) -> Result:
        past, journal = self._runs.named(id_), self._journal

        def blocks() -> Iterator[Journalled]:
            return (Journalled(journal, heading, self._secrets) for heading in journal.headings(past.number))

        written = journal.written(past.number)
        return Result(self._definition, self._store, past.number, self._summary(past), written, blocks)

    def to_retry(self, run: Result | None = None) -> int:
        """How many rows a retry would replay: all that are set aside, or those of one run."""
        return self._failures.to_retry(run.number if run else None)

    def can_undo(self, run: Result) -> bool:
        return not run.report["undone_by"] and run.report["status"] != "running" and self._journal.can_undo(run.number)

    def batches(self, limit: int = 50) -> list[Record]:
        """The latest import batches, each with `name`, `created` and `rows`."""
        return self._batches.latest(limit)

    def by_run(self, count: int) -> list[Period]:
        return [
            Period(run["started"], 1, run["status"] in STOPPED, Counter(run["counts"]), run["run"])
            for run in reversed(self.runs(size=count).items)
        ]

    def by_time(self, step: timedelta, count: int) -> list[Period]:
        """The latest `count` hours or days of UTC, the oldest first."""
        epoch = datetime(1970, 1, 1, tzinfo=UTC)
        first = epoch + step * ((datetime.now(UTC) - epoch) // step - count + 1)
        periods = [Period((first + step * n).isoformat()) for n in range(count)]
        for started, status, counts in self._runs.counts_since(periods[0].start):
            period = periods[min((datetime.fromisoformat(started) - first) // step, count - 1)]
            period.runs += 1
            period.stopped += status in STOPPED
            period.counts.update(counts)
        return periods

    def trace(self, key: str) -> Iterator[Record]:
        """The changes to records with this key, newest first, each with its `run`.

        Case and outer spaces do not count. Of a key with several fields, give one, or all with commas between them.
        """
        text = key.strip().casefold()
        for heading in self._journal.newest_headings() if text else ():
            if heading.candidates(text):
                block = Journalled(self._journal, heading, self._secrets)
                if places := [n for n, found in block.keys(text) if _is_named(found, text)]:
                    run = self._summary(self._runs.numbered(heading.run))
                    yield from (change | {"run": run} for change in reversed(block.load(places)))


def _is_named(key: Record, text: str) -> bool:
    whole = key_text(key).casefold()
    if text.partition(",")[0].strip() not in whole:
        return False
    parts = [as_text(part).strip().casefold() for part in key.values()]
    return text in (whole, *parts) or parts == [part.strip() for part in text.split(",")]
