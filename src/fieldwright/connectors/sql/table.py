"""A SQL table that can be synced, with its child rows and links."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from typing import Any

from fieldwright.connectors.sql.database import Database
from fieldwright.connectors.sql.layout import Column, Layout
from fieldwright.connectors.sql.refusals import written
from fieldwright.connectors.sql.relations import Referrer, describe, parents, referrers
from fieldwright.connectors.sql.rows import Rows
from fieldwright.ports import ChildEdits, Operator, Row
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.names import match_name
from fieldwright.records.schema import Resource
from fieldwright.records.values import show


class SqlTable:
    def __init__(self, database: Database, layout: Layout, key: Sequence[str] = ()) -> None:
        self._database, self._layout = database, layout
        self._session = database.session
        self._rows = Rows(self._session, layout)
        named = [found for name in key if (found := match_name(name, layout.columns))]
        self._id = layout.pick(layout.primary_key or (named if len(named) == len(key) else ()))
        self._children: dict[str, SqlTable] = {}

    @cached_property
    def _related(self) -> dict[str, Referrer]:
        return referrers(self._database.catalog, self._layout)

    @cached_property
    def resource(self) -> Resource:
        return describe(self._database.catalog, self._layout, self._related, [column.name for column in self._id])

    def find(
        self, by: Sequence[str], values: Sequence[Row], fields: Sequence[str], operator: Operator = "="
    ) -> list[Row]:
        columns = self._layout.pick(by)
        try:
            with self._session.transaction():
                return self._find(columns, values, fields, operator)
        except RecordError:
            values = self._rows.comparable(columns, values, operator)
        with self._session.transaction():
            return self._find(columns, values, fields, operator)

    def get(self, ids: Sequence[Any], fields: Sequence[str]) -> list[Row]:
        return self.find([column.name for column in self._identified()], self._id_rows(ids), fields)

    def create(self, fields: Sequence[str], rows: Sequence[Row]) -> list[Any]:
        return written(self._database, lambda part: self._create(fields, rows[part]), len(rows))

    def update(self, fields: Sequence[str], ids: Sequence[Any], rows: Sequence[Row]) -> None:
        written(self._database, lambda part: self._update(fields, ids[part], rows[part]), len(ids))

    def delete(self, ids: Sequence[Any]) -> None:
        self.delete_with(ids, ())

    def delete_with(self, ids: Sequence[Any], owned: Sequence[Sequence[str]]) -> None:
        written(self._database, lambda part: self._delete(ids[part], owned), len(ids))

    def _create(self, fields: Sequence[str], rows: Sequence[Row]) -> list[Any]:
        own, values = self._own(fields, rows)
        with self._naming_references(own, values):
            ids = _ids(self._rows.insert(own, values, self._id)) or [None] * len(rows)
        self._write_related(fields, ids, rows, new=True)
        return ids

    def _update(self, fields: Sequence[str], ids: Sequence[Any], rows: Sequence[Row]) -> None:
        own, values = self._own(fields, rows)
        if own:
            with self._naming_references(own, values):
                self._rows.update(own, values, self._identified(), self._id_rows(ids))
        if len(self._id) == 1 and self._id[0] in own:
            ids = [row[own.index(self._id[0])] for row in values]
        self._write_related(fields, ids, rows, new=False)

    def _delete(self, ids: Sequence[Any], owned: Sequence[Sequence[str]]) -> None:
        for name in dict.fromkeys(path[0] for path in owned if path and not self._related[path[0]].far):
            children = self._lists(self._related[name], ids)
            deeper = [path[1:] for path in owned if path and path[0] == name]
            self._child_table(name)._delete([child for id_ in ids for child in children(id_)], deeper)
        by, keys = self._identified(), self._id_rows(list(dict.fromkeys(ids)))
        for referrer in self._related.values():
            if referrer.far:
                Rows(self._session, referrer.layout).delete([referrer.inverse], keys)
        if self._rows.delete(by, keys) > len(keys):
            raise self._rows.ambiguous(by)

    def committing(self) -> bool:
        if self._session.commits_under_way is None:
            return False
        with self._session.transaction():
            return bool(self._session.rows(self._session.commits_under_way))

    def _child_table(self, name: str) -> SqlTable:
        if name not in self._children:
            self._children[name] = SqlTable(self._database, self._related[name].layout)
        return self._children[name]

    def _identified(self) -> list[Column]:
        if not self._id:
            raise Abort(
                f"{self._layout.name} has no primary key, so its records cannot be told apart",
                "Give the step a key, or the table a primary key.",
            )
        return self._id

    def _id_rows(self, ids: Sequence[Any]) -> list[Row]:
        return list(map(tuple, ids) if len(self._id) > 1 else zip(ids))

    def _is_related(self, name: str) -> bool:
        return name not in self._layout.columns and name in self._related

    def _own(self, fields: Sequence[str], rows: Sequence[Row]) -> tuple[list[Column], Sequence[Row]]:
        """The fields that are columns, and the rows with only these."""
        places = [at for at, name in enumerate(fields) if not self._is_related(name)]
        if len(places) < len(fields):
            rows = [tuple(row[at] for at in places) for row in rows]
        return self._layout.pick([fields[at] for at in places]), rows

    @contextmanager
    def _naming_references(self, columns: Sequence[Column], rows: Sequence[Row]) -> Iterator[None]:
        """SQLite does not say which foreign key a row breaks."""
        try:
            yield
        except RecordError as error:
            if error.code == "FOREIGN KEY" and len(rows) == 1:
                targets = parents(self._database.catalog, self._layout)
                for column, value in zip(columns, rows[0], strict=True):
                    if value is not None and (parent := targets.get(column.name)):
                        key = parent.pick(parent.primary_key)
                        if not Rows(self._session, parent).find(key, key, [(value,)]):
                            message = f"no {parent.name} has {key[0].name} {show(value)}"
                            raise RecordError(message, field=column.name) from None
            raise

    def _find(
        self, by: Sequence[Column], values: Sequence[Row], fields: Sequence[str], operator: Operator
    ) -> list[Row]:
        related = {at: self._related[name] for at, name in enumerate(fields) if self._is_related(name)}
        # A relation's place holds the id at first.
        columns = [self._id[0] if at in related else self._layout.column(name) for at, name in enumerate(fields)]
        size = len(fields)
        rows = self._rows.find([*columns, *(self._id or by)], by, values, operator)
        if len(self._id) != 1:
            rows = [(*row[:size], row[size:] if self._id else None) for row in rows]
        for at, referrer in related.items():
            lists = self._lists(referrer, [row[-1] for row in rows])
            rows = [(*row[:at], lists(row[-1]), *row[at + 1 :]) for row in rows]
        return rows

    def _lists(self, referrer: Referrer, ids: Sequence[Any]) -> Callable[[Any], list[Any]]:
        """What a relation field holds, for any of these ids."""
        by = [referrer.inverse]
        rows = Rows(self._session, referrer.layout).find([*by, *referrer.listed], by, list(zip(ids)))
        fold = self._id[0].field.fold
        lists = defaultdict(set)
        for row, listed in zip(rows, _ids([row[1:] for row in rows]), strict=True):
            if listed is not None:
                lists[fold(row[0]) if fold else row[0]].add(listed)
        return lambda id_: sorted(lists.get(fold(id_) if fold else id_, ()))

    def _write_related(self, fields: Sequence[str], ids: Sequence[Any], rows: Sequence[Row], new: bool) -> None:
        for at, name in enumerate(fields):
            if self._is_related(name):
                referrer, values = self._related[name], [row[at] for row in rows]
                with _within(name, referrer):
                    if referrer.far:
                        self._link(referrer, ids, values, new)
                    else:
                        self._edit_children(name, referrer, ids, values)

    def _link(self, referrer: Referrer, ids: Sequence[Any], lists: Sequence[Any], new: bool) -> None:
        """Links that stay are not written again."""
        stored = self._lists(referrer, [] if new else ids)
        old = dict.fromkeys((id_, far) for id_ in ids for far in stored(id_))
        wanted = dict.fromkeys((id_, far) for id_, listed in zip(ids, lists, strict=True) for far in listed or ())
        links, pair = Rows(self._session, referrer.layout), [referrer.inverse, *referrer.listed]
        links.delete(pair, [link for link in old if link not in wanted])
        links.insert(pair, [link for link in wanted if link not in old])

    def _edit_children(self, name: str, referrer: Referrer, ids: Sequence[Any], values: Sequence[Any]) -> None:
        children = self._child_table(name)
        edits: list[tuple[Any, ChildEdits]] = [(id_, edit) for id_, edit in zip(ids, values, strict=True) if edit]
        gone: dict[tuple[Row, ...], list[Any]] = defaultdict(list)
        for _, edit in edits:
            if edit.delete:
                gone[tuple(map(tuple, edit.owned))] += edit.delete
        for owned, deleted in gone.items():
            children._delete(deleted, owned)
        changes = defaultdict(list)
        for _, edit in edits:
            for child, record in edit.update:
                changes[tuple(record)].append((child, tuple(record.values())))
        for fields, changed in changes.items():
            children._update(fields, [child for child, _ in changed], [row for _, row in changed])
        made = [record | {referrer.inverse.name: id_} for id_, edit in edits for record in edit.create]
        for fields, records in groupby(made, tuple):  # in runs, so that ids rise in the order of the input
            children._create(fields, [tuple(record.values()) for record in records])


def _ids(rows: list[Row]) -> list[Any]:
    return [row[0] for row in rows] if rows and len(rows[0]) == 1 else rows


@contextmanager
def _within(name: str, referrer: Referrer) -> Iterator[None]:
    try:
        yield
    except RecordError as error:
        error.suspect = None  # it counts the children
        error.field = f"{name}.{error.field}" if error.field and not referrer.far else name
        raise
