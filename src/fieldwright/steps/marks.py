"""How a run that is begun again knows the rows that it has had, although they may have moved or changed.

It goes by what was read, since a mapping may add the time, and a call that is made again may answer otherwise.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, Final, NamedTuple

import msgspec

from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError
from fieldwright.records.jsontext import plain_or_text
from fieldwright.store import codec

MARK: Final = "mark"  # the tag with the marks of rows that a step with an effect has replaced
_NAMES = ("id", "name")
_sorted = msgspec.json.Encoder(enc_hook=plain_or_text, order="sorted").encode


class Mark(NamedTuple):
    content: str  # stays when the row moves
    spot: str  # stays when it changes: its id or name, else its position


def digest(value: Any) -> str:
    """The order of fields does not count."""
    try:
        return codec.digest(_sorted(value))
    except (TypeError, UnicodeError):  # keys that are not text, or half a character
        return codec.digest(codec.encode(value))


def mark_of(position: str, after: str | None, row: Any) -> Mark:
    names = (row[name] for name in _NAMES if isinstance(row, dict) and row.get(name))
    return Mark(digest([after, row]), digest(next(names, position))[:16])


def mark_in(batch: Batch, i: int) -> Mark:
    if MARK in batch.tags and (tagged := batch.tags[MARK][i]):
        return Mark(*tagged)
    return mark_of(batch.position(i), *batch.origin.kept(batch.index[i]))


def marks_of(batch: Batch) -> list[Mark]:
    """For a step's output, in which the records that were made of one row are numbered."""
    marks, met = [], Counter[int]()
    for i, source in enumerate(batch.index):
        content, spot = mark_in(batch, i)
        marks.append(Mark(f"{content}.{met[source]}" if met[source] else content, spot))
        met[source] += 1
    return marks


def changed_since() -> RecordError:
    remedy = "The step may have had it, so it did not go on again. Look there before you run fieldwright retry."
    return RecordError("this row has changed, or moved, since its worker stopped", remedy, final=True)


class Missing:
    """Rows of the first attempt that the second has not met. An unknown row in the spot of one may be it, changed."""

    def __init__(self, rows: Iterable[tuple[Mark, str]]) -> None:
        """Each with the digest of the record that the step got for it."""
        self._spots: dict[str, list[str]] = defaultdict(list)
        self._records: dict[str, dict[str, str]] = defaultdict(dict)
        for (content, spot), record in rows:
            self._spots[content].append(spot)
            self._records[spot][content] = record

    def meet(self, content: str) -> bool:
        """Gives whether the first attempt had this row."""
        while self._spots.get(content):
            self._records[self._spots[content].pop()].pop(content, None)
        return content in self._spots

    def same(self, spot: str, record: str) -> str | None:
        """The content of a row that has changed only in what does not reach the step. It is met with this."""
        content = next((content for content, had in self._records.get(spot, {}).items() if had == record), None)
        return content if content and self.meet(content) else None

    def has(self, spot: str) -> bool:
        return bool(self._records.get(spot))
