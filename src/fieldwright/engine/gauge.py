"""How far a step has got, also within a batch: one of slow requests or writes can take minutes."""

from __future__ import annotations

import time
from collections.abc import Callable

from fieldwright.records.errors import Abort

EVERY = 0.1  # seconds between reports within a batch


class Halted(Abort):
    """Stands for what `on_progress` raised within a batch. On an `Abort`, a step still notes what it has done."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(f"on_progress raised {cause!r}")
        self.cause = cause


class Gauge:
    def __init__(self, report: Callable[[int], None]) -> None:
        self._report = report
        self._given = self._done = 0
        self._due = time.monotonic() + EVERY

    def give(self, rows: int) -> None:
        self._given += rows

    def advance(self, rows: int) -> None:
        """Never past what the step was given, as it may try a row twice."""
        self._done += rows
        if time.monotonic() >= self._due:
            try:
                self._tell(min(self._done, self._given))
            except Abort:
                raise
            except Exception as error:
                raise Halted(error) from None

    def catch_up(self) -> None:
        """All that the step was given is done."""
        self._tell(self._given)

    def _tell(self, done: int) -> None:
        self._done, self._due = done, time.monotonic() + EVERY
        self._report(done)
