"""The cells of a workbook's sheets, with what cannot be trusted as data marked."""

from __future__ import annotations

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from fieldwright.records.errors import Abort

LARGEST = 4 << 30  # unpacked
MOST_PACKED = 100  # times that a workbook of over 100 MB may shrink in its archive
MOST_SPARSE = 50_000_000  # cells that a sheet may span with under 1% of them filled; each takes 32 bytes of memory
_SMALL_SHEET = 4 << 20
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,10})"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,10})"[^>]*+(?<!/)>(?!</)')
_STRAY = "Delete stray cells far below or right of the table."
# A program that writes formulas leaves their results to the next spreadsheet that opens the file.
_NO_RESULT = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_CELL = re.compile(rb'<c [^>]*?\br="([A-Z]+)(\d+)"')
_MORE_THAN_VALUES = re.compile(
    rb"<f[ >]|<mergeCell |<dataValidation |<hyperlink |<drawing |<legacyDrawing |<tablePart "
)


class Broken(NamedTuple):
    """A cell with no value to read."""

    shown: str
    remedy: str = "Correct the cell or its formula."

    def __str__(self) -> str:
        return self.shown


_UNCALCULATED = Broken("a formula with no result", "Open the workbook in a spreadsheet and save it.")


class Workbook:
    def __init__(self, path: Path, name: str) -> None:
        self._path, self.name = path, name
        if not path.stat().st_size:
            raise Abort(f"{name} cannot be read as a workbook: it is empty", "Check that the whole file has arrived.")
        with self._reading():
            self._parts = self._sheet_parts()
            with path.open("rb") as file:  # from a path, the extension would decide the format
                self._book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.sheets = [sheet.name for sheet in sheets]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def rows(self, name: str) -> tuple[int, Iterator[list[Any]]]:
        """The number of columns left out before the first used one, and all rows from the sheet's first."""
        with self._reading():
            self._refuse_sparse(name)
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=bool(self._parts))
            if sheet.start is None:
                return 0, iter(())
            left = sheet.start[1]
            merged = sheet.merged_cell_ranges if self._parts else []
            cells = self._carefully(sheet.iter_rows(preserve_errors=True))
            return left, _rows(cells, left, merged, self._uncalculated(name))

    def _carefully(self, rows: Iterator[list[Any]]) -> Iterator[list[Any]]:
        with self._reading():
            yield from rows

    def _refuse_sparse(self, sheet: str) -> None:
        """A large sheet is searched only if it claims many cells, since formatting alone counts in that claim."""
        if sheet not in self._parts:
            return
        if self._sizes[self._parts[sheet]] > _SMALL_SHEET:
            claim = _DIMENSION.search(next(self._blocks(sheet)))
            if not claim or _column(claim[1]) * int(claim[2]) <= MOST_SPARSE:
                return
        letters, rows, count = set[bytes](), set[int](), 0
        for block in self._blocks(sheet):
            if cells := _FILLED_CELL.findall(block):
                letters.update(cell[0] for cell in cells)
                rows.update((int(cells[0][1]), int(cells[-1][1])))
                count += len(cells)
        columns = sorted(letters, key=_column)
        span = (_column(columns[-1]) - _column(columns[0]) + 1) * (max(rows) - min(rows) + 1) if count else 0
        if span > max(MOST_SPARSE, 100 * count):
            reach = f"has values as far as column {columns[-1].decode()} and row {max(rows):,}"
            limit = f"a nearly empty sheet may span {MOST_SPARSE:,} cells, which is the limit"
            raise Abort(f"{self.name}: the sheet {sheet!r} {reach}, but {limit}", _STRAY)

    def has_only_values(self) -> bool:
        """Whether writing its cells anew would lose nothing but formatting."""
        with self._reading():
            more = (_MORE_THAN_VALUES.search(block) for sheet in self._parts for block in self._blocks(sheet))
            return bool(self._parts) and not any(more)

    def _sheet_parts(self) -> dict[str, str]:
        """For an .xlsx file, the member of the archive that holds each sheet."""
        if not zipfile.is_zipfile(self._path):
            return {}
        with zipfile.ZipFile(self._path) as archive:
            self._sizes = {member.filename: member.file_size for member in archive.infolist()}
            if (size := sum(self._sizes.values())) > LARGEST:
                raise Abort(f"{self.name} unpacks to more than {LARGEST >> 30} GB, which is the limit", "Export CSV.")
            if size > MOST_PACKED * max(self._path.stat().st_size, 1 << 20):
                cause = f"{self.name} unpacks to more than {MOST_PACKED} times its size, which is the limit"
                raise Abort(cause, "Export CSV.")
            members = set(self._sizes)
            if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
                return {}
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
            return {
                sheet.get("name", ""): targets[value]
                for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
                for key, value in sheet.items()
                if key.endswith("}id") and targets.get(value) in members
            }

    def _blocks(self, sheet: str) -> Iterator[bytes]:
        """The sheet's XML, cut only where a cell starts."""
        with zipfile.ZipFile(self._path) as archive, archive.open(self._parts[sheet]) as part:
            rest = b""
            while more := part.read(1 << 20):
                block = rest + more
                cut = block.rfind(b"<c ")
                block, rest = (block[:cut], block[cut:]) if cut > 0 else (block, b"")
                yield block
            yield rest

    def _uncalculated(self, sheet: str) -> dict[int, list[int]]:
        cells: dict[int, list[int]] = {}
        for block in self._blocks(sheet) if sheet in self._parts else ():
            for found in _NO_RESULT.finditer(block):
                cell = block[block.rfind(b"<c ", 0, found.start()) : found.end()]
                is_empty_text = b't="str"' in cell and b"<v" in found[0]
                if not is_empty_text and (place := _CELL.match(cell)):
                    cells.setdefault(int(place[2]) - 1, []).append(_column(place[1]) - 1)
        return cells

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except PasswordError:
            raise Abort(f"{self.name} is protected by a password", "Save a copy without one.") from None
        except OverflowError:
            remedy = "Give the cell a number format, or correct it."
            raise Abort(f"{self.name} has a number that is too large for its format of date or time", remedy) from None
        except (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, LookupError) as error:
            remedy = "If it is text or a web page under a workbook's name, use `type: csv` or save it as .xlsx."
            if "limit" in str(error):
                remedy = _STRAY
            raise Abort(f"{self.name} cannot be read as a workbook: {error}", remedy) from None


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**n for n, letter in enumerate(reversed(letters)))


