"""A process's hold on a run: taking it up from the queue, and checking that it may go on."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fieldwright.engine.duty import TEXTS, Changed, Duty, Ended
from fieldwright.engine.host import Host
from fieldwright.pipeline.definition import Definition
from fieldwright.records.errors import Cancelled, Relinquished, StoreDown
from fieldwright.store import runs


class Holding(Host):
    def __init__(self, definition: Definition, planning: bool) -> None:
        super().__init__(definition, planning)
        self.number = 0  # of the run in the store; a plan has none
        self.again = False  # a worker has begun this before
        self.deaths = 0  # of the workers that had it before
        self._checked = time.monotonic()
        self._undisturbed = self._is_fork = False

    def _take_up(self, duty: Duty, kind: str) -> None:
        while not self.try_lock():
            duty.worker.check()
            time.sleep(0.1)
        store, texts = self.store, self.definition.texts
        with store.database.transaction():
            number, was, deaths = store.runs.begin(duty.run, kind, self.worker_id)
            if was is None:
                store.jobs.put(number, TEXTS, texts)
            elif was not in runs.OPEN:
                raise Ended
            elif (first := store.jobs.get(number, TEXTS) or texts) != texts:
                raise Changed(first)
            elif was == "interrupted":
                store.jobs.drop_unfinished(number)
        self.number, self.again, self.deaths = number, was is not None, deaths
        self.push(self._let_go)
        if self.again:
            self.log("warning", f"the worker {self.worker_id} has taken the run over, and reads its source again")

    def _let_go(self, stopped_by: type[BaseException] | None, *_: object) -> None:
        """A worker that leaves in good order is not counted as dead."""
        with suppress(StoreDown):
            if stopped_by:
                self.store.runs.let_go(self.number, str(self.worker_id))

    def checkpoint(self, writing: bool = False) -> None:
        if writing or time.monotonic() > self._checked + 0.5:
            if self.worker and not self._undisturbed:
                self.worker.check()
            self._check_standing()
            self._checked = time.monotonic()

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        """For a short piece of work that a worker which is stopping still sees through."""
        if self.worker:
            self.worker.check()
        self._undisturbed = True
        try:
            yield
        finally:
            self._undisturbed = False

    def _check_standing(self) -> None:
        if not self.number or self._is_fork:
            return
        owner, cancelled = self.store.runs.standing(self.number)
        if owner != self.worker_id:
            raise Relinquished("the run has passed to another worker")
        if cancelled:
            raise Cancelled("it was cancelled", "Run it again to go on, or undo it.")

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.5))
            self.checkpoint()
