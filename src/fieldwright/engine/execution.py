"""The frame of every run, plan, retry and undo: the lock, the history, the log and the report."""

from __future__ import annotations

import gc
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

from fieldwright.engine.duty import Changed, Driver, Duty, Ended
from fieldwright.engine.exports import Export, refuse_sources
from fieldwright.engine.holding import Holding
from fieldwright.engine.options import Options
from fieldwright.engine.report import LISTED, Kind, Report, StepReport
from fieldwright.mapping.tree import Lookup, Resolver
from fieldwright.pipeline.definition import Definition
from fieldwright.records.errors import UNFINISHED, Abort, Cancelled, FieldwrightError, SkipRun
from fieldwright.records.values import Record, copied
from fieldwright.store import runs
from fieldwright.store.failures import Failure
from fieldwright.store.journal import Intent
from fieldwright.sync import changes
from fieldwright.sync.items import Item
from fieldwright.sync.session import Session
from fieldwright.sync.target import Target

if TYPE_CHECKING:
    from fieldwright.engine.ahead import Ahead

LOGGED = 200_000  # lines in one run's log


class Execution(Holding):
    def __init__(
        self, definition: Definition, kind: Kind, options: Options, planning: bool = False, duty: Duty | None = None
    ) -> None:
        super().__init__(definition, planning)
        self.options, self.duty = options, duty
        self.report = Report(runs.new_id(), kind)
        self.driver: Driver | None = None  # takes the jobs of queued steps; without one, `queue` has no effect
        self.delivered = bool(duty and duty.delivered)  # in a retry, as for the run whose rows are being replayed
        self.output: list[Record] | None = None  # if set, gets what the flows end with
        if duty:
            self.report.run, self.report.trigger, self.worker = duty.run, duty.trigger, duty.worker
            self.instance_env.update(duty.instance_env)
        self.instance["id"] = self.report.run
        self.arguments, self.initial_data = dict(options.arguments), copied(options.input)
        self.has_set_aside = False
        self.step = ""  # the step at work, for the log
        self.ahead: Ahead | None = None
        self.resolver: Callable[[Lookup], Resolver] | None = None  # stands in for real lookups, in offline tests
        self.errors: list[Record] | None = None  # kept only if a code field names them
        self.change_listeners: list[Callable[[list[Record]], None]] = []
        self.failure_listeners: list[Callable[[list[Failure]], None]] = []
        self.write_listeners: list[Callable[[Target, Intent, list[Item]], None]] = []
        self._failures: list[Failure] = []
        self._lines: list[Record] = []
        self._diverted: Callable[[list[Failure], list[Record]], None] | None = None
        self._flushed = self._shown = time.monotonic()
        self._progress: dict[str, int] = {}
        self._failures_before = 0  # the last one that an earlier worker stored
        self._logged, self._log_lock = 0, threading.Lock()

    def meanwhile(self) -> None:
        if self.ahead is not None:
            step = self.step
            self.ahead.meanwhile()
            self.step = step

    def progress(self, step: str, rows: int) -> None:
        """The step has dealt with that many rows."""
        if self.options.on_progress:
            self.options.on_progress(step, rows)
        self._progress[step] = rows
        if self.duty and time.monotonic() > self._shown + 0.5:
            self._shown = time.monotonic()
            so_far = {name: value for name, value in self._kept().items() if name != "status"}
            self.store.runs.show(self.number, so_far | {"progress": self._progress})

    def perform(self, work: Callable[[], None], then: Callable[[], None] = lambda: None) -> Report:
        """Whatever stops the work ends up in the report, and the report in the history.

        `then` has the whole report, and the connectors still open. On a worker, `UNFINISHED` is raised.
        """
        with _rare_collections(), self._reporting(), self:
            self._begin()
            began = time.monotonic()
            with self._reporting():
                self._open_exports()
                work()
            with self._reporting():
                self.flush()
            self._conclude(time.monotonic() - began)
            then()
        return self.report

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        report = self.report
        try:
            yield
        except SkipRun as skip:
            report.status, report.summary = "skipped", self.secrets.mask(str(skip))
        except RecursionError:
            report.status, report.error = (
                "failed",
                f"step {self.step} met a record that holds itself, or is nested too deeply",
            )
        except (FieldwrightError, OSError, KeyboardInterrupt) as error:
            if self.worker and isinstance(error, UNFINISHED):
                raise
            why = str(error) if isinstance(error, Exception) else "interrupted. Run it again to go on, or undo it."
            report.status = "cancelled" if isinstance(error, Cancelled) else "failed"
            report.error = report.error or self.secrets.mask(why or "a code field aborted the run")
        except (Changed, Ended):
            raise
        except Exception as error:
            if not self.worker:
                raise
            self.log("error", traceback.format_exc())
            report.status, report.error = "failed", self.secrets.mask(f"fieldwright has a fault: {error!r}")

    def _begin(self) -> None:
        options = self.options
        refuse_sources(self, (options.changes, options.failures, options.report, options.out))
        if self.duty:
            self._take_up(self.duty, self.report.kind)
            self._failures_before = self.store.failures.last_number(self.number) if self.again else 0
        elif not self.planning:
            self.lock()
            self.number = self.store.runs.begin(str(self.report.run), self.report.kind).number
        self._open_session()

    def _open_session(self) -> None:
        self.session = Session(self.store, self, self.connector, self.planning, self.number, born=self.number)
        self.session.force_prune, self.session.changed = self.options.force_prune, self._changed

    def _open_exports(self) -> None:
        options = self.options
        if options.changes:
            self.change_listeners.append(self.enter_context(closing(Export(options.changes, self))).add_changes)
        if options.failures:
            self.failure_listeners.append(self.enter_context(closing(Export(options.failures, self))).add_failures)

    def _conclude(self, seconds: float) -> None:
        report = self.report
        if report.status == "success" and report.counts["failed"]:
            report.status = "partial"
        report.withheld.update(self.withheld + self.session.would_call)
        report.irreversible.update(self.made)
        report.seconds = round(seconds, 3)
        for (resource, name), count in self.session.rewritten.items():
            self.note(f"{resource} stored {name} otherwise than it was sent, in {count:,} record{'s' * (count > 1)}")
        if not self.planning:
            store = self.store
            with store.database.transaction():
                if self._failures_before:
                    store.failures.drop_repeated(self.number, self._failures_before)
                store.runs.end(self.number, report.status, self._kept())
                if self.duty or self.driver:
                    store.jobs.clear([self.number])
            store.runs.expire(self.definition.settings.history.days, self.definition.settings.history.keep)

    def _kept(self) -> Record:
        return {name: v for name, v in self.report.as_dict().items() if name not in ("records", "changes", "failures")}

    def step_report(self, name: str, flow: str, type_: str, resource: str | None = None) -> StepReport:
        for step in self.report.steps:
            if (step.name, step.flow) == (name, flow):
                return step
        self.report.steps.append(StepReport(name, flow, type_, resource))
        return self.report.steps[-1]

    def note(self, message: str) -> None:
        if (masked := self.secrets.mask(message)) not in self.report.notes:
            self.report.notes.append(masked)

    def log(self, level: str, message: str) -> None:
        self._add_line(
            {"at": runs.timestamp(), "level": level, "step": self.step, "message": self.secrets.mask(message)}
        )

    def _add_line(self, line: Record) -> None:
        with self._log_lock:
            self._logged += 1
            if self._logged <= LOGGED:
                self._lines.append(line)
            elif self._logged == LOGGED + 1:
                self.note(f"the run's log stops at {LOGGED:,} lines")
        if self.options.on_log:
            self.options.on_log(line)

    def set_aside(self, failure: Failure) -> None:
        mask, report = self.secrets.mask, self.report
        failure.message, failure.remedy = mask(failure.message.encode(errors="replace").decode()), mask(failure.remedy)
        failure.born = self.session.born
        failure.delivered = (
            self.delivered and failure.state == "open" and failure.position.partition(":")[0] in ("input", "start")
        )
        self._failures.append(failure)
        self.has_set_aside = True
        if failure.state == "waiting":
            return
        if self.errors is not None:
            self.errors.append(failure.summary())
        if len(report.failures) < LISTED:
            report.failures.append(failure.summary())
        else:
            report.failures_truncated = True

    def divert(self, take: Callable[[list[Failure], list[Record]], None], on_progress: Callable[..., None]) -> None:
        """In a fork: failures and log lines go to `take`, for the parent to `adopt`, and nothing is shown."""
        self._diverted, self._failures, self._lines, self._is_fork = take, [], [], True
        self.options = Options(on_progress=on_progress, input=self.options.input)

    def adopt(self, failures: list[Failure], lines: list[Record]) -> None:
        for failure in failures:
            self.set_aside(failure)
        for line in lines:
            self._add_line(line)
        if self.flush_is_due:
            self.flush()

    @property
    def has_failures_in_hand(self) -> bool:
        return bool(self._failures)

    @property
    def flush_is_due(self) -> bool:
        """Each flush waits for the disk, so it is not done for every batch."""
        return time.monotonic() > self._flushed + 0.5

    def flush(self) -> None:
        """Stores the failures and log lines so far."""
        self._flushed = time.monotonic()
        with self._log_lock:
            failures, lines, self._failures, self._lines = self._failures, self._lines, [], []
        if self._diverted:
            return self._diverted(failures, lines)
        if failures and not self.planning:
            self.store.failures.add(self.number, failures)
        if lines and not self.planning:
            self.store.runs.add_log(self.number, lines)
        for listener in self.failure_listeners if failures else ():
            listener([failure for failure in failures if failure.state != "waiting"])

    def _changed(self, target: Target, intent: Intent, items: Sequence[Item]) -> None:
        for record in self.write_listeners:
            record(target, intent, list(items))
        report = self.report
        room = LISTED - len(report.changes) if self.planning else 0
        if not (self.planning or self.change_listeners) or (report.changes_truncated and not self.change_listeners):
            return
        found: Any = changes.changes(target.name, intent, [None if item.error else item.id for item in items])
        listed: list[Record] = list(found if self.change_listeners else islice(found, room + 1))
        with suppress(Abort):  # a related resource that this user may not read has no labels
            changes.add_labels(target, [change["fields"] for change in listed])
        listed = self.secrets.masked(listed)
        report.changes += listed[:room]
        report.changes_truncated |= self.planning and len(listed) > room
        for listener in self.change_listeners:
            listener(listed)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Rows hold no cycles, and at Python's default pace the collector takes a third of a large run."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, 20, 100)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
