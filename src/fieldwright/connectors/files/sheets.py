"""Which sheet of a workbook holds the table, and where its header stands."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from fieldwright.connectors.files import frappe_export
from fieldwright.connectors.files.header import SAMPLE, filled, find_header, fit
from fieldwright.connectors.files.table import Cells
from fieldwright.records.errors import Abort
from fieldwright.records.names import match_name, suggest
from fieldwright.records.paths import Needs

if TYPE_CHECKING:
    from fieldwright.connectors.files.workbook import Workbook


class Sheet(NamedTuple):
    name: str
    left: int  # empty columns before the first cell of each row
    line: int  # the header's row, from 1
    header: Cells
    rows: Iterator[Cells]  # those below the header
    frappe: int  # the rows that the header takes in Frappe's Data Export, else 0


def choose_sheet(book: Workbook, wanted: str | None, needs: Needs) -> Sheet | None:
    """None where there is nothing to read."""
    if wanted is not None:
        name = match_name(wanted, book.sheets)
        if name is None and wanted.isdecimal() and 0 < int(wanted) <= len(book.visible):
            name = book.visible[int(wanted) - 1]
        if name is None:
            raise Abort(f"{book.name} has no sheet {wanted!r}", suggest(wanted, book.sheets))
        return _sheet(book, name, needs)
    best, most = None, (-1, False)
    for name in book.visible:
        if sheet := _sheet(book, name, needs):
            names = filled(sheet.header)
            rating = (fit(names, needs)[0], len(names) > 1 or bool(needs.required))  # a cover note has one column
            if rating > most:
                best, most = sheet, rating
            if most == (len(needs.required), True):
                break
    return best


def _sheet(book: Workbook, name: str, needs: Needs) -> Sheet | None:
    left, rows = book.rows(name)
    for empty, first in enumerate(rows):
        if filled(first):
            sample = [first, *islice(rows, SAMPLE)]
            at = find_header(sample, needs) or 0
            frappe = frappe_export.rows_of_header(sample[at:])
            return Sheet(name, left, empty + at + 1, sample[at], chain(sample[at + (frappe or 1) :], rows), frappe)
    return None
