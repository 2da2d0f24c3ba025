"""Has a queue looked at as soon as this process has put something into it, or made room for more."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from sqlalchemy import Pool, event

_ending = threading.local()


@event.listens_for(Pool, "checkin")
def _after_storing(*_: object) -> None:
    """DBOS frees a place by storing the workflow's end, which is that thread's next use of a connection."""
    if look := vars(_ending).pop("look", None):
        look()


class Waker:
    """A look that it misses costs no more than the time until DBOS's next own one."""

    def __init__(self, wake: Callable[[str], None]) -> None:
        self._wake = wake
        self._busy: Counter[str] = Counter()
        self._lock = threading.Lock()

    def sent(self, queue: str) -> None:
        """A queue that is busy here is looked at when that work ends; a look for each order would slow their sender."""
        if not self._busy[queue]:
            self._look(queue)

    @contextmanager
    def working(self, queue: str) -> Iterator[None]:
        with self._lock:
            self._busy[queue] += 1
        try:
            yield
        finally:
            with self._lock:
                self._busy[queue] -= 1
            _ending.look = partial(self._look, queue)

    def _look(self, queue: str) -> None:
        with suppress(Exception):  # DBOS is shutting down
            self._wake(queue)
