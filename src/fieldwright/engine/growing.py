"""Larger batches for a step that has a whole table scanned for each of them, as when a key has no index."""

from __future__ import annotations

from collections.abc import Iterator

from fieldwright.engine.stage import Stage
from fieldwright.records.batch import Batch, joined
from fieldwright.records.jsontext import lenient_dumps

MOST_ROWS = 50_000
MOST_BYTES = 12 << 20  # as JSON; in memory they take ten times that


def growing(batches: Iterator[Batch], stage: Stage) -> Iterator[Batch]:
    """After each scan the next batch is twice as long. Rows that were read before an abort still reach the step."""
    names = {name for name, _ in stage.step.reads | stage.step.writes}
    held: list[Batch] = []
    size = 0

    def scans() -> int:
        return sum(stage.execution.connector(name).scans for name in names)

    try:
        for batch in batches:
            if held and held[0].tags.keys() != batch.tags.keys():  # as when a fork begins to fit the rows
                whole, held = joined(held), []
                yield whole
            held.append(batch)
            if sum(map(len, held)) >= size:
                whole, held, before = joined(held), [], scans()
                yield whole
                size = min(2 * len(whole), _most_rows(batch)) if scans() > before else 0
    except Exception:
        if held:
            yield joined(held)
        raise
    if held:
        yield joined(held)


def _most_rows(batch: Batch) -> int:
    sample = batch.rows[:: len(batch) // 10 + 1]
    try:
        return min(MOST_ROWS, MOST_BYTES * len(sample) // len(lenient_dumps(sample)))
    except (TypeError, ValueError, RecursionError):  # the step fails such a record
        return 0
