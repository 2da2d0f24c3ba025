"""A sample's values as short texts, each with its kind, so that text is told from a number and from null."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from fieldwright.records import jsontext
from fieldwright.records.values import ABSENT, PENDING, Record, as_text, is_bookkeeping, show, without_bookkeeping

Mask = Callable[[str], str]
LONGEST = 400  # characters of a value
TABLE_ROWS, TABLE_COLUMNS = 20, 200
_KINDS: dict[Any, str] = {bool: "boolean", int | float | Decimal: "number", date | time: "date", str: "text"}


def cell(value: Any, mask: Mask) -> Record | None:
    """None for a value that is not there."""
    if value is ABSENT:
        return None
    if isinstance(value, dict) and PENDING in value:
        kind, text = "pending", _spelled(value)
    elif isinstance(value, dict | list | tuple):
        kind, text = "nested", jsontext.lenient_dumps(without_bookkeeping(_spelled(value))).decode()
    elif value is None or isinstance(value, bytes):
        kind, text = "null", show(value)
    else:
        kind, text = next((name for own, name in _KINDS.items() if isinstance(value, own)), "text"), as_text(value)
    text = mask(text)  # before it is cut, or half a secret would stay
    return {"kind": kind, "text": text if len(text) <= LONGEST else f"{text[:LONGEST]}…"}


def _spelled(value: Any) -> Any:
    """With words for each related record that does not exist yet."""
    if isinstance(value, dict) and (pending := value.get(PENDING)) is not None:
        return f"{pending.get('resource', 'a record')} {show(pending.get('key', [''])[0])}, to be created"
    if isinstance(value, dict):
        return {name: _spelled(inner) for name, inner in value.items()}
    return list(map(_spelled, value)) if isinstance(value, list | tuple) else value


def table(records: Sequence[Record], mask: Mask, also: Sequence[str] = ()) -> Record:
    """The first records. Bookkeeping is left out, but for the names in `also`."""
    shown = records[:TABLE_ROWS]
    names = dict.fromkeys(name for record in shown for name in record)
    columns = [*(name for name in also if name in names), *(name for name in names if not is_bookkeeping(name))]
    rows = [[cell(record.get(name, ABSENT), mask) for name in columns[:TABLE_COLUMNS]] for record in shown]
    return {"columns": [mask(str(name)) for name in columns[:TABLE_COLUMNS]], "rows": rows, "count": len(records)}
