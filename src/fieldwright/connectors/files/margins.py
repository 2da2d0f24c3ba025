"""Rows of a table that are no records: units below the header, subtotals, and totals and notes at the end."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from fieldwright.connectors.files.base import Reading
from fieldwright.connectors.files.header import filled, label
from fieldwright.connectors.files.settings import Totals
from fieldwright.records.batch import Batch, line_in
from fieldwright.records.errors import RecordError
from fieldwright.records.values import Record

Row = Sequence[Any]
Unreadable = list[tuple[str, Any, RecordError]]

SUBTOTAL_HINTS = ("otal", "OTAL", "umme", "rgebnis")  # a subtotal's label holds one of these
_FOOT = 10  # the most rows of totals and notes
_NUMBER = re.compile(r"[-−($€£ ]*+\d[\d .,'’]*+[-)%$€£ ]*+")
_FRACTION = re.compile(r"([.,])(\d+)\D*$")
_UNIT = re.compile(r"[-$€£¥%]|[(\[]\D{1,20}[)\]]|[kcm]?[gm][23²³]?|m?l|lbs?|pcs|h|days|EUR|USD|GBP|CHF|[NS][OE]K|DKK")
_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt(summe|ergebnis)?|totaal|totale|totalt|summa|\*{1,3}) ?:?", re.IGNORECASE
)
_SUBTOTAL = re.compile(
    r"(?:sub-?total|zwischensumme):?|(?:(?:sub-?)?total(?: for)?|summe):? (.+)|(.+) (?:(?:sub-?)?total|summe|ergebnis)",
    re.IGNORECASE,
)


def is_subtotal(row: Row, above: Row) -> bool:
    """Numbers beside `Subtotal`, or beside the word and a value of the row above, as in `Oslo Total`."""
    cells = filled(row)
    words = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
    if not (len(words) == 1 < len(cells) and (found := _SUBTOTAL.fullmatch(words[0]))):
        return False
    return (found[1] or found[2]) in (None, *filled(above))


def set_aside(file: Reading, totals: Totals, place: int | str, record: Record, kind: str) -> Unreadable:
    """The failure, if any, for a row that is not read."""
    position = f"{file.name}:{place}"
    if totals == "skip":
        file.log("info", f"{position} is {kind}, and is left out")
        return []
    remedy = "Set the connector's `totals` to `skip`, or to `read` if it is a record."
    return [(position, record, RecordError(f"this looks like {kind}", remedy))]


def in_order(unreadable: Unreadable) -> Unreadable:
    return sorted(unreadable, key=lambda failure: line_in(failure[0]))


def without_margins(batches: Iterator[Batch], file: Reading, totals: Totals) -> Iterator[Batch]:
    """A batch whose last row may be totals or a note waits until it is known to be the file's last."""
    held: Batch | None = None
    before: Batch | None = None
    first, passed = not file.start, 0
    for batch in batches:
        if first and len(batch) > 1 and _is_units(batch.rows[0], batch.rows[1]):
            file.log("info", f"{batch.position(0)} holds units, and is left out")
            batch = _part(batch, slice(1, None))
        first = False
        if held is not None and (not batch.rows or (len(batch) <= _FOOT and batch.columns == held.columns)):
            batch = _joined(held, batch)
        elif held is not None:
            yield (before := held)
            passed += 1
        held = batch if totals != "read" and batch.rows and _may_be_foot(batch.rows[-1]) else None
        if held is None:
            yield batch
            before, passed = (batch, passed + 1) if batch.rows else (before, passed)
    if held is not None:
        seen = _joined(before, held) if before and before.columns == held.columns else held
        kinds = _foot(seen, whole=passed <= (seen is not held) and not file.start)[-len(held) :]
        rest = _part(held, slice(len(held) - len(kinds)))
        for i, kind in enumerate(kinds, len(rest)):
            rest.unreadable = [*rest.unreadable, *set_aside(file, totals, held.origin.places[i], held.record(i), kind)]
        yield replace(rest, unreadable=in_order(rest.unreadable))


def _part(batch: Batch, rows: slice) -> Batch:
    return _with_rows(batch, batch.origin.places[rows], batch.rows[rows])


