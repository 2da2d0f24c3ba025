"""Shares out rows among jobs, so that rows with a tie in common are in the same one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice

from fieldwright.engine.parcels import Parcel
from fieldwright.records.spool import Spool
from fieldwright.records.values import STAYS

LARGEST_KNOT = 20_000  # rows that are tied together; more stay with the run, which streams them
NO_JOB = -1


def job_numbers(ties: Iterable[Sequence[Hashable]], sizes: Iterator[int]) -> list[int]:
    """For each row, its job or `NO_JOB`. A job takes whole knots of rows until it has the next of `sizes`."""
    knots, staying = _knots(ties)
    weights, jobs = Counter(knots), dict[int, int]()
    job, room = NO_JOB, 0
    for knot, weight in weights.items():
        if knot == staying or weight > LARGEST_KNOT:
            jobs[knot] = NO_JOB
            continue
        if room <= 0:
            job, room = job + 1, next(sizes)
        jobs[knot], room = job, room - weight
    return [jobs[knot] for knot in knots]


def _knots(ties: Iterable[Sequence[Hashable]]) -> tuple[list[int], int | None]:
    """For each row, the first one that it is tied to, however distantly. Also that of the rows which stay."""
    leads: list[int] = []
    holders: dict[Hashable, int] = {}

    def first(row: int) -> int:
        while leads[row] != row:
            leads[row] = leads[leads[row]]
            row = leads[row]
        return row

    for row, own in enumerate(ties):
        leads.append(row)
        for tie in own:
            if (other := holders.setdefault(tie, row)) != row:
                earlier, later = sorted((first(other), first(row)))
                leads[later] = earlier
    return list(map(first, range(len(leads)))), first(holders[STAYS]) if STAYS in holders else None


class Piles:
    """Rows on disk, by job."""

    def __init__(self, chunks: Iterable[list[Parcel]], numbers: Iterable[int]) -> None:
        self._spool: Spool[list[Parcel]] = Spool()
        self._parts: dict[int, list[int]] = defaultdict(list)
        numbers = iter(numbers)
        for chunk in chunks:
            shares: dict[int, list[Parcel]] = defaultdict(list)
            for parcel, job in zip(chunk, islice(numbers, len(chunk)), strict=True):
                shares[job].append(parcel)
            for job, share in shares.items():
                self._parts[job].append(len(self._spool))
                self._spool.add(share)

    def jobs(self) -> Iterator[list[Parcel]]:
        for job in sorted(self._parts.keys() - {NO_JOB}):
            yield list(chain.from_iterable(map(self._spool.__getitem__, self._parts[job])))

    def staying(self) -> Iterator[list[Parcel]]:
        return map(self._spool.__getitem__, self._parts.get(NO_JOB, ()))

    def close(self) -> None:
        self._spool.close()
