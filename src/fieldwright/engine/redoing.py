"""Keeps the worker that takes a run or job over from repeating a step's lasting effects, such as an append."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from fieldwright.engine.context import Context
from fieldwright.records.batch import Batch
from fieldwright.records.values import Record
from fieldwright.steps.base import Step
from fieldwright.steps.context import WorkNotes
from fieldwright.steps.marks import Mark, Missing, changed_since, digest, mark_in

_INPUT = "input"  # the tag with the input row that a record was made of
Known = tuple[str, str, str]  # a row's mark, and the digest of its record


class Redoing:
    """Rows are noted, with what the step made of them, once it has had them. So a kill repeats only those in hand."""

    def __init__(self, step: Step[Any], run: Context, notes: WorkNotes) -> None:
        self._step, self._run, self._notes = step, run, notes
        self._job: int | None = None
        run.consumed = True

    def _recall(self) -> None:
        self._job, self._noted, had = self._run.session.job, 0, []
        self._done: dict[str | None, deque[list[Record | None]]] = defaultdict(deque)
        while (note := self._notes.get(f"done {self._noted}")) is not None:
            self._noted += 1
            for content, spot, record, made in note["rows"]:
                self._done[content].append(made)
                had.append((Mark(content, spot), record))
            self._run.report.counts.update(note["counts"])
            self._run.host.made.update(note["calls"])
        self._missing = Missing(had)

    def process(self, batch: Batch) -> Iterator[Batch]:
        if self._job != self._run.session.job:
            self._recall()
        batch = replace(batch, tags=batch.tags | {_INPUT: range(len(batch))})
        known = [(*mark_in(batch, i), digest(record)) for i, record in enumerate(batch.records())]
        new, replayed = self._sorted_out(batch, known) if self._done else (range(len(batch)), batch.derive([], []))
        parts = batch.take(new).split(self._step.lasting) if new else ()
        for output in (replayed, *(output for part in parts for output in self._do(part, batch, known))):
            yield replace(output, tags={name: values for name, values in output.tags.items() if name != _INPUT})

    def _sorted_out(self, batch: Batch, known: list[Known]) -> tuple[Sequence[int], Batch]:
        """The rows that are new, and what was made of the others."""
        new, rows, picks = [], list[Record](), []
        for i, (content, spot, record) in enumerate(known):
            former = content if self._missing.meet(content) else self._missing.same(spot, record)
            if self._done.get(former):
                made = self._done[former].popleft()
                rows += (batch.record(i) if one is None else one for one in made)
                picks += [i] * len(made)
            elif former is None and self._missing.has(spot):
                self._run.fail(batch, i, changed_since())
            else:
                new.append(i)
        return new, batch.derive(rows, picks)

    def _do(self, part: Batch, batch: Batch, known: list[Known]) -> list[Batch]:
        host, counts = self._run.host, self._run.report.counts
        before = Counter(counts), Counter(host.made)
        with host.undisturbed():
            outputs = list(self._step.process(part))
        made: dict[int, list[Record | None]] = defaultdict(list)
        for output in outputs:
            for n, i in enumerate(output.tags[_INPUT]):
                made[i].append(None if output.rows[n] is batch.rows[i] else output.record(n))
        if made:
            rows = [(*known[i], records) for i, records in made.items()]
            note = {"rows": rows, "counts": dict(counts - before[0]), "calls": dict(host.made - before[1])}
            self._notes.put(f"done {self._noted}", note)
            self._noted += 1
        return outputs
