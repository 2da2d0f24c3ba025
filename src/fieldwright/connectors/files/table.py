"""Rows under a header: what CSV files and workbooks share in reading and writing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from fieldwright.connectors.files import frappe_export
from fieldwright.connectors.files.base import Reading
from fieldwright.connectors.files.header import column_names, filled, is_rule, label
from fieldwright.connectors.files.margins import SUBTOTAL_HINTS, Unreadable, in_order, is_subtotal, set_aside
from fieldwright.connectors.files.settings import Totals
from fieldwright.connectors.files.sink import FileSink, Target
from fieldwright.records import jsontext
from fieldwright.records.batch import Batch
from fieldwright.records.names import match_name
from fieldwright.records.paths import Needs
from fieldwright.records.values import Record, as_text, is_bookkeeping

Cells = list[Any]

_HINTS = ("\ufeff", "--", *SUBTOTAL_HINTS)  # joined exports each bring their byte-order mark
_HINT = re.compile("|".join(_HINTS))


class Table:
    """Makes batches of rows that are as wide as the header. A column with no name shows once it holds a value."""

    def __init__(
        self, file: Reading, header: Sequence[Any], line: int, totals: Totals, *, padded: bool = False, frappe: bool
    ) -> None:
        self._file, self._totals, self._padded, self._frappe = file, totals, padded, frappe
        header = ["", *header[1:]] if frappe else header
        self.names = column_names(header, file.needs, f"{file.name}:{line}")
        self._labels = [label(cell) for cell in header]
        self._hidden = {i for i, name in enumerate(self._labels) if not name and self.names[i] not in file.needs.names}
        self._lead = next((i for i, name in enumerate(self._labels) if name), 0)
        self._hidden.discard(self._lead)
        self._marked = any(map(is_bookkeeping, self.names))
        self._above: Cells = []
        self._first = line + 1
        if line > 1 and not file.start:
            file.log("info", f"{file.name}: the header is on line {line}")

    def batch(self, places: Sequence[int], rows: list[Cells], unreadable: Unreadable) -> Batch:
        if self._frappe:
            rows = frappe_export.with_bare_ids(rows, self.names)
        # One column tells, at the speed of C, whether any row may be empty, a rule, a subtotal or the header again.
        cells = map(itemgetter(self._lead), rows)
        leads = list(map(str.strip, cells if self._padded else map(str, cells)))
        name, joined, last = self._labels[self._lead], "".join(leads), rows[-1:]
        hints = [hint for hint in _HINTS if hint[-1] in joined and hint in joined]
        if hints or not all(leads) or name in leads:
            odd = [n for n, lead in enumerate(leads) if lead in ("", name) or (hints and _HINT.search(lead))]
            dropped = {n for n in odd if not self._is_data(rows[n], places[n])}
            for n in odd if self._totals != "read" else ():
                if n not in dropped and self._is_subtotal(rows[n], rows[n - 1] if n else self._above):
                    record = dict(zip(self.names, rows[n], strict=True))
                    unreadable = unreadable + set_aside(self._file, self._totals, places[n], record, "a subtotal")
                    dropped.add(n)
            if dropped:
                kept = [n for n in range(len(rows)) if n not in dropped]
                places, rows, unreadable = [places[n] for n in kept], [rows[n] for n in kept], in_order(unreadable)
        self._above = last[0] if last else self._above
        names = self.names
        self._hidden = {i for i in self._hidden if not "".join(map(str, map(itemgetter(i), rows))).strip()}
        if self._hidden:
            shown = [i for i in range(len(names)) if i not in self._hidden]
            names = [names[i] for i in shown]
            pick = itemgetter(*shown) if len(shown) > 1 else itemgetter(slice(shown[0], shown[0] + 1))
            rows = list(map(pick, rows))
        file = self._file.name
        return Batch.read(file, places, rows, names, padded=self._padded, marked=self._marked, unreadable=unreadable)

    def _is_subtotal(self, row: Cells, above: Cells) -> bool:
        return bool(_HINT.search("".join(map(str, row)))) and is_subtotal(row, above)

    def _is_data(self, row: Cells, place: int) -> bool:
        # Among the records, a few dashes stand for "none".
        if is_rule(row) and (place == self._first or any("----" in str(cell) for cell in row)):
            return False
        if not str(row[self._lead]).strip():
            return bool("".join(map(str, row)).strip())
        labels = list(map(label, row))
        if joined := str(row[0]).startswith("\ufeff"):
            labels[0] = labels[0].strip('"')
        if (joined or len(filled(row)) > 1) and labels == self._labels:
            self._file.log("info", f"{self._file.name}:{place} repeats the header")
            return False
        return True


def cell_text(value: Any) -> str:
    """A list or an object as JSON, and bytes as Base64."""
    if isinstance(value, str | int | float) or value is None:
        return as_text(value)
    encoded = jsontext.dumps(value)
    if encoded.startswith(b'"'):
        return as_text(value) if hasattr(value, "isoformat") else str(jsontext.loads(encoded))
    return encoded.decode() if encoded.startswith((b"[", b"{")) else as_text(value)


class TableSink(FileSink[list[Cells]]):
    """The header has every field of every record, so it is known only at the end."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.columns: list[Any] = []

    def cells(self, rows: list[Cells], columns: list[Any]) -> list[Cells]:
        """The values as the format stores them. Raises `RecordError`."""
        raise NotImplementedError

    def part(self, records: list[Record]) -> list[Cells]:
        columns = list(dict.fromkeys(chain(self.columns, chain.from_iterable(records))))
        if len(columns) > len(self.columns):
            self.cells([list(map(cell_text, columns))], columns)
        rows = self.cells([list(map(record.get, columns)) for record in records], columns)
        self.columns = columns
        return rows

    @property
    def needs(self) -> Needs:
        """What to find the header of an existing file by."""
        return Needs(frozenset((cell_text(name),) for name in self.columns))

    def arranged(self, header: Sequence[Any]) -> tuple[list[str], Iterator[Iterable[Cells]]]:
        """The names that `header` lacks, and all rows laid out under the header with those added."""
        known = column_names(header, Needs(), self.name)
        names = list(map(cell_text, self.columns))
        places: dict[int, int] = {}
        added = []
        for i, name in enumerate(names):
            found = match_name(label(name), known)
            if found is None or known.index(found) in places or (found != name and found in names):
                added.append(name)
                places[len(known) + len(added) - 1] = i
            else:
                places[known.index(found)] = i
        picks = [places.get(place, len(names)) for place in range(len(known) + len(added))]
        return added, (map(_picker(picks, len(rows[0])), rows) for rows in self.parts)


def _picker(picks: list[int], width: int) -> Callable[[Cells], Cells]:
    if picks == list(range(width)):
        return list
    return lambda row: [row[i] if i < width else "" for i in picks]
