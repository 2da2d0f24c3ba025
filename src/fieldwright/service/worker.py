"""A process that takes runs and jobs from the queue."""

from __future__ import annotations

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from fieldwright.engine.benches import Benches, give_up
from fieldwright.engine.duty import TEXTS, Ticket
from fieldwright.pipeline.definition import Definition
from fieldwright.pipeline.settings import QueueSettings
from fieldwright.records.errors import UNFINISHED, Abort, FieldwrightError, Relinquished, SetupError, StoreDown
from fieldwright.records.spares import spares
from fieldwright.records.values import Record
from fieldwright.service.catalog import pipeline_files
from fieldwright.service.deliveries import Deliveries
from fieldwright.service.home import Home
from fieldwright.service.logs import log, log_fault
from fieldwright.service.orders import JobOrder, Order, RunOrder, Tick
from fieldwright.service.queues import RUNS, TICKS, LeftOpen, Queues, job_queue
from fieldwright.service.running import Running
from fieldwright.service.watch import FROZEN, Watch
from fieldwright.store import codec, runs

ORDERS_KEPT = timedelta(hours=1)  # after their end; the history has the runs
LEAVING = 5  # seconds for work to reach a point where it can be left


class Worker:
    """The port `Worker`. `stopping` is set when it should be closed: by its caller, or by itself if it is given up."""

    role = "worker"
    env: str | None = None

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).resolve()
        if not self.folder.is_dir():
            raise Abort(f"{folder} is no folder", "Give the folder that holds the pipeline files.")
        self.id = f"{socket.gethostname()[:30]}-{os.getpid()}-{os.urandom(3).hex()}"
        self.home = Home(self.folder, self.id)
        self.environ = self.home.environ
        self.queues = Queues(self.folder, self.environ.get("FIELDWRIGHT_STORE"), self.id)
        self.watch = Watch(self.home, self.role, self.queues.recover, self._give_up)
        self.stopping, self.leaving, self.was_given_up = threading.Event(), threading.Event(), False
        self.on_reply: Callable[[str, Record], None] = lambda *_: None
        self._benches, self._job_ended = Benches(self), threading.Condition()
        self._upkeep = threading.Thread(target=self._keep_up, name="upkeep", daemon=True)
        self._pruned = 0.0

    def open(self) -> None:
        self.watch.join_crew(pipeline_files(self.folder), self.env)
        spares.keeping = True
        self.queues.launch(self._handle)
        self.watch.start()
        self._tend()
        self._upkeep.start()
        log("info", f"the {self.role} is ready", worker=self.id, folder=str(self.folder))

    def close(self, drain: float = 0) -> None:
        """Takes no more work. What has not ended after `drain` seconds is left to another worker."""
        self.stopping.set()
        timer = threading.Timer(drain, self.leaving.set)
        timer.start()
        self._upkeep.join()
        self.queues.close(int(drain) + LEAVING)
        timer.cancel()
        self.leaving.set()
        spares.keeping = False
        spares.sweep()
        self._benches.sweep(0)
        self.watch.leave()
        self.home.close()
        log("info", f"the {self.role} has stopped", worker=self.id)

    def _give_up(self) -> None:
        log("error", "the others have taken this worker for dead, and have its work", worker=self.id)
        self.was_given_up = True
        self.leaving.set()
        self.stopping.set()

    @property
    def health(self) -> str:
        if self.stopping.is_set():
            return "stopping"
        return "ok" if time.monotonic() < self.watch.heard + FROZEN / 2 else "the store does not answer"

    def check(self) -> None:
        if self.leaving.is_set():
            raise Relinquished("the worker is stopping")

    # Upkeep

    def _keep_up(self) -> None:
        while not self.stopping.wait(1):
            try:
                self._tend()
            except FieldwrightError:
                continue  # the watch reports a store that is down
            except Exception:
                log_fault("the upkeep failed")

    def _tend(self) -> None:
        self._benches.sweep()
        spares.sweep()
        if time.time() > self._pruned + 600:
            self._pruned = time.time()
            self.queues.prune(ORDERS_KEPT)
            Deliveries(self.home).prune()

    # Orders

    def _handle(self, when: datetime | None, order: Order) -> Any:
        """An order ends only by being carried out: one that cannot be, just now, is tried again."""
        queue = order.queue if isinstance(order, JobOrder) else RUNS if isinstance(order, RunOrder) else TICKS
        last = None
        with self.queues.waker.working(queue):
            while not self.leaving.is_set():
                try:
                    return self._carry_out(when, order)
                except Relinquished:
                    with suppress(Abort):
                        if not self.stopping.is_set() and self.watch.is_member():
                            return None  # its run has ended
                    break
                except Exception as error:
                    if str(error) != last:
                        _report(error, order)
                    last = str(error)
                    if isinstance(order, RunOrder) and self._is_cancelled(order):
                        return None
                if self.stopping.wait(2):
                    break
        raise LeftOpen

    def _is_cancelled(self, order: RunOrder) -> bool:
        with suppress(Exception), closing(self.home.open((self.folder / order.file).parent)) as store:
            return store.runs.end_if_cancelled(order.run)
        return False

    def _carry_out(self, when: datetime | None, order: Order) -> Any:
        if isinstance(order, Tick):
            return self._tick(when or datetime.now(UTC), order)
        if isinstance(order, JobOrder):
            return self._job(order)
        running = Running(order, self.home, self, _Driver(self, order))
        answer = running.carry_out(lambda reply: self.on_reply(order.run, reply))
        if running.was_cut_short:
            self.queues.drop_jobs(order.run)
        return answer

    def _tick(self, when: datetime, tick: Tick) -> None:
        if tick.timezone and when.astimezone(UTC).astimezone(ZoneInfo(tick.timezone)).fold:
            return
        run = runs.id_at(when, codec.digest(f"{tick.schedule} {when}".encode())[:12])
        if not self.queues.send_run(msgspec.structs.replace(tick.order, run=run), unless_waiting=tick.schedule):
            log("info", "a scheduled run is left out, as the last has not ended", file=tick.order.file)

    def _job(self, order: JobOrder) -> None:
        folder = (self.folder / order.file).parent

        def define() -> Definition:
            with closing(self.home.open(folder)) as store:
                if (texts := store.jobs.get(order.run, TEXTS)) is None:
                    raise Relinquished("the run has ended")
            return self.home.load(order.file, order.env, texts)

        try:
            self._benches.execute(order.file, Ticket(order.run, order.step, order.job), define)
        except UNFINISHED:
            raise
        except FieldwrightError as error:
            with closing(self.home.open(folder)) as store:
                give_up(store.jobs, order.job, self.id, error)
        with self._job_ended:
            self._job_ended.notify_all()

    def await_job(self) -> None:
        """A worker that is stopping takes no jobs, so a run that waits for them goes to one that does."""
        if self.stopping.is_set():
            raise Relinquished("the worker is stopping")
        with self._job_ended:
            self._job_ended.wait(0.05)


def _report(error: Exception, order: Order) -> None:
    file = order.order.file if isinstance(order, Tick) else order.file
    if isinstance(error, SetupError):
        log("error", f"{file} does not load here, so its runs wait", file=file, findings=list(map(str, error.findings)))
    elif isinstance(error, FieldwrightError):
        log("error", f"work on {file} waits: {error}", file=file)
    else:
        log_fault(f"work on {file} waits", file=file)


class _Driver:
    """The port `Driver`."""

    def __init__(self, worker: Worker, order: RunOrder) -> None:
        self._worker, self._order = worker, order

    def send(self, ticket: Ticket, queue: QueueSettings, wait: float) -> None:
        order = self._order
        name = job_queue(order.scope, ticket.step)
        job = JobOrder(file=order.file, env=order.env, run=ticket.run, step=ticket.step, job=ticket.job, queue=name)
        try:
            self._worker.queues.send_job(f"{order.run} {ticket.job}", job, queue, wait)
        except Exception as error:
            raise StoreDown(f"the queue did not take a job: {error}") from None

    def wait(self) -> None:
        self._worker.await_job()
