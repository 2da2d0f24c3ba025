"""All that we ask of DBOS: durable queues, delays and schedules."""

from __future__ import annotations

import contextvars
import math
import sqlite3
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import msgspec
from dbos import DBOS, DBOSConfig, EnqueueOptions, Serializer, error

from fieldwright.pipeline.settings import QueueSettings
from fieldwright.service.orders import FORMAT, JobOrder, Order, RunOrder, Tick
from fieldwright.service.waker import Waker
from fieldwright.store import codec
from fieldwright.store.database import private_file
from fieldwright.store.store import FOLDER

RUNS, TICKS = "runs", "ticks"
RUNS_AT_ONCE = 16  # in one process, each of another pipeline; most wait for a system, or for delayed jobs
POLL = 0.25  # seconds between looks at a queue, when nothing in this process says that there is work
WAITING = ("ENQUEUED", "DELAYED")
_ENDED = ["SUCCESS", "ERROR", "CANCELLED"]
_NAME = "fieldwright"
_LARGEST = 10**9  # of a limit, which DBOS keeps in 32 bits


class Schedule(NamedTuple):
    cron: str
    timezone: str
    tick: Tick


class Standing(NamedTuple):
    ended: bool
    answer: Any


class LeftOpen(BaseException):
    """DBOS records no end for a workflow that raises this, so another worker can be given it."""


class _Json(Serializer):
    def serialize(self, data: Any) -> str:
        return codec.encode(data).decode()

    def deserialize(self, serialized_data: str) -> Any:
        return codec.decode(serialized_data.encode())

    def name(self) -> str:
        return "fieldwright_json"


@DBOS.workflow(name=_NAME, max_recovery_attempts=None)
def _work(when: datetime | None, order: dict[str, Any]) -> Any:
    """The one workflow. It has no steps, so no release can be out of step with what an earlier one began.

    In a context of its own, what the handler enqueues is not recorded as a part of the workflow.
    """
    return contextvars.Context().run(Queues.handle, when, msgspec.convert(order, Order))