def _rows(
    rows: Iterator[list[Any]], left: int, merged: list[Any], uncalculated: dict[int, list[int]]
) -> Iterator[list[Any]]:
    starts: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in merged:
        if bottom > top and column >= left:
            starts.setdefault(top, []).append((column - left, bottom))
    spans: list[tuple[int, int, Any]] = []
    for n, cells in enumerate(rows):
        row = [cell if type(cell) is str else _value(cell) for cell in cells]
        for column in uncalculated.get(n, ()):
            if 0 <= column - left < len(row):
                row[column - left] = _UNCALCULATED
        if spans:  # a merged cell holds for each of its rows that has anything else
            spans = [span for span in spans if span[1] >= n]
            for column, _, value in spans if row.count("") < len(row) else ():
                row[column] = value
        if n in starts:
            spans += [(column, bottom, row[column]) for column, bottom in starts[n] if column < len(row)]
        yield row


def _value(cell: Any) -> Any:
    if type(cell) is float:
        if cell.is_integer():
            return int(cell) if abs(cell) < 2**53 else int(Decimal(repr(cell)))
        if cell - cell:  # NaN or infinity, which programs write and a spreadsheet shows as this error
            return Broken("#NUM!")
    elif type(cell) is CellError:
        return Broken(cell.value)
    elif type(cell) is timedelta:
        minutes, seconds = divmod(round(abs(cell).total_seconds()), 60)
        return f"{'-' if cell.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell
