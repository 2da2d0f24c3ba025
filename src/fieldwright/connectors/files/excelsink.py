"""Writing a workbook in which every value is exact and no text is a formula."""

from __future__ import annotations

import io
import math
import re
import tempfile
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from fieldwright.connectors.files.sheets import choose_sheet
from fieldwright.connectors.files.sink import Target
from fieldwright.connectors.files.table import Cells, TableSink, cell_text
from fieldwright.connectors.files.text import encodable
from fieldwright.connectors.files.workbook import Workbook
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.names import match_name

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
LONGEST_CELL = 32_767
_DIGITS = 15  # what a spreadsheet keeps of a number
_FIRST_DAY = date(1900, 3, 1)  # Excel counts a 29 February 1900
_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
_SHEET_NAME = re.compile(r"(?!')[^\[\]:*?/\\]{1,31}(?<!')")


class _Exact(float):
    """XlsxWriter formats a number with 16 digits, and a double can need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self))


class ExcelSink(TableSink):
    def __init__(self, target: Target, sheet: str | None) -> None:
        if target.name.lower().endswith((".xlsm", ".xlsb", ".xls", ".ods")):
            raise Abort(f"cannot write {target.name}: workbooks are written as .xlsx", "Change the extension.")
        if sheet is not None and not _SHEET_NAME.fullmatch(sheet):
            raise Abort(f"a sheet cannot be named {sheet!r}", r"Use at most 31 characters, and none of [ ] : * ? / \.")
        super().__init__(target)
        self._sheet = sheet
        self._rows = 1

    def cells(self, rows: list[Cells], columns: list[Any]) -> list[Cells]:
        if len(columns) > MOST_COLUMNS:
            raise RecordError(f"a sheet holds at most {MOST_COLUMNS:,} columns", "Write CSV.", final=True)
        rows = [[cell if type(cell) is str else _stored(cell) for cell in row] for row in rows]
        texts = [cell for row in rows for cell in row if type(cell) is str]
        encodable("".join(texts), "utf-8")
        if (longest := max(map(len, texts), default=0)) > LONGEST_CELL:
            cells = chain.from_iterable(zip(columns, row, strict=True) for row in rows)
            column = next(name for name, cell in cells if type(cell) is str and len(cell) == longest)
            message = f"{longest:,} characters do not fit in a cell, which holds {LONGEST_CELL:,}"
            raise RecordError(message, "Shorten the value, or write CSV.", field=cell_text(column), final=True)
        return rows

    def keep(self, part: list[Cells]) -> None:
        self._rows += len(part)
        if self._rows > MOST_ROWS:
            raise self._too_many_rows()
        super().keep(part)

    def compose(self, file: BinaryIO, old: Path | None) -> None:
        packed = io.BytesIO()  # on a full disk, XlsxWriter would leave its archive open on `file`
        with tempfile.TemporaryDirectory(prefix="fieldwright-") as scratch:
            book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
            formats = {kind: book.add_format({"num_format": shown}) for kind, shown in _FORMATS.items()}
            bold = book.add_format({"bold": True})
            for name, header, rows, hidden in self._sheets(Workbook(old, self.name) if old else None):
                sheet = book.add_worksheet(name)
                if hidden:
                    sheet.hide()
                if header is not None:
                    sheet.set_row(header, None, bold)
                    sheet.freeze_panes(header + 1, 0)
                    sheet.set_column(0, MOST_COLUMNS - 1, 19)  # a narrower column shows a date and time as ####
                for n, row in enumerate(rows):
                    if n == MOST_ROWS:
                        raise self._too_many_rows()
                    _write_row(sheet, n, row, formats)
            try:
                book.close()
            except FileCreateError as error:
                raise error.args[0] from None
        file.write(packed.getbuffer())

    def _sheets(self, old: Workbook | None) -> Iterable[tuple[str | None, int | None, Iterable[Cells], bool]]:
        """Each sheet's name, the row of its header if records go there, its rows, and whether it is hidden."""
        if old and not old.has_only_values():
            cause = f"cannot append to {self.name}: its formulas, merged cells, tables, links or pictures would be lost"
            raise Abort(cause, "Write to a workbook of its own.")
        target = None
        if old and (self._sheet is None or self._sheet.isdecimal() or match_name(self._sheet, old.sheets)):
            target = choose_sheet(old, self._sheet, self.needs)
        added, parts = self.arranged(target.header if target else [])
        new = chain.from_iterable(parts)
        own = target.name if target else self._sheet
        if old and not target:
            own = match_name(own, old.sheets) or own if own else old.visible[0]
        for name in old.sheets if old else ():
            assert old is not None
            left, cells = old.rows(name)
            rows = [list(map(_stored, row)) for row in cells]
            header = None
            if name == own:
                header = target.line - 1 if target else 0
                rows = rows if target else [[]]
                rows[header] += added
            laid_out = map(([""] * left).__add__, chain(rows, new if name == own else ()))
            yield name, header, laid_out, name not in old.visible
        if not old or own not in old.sheets:
            yield own, 0, chain([added], new), False

    def _too_many_rows(self) -> Abort:
        return Abort(f"{self.name} would have more than the {MOST_ROWS:,} rows that a sheet holds", "Write CSV.")


def _stored(value: Any) -> Any:
    """The value itself where a cell holds it exactly, else its text."""
    if isinstance(value, bool):
        return value
    if isinstance(value, int) and abs(value) < 10**_DIGITS:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, Decimal) and abs(number := float(value)) < 10**_DIGITS:
        return number if Decimal(f"{number:.{_DIGITS}g}") == value else cell_text(value)
    if isinstance(value, datetime | time) and (value.tzinfo or value.microsecond % 1000):
        return value.isoformat()
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.time()) if value.date() >= _FIRST_DAY else value.isoformat()
    if isinstance(value, date) and value >= _FIRST_DAY:
        return date(value.year, value.month, value.day)
    if type(value) is time:
        return value
    return value.shown if hasattr(value, "shown") else cell_text(value)


def _write_row(sheet: Any, n: int, row: Cells, formats: dict[Any, Any]) -> None:
    for column, cell in enumerate(row):
        kind = type(cell)
        if kind is str:
            if cell.startswith("<r>"):  # XlsxWriter would take this for markup of its own
                sheet.write_rich_string(n, column, "<", "r", cell[2:])
            elif cell:
                sheet.write_string(n, column, cell)
        elif kind is bool:
            sheet.write_boolean(n, column, cell)
        elif kind in formats:
            sheet.write_datetime(n, column, cell, formats[kind])
        else:
            sheet.write_number(n, column, _Exact(cell) if kind is float else cell)
