"""Streams batches through the steps of each flow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from fieldwright.engine import wiring
from fieldwright.engine.ahead import Ahead
from fieldwright.engine.checkboxes import with_checkboxes
from fieldwright.engine.context import FlowState
from fieldwright.engine.execution import Execution
from fieldwright.engine.forks import keep_no_state
from fieldwright.engine.growing import growing
from fieldwright.engine.sharing import drive_shared
from fieldwright.engine.stage import Stage
from fieldwright.pipeline.definition import Flow
from fieldwright.ports import Inbox
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.errors import Abort, SkipRun
from fieldwright.records.names import suggest
from fieldwright.records.values import ERROR, without_bookkeeping
from fieldwright.steps.read import ReadStep
from fieldwright.store.spaces import Address, Values
from fieldwright.sync.session import Later

Tap = Callable[[Stage, Iterator[Batch]], Iterator[Batch]]


class FlowRun:
    def __init__(self, execution: Execution, flow: Flow) -> None:
        self.execution, self.name = execution, flow.name
        address = Address(scope=execution.definition.scope, name=f"flow {flow.name}")
        self.state = FlowState(flow.name, execution.store.space(Values, address, execution.planning))
        self.stages = [Stage(execution, self.state, step) for step in flow.steps]
        self.started: list[Stage] = []
        self.began: datetime | None = None  # set once it reads its live source
        self.prints = not any(stage.step.destination for stage in self.stages)
        self.taps: list[Tap] = []
        self._streamed: set[Stage] = set()
        wiring.before_start(self.stages, consumed=self.prints or execution.output is not None)

    def start(self, first: int = 0) -> None:
        """Starts the steps from this one on."""
        for stage in reversed(self.stages[first:]):
            if stage not in self.started:
                stage.step.start()
                self.started.append(stage)
                self.execution.callback(stage.step.close)
        wiring.after_start(self.stages, self.started)

    def place_after(self, label: str | None) -> int | None:
        labels = [stage.label for stage in self.stages]
        return 0 if label is None else labels.index(label) + 1 if label in labels else None

    def opening(self) -> list[Batch]:
        given, reads = self.execution.options.input, not self.stages or self.stages[0].step.source
        batch = first_rows(given, reads)
        if given is not None:
            self.state.partly_read = "the run has an input of its own"
        if not reads:
            self.stages[0].run.count("read", len(batch))
        return list(batch.split(CHUNK))

    def stream(self, batches: Iterable[Batch], first: int, last: int | None = None) -> Iterator[Batch]:
        stream = iter(batches)
        if first == 0 and self.stages and (self.execution.duty or self.execution.session.late):
            stream = with_checkboxes(stream, self.stages)
        for n, stage in enumerate(self.stages[first:last], first):
            if first == 0 and stage.step.syncs and self._independent(self.stages[:n]):
                stream = self.execution.ahead = Ahead(stream, self.stages[: n + 1])
            if self._may_wait(n):
                stream = growing(stream, stage)
            stream = self._through(stage, stream)
            for tap in self.taps:
                stream = tap(stage, stream)
        return stream

    def _may_wait(self, n: int) -> bool:
        """Whether this step searches tables, and its input may pile up because nothing has been done about it yet."""
        stage, effects = self.stages[n], any(earlier.step.effect for earlier in self.stages[:n])
        searches = stage.step.syncs or (stage.step.reads and not stage.step.source)
        return bool(searches) and not (effects or self.taps or stage.definition.settings.batch_size)

    def _through(self, stage: Stage, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Only a step's main input becomes jobs: rows that are replayed, or were held back, are few."""
        driver, is_main = self.execution.driver, stage not in self._streamed and not self.execution.session.late
        self._streamed.add(stage)
        if not (driver and is_main and stage.definition.settings.queue) or stage.step.source:
            return stage.stream(batches)
        from fieldwright.engine.queueing import Queued

        return Queued(stage, driver).stream(batches)

    def _independent(self, stages: list[Stage]) -> bool:
        """Whether these steps read a file and map it, touching nothing that the later ones do."""
        if len(stages) < 2 or self.taps or self.execution.errors is not None or any(s.run.heard for s in stages):
            return False
        read = stages[0].step
        reads_files = isinstance(read, ReadStep) and isinstance(self.execution.connector(read.config.connector), Inbox)
        return reads_files and keep_no_state(stages)

    def drive(self, batches: Iterable[Batch], first: int) -> None:
        execution = self.execution
        for batch in self.stream(batches, first):
            if execution.output is not None:
                execution.output += batch.records()
            if self.prints:
                records = batch.records()
                if batch.marked:
                    records = [without_bookkeeping(record, keep=ERROR) for record in records]
                (execution.options.on_records or execution.report.records.extend)(execution.masked_records(records))

    def read_live(self) -> None:
        self.began = datetime.now(UTC)
        self.start()
        drive_shared([] if self.taps else self.stages, lambda: self.drive(self.opening(), 0))


def first_rows(given: Any, reads: bool) -> Batch:
    """The run's input, else one empty record."""
    if given is None or (reads and not isinstance(given, dict)):
        return Batch.read("", ["start"], [{}])
    records = [
        one if isinstance(one, dict) else {"value": one} for one in (given if isinstance(given, list) else [given])
    ]
    return Batch.read("input", range(1, len(records) + 1), records, marked=True)


def flow_runs(execution: Execution) -> list[FlowRun]:
    flows, wanted = execution.definition.flows, execution.options.flows
    for name in set(wanted) - {flow.name for flow in flows}:
        raise Abort(f"there is no flow {name!r}", suggest(name, [flow.name for flow in flows if flow.name]))
    runs = [FlowRun(execution, flow) for flow in flows if not wanted or flow.name in wanted]
    for flow in (flow for flow in flows if wanted and flow.name not in wanted):
        written = {one for step in flow.steps for one in execution.definition.build(step).writes}
        for run in runs:
            if any(written & stage.step.writes for stage in run.stages):
                run.state.partly_read = f"the flow {flow.name}, which writes the same resource, was left out"
    steps = [stage.step for run in runs for stage in run.stages]
    if execution.options.since is not None and not any(getattr(step.config, "incremental", None) for step in steps):
        raise Abort("--since has no effect, since no step has `incremental`", "Add that to the read, or leave it out.")
    writes: set[tuple[str, str]] = set()
    for run in reversed(runs):
        in_flow = False
        for stage in reversed(run.stages):
            execution.session.later[stage.run.path] = Later(in_flow, set(writes))
            if stage.step.syncs:
                in_flow, writes = True, writes | stage.step.writes
    return runs


def each_flow(runs: list[FlowRun], work: Callable[[FlowRun], None]) -> None:
    """A flow that asks to be skipped leaves the others be. The run is skipped only if all of them are."""
    skips: list[SkipRun] = []
    for run in runs:
        try:
            work(run)
        except SkipRun as skip:
            skips.append(skip)
            run.started, run.began = [], None
            if len(runs) > 1:
                run.execution.note(f"the flow {run.name} was skipped: {skip}")
    if skips and len(skips) == len(runs):
        raise skips[0]
