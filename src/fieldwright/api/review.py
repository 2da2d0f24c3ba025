"""A plan, or the preview of an undo, that is kept whole so that people can read it before they run it."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fieldwright.api.changes import Planned
from fieldwright.api.results import Result
from fieldwright.engine import commands
from fieldwright.engine.execution import LOGGED, Execution
from fieldwright.engine.options import Options
from fieldwright.engine.report import Report
from fieldwright.engine.saved_plan import PlanWriter
from fieldwright.engine.signoff import SignOff, calls_of
from fieldwright.pipeline.definition import Definition
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record
from fieldwright.store import runs
from fieldwright.store.store import Store

PRINTED = 100  # records that are kept of a pipeline that writes nowhere
_NUMBER = 1  # of the only run in the scratch store


class Review:
    """`work` makes it, while other threads may read `progress` or `cancel` it. Its files go when it does.

    The keyword arguments are the fields of `Options`. With `undo`, it previews taking back that run.
    """

    def __init__(self, definition: Definition, undo: str | None = None, **options: Any) -> None:
        self.definition, self.undo, self.options = definition, undo, options
        self.id, self.started = runs.new_id(), runs.timestamp()
        self.progress: dict[str, int] = {}  # how many records each step has dealt with
        self.result: Result | None = None  # once the work has ended
        self.records: list[Record] = []  # the first of those that a run would print
        self.saved: Path | None = None  # for `Pipeline.run(plan=...)`, where a saved plan can hold all that a run does
        self.unsaved = ""  # or else, why it cannot
        self._whole: tuple[Report, Mapping[str, int]] | None = None  # with the calls that a run would make
        self._cancelled = False
        self._lines: list[Record] = []
        held = ExitStack()
        weakref.finalize(self, held.close)
        self._folder = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="fieldwright-")))
        self._store, self._planned = Store(self._folder, definition.scope, definition.secrets, {}), Planned()
        held.callback(self._store.close)
        held.callback(self._planned.close)

    def cancel(self) -> None:
        self._cancelled = True

    def work(self) -> None:
        options = Options(**self.options, on_progress=self._advance, on_log=self._log, on_records=self._print)
        execution = Execution(self.definition, "undo" if self.undo else "plan", options, planning=True)
        execution.report.run = execution.instance["id"] = self.id
        execution.change_listeners += [self._planned.add, lambda _: self._heed()]
        execution.failure_listeners.append(lambda failures: self._store.failures.add(_NUMBER, failures))
        try:
            execution.perform(lambda: commands.undo(execution, self.undo) if self.undo else self._plan(execution))
            self._store.runs.add_log(_NUMBER, self._lines)
        except BaseException:  # its text may hold a secret
            execution.report.status = "failed"
            execution.report.error = "something went wrong in fieldwright itself. The server's log has the cause."
            raise
        finally:
            self._conclude(execution.report)

    def sign_off(self, file: Path) -> None:
        """The workbook that `plan --report` writes."""
        if not (self.result and self._whole):
            raise Abort("only a plan that was made to its end can be signed off", "Plan again.")
        book = SignOff(file, self._folder)
        for part in self.result.changes:
            book.add_changes(part)
        book.add_failures(self._store.failures.of_run(_NUMBER))
        book.complete(self.definition, *self._whole, self.started)

    def _plan(self, execution: Execution) -> None:
        writer = PlanWriter(execution, file := self._folder / "reviewed.plan")
        commands.run(execution)
        execution.flush()
        self._whole = execution.report, calls_of(execution)
        steps = [step for flow in self.definition.flows for step in flow.steps]
        if not any(step.kind.destination for step in steps) and not execution.withheld:
            self.unsaved = "no step of this pipeline syncs"
        else:
            try:
                writer.complete()
                self.saved = file
            except Abort as refusal:
                self.unsaved = refusal.message

    def _conclude(self, report: Report) -> None:
        listed = ("changes", "failures", "records")
        shown = {name: value for name, value in report.as_dict().items() if name not in listed}
        if self._cancelled and report.status == "failed":
            shown |= {"status": "cancelled", "error": None}
        blocks, self._lines = self._planned.blocks, []
        changed = sum(block.size for block in blocks)
        self.result = Result(self.definition, self._store, _NUMBER, shown, changed, lambda: blocks)

    def _heed(self) -> None:
        if self._cancelled:
            raise Abort("cancelled")

    def _advance(self, step: str, records: int) -> None:
        self.progress = self.progress | {step: records}
        self._heed()

    def _log(self, line: Record) -> None:
        if len(self._lines) < LOGGED:
            self._lines.append(line)

    def _print(self, records: list[Record]) -> None:
        self.records += records[: PRINTED - len(self.records)]
