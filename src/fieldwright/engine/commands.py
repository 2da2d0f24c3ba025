"""What `run`, `plan`, `retry` and `undo` do inside an execution."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from fieldwright.engine import staging
from fieldwright.engine.duty import Driver
from fieldwright.engine.ending import abandon, conclude, release
from fieldwright.engine.execution import Execution
from fieldwright.engine.flows import FlowRun, each_flow, flow_runs
from fieldwright.engine.replaying import Postponed, Replaying, keep_context, keep_input
from fieldwright.engine.undoing import take_back
from fieldwright.records.errors import UNFINISHED, Abort, Cancelled, SkipRun, ZBSPipelineException
from fieldwright.sync import settling


def _recover(execution: Execution) -> None:
    if next(execution.store.journal.unsettled(), None):
        settling.recover(execution.session, execution.destinations())
    if execution.again:
        settling.recall_writes(execution.session)


def _driver(execution: Execution) -> Driver | None:
    if execution.planning or not any(step.settings.queue for flow in execution.definition.flows for step in flow.steps):
        return None
    if execution.duty:
        return execution.duty.driver
    from fieldwright.engine.local import LocalDriver

    return execution.enter_context(closing(LocalDriver(execution.definition)))


def _refuse_unplanned(execution: Execution) -> None:
    definition = execution.definition
    if definition.require_plan and not execution.planning:
        remedy = f"Save one with `fieldwright plan {definition.file} --out PLAN`, and apply it with `run --plan PLAN`."
        raise Abort(f"the environment {definition.environment} has require_plan, so it takes only a saved plan", remedy)


def run(execution: Execution) -> None:
    try:
        _run(execution)
    except (*UNFINISHED, SkipRun, Cancelled, ZBSPipelineException):
        raise
    except Exception as error:
        keep_input(execution, error)
        raise
    finally:
        keep_context(execution)


def _run(execution: Execution) -> None:
    _refuse_unplanned(execution)
    _recover(execution)
    execution.driver = _driver(execution)
    runs, batch = flow_runs(execution), execution.options.batch
    postponed, replaying = Postponed(execution, runs), Replaying(execution, runs)
    try:
        if batch is None:
            each_flow(runs, FlowRun.read_live)
            release(execution, runs)
            postponed.replay(replaying)
        else:
            details = execution.store.batches.details(batch)
            each_flow(runs, lambda flow: staging.feed(execution, flow, details))
        conclude(execution, runs)
    except BaseException:
        abandon(runs)
        raise
    if not execution.planning:
        execution.store.failures.close(replaying.closed)
        # The source has been read afresh, and what is still unreadable in it has been set aside afresh.
        whole = [flow.name for flow in runs if flow.began and not flow.state.partly_read]
        execution.store.failures.supersede_unreadable(execution.number, whole)


def plan(execution: Execution) -> None:
    options, outputs = execution.options, []
    if options.out:
        from fieldwright.engine.saved_plan import PlanWriter

        outputs.append(PlanWriter(execution, options.out).complete)
    if options.report:
        from fieldwright.engine import signoff

        outputs.append(signoff.following(execution, options.report))
    run(execution)
    for complete in outputs:
        complete()


def apply_plan(execution: Execution, file: str | Path) -> None:
    from fieldwright.engine.saved_plan import PlanApplier

    _recover(execution)
    PlanApplier(execution, file).apply()


def retry(execution: Execution, run_id: str | None, only_harmless: bool = False) -> None:
    _refuse_unplanned(execution)
    _recover(execution)
    store, runs = execution.store, flow_runs(execution)
    number = None if run_id is None else store.runs.named(run_id).number
    replaying = Replaying(execution, runs)
    failures = store.failures.pending(["open", "unreadable"], number)
    replaying.replay(failure for failure in failures if failure.harmless or not only_harmless)
    conclude(execution, runs)
    store.failures.close(replaying.closed)
    if not replaying.closed:
        execution.note("there is nothing to retry")


def undo(execution: Execution, run_id: str | None) -> None:
    _recover(execution)
    if execution.again and (done := execution.store.runs.undone_by(str(execution.report.run))):
        execution.report.undoes = done.id  # the latest run to undo is now the one before
    else:
        take_back(execution, run_id)
