"""The driver of `fieldwright run`: jobs go to threads of this process."""

from __future__ import annotations

import threading
from concurrent.futures import Future, ThreadPoolExecutor

from fieldwright.connectors.http.throttle import Throttle
from fieldwright.engine.benches import Benches
from fieldwright.engine.duty import Ticket
from fieldwright.pipeline.definition import Definition
from fieldwright.pipeline.settings import QueueSettings
from fieldwright.records.errors import Relinquished


class LocalDriver:
    """The ports `Driver` and `Worker`."""

    id = None

    def __init__(self, definition: Definition) -> None:
        self._definition, self._benches = definition, Benches(self)
        self._lanes: dict[str, tuple[ThreadPoolExecutor, Throttle]] = {}
        self._timers: dict[Ticket, threading.Timer] = {}
        self._ended, self._closed = threading.Event(), False
        self._error: BaseException | None = None

    def check(self) -> None:
        if self._closed:
            raise Relinquished("the run has ended")

    def send(self, ticket: Ticket, queue: QueueSettings, wait: float) -> None:
        if ticket.step not in self._lanes:
            self._lanes[ticket.step] = ThreadPoolExecutor(queue.width, "job"), Throttle(queue.rate_limit)
        if wait:
            timer = self._timers[ticket] = threading.Timer(wait, self._start, [ticket])
            timer.start()
        else:
            self._start(ticket)

    def _start(self, ticket: Ticket) -> None:
        self._timers.pop(ticket, None)
        pool, throttle = self._lanes[ticket.step]
        pool.submit(self._execute, ticket, throttle).add_done_callback(self._note_end)

    def _execute(self, ticket: Ticket, throttle: Throttle) -> None:
        throttle.wait()
        self._benches.execute("", ticket, lambda: self._definition)

    def _note_end(self, job: Future[None]) -> None:
        self._error = self._error or (None if job.cancelled() else job.exception())
        self._ended.set()

    def wait(self) -> None:
        self._ended.wait(0.2)
        self._ended.clear()
        if self._error:
            raise self._error

    def close(self) -> None:
        self._closed = True
        for timer in list(self._timers.values()):
            timer.cancel()
            timer.join()
        for pool, throttle in self._lanes.values():
            throttle.close()
            pool.shutdown(cancel_futures=True)
        self._benches.sweep(0)
