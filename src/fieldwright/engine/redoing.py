"""Keeps the worker that takes a run or job over from repeating a step's lasting effects, such as an append."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from fieldwright.engine.context import Context
from fieldwright.records.batch import Batch
from fieldwright.records.values import Record
from fieldwright.steps.base import Step
from fieldwright.steps.context import WorkNotes
from fieldwright.store.failures import row_digest

_INPUT = "input"  # the tag with the input row that a record was made of


class Redoing:
    """Rows are noted, with what the step made of them, once it has had them. So a kill repeats those in hand, no more.

    A row is known by its content as it was read, since rows may move in their source.
    """

    def __init__(self, step: Step[Any], run: Context, notes: WorkNotes) -> None:
        self._step, self._run, self._notes = step, run, notes
        self._job: int | None = None
        run.consumed = True

    def _recall(self) -> None:
        self._job, self._numbers = self._run.session.job, count()
        self._done: dict[str, deque[list[Record | None]]] = defaultdict(deque)
        for number in self._numbers:
            if (note := self._notes.get(f"done {number}")) is None:
                self._numbers = count(number)
                return
            for digest, made in note["rows"]:
                self._done[digest].append(made)
            self._run.report.counts.update(note["counts"])
            self._run.host.made.update(note["calls"])

    def process(self, batch: Batch) -> Iterator[Batch]:
        if self._job != self._run.session.job:
            self._recall()
        batch = replace(batch, tags=batch.tags | {_INPUT: range(len(batch))})
        digests = [row_digest("", *batch.origin.kept(i)) for i in batch.index]
        new, rows, picks = [], [], []
        for i, digest in enumerate(digests):
            if not self._done.get(digest):
                new.append(i)
                continue
            for record in self._done[digest].popleft():
                rows.append(batch.record(i) if record is None else record)
                picks.append(i)
        outputs = [batch.derive(rows, picks)]
        for part in batch.take(new).split(self._step.lasting) if new else ():
            outputs += self._noted(part, batch, digests)
        for output in outputs:
            yield replace(output, tags={name: values for name, values in output.tags.items() if name != _INPUT})

    def _noted(self, part: Batch, batch: Batch, digests: list[str]) -> list[Batch]:
        host, counts = self._run.host, self._run.report.counts
        before = Counter(counts), Counter(host.made)
        with host.undisturbed():
            outputs = list(self._step.process(part))
        made: dict[int, list[Record | None]] = defaultdict(list)
        for output in outputs:
            for n, i in enumerate(output.tags[_INPUT]):
                made[i].append(None if output.rows[n] is batch.rows[i] else output.record(n))
        if made:
            rows = [(digests[i], records) for i, records in made.items()]
            note = {"rows": rows, "counts": dict(counts - before[0]), "calls": dict(host.made - before[1])}
            self._notes.put(f"done {next(self._numbers)}", note)
        return outputs
