"""Decoding many JSON records at once, so that a bad one fails alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fieldwright.records import jsontext
from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError
from fieldwright.records.jsonfaults import UNREADABLE, fault, is_too_deep, may_be_deep
from fieldwright.records.values import TOO_DEEP, show


def at_once(name: str, places: Sequence[int], data: bytes) -> Batch | None:
    """The batch, if `data` is one object for each place with white space between them."""
    if may_be_deep(data):
        return None
    try:
        rows = jsontext.decoder_for(data).decode_lines(data)
    except UNREADABLE:
        return None
    if len(rows) != len(places) or set(map(type, rows)) != {dict}:
        return None
    return Batch.read(name, places, rows, marked=b'"___' in data)


def one_by_one(name: str, places: Sequence[int], texts: Sequence[bytes]) -> Batch:
    kept, rows, unreadable = [], [], []
    for place, raw in zip(places, texts, strict=True):
        try:
            if raw.strip():
                rows.append(_record(raw))
                kept.append(place)
        except RecordError as error:
            unreadable.append((f"{name}:{place}", raw.decode(), error))
    return Batch.read(name, kept, rows, marked=True, unreadable=unreadable)


def no_record(value: Any) -> RecordError:
    return RecordError(f"a record with named fields is expected, not {show(value, 60)}")


def _record(raw: bytes) -> Any:
    try:
        value = jsontext.loads(raw)
    except RecursionError:
        raise RecordError(TOO_DEEP) from None
    except UNREADABLE as error:
        cause, offset, remedy = fault(error, raw)
        where = "" if offset is None else f" at character {len(raw[:offset].decode(errors='ignore')) + 1}"
        remedy = remedy or "Each record is one whole object."
        raise RecordError(f"this is not valid JSON: {cause}{where}", remedy) from None
    if is_too_deep(value, raw):
        raise RecordError(TOO_DEEP)
    if not isinstance(value, dict):
        raise no_record(value)
    return value
