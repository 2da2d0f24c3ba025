"""Sending rows in one call, and finding the ones that get it refused."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from fieldwright.records.errors import PartlyWritten, RecordError

T = TypeVar("T")


def refused(send: Callable[[list[T]], object], rows: list[T]) -> Iterator[tuple[int, RecordError]]:
    """Sends all rows that can be sent, in order, and gives the place and the error of each other one.

    A refused call is halved down to its first bad row, unless the error has a `suspect`. Either way, a row fails only
    when it is refused by itself. After that, a call takes about as many rows as have lain between two bad ones.
    """
    start, size = 0, len(rows)
    doubted, suspect = 0, -1  # a row before `doubted` is bad
    since, gap = 0, None
    while start < len(rows):
        if start <= suspect:
            end = max(suspect, start + 1)
        else:
            end = (start + doubted + 1) // 2 if start < doubted else min(start + size, len(rows))
        try:
            send(rows if end - start == len(rows) else rows[start:end])
            size *= 1 if start < doubted else 2
        except PartlyWritten as partly:
            yield from ((n, one) for n, one in enumerate(partly.outcomes, start) if isinstance(one, RecordError))
        except RecordError as error:
            if end - start > 1:
                doubted, suspect = end, -1 if error.suspect is None else min(start + error.suspect, end - 1)
                size = (end - start) // 2
                continue
            error.__context__ = None  # the frames of a driver's error hold whole batches
            yield start, error.with_traceback(None)
            gap = start - since if gap is None else (3 * gap + start - since) // 4
            since, size, doubted = end, max(1, gap if suspect < start else 2 * gap), 0
            suspect = -1
        start = end
