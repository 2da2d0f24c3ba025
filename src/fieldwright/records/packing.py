"""Columns and rows in a form that pickles many times faster, for this process or a fork of it."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import starmap
from types import NoneType
from typing import Any

import msgspec

_SPELLED: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    Decimal: (str, Decimal),
    date: (date.toordinal, date.fromordinal),
}

Packed = tuple[type | None, Any]


def packed(column: Sequence[Any]) -> Packed:
    """Each value comes back with its own type, but for a subclass of `str`."""
    with suppress(TypeError):
        text = "\0".join(column)
        return (str, text) if text.count("\0") == len(column) - 1 else (None, column)
    kinds = set(map(type, column)) - {NoneType}
    if len(kinds) == 1 and (kind := kinds.pop()) in _SPELLED:
        return kind, _each(_SPELLED[kind][0], column)
    return None, column


def unpacked(kind: type | None, content: Any) -> Sequence[Any]:
    column: Sequence[Any] = content.split("\0") if kind is str else content
    return _each(_SPELLED[kind][1], column) if kind in _SPELLED else column


def _each(convert: Callable[[Any], Any], values: Sequence[Any]) -> list[Any]:
    return [None if value is None else convert(value) for value in values]


class ByColumn:
    """Rows of one width, which come out of a pickle as a list of tuples."""

    def __init__(self, rows: Sequence[Sequence[Any]]) -> None:
        self._rows = rows

    def __reduce__(self) -> tuple[Any, ...]:
        return unpacked_rows, (list(map(packed, zip(*self._rows, strict=True))), len(self._rows))


def unpacked_rows(columns: list[Packed], count: int) -> list[tuple[Any, ...]]:
    return list(zip(*starmap(unpacked, columns), strict=True)) if columns else [()] * count


class Dormant(Sequence[Any]):
    """Rows that are unpacked only if somebody asks for one."""

    def __init__(self, rows: Sequence[Any], only_text: bool) -> None:
        self._size, self._only_text = len(rows), only_text
        self._data = msgspec.msgpack.encode(rows) if only_text else pickle.dumps(rows, pickle.HIGHEST_PROTOCOL)

    @cached_property
    def _rows(self) -> Any:
        return msgspec.msgpack.decode(self._data) if self._only_text else pickle.loads(self._data)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, place: Any) -> Any:
        return self._rows[place]
