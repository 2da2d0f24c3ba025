"""A plan, or the preview of an undo, that is kept whole so that people can read it before they run it."""

from __future__ import annotations

import shutil
import tempfile
import time
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from fieldwright.api.changes import Planned
from fieldwright.api.results import Result
from fieldwright.engine import commands
from fieldwright.engine.execution import LOGGED, Execution
from fieldwright.engine.options import Options
from fieldwright.engine.report import Report
from fieldwright.engine.saved_plan import PlanWriter
from fieldwright.pipeline.definition import Definition
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record
from fieldwright.store import runs
from fieldwright.store.database import private_file
from fieldwright.store.store import FOLDER, Store

PRINTED = 100  # records that are kept of a pipeline that writes nowhere
HANDED_DAYS = 7  # how long a plan is kept for its run
_NUMBER = 1  # of the only run in the scratch store


class Review:
    """`work` makes it, while other threads may read `progress` or `cancel` it. Its files go when it does.

    The keyword arguments are the fields of `Options`. With `undo`, it previews taking back that run.
    """

    def __init__(self, definition: Definition, undo: str | None = None, **options: Any) -> None:
        self.definition, self.undo, self.options = definition, undo, options
        self.id, self.started = runs.new_id(), runs.timestamp()
        self.progress: dict[str, int] = {}  # how many records each step has had
        self.result: Result | None = None  # once the work has ended
        self.records: list[Record] = []  # the first of those that a run would print
        self.saved: Path | None = None  # for `Pipeline.run(plan=...)`, where a saved plan can hold all that a run does
        self.unsaved = ""  # or else, why it cannot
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

    def hand_over(self) -> Path:
        """A copy of the saved plan in the pipeline's state folder, where a queued run finds it also after a restart."""
        assert self.saved
        copy = private_file(self.definition.folder / FOLDER, f"{self.id}.plan")
        for earlier in copy.parent.glob("*.plan"):
            with suppress(FileNotFoundError):
                if earlier.stat().st_mtime < time.time() - HANDED_DAYS * 86400:
                    earlier.unlink()
        return shutil.copyfile(self.saved, copy)

    def _plan(self, execution: Execution) -> None:
        writer = PlanWriter(execution, file := self._folder / "reviewed.plan")
        commands.run(execution)
        execution.flush()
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
