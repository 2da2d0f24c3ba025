"""Keeps a request that must not be repeated from being sent again by the worker that takes a run over."""

from __future__ import annotations

from collections import Counter

from fieldwright.connectors.http.client import Client
from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError
from fieldwright.steps.context import WorkNotes
from fieldwright.steps.http.job import IN_DOUBT, Job
from fieldwright.steps.http.receipts import as_kept, as_reply
from fieldwright.steps.marks import Mark, Missing, digest, mark_in


class Once:
    """A request is noted before it leaves, and its answer when that comes.

    The note's slot has the row's content, which of that row's requests it is, the row's spot, and the record.
    """

    def __init__(self, notes: WorkNotes, client: Client) -> None:
        self._notes, self._client = notes, client
        self._met: Counter[str] = Counter()  # how many requests each row has had
        self._free: dict[str, list[str]] = {}  # for each row, the slots of requests that the server did not take

    def begin_job(self) -> None:
        self._met, self._free = Counter(), {}

    def _read_notes(self) -> None:
        slots = [slot.split() for slot in self._notes.names()]
        self._earlier = {(content, int(n)): " ".join((content, n, *rest)) for content, n, *rest in slots}
        self._missing = Missing((Mark(content, spot), record) for content, _, spot, record in slots)

    def recall(self, batch: Batch, job: Job) -> None:
        """Gives the job its slot and, if it has been sent, what came of that."""
        assert job.call is not None
        if not self._met:
            self._read_notes()
        (content, spot), record = mark_in(batch, job.i), digest(job.record)
        is_known = self._missing.meet(content)
        if not is_known and (former := self._missing.same(spot, record)):
            content, is_known = former, True
        if self._free.get(content):
            job.slot = self._free[content].pop()
            return
        self._met[content] += 1
        earlier = self._earlier.pop((content, self._met[content]), None)
        job.slot = earlier or f"{content} {self._met[content]} {spot} {record}"
        if earlier and (kept := self._notes.get(earlier)):
            job.left, job.reply = True, as_reply(kept, job.call, self._client)
        elif earlier or (not is_known and self._missing.has(spot)):
            why = "was under way when" if earlier else "is for a row that has changed, or moved, since"
            message = f"{self._client.label(job.call.method, job.call.url)} {why} its worker stopped"
            job.left, job.error = True, RecordError(message, IN_DOUBT, source="http", final=True)

    def leaves(self, job: Job) -> None:
        self._notes.put(job.slot, {})

    def ended(self, job: Job) -> None:
        if not job.left:
            self._notes.forget(job.slot)
        elif job.reply and job.error is None and job.part is None and job.pager is None:
            self._notes.put(job.slot, as_kept(job.reply))

    def failed(self, job: Job) -> None:
        """The step is done with the job, so the row's next attempt may have its slot."""
        if job.slot and not job.left:
            self._free.setdefault(job.slot.partition(" ")[0], []).append(job.slot)
