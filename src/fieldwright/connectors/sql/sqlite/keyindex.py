"""An index of our own for a key that has none, so that a long sync does not scan its table for every batch.

It is a temporary table, which only this connection sees and which leaves the user's file alone. Temporary triggers
add what this connection writes. When anyone else has committed, it is dropped and the scans start again.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from fieldwright.connectors.sql.layout import Column, Layout
from fieldwright.connectors.sql.session import Session

SCANS = 3  # building it costs about this many scans, so a table that others keep changing never gets one
_BUILDS = count()


class KeyIndex:
    def __init__(self, session: Session, number: int, layout: Layout, by: Sequence[Column], row: Column) -> None:
        self._session, self._layout, self._by, self._row = session, layout, by, row
        self.name = f"fieldwright_keys_{number}"
        self.columns = [Column(column.field, f"k{n}") for n, column in enumerate(by)]
        self._version: int | None = None
        self._scans = 0
        self._edition = ""  # the name of the index on the table, which is new with each build

    def ready(self) -> bool:
        """Whether it lists every row that the open transaction sees. Each "no" counts as a scan."""
        [(version,)] = self._session.rows("PRAGMA data_version")
        if version != self._version:
            self.drop()
            self._version = version
        self._scans += 1
        if self._scans <= SCANS:
            return False
        # Asked of the database, as a rollback takes the table away, or brings back an outdated one that was dropped.
        if not self._session.rows("SELECT 1 FROM sqlite_temp_master WHERE name = ?", [self._edition]):
            self._build()
        return True

    def having(self, condition: str) -> str:
        """A condition on the user's table, from one on `columns`. It also lets through rows whose key has changed."""
        return f"{self._row.quoted} IN (SELECT found FROM {self.name} WHERE {condition})"

    def drop(self) -> None:
        self._scans, self._edition = 0, ""
        self._remove()

    def _remove(self) -> None:
        self._change(
            f"DROP TRIGGER IF EXISTS temp.{self.name}_insert",
            f"DROP TRIGGER IF EXISTS temp.{self.name}_update",
            f"DROP TABLE IF EXISTS temp.{self.name}",
        )

    def _build(self) -> None:
        name, table, sources = self.name, self._layout.quoted, [*self._by, self._row]
        keys = ", ".join(column.quoted for column in self.columns)
        declared = ", ".join(f"k{n} {column.sql_type}" for n, column in enumerate(self._by))
        stored = ", ".join(column.compared for column in sources)
        new = ", ".join(column.compared_as.format(f"new.{column.quoted}") for column in sources)
        note = f"BEGIN INSERT INTO {name} VALUES ({new}); END"
        self._edition = f"{name}_index_{next(_BUILDS)}"
        self._remove()
        self._change(
            f"CREATE TEMP TABLE {name} ({declared}, found)",
            f"INSERT INTO {name} SELECT {stored} FROM {table}",
            f"CREATE INDEX temp.{self._edition} ON {name} ({keys}, found)",
            f"CREATE TEMP TRIGGER {name}_insert AFTER INSERT ON {table} {note}",
            f"CREATE TEMP TRIGGER {name}_update AFTER UPDATE ON {table} {note}",
        )

    def _change(self, *statements: str) -> None:
        [(guarded,)] = self._session.rows("PRAGMA query_only")
        self._session.run("PRAGMA query_only = 0")
        try:
            for statement in statements:
                self._session.run(statement)
        finally:
            self._session.run(f"PRAGMA query_only = {guarded}")
