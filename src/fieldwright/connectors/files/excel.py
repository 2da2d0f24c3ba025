"""The `excel` connector."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from pydantic import Field

from fieldwright.connectors.files.base import FileConnector, Reading
from fieldwright.connectors.files.margins import Unreadable, without_margins
from fieldwright.connectors.files.settings import FORMATS, FileSettings, Totals, Trim
from fieldwright.connectors.files.sheets import choose_sheet
from fieldwright.connectors.files.sink import FileSink, Target
from fieldwright.connectors.files.table import Table
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.errors import RecordError
from fieldwright.records.names import loose


class ExcelSettings(FileSettings):
    sheet: str | None = Field(
        None, description="A sheet's name, or its number from 1. Unset, the first visible one with the needed columns."
    )
    trim: Trim = True
    totals: Totals = "fail"


class ExcelConnector(FileConnector[ExcelSettings]):
    """Reads .xlsx, .xlsm, .xlsb, .xls and .ods workbooks, and writes .xlsx."""

    Config = ExcelSettings
    filters = ("sheet",)
    extensions = FORMATS["excel"]

    def batches(self, file: Reading, config: ExcelSettings) -> Iterator[Batch]:
        return without_margins(self._rows(file, config), file, config.totals)

    def _rows(self, file: Reading, config: ExcelSettings) -> Iterator[Batch]:
        from fieldwright.connectors.files.workbook import Broken, Workbook

        book = Workbook(file.path, file.name)
        if (sheet := choose_sheet(book, config.sheet, file.needs)) is None:
            return
        if config.sheet is None and len(book.visible) > 1:
            file.log("info", f"{file.name}: reading the sheet {sheet.name!r}; set `sheet` for another")
        table = Table(file, sheet.header, sheet.line, config.totals, frappe=bool(sheet.frappe))
        needed = set(map(loose, file.needs.names))
        used = [i for i, name in enumerate(table.names) if file.needs.whole or loose(name) in needed]
        line = first = sheet.line + (sheet.frappe or 1)
        while (cells := list(islice(sheet.rows, CHUNK))) or line == first:
            if config.trim:
                cells = [[cell.strip() if type(cell) is str else cell for cell in row] for row in cells]
            places = range(line, line + len(cells))
            line += CHUNK
            if Broken not in set(map(type, chain.from_iterable(cells))):
                yield table.batch(places, cells, [])
                continue
            kept, rows = [], []
            unreadable: Unreadable = []
            for place, row in zip(places, cells, strict=True):
                shown = [str(cell) if type(cell) is Broken else cell for cell in row]
                if (i := next((i for i in used if type(row[i]) is Broken), None)) is None:
                    kept.append(place)
                    rows.append(shown)
                else:
                    error = RecordError(f"column {table.names[i]!r} has {row[i]}", row[i].remedy, field=table.names[i])
                    unreadable.append((f"{file.name}:{place}", dict(zip(table.names, shown, strict=True)), error))
            yield table.batch(kept, rows, unreadable)

    def sink_for(self, target: Target) -> FileSink[Any]:
        from fieldwright.connectors.files.excelsink import ExcelSink

        return ExcelSink(target, self.config.sheet)
