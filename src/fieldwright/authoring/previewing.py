"""The first records that a step emits, found as a plan finds them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from fieldwright.authoring.cases import find_flow
from fieldwright.engine.execution import Execution
from fieldwright.engine.flows import flow_runs
from fieldwright.engine.options import Options
from fieldwright.engine.report import Report
from fieldwright.engine.stage import Stage
from fieldwright.pipeline.definition import Definition, Flow, StepDefinition
from fieldwright.pipeline.loading import line_of, read_definition
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort, SetupError
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.records.values import without_bookkeeping
from fieldwright.steps.read import ReadSettings


def unfinished(path: str, env: str | None) -> Definition:
    """A pipeline whose steps may still have mistakes."""
    definition, findings = read_definition(path, env)
    if definition is None or not all(one and one.config for one in definition.connectors.values()):
        raise SetupError(findings)
    return definition


def up_to(path: str, env: str | None, flow: str | None, step: str) -> Definition:
    """The pipeline as far as this step. The later ones are still being written, so their mistakes do not count."""
    definition, findings = read_definition(path, env)
    if definition is None:
        raise SetupError(findings)
    try:
        found = find_flow(definition, flow, step, definition.where)
    except SetupError as error:
        raise SetupError([*findings, *error.findings]) from None
    steps = found.steps[: [one.label for one in found.steps].index(step) + 1]
    own, marks = steps[-1].where.path, definition.where.marks
    last = max(mark.line for place, mark in marks.items() if place[: len(own)] == own)
    inside = [mark.line for place, mark in marks.items() if place[:1] == own[:1]]
    if blocking := [one for one in findings if not last < line_of(one)[1] <= max(inside)]:
        raise SetupError(blocking)
    return replace(definition, flows=[Flow(found.name, steps)])


def first_batches(execution: Execution, limit: int, wanted: Needs = EVERYTHING) -> Iterator[Batch]:
    """What the last step of a plan's only flow makes of the first `limit` rows."""

    def bounded(stage: Stage, batches: Iterator[Batch]) -> Iterator[Batch]:
        left = limit
        for batch in batches:
            yield batch.take(range(min(left, len(batch))))
            if (left := left - len(batch)) <= 0:
                return

    [run] = flow_runs(execution)
    run.taps.append(bounded)
    for stage in run.stages:
        stage.keeps = True
    run.stages[-1].run.consumed = True
    run.stages[-1].run.needs |= wanted
    run.start()
    return run.stream(run.opening(), 0)


def limited(definition: Definition, flow: Flow, limit: int) -> Definition:
    return replace(definition, flows=[Flow(flow.name, [_limited(step, limit) for step in flow.steps])])


def emitted(definition: Definition, limit: int, arguments: Mapping[str, Any]) -> Report:
    """`Report.records` has what the last step makes of the first `limit` rows."""
    [flow] = definition.flows
    execution = Execution(limited(definition, flow, limit), "plan", Options(arguments), planning=True)

    def work() -> None:
        records = (record for batch in first_batches(execution, limit) for record in batch.records())
        execution.report.records = execution.secrets.masked(without_bookkeeping(list(islice(records, limit))))

    report = execution.perform(work)
    if report.error:
        raise Abort(report.error)
    if not report.records:
        why = next((f": {one['position']}: {one['message']}" for one in report.failures), "")
        raise Abort(f"the step {flow.steps[-1].label} emitted no records{why}")
    return report


def _limited(step: StepDefinition, limit: int) -> StepDefinition:
    if not isinstance(config := step.config, ReadSettings):
        return step
    most = limit if config.limit is None else min(limit, config.limit)
    return replace(step, config=config.model_copy(update={"limit": most, "incremental": None}))
