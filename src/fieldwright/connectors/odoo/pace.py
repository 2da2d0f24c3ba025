"""Keeps each write short, since Odoo goes on with a call whose sender is gone and nobody can ask it whether it has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

from fieldwright.ports import ChildEdits, Row
from fieldwright.records.errors import InDoubt
from fieldwright.records.schema import Resource

AIM = 3.0  # seconds for one write: well within the default `linger`, and a proxy's patience
TIME_LIMIT = 120  # seconds after which Odoo ends a request: its default `limit_time_real`
_FIRST, _FEWEST = 100, 10  # records


class Pace:
    """Moves a resource's `write_size` below its setting, by the time that the last write took."""

    def __init__(self, resource: Resource) -> None:
        self._resource, self._most = resource, resource.write_size
        self._busy_until = 0.0
        self._resize(_FIRST)

    @property
    def busy(self) -> bool:
        """Whether a write that was slow, and then got no answer, may still be running."""
        return monotonic() < self._busy_until

    @contextmanager
    def timing(self, rows: Sequence[Row]) -> Iterator[None]:
        started = monotonic()
        try:
            yield
        except InDoubt:
            if (took := monotonic() - started) > AIM:
                self._busy_until = started + max(TIME_LIMIT, 2 * took)
                self._resize(_FEWEST)
            raise
        took = monotonic() - started
        edits = (value for row in rows for value in row if isinstance(value, ChildEdits))
        records = len(rows) + sum(len(one.create) + len(one.update) + len(one.delete) for one in edits)
        size = int(records * AIM / max(took, 0.001))
        if took > AIM or size > self._resource.write_size:  # a small write is mostly overhead, and shows no limit
            self._resize(size)

    def _resize(self, size: int) -> None:
        # The reconciler keeps the resource, and reads this anew for each batch.
        object.__setattr__(self._resource, "write_size", min(max(size, _FEWEST), self._most))
