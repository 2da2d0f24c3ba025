"""Runs a test case through the real engine, with stand-ins for all that would connect."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from fieldwright.authoring.cases import CONNECTING, Case
from fieldwright.authoring.stubs import LookupStub, NeedsStub
from fieldwright.engine.execution import Execution
from fieldwright.engine.flows import FlowRun
from fieldwright.engine.options import Options
from fieldwright.engine.outcomes import Outcomes
from fieldwright.engine.report import Report
from fieldwright.pipeline.definition import Definition, StepDefinition
from fieldwright.records.batch import Batch
from fieldwright.records.settings import Settings, listed
from fieldwright.records.values import ABSENT, ERROR, Record, copied, without_bookkeeping
from fieldwright.steps.base import Step
from fieldwright.steps.sync.step import SyncStep
from fieldwright.steps.sync.transform_map import TransformMapStep
from fieldwright.store.store import Store


def run_case(definition: Definition, case: Case) -> Report:
    """`Report.records` has what would reach the destination. Raises `NeedsStub`."""
    settings, lacking = case.settings, list[NeedsStub]()
    flow = replace(case.flow, steps=[_offline(step, settings.stubs) for step in case.flow.steps])
    options = Options(settings.arguments, settings.input)
    execution = _Offline(replace(definition, flows=[flow]), "plan", options, planning=True)
    execution.resolver = lambda lookup: LookupStub(lookup, case)

    def work() -> None:
        records = copied(listed(settings.input))
        try:
            run = FlowRun(execution, flow)
            for stage in run.stages:
                stage.outcomes = _NoWaiting(stage.run, stage.definition)
            run.start()
            for batch in run.stream([Batch.read("input", range(1, len(records) + 1), records, marked=True)], 0):
                execution.report.records += [without_bookkeeping(one, keep=ERROR) for one in batch.records()]
        except NeedsStub as error:
            lacking.append(error)

    report = execution.perform(work)
    if lacking:
        raise lacking[0]
    return report


class _Offline(Execution):
    @cached_property
    def store(self) -> Store:
        store = Store(self.scratch(), self.definition.scope, self.secrets, {}, create=False)
        self.callback(store.close)
        return store

    def connector(self, name: str) -> Any:
        return _Unplugged(name)


class _Unplugged:
    """Stands for a connector and for its `env`, so that only code which really uses one is stopped."""

    scans = 0

    def __init__(self, name: str) -> None:
        self._name = name

    def environment(self) -> _Unplugged:
        return self

    def __getattr__(self, name: Any) -> Any:
        remedy = "Use a lookup in place of env, or test another step."
        raise NeedsStub(f"the case would connect to {self._name}, and tests run offline", remedy)

    __getitem__ = __getattr__


class _NoWaiting(Outcomes):
    def decide(self, problem: Any, attempt: int | None) -> Any:
        return super().decide(problem, None)


class _StandIn(Settings):
    result: Any
    into: str | None


class _Withheld(Step[_StandIn]):
    def process(self, batch: Batch) -> Iterator[Batch]:
        result, into = self.config.result, self.config.into
        if result is ABSENT:
            self.run.host.withhold(self.run.label)
            return iter([batch])
        return self.each(batch, lambda record, _: record | {into: copied(result)} if into else copied(result))


class _Unsynced(SyncStep):
    def process(self, batch: Batch) -> Iterator[Batch]:
        yield batch


class _MappingOnly(TransformMapStep, _Unsynced):
    """Where a `transform_map` hands its records to the sync, `_Unsynced` takes them."""


def _offline(step: StepDefinition, stubs: Record) -> StepDefinition:
    if step.kind is TransformMapStep:
        return replace(step, kind=_MappingOnly)
    if step.settings.type not in CONNECTING and not step.kind.destination:
        return step
    config = _StandIn(result=stubs.get(step.label, ABSENT), into=getattr(step.config, "into", None))
    return replace(step, kind=_Withheld, config=config)
