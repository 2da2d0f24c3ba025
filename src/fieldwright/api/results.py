"""What a run did, or what a plan would do, to be read page by page. Secrets are masked in all of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import ClassVar, Literal

from fieldwright.api.causes import Cause, by_cause
from fieldwright.api.changes import Block, Changes
from fieldwright.api.paging import SIZE, Page, page_of
from fieldwright.engine.exports import Export
from fieldwright.engine.host import Host
from fieldwright.pipeline.definition import Definition
from fieldwright.records.batch import CHUNK
from fieldwright.records.values import ROWS, Record, without_bookkeeping
from fieldwright.store.browsing import FailureShelf
from fieldwright.store.failures import Failure
from fieldwright.store.store import Store

Listing = Literal["changes", "failures"]


class Result:
    """`report` is shaped as `Report.as_dict()`. Its failures and log are those of the run `number` in `store`."""

    _grouped: ClassVar[tuple[object, list[Cause]]] = None, []

    def __init__(
        self,
        definition: Definition,
        store: Store,
        number: int,
        report: Record,
        changed: int,
        blocks: Callable[[], Iterable[Block]],
    ) -> None:
        self.report, self.changed, self.number = report, changed, number
        self._definition, self._store, self._blocks = definition, store, blocks
        self._failures = FailureShelf(store.database, store.vault, store.scope)
        self.failed = self._failures.count(number)

    @cached_property
    def changes(self) -> Changes:
        return Changes(self._blocks())

    @cached_property
    def causes(self) -> list[Cause]:
        """Those of the run that was last asked about are kept, since each of its pages needs them all."""
        which, known = (self.report["run"], self.number, self.failed), Result._grouped
        if known[0] != which:
            known = Result._grouped = which, by_cause(self._failures.complaints(self.number))
        return known[1]

    def failures(self, cause: Cause, page: int = 1, size: int = SIZE) -> Page[Record]:
        """Each with its `row` as it was set aside, and the `state` that it has now."""

        def fetch(start: int, size: int) -> list[Record]:
            return list(map(self._shown, self._failures.numbered(cause.numbers[start : start + size])))

        return Page(len(cause.numbers), page, fetch, size)

    def _shown(self, failure: Failure) -> Record:
        grouped = isinstance(failure.row, dict) and failure.row.get(ROWS)
        row = without_bookkeeping(dict(grouped) if grouped else failure.row)
        shown: Record = self._definition.secrets.masked(failure.summary() | {"row": row, "state": failure.state})
        return shown

    def log(self, page: int = 1, level: str = "", text: str = "") -> Page[Record]:
        lines = (line for line in self._store.runs.log(self.number) if level in ("", line["level"]))
        folded = text.strip().casefold()
        found = page_of([line for line in lines if not folded or folded in line["message"].casefold()], page, 200)
        found.items = self._definition.secrets.masked(found.items)
        return found

    def export(self, what: Listing, file: Path) -> None:
        """All changes or all failed rows, as `--changes` and `--failures` write them."""
        with Host(self._definition, planning=True) as host, closing(Export(file, host)) as export:
            if what == "changes":
                for part in self.changes:
                    export.add_changes(part)
            else:
                failures = self._store.failures.of_run(self.number)
                while failed := list(islice(failures, CHUNK)):
                    export.add_failures(failed)
