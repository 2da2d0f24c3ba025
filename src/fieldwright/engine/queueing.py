"""A queued step, as its run sees it: the input becomes jobs, and what they made goes on in the input's order."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice, repeat

from fieldwright.engine.covering import rows_beyond
from fieldwright.engine.cutting import Piles, job_numbers
from fieldwright.engine.duty import Driver, Ticket
from fieldwright.engine.job_format import Briefing, Result, Work, briefing_name, restored, stored
from fieldwright.engine.parcels import TURN, Sorter, batch_of, numbered, parcels_of, read_parcels
from fieldwright.engine.stage import Stage
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.errors import UNFINISHED, Abort
from fieldwright.records.spool import Spool
from fieldwright.steps.base import Dropped
from fieldwright.steps.marks import Mark, digest
from fieldwright.store.failures import Failure
from fieldwright.store.jobs import Pending

SHARE, LEAST_SHARE = 64, 256  # without a `batch_size`, a job has such a part of the rows that are left, and of all
IN_QUEUE = 200  # jobs of one step that are sent and have not ended
HALTING = 60  # seconds that an aborted run waits for the jobs under way


def identity_of(stage: Stage) -> str | None:
    name = getattr(stage.step.config, "connector", None)
    return getattr(stage.execution.connector(name), "identity", None) if name else None


class Queued:
    def __init__(self, stage: Stage, driver: Driver) -> None:
        settings = stage.definition.settings
        assert settings.queue is not None
        self._stage, self._step, self._execution, self._driver = stage, stage.step, stage.execution, driver
        self._queue, self._batch_size, self._abort_after = settings.queue, settings.batch_size, settings.abort_after
        self._jobs, self._run, self._path = stage.execution.store.jobs, stage.execution.number, stage.run.path
        self._sent: dict[int, Pending] = {}
        self._covered: Counter[str] = Counter()  # rows that are in the jobs of a worker who had the run before
        self._output = Sorter()
        self._proven, self._failed = not self._abort_after, 0

    def stream(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        stage, held, rows = self._stage, Spool[Batch](), 0
        for batch in batches:
            batch = replace(batch.detached(), unreadable=[], tags=batch.tags | {TURN: range(rows, rows + len(batch))})
            held.add(numbered(batch, self._batch_size))
            rows += len(batch)
        self._execution.step = stage.label
        if self._execution.session.holds:  # records wait for a later flow, which only this process knows
            yield from stage.stream(held.drain())
            return
        with closing(held), closing(self._through_jobs(held, rows)) as piles:
            stage.go_on_from(self._proven, self._failed)
            self._execution.session.refresh()
            for batch in stage.stream(numbered(batch_of(part), self._batch_size) for part in piles.staying()):
                self._output.add(parcels_of(batch))
        output = self._output.drain()
        while part := list(islice(output, stage.run.rows_at_once)):
            yield batch_of(part)

    def _through_jobs(self, held: Spool[Batch], rows: int) -> Piles:
        earlier = self._jobs.of_step(self._run, self._path) if self._execution.again else []
        try:
            if self._step.has_ties():
                self._get_ready(held, again=bool(earlier))
            self._jobs.put(self._run, briefing_name(self._path), stored(self._briefing()), secret=True)
            if earlier:
                held = self._beyond(earlier, held)
            piles = Piles(map(parcels_of, held), job_numbers(self._ties(held), self._sizes(rows)))
            for parcels in piles.jobs():
                self._collect(wait=False)
                while self._is_full():
                    self._collect()
                work = Work(parcels=list(map(tuple, parcels)), proven=self._proven, failed=self._failed)
                self._send(self._jobs.add(self._run, self._path, len(parcels), stored(work)))
            while self._sent:
                self._collect()
        except UNFINISHED:
            if self._execution.duty is None:
                self._halt()
            raise
        except BaseException:
            self._halt()
            raise
        return piles

    # Cutting

    def _admitted(self, batch: Batch) -> Sequence[int]:
        """The rows that `if` lets into the step. The job asks again, and fails those for which it raises."""
        condition, places = self._stage.condition, []
        if condition is None:
            return range(len(batch))
        for i, record, index in batch.numbered():
            with suppress(Exception):
                places += [i] * bool(condition(record, index))
        return places

    def _get_ready(self, held: Spool[Batch], again: bool) -> None:
        if self._stage.condition is None:
            return self._step.before_jobs(held, again)
        with closing(Spool[Batch]()) as admitted:
            for batch in held:
                if places := self._admitted(batch):
                    admitted.add(batch.take(places))
            self._step.before_jobs(admitted, again)

    def _ties(self, held: Spool[Batch]) -> Iterator[Sequence[Hashable]]:
        for batch in held:
            self._execution.checkpoint()
            places = self._admitted(batch) if self._step.has_ties() else ()
            found = dict(zip(places, self._step.ties(batch.take(places)), strict=True)) if places else {}
            yield from (found.get(i, ()) for i in range(len(batch)))

    def _sizes(self, rows: int) -> Iterator[int]:
        """The first job is small, as it runs alone. So are the last, to end together."""
        if self._batch_size or self._queue.rate_limit:
            yield from repeat(self._batch_size or 1)
        size, left = self._step.smallest_job, rows
        while True:
            yield size
            left -= size
            size = min(max(left // SHARE, rows // LEAST_SHARE, self._step.smallest_job), CHUNK)

    def _briefing(self) -> Briefing:
        execution, run = self._execution, self._stage.run
        return Briefing(
            run=str(execution.report.run),
            flows=list(execution.options.flows),
            variables=execution.definition.variables,
            arguments=execution.arguments,
            input=execution.initial_data if "initial_data" in run.names else execution.initial_data and {},
            instance_env=execution.instance_env,
            secrets=execution.secrets.known(),
            identity=identity_of(self._stage),
            cursor=run.namespace["cursor"],
            wanted_key=None if run.wanted_key is None else list(run.wanted_key),
            heard=run.heard,
            rebases=self._stage.rebases,
            consumed=run.consumed,
            pruned=list(execution.session.pruned),
            references=execution.session.references,
            lists_changes=bool(execution.change_listeners),
            step=self._step.for_jobs(),
        )

    # After a takeover

    def _beyond(self, earlier: list[Pending], held: Spool[Batch]) -> Spool[Batch]:
        """Sees the earlier jobs to their end, as a new one might race with them. Gives the rows they lacked."""
        had: list[tuple[Mark, str]] = []
        for job in earlier:
            had += ((p.mark, digest(p.record)) for p in read_parcels(self._jobs.input(job.number)["parcels"]))
            self._send(job)
        self._covered.update(mark.content for mark, _ in had)
        while self._sent:
            self._collect()
        rest = rows_beyond(self._stage, held, had, self._covered)
        for batch in self._stage.leftovers(()):
            self._output.add(parcels_of(batch))
        self._stage.run.count("read", self._covered.total())  # they have left the source since
        return rest

    # Sending and collecting

    def _is_full(self) -> bool:
        """Until a step has had a success its jobs go one by one, so that a wrong password is tried once."""
        if not self._proven and self._sent:
            delayed = sum(job.size for job in self._sent.values() if job.wait > 0)
            return any(job.wait <= 0 for job in self._sent.values()) or self._failed + delayed >= self._abort_after
        return len(self._sent) >= IN_QUEUE

    def _send(self, job: Pending) -> None:
        self._sent[job.number] = job
        self._driver.send(Ticket(self._run, self._path, job.number), self._queue, max(job.wait, 0))

    def _collect(self, wait: bool = True) -> None:
        self._execution.checkpoint()
        if not (done := self._jobs.done(list(self._sent))) and wait:
            self._driver.wait()
        for number in done:
            size, result = self._sent[number].size, self._take(number)
            self._stage.progress(size - len(result.deferred))
            if result.error:
                self._execution.checkpoint(writing=True)
                raise Abort(result.error)
            if result.again and (job := self._jobs.pending(result.again)):
                self._send(job)
            else:  # a later run came between, and the job was dropped for the sake of its newer rows
                self._covered.subtract(result.deferred)
            self._proven |= result.proven
            self._failed += len(result.failures)
            if not self._proven and self._failed >= self._abort_after:
                last = result.failures[-1]
                raise self._stage.hopeless(f"{last['position']}: {last['message']}")

    def _take(self, number: int) -> Result:
        """Makes the job's work the run's own."""
        execution, stage = self._execution, self._stage
        result = restored(Result, self._jobs.result(number))
        del self._sent[number]
        stage.run.report.counts.update(result.counts)
        stage.run.report.skips.update(result.skips)
        execution.adopt([restored(Failure, failure) for failure in result.failures], result.lines)
        execution.made.update(result.made)
        execution.session.rewritten.update({tuple(field): count for field, count in result.rewritten})
        execution.session.references |= result.references
        for note in result.notes:
            execution.note(note)
        for listener in execution.change_listeners if result.changes else ():
            listener(result.changes)
        for dropped in result.dropped:
            stage.outcomes.tell_later_steps(Dropped(*dropped))
        self._step.take_from_job(result.step)
        self._output.add(read_parcels(result.parcels))
        return result

    def _halt(self) -> None:
        """The report must have what the jobs under way still write."""
        deadline = time.monotonic() + HALTING
        with suppress(*UNFINISHED):
            begun = set(self._jobs.halt(self._run))
            self._sent = {number: job for number, job in self._sent.items() if number in begun}
            while self._sent and time.monotonic() < deadline:
                for number in self._jobs.done(list(self._sent)):
                    self._take(number)
                self._driver.wait()