class Queues:
    """DBOS has one instance in a process, and so has this."""

    handle: ClassVar[Callable[[datetime | None, Order], Any]]

    def __init__(self, folder: Path, url: str | None, worker: str) -> None:
        self._config: DBOSConfig = {
            "name": _NAME,
            "system_database_url": _address(folder, url),
            "dbos_system_schema": "fw_queue",
            "application_version": FORMAT,
            "executor_id": worker,
            "serializer": _Json(),
            "enable_otlp": False,
            "use_listen_notify": False,
            "notification_listener_polling_interval_sec": 0.25,
            "scheduler_polling_interval_sec": 1,
            "max_executor_threads": 1000,
            "log_level": "WARNING",
            "sys_db_pool_size": 6,
            "db_engine_kwargs": {"connect_args": {"application_name": worker}},
        }
        self._limits: dict[str, QueueSettings] = {}
        self.waker = Waker(DBOS.wake_queue)

    def launch(self, handle: Callable[[datetime | None, Order], Any]) -> None:
        Queues.handle = handle
        DBOS(config=self._config)
        DBOS.launch()
        _register(RUNS, worker_concurrency=RUNS_AT_ONCE, partition_concurrency=1)
        _register(TICKS)

    def close(self, seconds: int) -> None:
        """Takes no more work, and waits that long at most for what is under way."""
        DBOS.destroy(workflow_completion_timeout_sec=seconds)

    # Sending

    def send_run(self, order: RunOrder, unless_waiting: str | None = None) -> bool:
        """False if an order with the same `unless_waiting` has not ended yet. One that is known is ignored."""
        options = self._options(RUNS, order.run)
        options["queue_partition_key"] = codec.digest(order.scope.encode())
        if unless_waiting:
            options["deduplication_id"] = unless_waiting
        try:
            self._send(options, order)
        except error.DBOSQueueDeduplicatedError:
            return False
        return True

    def send_job(self, id_: str, order: JobOrder, limits: QueueSettings, wait: float) -> None:
        self.limit(order.queue, limits)
        options = self._options(order.queue, id_)
        options["priority"] = order.job % 2**31  # first in, first out, however coarse the clock
        if wait:
            options["delay_seconds"] = wait
        self._send(options, order)

    def limit(self, queue: str, limits: QueueSettings) -> None:
        """Workers take up to a second to notice a new queue."""
        if self._limits.get(queue) != limits:
            limiter = limits.rate_limit and _limiter(min(limits.rate_limit, _LARGEST))
            width, overall = min(limits.width, _LARGEST), limits.concurrency and min(limits.concurrency, _LARGEST)
            _register(queue, worker_concurrency=width, global_concurrency=overall, limiter=limiter)
            self._limits[queue] = limits

    def drop_jobs(self, run: str) -> None:
        """Those that wait would each use up a start of the queue's rate limit, at the next run's cost."""
        found = DBOS.list_workflows(workflow_id_prefix=f"{run} ", status=list(WAITING), load_input=False)
        if found:
            DBOS.cancel_workflows([one.workflow_id for one in found])

    def _options(self, queue: str, id_: str) -> EnqueueOptions:
        return {"workflow_name": _NAME, "queue_name": queue, "workflow_id": id_, "app_version": FORMAT}

    def _send(self, options: EnqueueOptions, order: Order) -> None:
        DBOS.enqueue_workflow_with_options(options, None, msgspec.to_builtins(order))
        self.waker.sent(options["queue_name"])

    def schedule(self, wanted: Mapping[str, Schedule]) -> None:
        """These are then all the schedules. One that is unchanged keeps its next time."""
        known = {one["schedule_name"]: one for one in DBOS.list_schedules()}
        for name in known.keys() - wanted.keys():
            DBOS.delete_schedule(name)
        entries: list[Any] = [
            {
                "schedule_name": name,
                "workflow_fn": _work,
                "schedule": one.cron,
                "cron_timezone": one.timezone,
                "context": msgspec.to_builtins(one.tick),
                "queue_name": TICKS,
            }
            for name, one in wanted.items()
        ]
        DBOS.apply_schedules(entries)

    # Looking

    def standing(self, id_: str) -> Standing | None:
        found = DBOS.get_workflow_status(id_)
        return Standing(found.status in _ENDED, found.output) if found else None

    def run_order(self, id_: str) -> RunOrder | None:
        found = DBOS.get_workflow_status(id_)
        return next(iter(_run_orders([found] if found else [])), None)

    def waiting_runs(self, limit: int) -> list[RunOrder]:
        return _run_orders(DBOS.list_workflows(queue_name=RUNS, status=list(WAITING), limit=limit, sort_desc=True))

    def depths(self) -> Counter[tuple[str, bool]]:
        """By queue, and by whether they are waiting, how many orders have not ended."""
        found = DBOS.list_workflows(status=[*WAITING, "PENDING"], load_input=False, load_output=False)
        return Counter((one.queue_name or "", one.status in WAITING) for one in found)

    # Upkeep

    def recover(self, worker: str) -> int:
        """Puts what that worker had back in the queues."""
        return len(DBOS.recover_workflows([worker]))

    def prune(self, older: timedelta) -> None:
        before = (datetime.now(UTC) - older).isoformat()
        bare: dict[str, Any] = {"load_input": False, "load_output": False}
        while found := DBOS.list_workflows(status=_ENDED, completed_before=before, limit=500, **bare):
            DBOS.delete_workflows([one.workflow_id for one in found])


def job_queue(scope: str, step: str) -> str:
    return " ".join(("jobs", *scope.split("\n"), step))


def _run_orders(found: Sequence[Any]) -> list[RunOrder]:
    orders = (msgspec.convert(one.input["args"][1], Order) for one in found)
    return [order for order in orders if isinstance(order, RunOrder)]


def _address(folder: Path, url: str | None) -> str:
    if url:
        return "postgresql://" + url.partition("://")[2]
    path = private_file(folder / FOLDER, "queue.db")
    with closing(sqlite3.connect(path, timeout=60)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    return f"sqlite:///{path}"


def _register(name: str, **limits: Any) -> None:
    DBOS.register_queue(name, polling_interval_sec=POLL, on_conflict="always_update", **limits)


def _limiter(per_second: float) -> dict[str, float]:
    """A whole number of starts in a period of at least a second, as DBOS looks only a few times in one."""
    limit = math.ceil(per_second)
    return {"limit": limit, "period": limit / per_second}
