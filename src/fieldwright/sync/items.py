"""One record on its way into a destination."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Literal, TypeVar

import msgspec

from fieldwright.records.values import Record, show

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Names = tuple[str, ...]
Verdict = Literal["create", "update", "delete", "unchanged"]
COUNTED = {"create": "created", "update": "updated", "delete": "deleted", "unchanged": "unchanged"}


@dataclass(frozen=True, eq=False)
class Shape:
    """What records with the same fields and the same bookkeeping share. Names are the destination's."""

    fields: Names = ()
    keys: tuple[Names, ...] = ()  # alternatives, in order
    unlink: frozenset[str] = frozenset()
    no_create: frozenset[str] = frozenset()
    no_update: frozenset[str] = frozenset()
    fill_only: frozenset[str] = frozenset()
    only_if_changed: frozenset[str] = frozenset()
    lists: frozenset[str] = frozenset()  # its to_many and many_to_many fields
    documents: frozenset[str] = frozenset()  # its json fields


NO_SHAPE = Shape()


class Item(msgspec.Struct, eq=False):
    position: str = ""
    shape: Shape = NO_SHAPE
    row: Any = ()  # the values of `shape.fields`, in the destination's types
    nested: bool = False  # `row` is a list, and holds records or references that are still to become ids
    by: Names = ()  # the key's fields
    key: tuple[Any, ...] = ()
    mark: int | None = None  # the row's fingerprint, where that is known in advance
    source_id: str | None = None
    claimed: bool = False
    repeats: Item | None = None  # the same record, earlier in this batch
    id: Any = None
    current: Any = None  # what the destination holds in `shape.fields`
    verdict: Verdict | None = None
    fields: Names = ()  # what is to be written
    new: Any = ()
    old: Any = ()
    error: Exception | None = None
    landed: bool = False  # its write got no answer, but turned out to be stored
    fresh: bool = False  # this run made it a moment ago, so no rule against updates applies
    half: bool = False  # the first of two writes, which leaves out what cannot be set yet
    guarded: Record | None = None  # the values by which update_if let it pass
    root: Item | None = None  # for a child, the record at the top
    memo_path: str = ""
    memo: Record | None = None  # digests of the source's values, for only_if_changed
    remembered: Record | None = None

    def value(self, name: str) -> Any:
        return self.row[self.shape.fields.index(name)]

    def named(self) -> str:
        if self.by:
            return describe(self.by, self.key)
        return f"source id {self.source_id!r}" if self.source_id is not None else f"id {show(self.id)}"

    def fail(self, error: Exception) -> None:
        self.error = self.error or error


def describe(by: Iterable[str], key: Iterable[Any]) -> str:
    return " and ".join(f"{name} {show(value)}" for name, value in zip(by, key, strict=False))


def alive(items: list[Item]) -> list[Item]:
    return [item for item in items if item.error is None]


def grouped(things: list[T], by: Callable[[T], K]) -> dict[K, list[T]]:
    labels = list(map(by, things))
    if labels and labels.count(labels[0]) == len(labels):
        return {labels[0]: things}
    groups: dict[K, list[T]] = defaultdict(list)
    for label, thing in zip(labels, things, strict=True):
        groups[label].append(thing)
    return groups


def picked(places: Sequence[int], rows: Sequence[Any]) -> list[tuple[Any, ...]]:
    """`picker` for each row, without a call of Python's for each."""
    return list(zip(map(itemgetter(places[0]), rows)) if len(places) == 1 else map(picker(places), rows))


def picker(places: Sequence[Any]) -> Callable[[Any], tuple[Any, ...]]:
    """Gives the tuple of a row's values at these places."""
    if len(places) > 1:
        return itemgetter(*places)
    if places:
        [place] = places
        return lambda row: (row[place],)
    return lambda row: ()
