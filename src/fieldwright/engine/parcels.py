"""Records as they are stored between a run and its jobs: each with all that a batch knows about it."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from fieldwright.records.batch import INDEX, KEPT, Batch, Origin
from fieldwright.records.spool import Spool
from fieldwright.records.values import Record
from fieldwright.steps.marks import MARK, Mark, mark_of

TURN = "turn"  # the tag with each row's place in the queued step's input


class Parcel(NamedTuple):
    turn: int
    position: str
    after: str | None
    kept: Any  # the row that a failure would keep, unless that is `record`
    record: Record
    made: dict[str, Any]  # by the earlier steps that a later one reads, and its mark

    @property
    def row(self) -> Any:
        return self.record if self.kept is None else self.kept

    @property
    def mark(self) -> Mark:
        return Mark(*self.made[MARK]) if self.made.get(MARK) else mark_of(self.position, self.after, self.row)

    @property
    def digest(self) -> str:
        return self.mark.content


def parcels_of(batch: Batch) -> list[Parcel]:
    made = {name: values for name, values in batch.tags.items() if name.startswith(KEPT) or name == MARK}
    parts = zip(batch.tags[TURN], batch.positions(), map(batch.origin.kept, batch.index), batch.records(), strict=True)
    return [
        Parcel(turn, position, after, None if row is record else row, record, {name: made[name][i] for name in made})
        for i, (turn, position, (after, row), record) in enumerate(parts)
    ]


def read_parcels(stored: Iterable[Sequence[Any]]) -> list[Parcel]:
    return list(map(Parcel._make, stored))


def batch_of(parcels: Sequence[Parcel]) -> Batch:
    positions, rows = [parcel.position for parcel in parcels], [parcel.row for parcel in parcels]
    origins = {after: Origin("", positions, rows, after=after) for after in {parcel.after for parcel in parcels}}
    origin = origins[parcels[0].after]
    if len(origins) > 1:
        origin = Origin("", positions, (), parts=[(origins[parcel.after], i) for i, parcel in enumerate(parcels)])
    names = dict.fromkeys(name for parcel in parcels for name in parcel.made)
    tags: dict[str, Sequence[Any]] = {name: [parcel.made.get(name) for parcel in parcels] for name in names}
    tags[TURN] = [parcel.turn for parcel in parcels]
    return Batch([parcel.record for parcel in parcels], origin, range(len(parcels)), tags=tags)


def numbered(batch: Batch, batch_size: int) -> Batch:
    """With the `index` that each row would have had without jobs."""
    turns = batch.tags[TURN]
    batch.tags[INDEX] = [turn % batch_size for turn in turns] if batch_size else turns
    return batch


class Sorter:
    """Puts what jobs have made back in the order of their input."""

    def __init__(self) -> None:
        self._spool: Spool[list[Parcel]] = Spool()
        self._firsts: list[tuple[int, int]] = []

    def add(self, parcels: list[Parcel]) -> None:
        if parcels:
            self._firsts.append((min(parcel.turn for parcel in parcels), len(self._spool)))
            self._spool.add(parcels)

    def drain(self) -> Iterator[Parcel]:
        heap: list[tuple[int, int, Parcel]] = []
        arrivals = count()
        for first, n in sorted(self._firsts):
            while heap and heap[0][0] < first:
                yield heapq.heappop(heap)[2]
            for parcel in self._spool[n]:
                heapq.heappush(heap, (parcel.turn, next(arrivals), parcel))
        yield from (parcel for _, _, parcel in sorted(heap))
        self._spool.close()
