"""A plan as a workbook, for a customer to read and sign."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import xlsxwriter

from fieldwright.engine.execution import Execution
from fieldwright.engine.exports import field_changes, key_text
from fieldwright.engine.report import Report
from fieldwright.pipeline.definition import Definition
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record, as_text, show
from fieldwright.store import runs
from fieldwright.store.failures import Failure

_ROWS, _CELL = 1_048_576, 32_767  # Excel's limits
_COUNTS = ("created", "updated", "unchanged", "deleted", "skipped", "failed")


class _Sheet:
    """Goes on in a further sheet when it is full. Every cell is written as text, so none can be a formula."""

    def __init__(self, book: Any, name: str, columns: dict[str, int], bold: Any) -> None:
        self._book, self._name, self._columns, self._bold = book, name, columns, bold
        self._pages = 0
        self._turn()

    def _turn(self) -> None:
        self._pages += 1
        self._sheet = self._book.add_worksheet(self._name if self._pages == 1 else f"{self._name} {self._pages}")
        for n, (title, width) in enumerate(self._columns.items()):
            self._sheet.set_column(n, n, width)
            self._sheet.write_string(0, n, title, self._bold)
        self._sheet.freeze_panes(1, 0)
        self._sheet.autofilter(0, 0, _ROWS - 1, len(self._columns) - 1)
        self._row = 1

    def add(self, cells: Sequence[Any]) -> None:
        if self._row == _ROWS:
            self._turn()
        for n, cell in enumerate(cells):
            if cell is not None:
                self._sheet.write_string(
                    self._row, n, (show(cell, _CELL - 9) if isinstance(cell, dict | list) else as_text(cell))[:_CELL]
                )
        self._row += 1


def following(execution: Execution, file: str | Path) -> Callable[[], None]:
    """Takes down a plan while it is made, and gives the function that completes the workbook."""
    book = SignOff(file, execution.scratch())
    execution.change_listeners.append(book.add_changes)
    execution.failure_listeners.append(book.add_failures)
    return lambda: book.complete(execution.definition, execution.report, calls_of(execution), runs.timestamp())


def calls_of(execution: Execution) -> Mapping[str, int]:
    return execution.withheld + execution.session.would_call


class SignOff:
    def __init__(self, file: str | Path, scratch: Path) -> None:
        if Path(file).suffix.lower() != ".xlsx":
            raise Abort(
                f"the report {file} must be a workbook", "End its name in .xlsx, or use --changes for other formats."
            )
        self._file = file
        self._book = xlsxwriter.Workbook(
            str(file), {"constant_memory": True, "use_zip64": True, "tmpdir": str(scratch)}
        )
        self._bold = self._book.add_format({"bold": True, "bottom": 1})
        self._summary = self._book.add_worksheet("Summary")
        changes = {
            "Resource": 20,
            "Action": 9,
            "Key": 20,
            "Field": 30,
            "Now": 34,
            "After the run": 34,
            "Source row": 22,
        }
        self._changes = _Sheet(self._book, "Changes", changes, self._bold)
        self._failures = _Sheet(
            self._book, "Would fail", {"Source row": 22, "Step": 16, "Field": 20, "Reason": 90}, self._bold
        )

    def add_changes(self, changes: list[Record]) -> None:
        for change in changes:
            head = change["resource"], change["action"], key_text(change["key"])
            for field in list(field_changes(change["fields"])) or [("", None, None)]:
                self._changes.add([*head, *field, change["position"]])

    def add_failures(self, failures: Iterable[Failure]) -> None:
        for failure in failures:
            self._failures.add([failure.position, failure.step, failure.field, failure.message])

    def complete(self, definition: Definition, report: Report, calls: Mapping[str, int], made: str) -> None:
        rows: list[Sequence[Any]] = [
            ("Pipeline", definition.name),
            ("Environment", definition.environment),
            ("Plan", report.run),
            ("Made", made),
            (),
            (heading := ("Step", "Resource", *(name.capitalize() for name in _COUNTS))),
            *(
                (
                    "/".join(filter(None, (step.flow, step.name))),
                    step.resource or "",
                    *(step.counts[name] for name in _COUNTS),
                )
                for step in report.steps
                if any(step.counts[name] for name in _COUNTS)
            ),
            (),
            *(("Then called", call, count) for call, count in calls.items()),
            *(("Note", note) for note in report.notes),
            (),
            ("Approved by",),
            ("Date",),
        ]
        self._summary.set_column(0, 1, 30)
        self._summary.set_column(2, 7, 11)
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                write = self._summary.write_number if isinstance(cell, int) else self._summary.write_string
                write(r, c, cell, self._bold if row is heading else None)
        try:
            self._book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise Abort(f"cannot write {self._file}: {error}", "If it is open in Excel, close it.") from None
