"""The run, as one step sees it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

from fieldwright.engine.duty import Notes
from fieldwright.engine.execution import Execution
from fieldwright.engine.gauge import Gauge
from fieldwright.engine.report import StepReport
from fieldwright.expressions.python import explained
from fieldwright.mapping.tree import Lookup, Resolver
from fieldwright.pipeline.definition import StepDefinition, step_path
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.errors import Abort, RecordError, ZBSPipelineException
from fieldwright.records.paths import EVERYTHING
from fieldwright.records.values import Record
from fieldwright.steps.base import Step
from fieldwright.store.failures import Failure
from fieldwright.store.spaces import Address, Values
from fieldwright.sync.lookups import LookupResolver
from fieldwright.sync.session import Session
from fieldwright.sync.target import digest_of

NEVER = datetime(1970, 1, 1, tzinfo=UTC)
REASONS = 100  # different reasons for skipping that one step reports
Problem = tuple[Batch, int, Exception, Record | None]


@dataclass
class FlowState:
    """What the steps of one flow share."""

    name: str
    memory: Values
    reports: list[StepReport] = field(default_factory=list)
    partly_read: str | None = None
    cut_short: bool = False
    import_batch: Record | None = None

    @property
    def last_execution_date(self) -> datetime:
        return self.memory.get("last_execution_date") or NEVER


class Context:
    """The port `StepContext`."""

    def __init__(self, execution: Execution, flow: FlowState, definition: StepDefinition, step: Step[Any]) -> None:
        self.host, self.flow = execution, flow
        self.label = definition.label
        self.path = step_path(flow.name, self.label)
        self._earlier = list(flow.reports)
        resource = min(step.writes)[1] if step.writes else None
        self.report = execution.step_report(self.label, flow.name, definition.settings.type, resource)
        flow.reports.append(self.report)
        self.counts: Mapping[str, int] = self.report.counts
        self.opens, self.consumed = not self._earlier, True
        self.retrying, self.since = execution.report.kind == "retry", execution.options.since
        self.needs, self.input_rows, self.rows_at_once = EVERYTHING, 0, CHUNK
        self.wanted_key: Sequence[str] | None = None
        self.problems: list[Problem] = []
        self.filtered = 0
        self.gauge = Gauge(partial(execution.progress, self.path))
        self.ask_rules: Callable[[Batch, int, Exception], str | None] = lambda *_: None
        self.rows_welcome = self.heard = self.repeating = False
        self.notes = Notes(execution, self.path) if execution.worker_id else None
        address = Address(scope=execution.definition.scope, name=f"step {self.path}")
        self.state = execution.store.space(Values, address, execution.planning)
        self.names = {name for code in step.codes for name in code.names}
        self.namespace = execution.namespace(self.names)
        self.namespace["instance_line"] = {"id": len(flow.reports), "name": self.label}
        if "last_execution_date" in self.names:
            self.namespace["last_execution_date"] = flow.last_execution_date
        pipeline = execution.definition
        self.extras: Mapping[str, Any] = {
            "arguments": execution.arguments,
            "variables": pipeline.variables,
            "job_config": {"name": pipeline.name, "environment": pipeline.environment},
        }

    @property
    def session(self) -> Session:
        return self.host.session

    @property
    def import_batch(self) -> Record | None:
        return self.flow.import_batch

    @property
    def withholds(self) -> bool:
        return bool(self.host.withheld)

    @property
    def partly_read(self) -> str | None:
        return self.flow.partly_read

    @property
    def failed_earlier(self) -> int:
        return sum(report.counts["failed"] for report in self._earlier)

    @property
    def roster(self) -> str:
        return f"{self.path} {digest_of(sorted(self.host.arguments.items()))}" if self.host.arguments else self.path

    def connector(self, name: str) -> Any:
        return self.host.connector(name)

    def resolver(self, lookup: Lookup) -> Resolver:
        return self.host.resolver(lookup) if self.host.resolver else LookupResolver(self.session, lookup, self.path)

    def fail(self, batch: Batch, i: int, error: Exception, key: Record | None = None) -> None:
        if isinstance(error, ZBSPipelineException) and not error.remedy:
            error.remedy = f"Raised at {explained(error).where or self.label} for {batch.position(i)}."
        if isinstance(error, Abort):
            raise error
        self.problems.append((batch, i, error, key))

    def rule_for(self, batch: Batch, i: int, error: Exception) -> str | None:
        return self.ask_rules(batch, i, error)

    def fail_at(self, position: str, error: RecordError) -> None:
        self.count("failed")
        self.host.set_aside(Failure.closed(self.flow.name, self.label, position, error))

    def skip(self, batch: Batch, places: Sequence[int], reason: str) -> None:
        self.filtered += len(places)
        self.skipped(len(places), reason)
        self.event(", ".join(map(batch.position, places)), f"skipped: {reason}")

    def skipped(self, rows: int, reason: str) -> None:
        skips, reason = self.report.skips, self.host.secrets.mask(reason)
        skips[reason if reason in skips or len(skips) < REASONS else "other reasons; see the log"] += rows
        self.count("skipped", rows)

    def count(self, name: str, n: int = 1) -> None:
        self.report.counts[name] += n

    def advance(self, rows: int) -> None:
        self.gauge.advance(rows)

    def note(self, message: str) -> None:
        self.host.note(f"{self.path}: {message}")

    def event(self, position: str, message: str) -> None:
        self.host.log("row", f"{position}  {message}")

    def summarise(self, summary: str) -> None:
        self.host.report.summary = self.host.secrets.mask(summary)

    def read_partly(self, why: str, cut_short: bool = False) -> None:
        self.flow.partly_read = self.flow.partly_read or why
        self.flow.cut_short |= cut_short

    def send_mail(self, recipients: Sequence[str], subject: str, message: str) -> None:
        host, call = self.host, f"mail to {', '.join(recipients)}"
        if host.planning:
            host.withhold(call)
            return
        from fieldwright.engine import mail

        mail.send(host.definition.mail, recipients, host.secrets.mask(subject), host.secrets.mask(message))
        host.irreversible(call)
