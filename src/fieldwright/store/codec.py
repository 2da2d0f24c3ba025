"""Stored values: JSON in which decimals, dates, bytes and links keep their types."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import msgspec

from fieldwright.ports import ChildEdits
from fieldwright.records import jsontext
from fieldwright.records.values import Link

_TAG = "$fw"
_HALVES = b" "  # in front of JSON that holds half a character, which msgspec refuses
_AS_IS = frozenset({str, int, bool, type(None)})
_PACK: dict[type, tuple[str, Callable[[Any], Any]]] = {
    Decimal: ("decimal", str),
    date: ("date", date.isoformat),
    datetime: ("datetime", datetime.isoformat),
    time: ("time", time.isoformat),
    timedelta: ("duration", lambda span: [span.days, span.seconds, span.microseconds]),
    bytes: ("bytes", lambda data: base64.b64encode(data).decode()),
    float: ("float", repr),
    dict: ("dict", lambda pairs: _packed(list(pairs.items()))),
    Link: ("link", lambda link: [int(link), _packed(link.fields)]),
    ChildEdits: ("children", lambda edits: _packed(vars(edits))),
}
_UNPACK: dict[str, Callable[[Any], Any]] = {
    "decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
    "duration": lambda parts: timedelta(*parts),
    "bytes": base64.b64decode,
    "float": float,
    "dict": lambda pairs: {hashable(key): value for key, value in pairs},
    "link": lambda parts: Link(*parts),
    "children": lambda parts: ChildEdits(**parts),
}


def encode(value: Any, exact: bool = False) -> bytes:
    """Half a character becomes `?`, as the row that holds it has failed; with `exact`, that row is yet to fail."""
    try:
        return msgspec.json.encode(_packed(value))
    except UnicodeEncodeError:
        text = json.dumps(_packed(value), ensure_ascii=False)
        return _HALVES + text.encode(errors="surrogatepass") if exact else text.encode(errors="replace")


def decode(data: bytes) -> Any:
    """Tuples come back as lists."""
    value = json.loads(data.decode(errors="surrogatepass")) if data[:1] == _HALVES else msgspec.json.decode(data)
    return _unpacked(value) if _TAG.encode() in data else value


def hashable(value: Any) -> Any:
    """A decoded id or key, with its tuples back."""
    return tuple(map(hashable, value)) if isinstance(value, list) else value


def text_of(value: Any) -> str:
    """An id or key as the text under which it is stored."""
    return encode(value).decode()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _packed(value: Any) -> Any:
    kind = type(value)
    if kind in _AS_IS or (kind is float and value - value == 0):
        return value
    if kind is list or kind is tuple or kind is set or kind is frozenset:
        return [item if type(item) in _AS_IS else _packed(item) for item in value]
    if kind is dict and _TAG not in value and all(type(name) is str for name in value):
        return {name: item if type(item) in _AS_IS else _packed(item) for name, item in value.items()}
    if kind in _PACK:
        tag, pack = _PACK[kind]
        return {_TAG: tag, "value": pack(value)}
    return _packed(jsontext.plain_or_text(value))


def _unpacked(value: Any) -> Any:
    if type(value) is list:
        return [item if type(item) in _AS_IS else _unpacked(item) for item in value]
    if type(value) is not dict:
        return value
    if _TAG in value:
        return _UNPACK[value[_TAG]](_unpacked(value["value"]))
    return {name: _unpacked(item) for name, item in value.items()}
