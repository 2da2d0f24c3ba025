"""A queued step, as a job sees it."""

from __future__ import annotations

from dataclasses import replace

from fieldwright.engine.duty import Ticket, Worker, refuse_deadly
from fieldwright.engine.execution import Execution
from fieldwright.engine.flows import flow_runs
from fieldwright.engine.job_format import Briefing, Result, Work, briefing_name, restored, stored
from fieldwright.engine.options import Options
from fieldwright.engine.parcels import batch_of, numbered, parcels_of, read_parcels
from fieldwright.engine.queueing import identity_of
from fieldwright.engine.stage import Attempt, Stage
from fieldwright.pipeline.definition import Definition
from fieldwright.records.errors import Abort, Cancelled, Relinquished
from fieldwright.records.values import Record
from fieldwright.steps.base import Dropped
from fieldwright.store.failures import Failure
from fieldwright.store.jobs import Claim
from fieldwright.store.store import Store
from fieldwright.sync import settling


class Bench(Execution):
    """One queued step of one run, with its connections open, for one job after the other."""

    def __init__(self, definition: Definition, store: Store, worker: Worker, ticket: Ticket) -> None:
        self._briefing = briefing = restored(Briefing, store.jobs.get(ticket.run, briefing_name(ticket.step)))
        options = Options(arguments=briefing.arguments, input=briefing.input, flows=briefing.flows)
        super().__init__(replace(definition, variables=briefing.variables), "run", options)
        self.store, self.worker, self.number, self._path = store, worker, ticket.run, ticket.step
        self.report.run = self.instance["id"] = briefing.run
        self.instance_env.update(briefing.instance_env)
        for secret in briefing.secrets:
            self.secrets.add(secret)
        self._open_session()
        self._result = Result()
        self._stage: Stage | None = None
        self._diverted = self._keep
        if briefing.lists_changes:
            self.change_listeners.append(lambda changes: self._result.changes.extend(changes))

    def _started(self) -> Stage:
        briefing = self._briefing
        [stage] = [stage for flow in flow_runs(self) for stage in flow.stages if stage.run.path == self._path]
        if (identity := identity_of(stage)) != briefing.identity:
            message = (
                f"on the worker {self.worker_id}, step {stage.label} points at {identity}, not {briefing.identity}"
            )
            raise Abort(message, "Give all workers the same .env.")
        run, stage.rebases = stage.run, briefing.rebases
        run.namespace["cursor"], run.wanted_key = briefing.cursor, briefing.wanted_key
        run.heard, run.consumed, run.opens = briefing.heard, briefing.consumed, False
        stage.outcomes.tell_later_steps = self._dropped
        stage.step.start()
        self.callback(stage.step.close)
        stage.step.as_job(briefing.step)
        self.session.pruned.update(briefing.pruned)
        self.session.references |= briefing.references
        return stage

    def _keep(self, failures: list[Failure], lines: list[Record]) -> None:
        self._result.failures += map(stored, failures)
        self._result.lines += lines

    def _dropped(self, dropped: Dropped) -> bool:
        if self._briefing.heard:
            self._result.dropped.append(tuple(dropped))
        return False

    def _check_standing(self) -> None:
        owner, stop = self.store.jobs.standing(self.session.job)
        if owner != owner_name(self.worker):
            raise Relinquished("the job has passed to another worker, or its run has ended")
        if stop:
            raise Cancelled("the run is stopping")

    def execute(self, job: int, claim: Claim, given: Record) -> tuple[Result, Work | None, float]:
        """Also gives the work that is left for another attempt, and the seconds until that."""
        work, report = restored(Work, given), self.report
        self.session.job, self.session.written_before, self.again = job, {}, claim.is_again
        self._result, self._checked = Result(), 0
        result, attempt = self._result, Attempt(work.attempt, None if work.due is None else set(work.due))
        with self._reporting():
            if claim.is_again:
                settling.recover(self.session, self.destinations())
                settling.recall_writes(self.session)
            refuse_deadly(claim.deaths, "job")
            self._stage = stage = self._stage or self._started()
            self._process(stage, work, attempt)
            result.step, result.proven = stage.step.job_account(), stage.is_proven
        self.flush()
        result.error, result.notes, result.references = report.error, report.notes, self.session.references
        result.rewritten = [list(pair) for pair in self.session.rewritten.items()]
        self.session.rewritten.clear()
        result.made, self.made = dict(self.made), type(self.made)()
        for step in report.steps:
            result.counts |= step.counts
            result.skips |= step.skips
            step.counts.clear()
            step.skips.clear()
        return result, None if result.error else self._left(work, attempt), attempt.wait

    def _process(self, stage: Stage, work: Work, attempt: Attempt) -> None:
        stage.attempt, stage.run.repeating = attempt, work.attempt > 0
        stage.go_on_from(work.proven, work.failed)
        if work.attempt or self.again:
            self.session.refresh()
        batch = numbered(batch_of(read_parcels(work.parcels)), stage.definition.settings.batch_size)
        for made in stage.stream([batch]):
            self._result.parcels += map(tuple, parcels_of(made))

    def _left(self, work: Work, attempt: Attempt) -> Work | None:
        if not attempt.deferred or self._stage is None:
            return None
        deferred = [parcel for parcel in read_parcels(work.parcels) if parcel.turn in attempt.deferred]
        self._result.deferred = [parcel.digest for parcel in deferred]
        later = Work(parcels=list(map(tuple, deferred)), proven=self._result.proven, attempt=work.attempt + 1)
        if self._stage.step.sees_batch:
            later.parcels, later.due = work.parcels, sorted(attempt.deferred)
        return later


def owner_name(worker: Worker | None) -> str:
    return (worker and worker.id) or "local"
