"""Executes jobs. It is the same in `fieldwright run` and on a worker, and knows no queue."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress

from fieldwright.engine.bench import Bench, owner_name
from fieldwright.engine.duty import Ticket, Worker
from fieldwright.engine.host import open_store
from fieldwright.engine.job_format import Result, stored
from fieldwright.pipeline.definition import Definition
from fieldwright.records.errors import UNFINISHED, Abort, Relinquished
from fieldwright.store.jobs import Jobs

IDLE = 10  # seconds after which an unused bench lets go of its connections
MOST_IDLE = 8


def give_up(jobs: Jobs, job: int, owner: str, why: Exception) -> None:
    """Ends a job that this worker cannot even begin, and so aborts its run."""
    jobs.claim(job, owner)
    jobs.finish(job, owner, stored(Result(error=f"the worker {owner} cannot take its jobs: {why}")))


class _Seat:
    """A connection to the store and, once a job has needed it, a bench."""

    def __init__(self, key: Hashable, definition: Definition, worker: Worker) -> None:
        self.key, self.used = key, time.monotonic()
        self._definition, self._worker, self._owner = definition, worker, owner_name(worker)
        self._store = open_store(definition, worker=worker.id)
        self._bench: Bench | None = None

    def execute(self, ticket: Ticket) -> bool:
        """Gives whether the seat is fit for another job."""
        store, jobs = self._store, self._store.jobs
        try:
            if (claim := jobs.claim(ticket.job, self._owner)) is None:
                return True
            self._bench = self._bench or Bench(self._definition, store, self._worker, ticket)
            result, left, wait = self._bench.execute(ticket.job, claim, jobs.input(ticket.job))
            with store.database.transaction():
                if left:
                    size = len(left.parcels if left.due is None else left.due)
                    result.again = jobs.add(ticket.run, ticket.step, size, stored(left), wait).number
                if not jobs.finish(ticket.job, self._owner, stored(result)):
                    raise Relinquished("the job has passed to another worker")
        except UNFINISHED:
            with suppress(*UNFINISHED):
                jobs.let_go(ticket.job, self._owner)
            raise
        except Exception as error:
            give_up(jobs, ticket.job, self._owner, error)
            return False
        self.used = time.monotonic()
        return result.error is None

    def close(self) -> None:
        with suppress(Abort):
            if self._bench:
                self._bench.close()
            self._store.close()


class Benches:
    """Safe from any thread."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._idle: list[_Seat] = []
        self._lock = threading.Lock()

    def execute(self, pipeline: str, ticket: Ticket, define: Callable[[], Definition]) -> None:
        """Returns once the job has ended. `define` gives the pipeline of that name, as the job's run has it."""
        key, fit = (pipeline, ticket.run, ticket.step), False
        with self._lock:
            if seat := next((seat for seat in reversed(self._idle) if seat.key == key), None):
                self._idle.remove(seat)
        seat = seat or _Seat(key, define(), self._worker)
        try:
            fit = seat.execute(ticket)
        finally:
            with self._lock:
                self._idle += [seat] * fit
            self.sweep() if fit else seat.close()

    def sweep(self, idle: float = IDLE) -> None:
        """Closes the seats that no job has had for so long, and the oldest where many runs have left theirs."""
        with self._lock:
            kept = [seat for seat in self._idle[-MOST_IDLE:] if seat.used + idle > time.monotonic()]
            stale, self._idle = [seat for seat in self._idle if seat not in kept], kept
        for seat in stale:
            seat.close()
