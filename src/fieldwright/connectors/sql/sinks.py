"""Appending records to a table, or replacing all its rows in one transaction."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from fieldwright.connectors.sql.database import Database
from fieldwright.connectors.sql.layout import Layout, dumped
from fieldwright.connectors.sql.refusals import written
from fieldwright.connectors.sql.rows import Rows
from fieldwright.connectors.sql.session import Undone
from fieldwright.ports import Row
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.names import match_name, suggest
from fieldwright.records.packing import ByColumn
from fieldwright.records.spool import Spool
from fieldwright.records.values import Record

Run = tuple[list[str], list[Row]]  # columns, and neighbouring rows that have just these


def _runs(layout: Layout, records: list[Record]) -> list[Run]:
    """Fitted rows. A field that a record lacks is left to its column's default."""
    runs = []
    for fields, group in groupby(records, tuple):
        names: list[str] = []
        for field in fields:
            name = match_name(field, layout.columns)
            if name is None:
                raise RecordError(f"{layout.name} has no column {field!r}", suggest(field, layout.columns), field=field)
            if name in names:
                raise RecordError(f"two fields fill the column {name!r}", "Remove one in a map step.", field=field)
            if not layout.columns[name].field.writable:
                raise RecordError(f"{layout.name} computes {name!r} itself", "Leave it out.", field=field)
            names.append(name)
        rows: list[Row] = [tuple(record.values()) for record in group]
        columns = []
        for name, values in zip(names, zip(*rows, strict=True), strict=True):
            columns.append(layout.columns[name].fitted(values))
        runs.append((names, list(zip(*columns, strict=True)) if columns else rows))
    return runs


def rehearse(layout: Layout, records: list[Record]) -> None:
    """Refuses what a write would, as far as the columns tell without the server."""
    for names, rows in _runs(layout, records):
        dumped(layout.pick(names), rows)
        for name, column in layout.columns.items():
            if column.field.required and column.field.writable and not column.field.has_default and name not in names:
                raise RecordError(f"a new {layout.name} needs {name}, which the record lacks", "Map it.", field=name)


class Appender:
    """Each write is committed when it returns."""

    def __init__(self, database: Database, layout: Layout) -> None:
        self._database, self._layout = database, layout

    def write(self, records: list[Record]) -> None:
        written(self._database, lambda part: self._insert(records[part]), len(records))

    def _insert(self, records: list[Record]) -> None:
        for names, rows in _runs(self._layout, records):
            Rows(self._database.session, self._layout).insert(self._layout.pick(names), rows)

    def prepare(self) -> None: ...
    def commit(self) -> None: ...
    def close(self) -> None: ...


class Replacement:
    """The one transaction in which a run replaces tables of a database; two would wait for each other.

    It keeps the rows that it took, so it can be played again: after a lost connection, or after it made way for
    another write to a SQLite file. Having made way, it waits for the end of the run, where a refused row aborts.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._session = database.new_session()
        self._lock = threading.RLock()
        self._reset()
        if self._session.one_writer:
            database.before_write = self._make_way

    def _reset(self) -> None:
        self._tables: dict[str, Layout] = {}
        self._taken: Spool[tuple[str, list[Any]]] = Spool()
        self._open = self._waiting = False

    def add(self, layout: Layout) -> None:
        with self._lock:
            if layout.name not in self._tables:
                self._tables[layout.name] = layout
                self._stop()

    def write(self, layout: Layout, runs: list[Run]) -> None:
        with self._lock:
            if layout.name not in self._tables:
                raise Abort(f"the replacement of {layout.name} has already ended")
            if not self._waiting:
                with self._transaction():
                    try:
                        with self._session.part():
                            self._insert(layout, runs)
                    except Undone as undone:  # so it is played again
                        self._stop()
                        raise undone.refusal from None
            self._taken.add((layout.name, [(names, ByColumn(rows)) for names, rows in runs]))

    def prepare(self) -> None:
        with self._lock, self._transaction():
            return

    def commit(self) -> None:
        with self._lock:
            if self._tables:
                self.prepare()
                with self._as_a_whole():
                    self._session.commit(writing=True)
                self.close()

    def close(self) -> None:
        with self._lock:
            self._stop()
            self._taken.close()
            self._reset()

    def _make_way(self) -> None:
        with self._lock:
            self._waiting = self._waiting or self._open
            self._stop()

    def _stop(self) -> None:
        self._session.close()
        self._open = False

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            if not self._open:
                self._play()
            with self._session.translating():
                yield
        except Abort:
            self._stop()
            raise

    @contextmanager
    def _as_a_whole(self) -> Iterator[None]:
        try:
            with self._session.translating():
                yield
        except RecordError as error:
            raise Abort(f"{', '.join(self._tables)} cannot be replaced: {error.message}", error.remedy) from None

    def _play(self) -> None:
        keys = self._database.catalog.foreign_keys()
        self._session.begin(writing=True)
        with self._as_a_whole():
            self._session.check_constraints_at_once()
            for layout in reversed(self._tables.values()):  # children are written after their parents
                for key in keys:
                    if key.parent == layout.name != key.child and key.child not in self._tables:
                        self._require_unused(layout, self._database.catalog.layout(key.child), key.columns[0])
                Rows(self._session, layout).clear()
            for name, runs in self._taken:
                self._insert(self._tables[name], runs)
            self._session.begin_parts()
        self._open = True

    def _require_unused(self, layout: Layout, child: Layout, column: str) -> None:
        """A cascade would empty or unlink a table that the pipeline does not even name."""
        if self._session.rows(f"SELECT 1 FROM {child.quoted} WHERE {child.column(column).quoted} IS NOT NULL LIMIT 1"):
            raise Abort(
                f"{layout.name} cannot be replaced, as rows of {child.name} refer to it",
                "Use a sync_record step, which keeps the records that stay.",
            )

    def _insert(self, layout: Layout, runs: list[Run]) -> None:
        for names, rows in runs:
            Rows(self._session, layout).insert(layout.pick(names), rows)


class Replacer:
    """One table's share in a `Replacement`."""

    def __init__(self, replacement: Replacement, layout: Layout) -> None:
        self._replacement, self._layout = replacement, layout
        replacement.add(layout)
        self.prepare, self.commit, self.close = replacement.prepare, replacement.commit, replacement.close

    def write(self, records: list[Record]) -> None:
        self._replacement.write(self._layout, _runs(self._layout, records))
