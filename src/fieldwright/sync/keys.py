"""Comparing keys as the destination does, and noticing one that the input repeats."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import repeat, starmap
from typing import Any

import msgspec

from fieldwright.ports import Operator, Row
from fieldwright.records import jsontext
from fieldwright.records.packing import Packed, packed, unpacked
from fieldwright.records.schema import Resource
from fieldwright.records.spool import Spool
from fieldwright.records.values import as_text
from fieldwright.sync.items import picker

IN_MEMORY = 250_000  # keys; more go to a temporary file
HASHES_IN_MEMORY = 2_000_000

_pack = jsontext.lenient_dumps
_pack_numbers = msgspec.msgpack.Encoder(enc_hook=str, decimal_format="number").encode


def same(key: Row) -> Row:
    return key


def folder(resource: Resource, by: Sequence[str]) -> Callable[[Row], Row]:
    """Gives one form to keys that the destination takes for equal."""
    folds = [resource.field(name).fold for name in by]
    if not any(folds):
        return same
    return lambda key: tuple(
        fold(value) if fold and isinstance(value, str) else value for fold, value in zip(folds, key, strict=True)
    )


def contains(text: Any, part: Any, operator: Operator) -> bool:
    if text is None:
        return False
    text, part = as_text(text), as_text(part)
    return part in text if operator == "like" else part.lower() in text.lower()


class Fingerprints:
    """Equal numbers for rows with equal values, whatever the order of their fields, within this process.

    `hash(row)` will not do: it takes -1 for -2, and no list.
    """

    def __init__(self, resource: Resource) -> None:
        self._resource = resource
        self._orders: dict[frozenset[str], tuple[str, ...]] = {}  # the order in which these fields first came

    def of(self, fields: tuple[str, ...], rows: list[Any]) -> list[int]:
        order = self._orders.setdefault(frozenset(fields), fields)
        if order != fields:
            rows = list(map(picker(list(map(fields.index, order))), rows))
        try:
            spelled = list(map(_pack_numbers, rows))
        except OverflowError:
            spelled = list(map(_pack_any, rows))
        # As a double, 1.50 equals 1.5; what a double drops of a long decimal is added back.
        described = enumerate(map(self._resource.field, order))
        wide = [n for n, field in described if field.type in ("decimal", "any") and (field.precision or 99) > 15]
        exact = ([row[n] if type(row[n]) is Decimal else None for row in rows] for n in wide)
        return list(map(hash, zip(spelled, repeat(hash(order)), *exact)))


def _pack_any(row: Any) -> bytes:
    try:
        return _pack_numbers(row)
    except OverflowError:  # an integer past 64 bits
        return repr(tuple(row)).encode()


class Ledger:
    """Every key of a run so far, each with a note on the row that had it first."""

    def __init__(self) -> None:
        self._recent: dict[Any, tuple[Any, ...]] = {}
        self._disk: sqlite3.Connection | None = None
        # Until a key comes twice, its hash will do, and the rest is put aside.
        self._hashes: set[int] | None = set()
        self._aside: Spool[tuple[Any, list[Packed]]] = Spool()

    def claim_if_new(self, by: Any, keys: Sequence[Row], marks: Sequence[int], positions: Sequence[str]) -> bool:
        """A quick `claim` of `(by, key)` with the note `(mark, position)`. In doubt it claims none: False."""
        if self._hashes is None or len(self._hashes) > HASHES_IN_MEMORY:
            return False
        expected = len(self._hashes) + len(keys)
        self._hashes.update(map(hash, keys))
        if len(self._hashes) < expected:
            return False
        self._aside.add((by, list(map(packed, (marks, positions, *zip(*keys, strict=True))))))
        return True

    def claim(self, keys: Sequence[Any], notes: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """For each key, the note of its first claim: the very one given, if the key is new."""
        if keys and self._hashes is not None:
            self._hashes = None
            for by, columns in self._aside.drain():
                marks, positions, *parts = starmap(unpacked, columns)
                self.claim(list(zip(repeat(by), zip(*parts, strict=True))), list(zip(marks, positions, strict=True)))
        if len(self._recent) > IN_MEMORY:
            self._spill()
        if self._disk is not None:
            spelled = {_pack(key): key for key in keys}
            texts = list(spelled)
            for start in range(0, len(texts), 5000):
                part = texts[start : start + 5000]
                select = f"SELECT key, note FROM claim WHERE key IN ({','.join('?' * len(part))})"
                for key, note in self._disk.execute(select, part):
                    self._recent[spelled[key]] = tuple(msgspec.json.decode(note))
        return list(map(self._recent.setdefault, keys, notes))

    def _spill(self) -> None:
        if self._disk is None:
            self._disk = sqlite3.connect("", check_same_thread=False)
            self._disk.executescript(
                "PRAGMA journal_mode = OFF; CREATE TABLE claim (key PRIMARY KEY, note) WITHOUT ROWID"
            )
        recent, self._recent = self._recent, {}
        while recent:
            part = [recent.popitem() for _ in range(min(len(recent), 50_000))]
            rows = sorted((_pack(key), _pack(note)) for key, note in part)
            self._disk.executemany("INSERT OR IGNORE INTO claim VALUES (?, ?)", rows)

    def close(self) -> None:
        if self._disk is not None:
            self._disk.close()
        self._aside.close()
        self._recent, self._disk, self._hashes = {}, None, set()
