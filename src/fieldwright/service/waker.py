"""Has a queue looked at as soon as this process has put something into it, or made room for more."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# DBOS frees a place only after the workflow has returned, and does not say when. So the look is repeated.
AFTER_END = (0.005, 0.03, 0.08)


class Waker(threading.Thread):
    def __init__(self, wake: Callable[[str], None]) -> None:
        super().__init__(name="waker", daemon=True)
        self._wake = wake
        self._due: dict[str, list[float]] = {}
        self._busy: Counter[str] = Counter()
        self._changed, self._stopped = threading.Condition(), False

    def sent(self, queue: str) -> None:
        """A queue that is busy here is looked at when that work ends; a look for each order would slow their sender."""
        with self._changed:
            if not self._busy[queue]:
                self._due.setdefault(queue, [time.monotonic()])
                self._changed.notify()

    @contextmanager
    def working(self, queue: str) -> Iterator[None]:
        with self._changed:
            self._busy[queue] += 1
            self._due.pop(queue, None)
        try:
            yield
        finally:
            with self._changed:
                self._busy[queue] -= 1
                self._due[queue] = [time.monotonic() + pause for pause in AFTER_END]
                self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def run(self) -> None:
        with self._changed:
            while not self._stopped:
                now = time.monotonic()
                for queue in [queue for queue, times in self._due.items() if times[0] <= now]:
                    with suppress(Exception):  # DBOS is shutting down
                        self._wake(queue)
                    if later := [moment for moment in self._due.pop(queue) if moment > now]:
                        self._due[queue] = later
                self._changed.wait(min((times[0] - now for times in self._due.values()), default=None))
