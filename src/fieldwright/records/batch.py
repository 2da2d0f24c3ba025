"""Records in flight, each tied to the row it came from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final

from fieldwright.records.errors import RecordError
from fieldwright.records.values import Record

CHUNK: Final = 2000  # rows that a source should put in one batch
KEPT: Final = "step "  # with a step's name, the tag with what that step made of each row
INDEX: Final = "#"  # the tag with each row's position in the step's batch


@dataclass(slots=True)
class Origin:
    """Rows as they were read, or as they left the last step with an effect: what a failure keeps."""

    source: str  # "contacts.csv"; empty when `places` are whole positions
    places: Sequence[int | str]
    rows: Sequence[Any]
    columns: tuple[str, ...] | None = None
    padded: bool = False
    after: str | None = None  # the step that made the rows, after which `retry` resumes
    parts: list[tuple[Origin, int]] | None = None  # for a mix of origins, in place of the above

    def position(self, i: int) -> str:
        return f"{self.source}:{self.places[i]}" if self.source else str(self.places[i])

    def kept(self, i: int) -> tuple[str | None, Any]:
        """The step to resume after, and the row to resume with."""
        if self.parts is not None:
            origin, inner = self.parts[i]
            return origin.kept(inner)
        return self.after, _as_records([self.rows[i]], self.columns, self.padded)[0]


@dataclass(slots=True)
class Batch:
    """Dicts, or positional rows under `columns`. Nothing changes a row in place: origins share them."""

    rows: list[Any]
    origin: Origin
    index: Sequence[int]  # for each row, its place in `origin`
    columns: tuple[str, ...] | None = None
    padded: bool = False  # every cell is text, and its outer white space is still to be stripped
    marked: bool = True  # rows may hold bookkeeping or links
    tags: dict[str, Sequence[Any]] = field(default_factory=dict)  # values that travel beside each row
    unreadable: list[tuple[str, Any, RecordError]] = field(default_factory=list)  # position, raw content, why

    @classmethod
    def read(
        cls,
        source: str,
        places: Sequence[int | str],
        rows: list[Any],
        columns: Sequence[str] | None = None,
        *,
        padded: bool = False,
        marked: bool = False,
        unreadable: list[tuple[str, Any, RecordError]] | None = None,
    ) -> Batch:
        """A batch straight from a source; row `i` stands at `source:places[i]`."""
        names = None if columns is None else tuple(columns)
        origin = Origin(source, places, rows, names, padded)
        return cls(rows, origin, range(len(rows)), names, padded, marked, {}, unreadable or [])

    def __len__(self) -> int:
        return len(self.rows)

    def position(self, i: int) -> str:
        return self.origin.position(self.index[i])

    def positions(self) -> list[str]:
        source, places = self.origin.source, _pick(self.origin.places, self.index)
        return [f"{source}:{place}" for place in places] if source else list(map(str, places))

    def records(self) -> list[Record]:
        return _as_records(self.rows, self.columns, self.padded)

    def record(self, i: int) -> Record:
        return _as_records([self.rows[i]], self.columns, self.padded)[0]

    def number(self, i: int) -> int:
        """The `index` that code fields see."""
        return int(self.tags[INDEX][i]) if INDEX in self.tags else i

    def numbered(self) -> Iterator[tuple[int, Record, int]]:
        """Each row's place here, its record, and the `index` that code fields see."""
        places = range(len(self.rows))
        return zip(places, self.records(), self.tags.get(INDEX, places), strict=True)

    def made_earlier(self) -> list[Record]:
        """For each row, what the earlier steps whose output is kept made of it, by their names."""
        kept = {name.removeprefix(KEPT): values for name, values in self.tags.items() if name.startswith(KEPT)}
        return [{name: values[i] for name, values in kept.items()} for i in range(len(self))]

    def derive(self, rows: list[Any], picks: Sequence[int] | None = None, *, marked: bool = True) -> Batch:
        """New records, where `rows[n]` was made from row `picks[n]`; one for one without `picks`."""
        if picks is None:
            return Batch(rows, self.origin, self.index, marked=marked, tags=dict(self.tags))
        tags = {name: _pick(values, picks) for name, values in self.tags.items()}
        return Batch(rows, self.origin, _pick(self.index, picks), marked=marked, tags=tags)

    def take(self, picks: Sequence[int]) -> Batch:
        """Only these rows."""
        part = self.derive(list(_pick(self.rows, picks)), picks, marked=self.marked)
        part.columns, part.padded = self.columns, self.padded
        return part

    def split(self, size: int) -> Iterator[Batch]:
        if len(self) <= size:
            yield self
        else:
            for start in range(0, len(self), size):
                yield self.take(range(start, min(start + size, len(self))))

    def rebased(self, after: str, only_siblings: bool = False) -> Batch:
        """The same rows, as the ones that a later failure keeps; or only those that share their origin with another."""
        places = _pick(self.origin.places, self.index)
        origin = Origin(self.origin.source, places, self.rows, self.columns, self.padded, after)
        if only_siblings:
            shared = Counter(self.index)
            parts = [(origin, n) if shared[i] > 1 else (self.origin, i) for n, i in enumerate(self.index)]
            origin = Origin(origin.source, places, (), parts=parts)
        return replace(self, origin=origin, index=range(len(self.rows)))

    def detached(self) -> Batch:
        """The same batch, holding on to no row of its origin but its own."""
        if len(self.index) >= len(self.origin.places):
            return self
        old = self.origin
        if old.parts is None:
            origin = replace(old, places=_pick(old.places, self.index), rows=_pick(old.rows, self.index))
        else:
            origin = replace(old, places=_pick(old.places, self.index), parts=list(_pick(old.parts, self.index)))
        return replace(self, origin=origin, index=range(len(self.rows)))


def line_in(position: str) -> int:
    """Of a position in a file, such as `contacts.csv:214`."""
    return int(position.rpartition(":")[2])


def joined(batches: Sequence[Batch]) -> Batch:
    """One batch with the rows of all, in order."""
    first = batches[0]
    if len(batches) == 1:
        return first
    if all(batch.origin is first.origin for batch in batches):
        origin, index = first.origin, [i for batch in batches for i in batch.index]
    else:
        parts = [(batch.origin, i) for batch in batches for i in batch.index]
        origin = Origin("", [part.position(i) for part, i in parts], (), parts=parts)
        index = list(range(len(parts)))
    names = dict.fromkeys(name for batch in batches for name in batch.tags)
    tags: dict[str, Sequence[Any]] = {
        name: [value for batch in batches for value in batch.tags.get(name, [None] * len(batch))] for name in names
    }
    rows = [record for batch in batches for record in batch.records()]
    return Batch(rows, origin, index, marked=any(batch.marked for batch in batches), tags=tags)


def _pick(values: Sequence[Any], picks: Sequence[int]) -> Sequence[Any]:
    if isinstance(picks, range) and picks.step == 1:
        return values[picks.start : picks.stop]
    if isinstance(values, range) and values.start == 0 and values.step == 1:
        return picks
    return [values[i] for i in picks]


def _as_records(rows: list[Any], columns: tuple[str, ...] | None, padded: bool) -> list[Record]:
    if columns is None:
        return rows
    if padded:
        return [dict(zip(columns, map(str.strip, row), strict=False)) for row in rows]
    return [dict(zip(columns, row, strict=False)) for row in rows]
