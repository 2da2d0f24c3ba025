"""What follows the last batch of a run: records that waited, pruning, and committing or giving up."""

from __future__ import annotations

from fieldwright.engine.execution import Execution
from fieldwright.engine.flows import FlowRun
from fieldwright.sync.waiting import WaitingRoom


def release(execution: Execution, runs: list[FlowRun]) -> None:
    """Syncs the records that waited for later flows, and sends them on through their own."""
    session = execution.session
    while session.waiters:
        waiters, session.waiters, later = session.waiters, [], session.later
        session.later = {}
        WaitingRoom(session, waiters).settle()
        for run in runs:
            for n, stage in enumerate(run.stages):
                if stage in run.started and (batches := list(stage.leftovers(stage.step.released()))):
                    run.drive(batches, n + 1)
        session.later = later


def abandon(runs: list[FlowRun]) -> None:
    for stage in (stage for run in runs for stage in run.started):
        stage.step.abandon()


def conclude(execution: Execution, runs: list[FlowRun]) -> None:
    """Nothing that could still fail comes after the first output file is replaced."""
    release(execution, runs)
    stages = [stage for run in runs for stage in run.stages if stage in run.started]
    for stage in reversed(stages):  # records that refer to others are pruned before those
        execution.step = stage.label
        stage.step.settle()
    execution.flush()
    for stage in sorted(stages, key=lambda stage: stage.step.source):  # cursors and files move last
        if stage.step.source or not execution.planning:
            stage.step.commit()
    for run in runs:
        if run.began and not run.state.cut_short:
            run.state.memory.put_many({"last_execution_date": run.began})
