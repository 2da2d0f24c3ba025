"""A table as it would be after a plan's writes. A plan is a run over these, so it cannot differ from one."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from fieldwright.ports import ChildEdits, Operator, Row, Table
from fieldwright.records.packing import ByColumn
from fieldwright.records.schema import Resource
from fieldwright.records.spool import Spool
from fieldwright.records.values import Record
from fieldwright.sync.keys import contains, folder

# A record that a plan would create gets an id from here, where no real one lies.
_FIRST = -4 * 10**18
_FIRST_TEXT = str(_FIRST)[:9]


def planned_ids() -> Iterator[int]:
    return itertools.count(_FIRST, -1)


def planned(value: Any) -> int | None:
    """The planned id that `value` is, also after a text field has converted it."""
    if type(value) is str and len(value) == 20 and value.startswith(_FIRST_TEXT) and value[1:].isdecimal():
        return int(value)
    return value if type(value) is int and _FIRST - 10**11 < value <= _FIRST else None


def _branches(paths: Sequence[Sequence[str]]) -> dict[str, list[Sequence[str]]]:
    return {first: [path[1:] for path in paths if path[0] == first and path[1:]] for first, *_ in paths}


class Overlay:
    """The port `Table`. Writes go to disk, and are loaded only when somebody could be looking for them."""

    def __init__(
        self, real: Table | None, resource: Resource, ids: Iterator[int], related: Callable[[str], Overlay]
    ) -> None:
        self._real, self._ids, self._related = real, ids, related
        self.resource = resource
        self.writer: object = None  # who is calling; one that never asks for the same key twice may say so
        self._unloaded: dict[object, Spool[tuple[str, Sequence[str], Sequence[Any], Any]]] = {}
        self._records: dict[Any, Record | None] = {}  # the fields written; None once deleted
        self._made: set[Any] = set()
        self._parents: set[Overlay] = set()  # those whose writes hold records of this table as children
        self._loading = False
        self._indexes: dict[tuple[str, ...], dict[Row, set[Any]]] = {}

    def find(
        self, by: Sequence[str], values: Sequence[Row], fields: Sequence[str], operator: Operator = "="
    ) -> list[Row]:
        self._load()
        real = [value for value in values if not any(map(planned, value))] if self._any_planned(values) else values
        rows = self._real.find(by, real, fields, operator) if self._real and real else []
        if not self._records:
            return self._laid_over(rows, fields)
        if operator == "=":
            index, fold = self._index(tuple(by)), folder(self.resource, by)
            ids = {id_ for value in values for id_ in index.get(fold(value), ())}
        else:
            texts = ((id_, record.get(by[0])) for id_, record in self._records.items() if record)
            ids = {id_ for id_, text in texts if any(contains(text, value[0], operator) for value in values)}
        return self._laid_over(rows, fields) + self.get(list(ids - {row[-1] for row in rows}), fields)

    def get(self, ids: Sequence[Any], fields: Sequence[str]) -> list[Row]:
        self._load()
        real = [id_ for id_ in ids if id_ not in self._made and planned(id_) is None]
        rows = self._real.get(real, fields) if self._real and real else []
        blank = [self._blank(name) for name in fields]
        return self._laid_over(rows + [(*blank, id_) for id_ in ids if id_ in self._made], fields)

    def create(self, fields: Sequence[str], rows: Sequence[Row]) -> list[Any]:
        if self.resource.id and set(self.resource.id) <= set(fields):
            places = [fields.index(name) for name in self.resource.id]
            ids = [row[places[0]] if len(places) == 1 else tuple(row[n] for n in places) for row in rows]
        else:
            ids = list(itertools.islice(self._ids, len(rows)))
        self._note("create", fields, ids, rows)
        return ids

    def update(self, fields: Sequence[str], ids: Sequence[Any], rows: Sequence[Row]) -> None:
        self._note("update", fields, ids, rows)

    def delete(self, ids: Sequence[Any]) -> None:
        self._note("delete", (), ids, [()] * len(ids))

    def delete_with(self, ids: Sequence[Any], owned: Sequence[Sequence[str]]) -> None:
        self._load()
        self._drop(ids, owned)

    def _any_planned(self, values: Sequence[Row]) -> bool:
        return any(map(planned, itertools.chain.from_iterable(values)))

    def _blank(self, name: str) -> Any:
        field = self.resource.field(name)
        if field.relation and field.relation.kind != "to_one":
            return []
        return True if name == self.resource.active else field.null

    def _note(self, action: str, fields: Sequence[str], ids: Sequence[Any], rows: Sequence[Row]) -> None:
        self._unloaded.setdefault(self.writer, Spool()).add((action, fields, ids, ByColumn(rows)))
        for n, name in enumerate(fields):
            self._adopt(name, (row[n] for row in rows), self)

    def _adopt(self, name: str, values: Iterable[Any], parent: Overlay) -> None:
        relation = self.resource.field(name).relation
        if relation is None or relation.kind != "to_many":
            return
        related = self._related(relation.resource)
        related._parents.add(parent)
        for edits in (value for value in values if isinstance(value, ChildEdits)):
            related._adopt_paths(edits.owned, parent)
            for child in (*edits.create, *(own for _, own in edits.update)):
                for inner, value in child.items():
                    if isinstance(value, ChildEdits):
                        related._adopt(inner, [value], parent)

    def _adopt_paths(self, owned: Sequence[Sequence[str]], parent: Overlay) -> None:
        for name, paths in _branches(owned).items():
            if relation := self.resource.field(name).relation:
                related = self._related(relation.resource)
                related._parents.add(parent)
                related._adopt_paths(paths, parent)

    def _load(self) -> None:
        if self._loading:
            return
        self._loading = True
        try:
            self._load_own()
            for parent in list(self._parents):
                parent._load()
        finally:
            self._loading = False

    def _load_own(self) -> None:
        for writer in [writer for writer in self._unloaded if writer is None or writer is not self.writer]:
            for action, fields, ids, rows in self._unloaded.pop(writer).drain():
                for id_, row in zip(ids, rows, strict=True):
                    self._apply(action, id_, dict(zip(fields, row, strict=True)))

    def _apply(self, action: str, id_: Any, values: Record) -> None:
        if action == "delete":
            self._records[id_] = None
            return
        if action == "create":
            self._made.add(id_)
            values = dict.fromkeys(self.resource.id[:1], id_) | values
        for name, edits in values.items():
            if isinstance(edits, ChildEdits) and (relation := self.resource.field(name).relation):
                before = [] if action == "create" else self.get([id_], [name])[0][0]
                values[name] = self._related(relation.resource)._edit(before, edits, {relation.inverse or "": id_})
        record = self._records[id_] = (self._records.get(id_) or {}) | values
        for by, index in self._indexes.items():
            self._enter(index, by, id_, record)

    def _edit(self, ids: list[Any], edits: ChildEdits, parent: Record) -> list[Any]:
        made = list(itertools.islice(self._ids, len(edits.create)))
        self._drop(edits.delete, edits.owned)
        for id_, values in edits.update:
            self._apply("update", id_, dict(values))
        for id_, values in zip(made, edits.create, strict=True):
            self._apply("create", id_, values | parent)
        gone = set(edits.delete)
        return [id_ for id_ in ids if id_ not in gone] + made

    def _drop(self, ids: Sequence[Any], owned: Sequence[Sequence[str]]) -> None:
        for name, paths in _branches(owned).items():
            if relation := self.resource.field(name).relation:
                children = [child for row in self.get(ids, [name]) for child in row[0] or ()]
                self._related(relation.resource)._drop(children, paths)
        for id_ in ids:
            self._apply("delete", id_, {})

    def _index(self, by: tuple[str, ...]) -> dict[Row, set[Any]]:
        if by not in self._indexes:
            self._indexes[by] = {}
            for id_, record in self._records.items():
                self._enter(self._indexes[by], by, id_, record or {})
        return self._indexes[by]

    def _enter(self, index: dict[Row, set[Any]], by: tuple[str, ...], id_: Any, record: Record) -> None:
        if any(name in record for name in by):
            complete = all(name in record for name in by)
            key = tuple(record[name] for name in by) if complete else self.get([id_], by)[0][:-1]
            index.setdefault(folder(self.resource, by)(key), set()).add(id_)

    def _laid_over(self, rows: list[Row], fields: Sequence[str]) -> list[Row]:
        if self._records:
            records = ((row, self._records.get(row[-1], {})) for row in rows)
            rows = [(*map(own.get, fields, row), row[-1]) if own else row for row, own in records if own is not None]
        for n, name in enumerate(fields if rows else ()):
            relation = self.resource.field(name).relation
            if relation is None or relation.kind == "to_one":
                continue
            related = self._related(relation.resource)
            related._load()
            if related._records and relation.kind == "to_many":
                rows = [(*r[:n], related._listed(r[n], relation.inverse, r[-1]), *r[n + 1 :]) for r in rows]
            elif related._records:
                rows = [(*r[:n], related._linked(r[n], self, name, r[-1]), *r[n + 1 :]) for r in rows]
        return rows

    def _linked(self, ids: list[Any] | None, other: Overlay, name: str, id_: Any) -> list[Any]:
        """A record's many-to-many list, less those of this table that were deleted or have let go of it."""
        if name in (other._records.get(id_) or ()):
            return [own for own in ids or () if self._records.get(own, {}) is not None]

        def holds(record: Record) -> bool:
            relations = ((self.resource.field(field).relation, value) for field, value in record.items())
            lists = [v for r, v in relations if r and r.kind == "many_to_many" and r.resource == other.resource.name]
            return other is self or not lists or any(id_ in (listed or ()) for listed in lists)

        return [own for own in ids or () if (record := self._records.get(own, {})) is not None and holds(record)]

    def _listed(self, ids: list[Any] | None, inverse: str | None, parent: Any) -> list[Any]:
        """A parent's list, after the writes that went to this table itself."""
        joined = self._index((inverse,)).get((parent,), ()) if inverse and inverse in self.resource.fields else ()
        records = ((id_, self._records.get(id_, {})) for id_ in dict.fromkeys([*(ids or ()), *sorted(joined, key=str)]))
        return [id_ for id_, record in records if record is not None and record.get(inverse or "", parent) == parent]