def _joined(one: Batch, other: Batch) -> Batch:
    both = _with_rows(one, [*one.origin.places, *other.origin.places], one.rows + other.rows)
    return replace(both, unreadable=one.unreadable + other.unreadable)


def _with_rows(batch: Batch, places: Sequence[int | str], rows: list[Any]) -> Batch:
    return replace(batch, rows=rows, origin=replace(batch.origin, places=places, rows=rows), index=range(len(rows)))


def _is_units(row: Row, below: Row) -> bool:
    """Nothing but units, each above a number. A dash beside them stands for no unit."""
    pairs = [(unit, label(number)) for cell, number in zip(row, below, strict=True) if (unit := label(cell))]
    has_unit = any(unit != "-" for unit, _ in pairs)
    return (
        len(row) > 1 and has_unit and all(_UNIT.fullmatch(unit) and _NUMBER.fullmatch(number) for unit, number in pairs)
    )


def _may_be_foot(row: Row) -> bool:
    return _is_note(row) or _may_be_totals(row)


def _is_note(row: Row) -> bool:
    return len(row) > 1 and " " in label(row[0]) and not any(map(label, row[1:]))


def _may_be_totals(row: Row) -> bool:
    """Numbers, after the word or after an empty first cell."""
    cells = filter(None, map(label, row))
    if _TOTAL.fullmatch(first := next(cells, "")):
        first = next(cells, "")
    elif label(row[0]):
        return False
    return bool(_NUMBER.fullmatch(first)) and all(map(_NUMBER.fullmatch, cells))


def _foot(batch: Batch, whole: bool) -> list[str]:
    """What each of the last rows is, of those that are no records. With `whole`, the batch is all of the table."""
    rows, end = batch.rows, len(batch)
    while end > max(1, len(rows) - _FOOT) and _is_note(rows[end - 1]):
        end -= 1
    notes = ["a note below the table"] * (len(rows) - end)
    if _are_totals(rows[end - 1], rows[: end - 1], whole):
        return ["a row of totals", *notes]
    while notes and not _follows_gap(batch, len(rows) - len(notes)):
        notes.pop()
    return notes if len(filled(rows[end - 1])) > 1 else []


def _follows_gap(batch: Batch, i: int) -> bool:
    above, own = map(int, batch.origin.places[i - 1 : i + 1])
    between = range(above + 1 + sum(str(cell).count("\n") for cell in batch.rows[i - 1]), own)
    return bool(between) and not any(line_in(position) in between for position, _, _ in batch.unreadable)


def _are_totals(row: Row, rows: list[Row], whole: bool) -> bool:
    """A customer may be called Total, so the row must also lack cells or add up. Without the word, it must do both."""
    if not _may_be_totals(row):
        return False
    lacks = adds_up = False
    named = not _NUMBER.fullmatch(filled(row)[0])
    for i, cell in enumerate(map(label, row)):
        above = [text for other in rows if (text := label(other[i]))]
        if not cell:
            lacks |= len(above) == len(rows)
        elif len(above) > (not named) and all(len(text) < 30 and _NUMBER.fullmatch(text) for text in (cell, *above)):
            total, *amounts = _amounts([cell, *above])
            parts = sum(amounts, Decimal())
            # The rows of earlier batches are gone, but a total of them all is larger than that of the last.
            exceeds = not whole and len(above) > _FOOT and abs(total) > abs(parts) > 0
            adds_up |= exceeds or (abs(total - parts) < Decimal("0.005") and (named or total != 0))
    return (lacks or adds_up) if named else (lacks and adds_up)


def _amounts(texts: list[str]) -> list[Decimal]:
    """A column in any locale. Its decimal mark is one that stands somewhere before other than three digits."""
    ends = [_FRACTION.search(text) for text in texts]
    mark = next((end[1] for end in ends if end and len(end[2]) != 3), None)
    return [
        Decimal(re.sub(r"\D", "", text)).scaleb(-len(end[2]) if end and end[1] == mark else 0)
        * (1 if set(text).isdisjoint("-−(") else -1)
        for text, end in zip(texts, ends, strict=True)
    ]
