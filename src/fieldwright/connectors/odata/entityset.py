"""Finding the records of an entity set by key, and reading them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fieldwright.connectors.odata import values
from fieldwright.connectors.odata.finding import Finder, linked_list, reading_headers
from fieldwright.connectors.odata.layout import Layout
from fieldwright.connectors.odata.service import Service
from fieldwright.ports import Operator, Row
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.values import Record

_REMEMBERED = 200_000  # records whose ETag or place of creation is kept


class EntitySet:
    def __init__(self, service: Service, layout: Layout, other: Callable[[str], EntitySet]) -> None:
        self.service, self.layout, self.other = service, layout, other
        self.resource = layout.resource
        self.etags: dict[Any, str] = {}  # as last read
        self.births: dict[Any, int] = {}  # the order in which this run created children
        self.unreadable: dict[str, str] = {}  # lists, each with the reason
        self._finder = Finder(service, layout)

    def find(
        self, by: Sequence[str], values: Sequence[Row], fields: Sequence[str], operator: Operator = "="
    ) -> list[Row]:
        with self._reading([*by, *fields]):
            if listed := [name for name in by if name in self.layout.lists]:
                raise Abort(f"{listed[0]} of {self.layout.name} is a list of records, so nothing can be found by it")
            if operator == "=":
                return self._rows(self.having(by, values, fields), fields)
            column, texts = self.layout.columns[by[0]], [value[0] for value in values]
            found = self._finder.containing(column, texts, operator == "ilike", self._columns(fields))
            return self._rows(self._by_id(found), fields)

    def get(self, ids: Sequence[Any], fields: Sequence[str]) -> list[Row]:
        with self._reading(fields, by_id=True):
            return self._rows(self.fetch(ids, fields), fields)

    def fetch(self, ids: Sequence[Any], fields: Sequence[str], *expand: str) -> dict[Any, Record]:
        """Records as the service sends them, by id."""
        key = self.resource.id
        return self.having(key, [tuple(id_) if len(key) > 1 else (id_,) for id_ in ids], fields, *expand)

    def having(self, by: Sequence[str], keys: Sequence[Row], fields: Sequence[str], *expand: str) -> dict[Any, Record]:
        columns = [self.layout.columns[name] for name in by]
        found = self._finder.matching(columns, keys, self._columns([*by, *fields]), *expand)
        folds = [column.field.fold or str for column in columns]

        def folded(key: Sequence[Any]) -> Row:
            return tuple(fold(part) if isinstance(part, str) else part for fold, part in zip(folds, key, strict=True))

        wanted = set(map(folded, keys))
        return self._by_id([record for record in found if folded([one.read(record) for one in columns]) in wanted])

    def listed(self, name: str, ids: Sequence[Any]) -> dict[Any, list[Any]]:
        """For each record, the ids in one of its lists."""
        relation = self.layout.lists[name]
        related = self.other(relation.resource)
        lists: dict[Any, list[Any]] = {id_: [] for id_ in ids}
        if relation.inverse:
            inverse = related.layout.columns[relation.inverse]
            for id_, child in related.having([relation.inverse], [(id_,) for id_ in ids], ()).items():
                lists.setdefault(inverse.read(child), []).append(id_)
        else:
            headers, entity = reading_headers(self.service), related.layout.entity
            for id_, record in self.fetch(ids, (), f"{name}($select={entity.key[0]})").items():
                lists[id_] = [values.id_of(entity, one) for one in linked_list(self.service, record, name, headers)]
        # New children are told apart by their order, which a GUID does not show.
        births = related.births if relation.inverse else {}
        return {id_: sorted(own, key=lambda one: (births.get(one, 0), one)) for id_, own in lists.items()}

    def _columns(self, fields: Sequence[str]) -> list[Any]:
        return [self.layout.columns[name] for name in fields if name in self.layout.columns]

    def _by_id(self, records: list[Record]) -> dict[Any, Record]:
        return {values.id_of(self.layout.entity, record): record for record in records}

    def _rows(self, records: dict[Any, Record], fields: Sequence[str]) -> list[Row]:
        if len(self.etags) > _REMEMBERED:
            self.etags.clear()
        self.etags.update((id_, etag) for id_, record in records.items() if (etag := record.get("@odata.etag")))
        columns = [
            self._list(name, list(records))
            if name in self.layout.lists
            else map(self.layout.columns[name].read, records.values())
            for name in fields
        ]
        return list(zip(*columns, records, strict=True))

    def _list(self, name: str, ids: list[Any]) -> list[list[Any]]:
        if name not in self.unreadable:
            try:
                return list(map(self.listed(name, ids).__getitem__, ids))
            except RecordError as error:
                # Every list is read so that `undo` spares a record in use, and few users may read every table.
                self.unreadable[name] = error.message
                resource = self.layout.lists[name].resource
                warning = f"cannot read {resource}, so undo and prune do not see {name} of {self.layout.name}"
                self.service.client.host.log("warning", f"{warning}: {error.message}")
        return [[] for _ in ids]

    @contextmanager
    def _reading(self, names: Sequence[str], by_id: bool = False) -> Iterator[None]:
        """Only a search can be refused because of one record's values."""
        self.layout.check(names)
        try:
            with self.service.patiently.left_to_caller():
                yield
        except RecordError as error:
            if error.code not in (403, 404) and not by_id:
                raise
            remedy = "Give the connector's user the right to read it." if error.code == 403 else ""
            raise Abort(f"cannot read {self.layout.name}: {error.message}", remedy) from None

    def born(self, id_: Any) -> None:
        if len(self.births) > _REMEMBERED:
            self.births = dict(list(self.births.items())[_REMEMBERED // 2 :])
        self.births[id_] = next(self.service.numbers)
