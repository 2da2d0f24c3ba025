"""What the engine needs from whoever hands out its runs and jobs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from fieldwright.pipeline.settings import QueueSettings
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record
from fieldwright.sync.session import Session

MOST_DEATHS = 5  # of the workers that one run or job may have had
TEXTS = "texts"  # the working note with the files of the pipeline, as they were when the run began


class Ticket(NamedTuple):
    """Names a job in the store."""

    run: int
    step: str
    job: int


class Worker(Protocol):
    @property
    def id(self) -> str | None:
        """None in `fieldwright run`, which nobody takes over."""

    def check(self) -> None:
        """Raises `Relinquished` once the process must leave its work."""


class Driver(Protocol):
    """Sees to it that `Benches.execute` is called for each ticket, here or elsewhere, within the queue's limits."""

    def send(self, ticket: Ticket, queue: QueueSettings, wait: float) -> None:
        """A ticket that has been sent before is ignored."""

    def wait(self) -> None:
        """Returns when a job may have ended."""


@dataclass
class Duty:
    """What a run has if a worker has taken it from the queue."""

    run: str
    trigger: str
    worker: Worker
    driver: Driver
    instance_env: Record = field(default_factory=dict)
    awaited: bool = False  # a caller waits for its end, and so learns if it fails
    delivered: bool = False  # its input and arguments came by a webhook whose caller will not send them again


class Changed(Exception):
    """The run was begun with other `texts`, and must go on with those."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        super().__init__()
        self.texts = texts


class Ended(Exception):
    """The run is in the history already."""


def refuse_deadly(deaths: int, what: str) -> None:
    if deaths >= MOST_DEATHS:
        remedy = "See their logs. If they ran out of memory, give the steps a batch_size."
        raise Abort(f"{deaths} workers have died while they had this {what}", remedy)


class Noting(Protocol):
    session: Session
    again: bool


class Notes:
    """The port `WorkNotes`."""

    def __init__(self, host: Noting, step: str) -> None:
        self._host, self._step = host, step

    def _place(self, name: str) -> tuple[int, str]:
        return self._host.session.run, f"{self._step} {self._host.session.job} {name}"

    def get(self, name: str) -> Any:
        return self._host.session.store.jobs.get(*self._place(name)) if self._host.again else None

    def names(self) -> list[str]:
        return self._host.session.store.jobs.names(*self._place("")) if self._host.again else []

    def put(self, name: str, value: Any) -> None:
        """Always encrypted: the answer to a login is noted before anything shows that it holds a token."""
        self._host.session.store.jobs.put(*self._place(name), value, secret=True)

    def forget(self, name: str) -> None:
        self._host.session.store.jobs.forget(*self._place(name))
