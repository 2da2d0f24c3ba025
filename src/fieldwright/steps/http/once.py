"""Keeps a request that must not be repeated from being sent again by the worker that takes a run over."""

from __future__ import annotations

from fieldwright.connectors.http.client import Client
from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError
from fieldwright.steps.context import WorkNotes
from fieldwright.steps.http.digests import digest
from fieldwright.steps.http.job import IN_DOUBT, Job
from fieldwright.steps.http.receipts import as_kept, as_reply


class Once:
    """A request is noted before it leaves, and its answer when that comes.

    It is known by the row as it was read, since a mapping may put the time into it, and rows may move in their source.
    """

    def __init__(self, notes: WorkNotes, client: Client) -> None:
        self._notes, self._client = notes, client
        self._met: dict[str, int] = {}  # how many requests each row has had
        self._free: dict[str, list[str]] = {}  # for each row, the slots of requests that the server did not take

    def begin_job(self) -> None:
        self._met, self._free = {}, {}

    def recall(self, batch: Batch, job: Job) -> None:
        """Gives the job its slot and, if it has been sent, what came of that."""
        assert job.call is not None
        row = digest(batch.origin.kept(batch.index[job.i]))
        if self._free.get(row):
            job.slot = self._free[row].pop()
        else:
            self._met[row] = self._met.get(row, 0) + 1
            job.slot = f"{row} {self._met[row]}"
        if (kept := self._notes.get(job.slot)) is None:
            return
        job.left = True
        if kept:
            job.reply = as_reply(kept, job.call, self._client)
        else:
            message = f"{self._client.label(job.call.method, job.call.url)} was under way when its worker stopped"
            job.error = RecordError(message, IN_DOUBT, source="http", final=True)

    def leaves(self, job: Job) -> None:
        self._notes.put(job.slot, {})

    def ended(self, job: Job) -> None:
        if not job.left:
            self._notes.forget(job.slot)
            self._free.setdefault(job.slot.partition(" ")[0], []).append(job.slot)
        elif job.reply and job.error is None and job.part is None and job.pager is None:
            self._notes.put(job.slot, as_kept(job.reply))
