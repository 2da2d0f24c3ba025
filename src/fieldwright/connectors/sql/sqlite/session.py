"""A connection to a SQLite file."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from operator import length_hint
from pathlib import Path
from typing import Any

from fieldwright.connectors.sql.address import Address
from fieldwright.connectors.sql.layout import Column, Layout, listed
from fieldwright.connectors.sql.session import LOCK_WAIT, Clause, Session, require_all_stored
from fieldwright.connectors.sql.sqlite.keyindex import KeyIndex
from fieldwright.connectors.sql.sqlite.values import canonical, storable
from fieldwright.ports import Host, Row
from fieldwright.records.errors import Abort, FieldwrightError, NoSuchResource, RecordError, Unreachable
from fieldwright.records.schema import Field
from fieldwright.records.values import as_text

_REFUSALS = {
    "UNIQUE": "another record has the same {}",
    "NOT NULL": "{} may not be null",
    "CHECK": "the row fails the check {}",
    "FOREIGN KEY": "the record refers to one that does not exist, or others still refer to it",
}


class SqliteSession(Session):
    driver_errors = (sqlite3.Error, OverflowError)
    mark = "?"
    quote_mark = "`"  # it takes a double-quoted name that it does not know for a text
    most_values = 16_000  # half its limit, as a search by our own index binds each value twice
    one_writer = True
    linger = 0

    def __init__(self, address: Address, host: Host) -> None:
        super().__init__(address, host)
        self._indexes: dict[tuple[str, ...], KeyIndex] = {}
        self._wanted = re.compile("")

    def _connect(self, writing: bool) -> Any:
        name = self.address.database
        path = self.host.folder / Path(name).expanduser() if name else self.host.scratch() / "memory.sqlite"
        if name and not writing and not path.exists():
            raise NoSuchResource(f"there is no database file {name}", "Check the connector's url.")
        connection = sqlite3.connect(path, timeout=LOCK_WAIT, isolation_level=None, check_same_thread=False)
        connection.create_function("fieldwright_canonical", 2, canonical, deterministic=True)
        connection.create_function("fieldwright_contains", 2, self._contains)
        connection.execute("PRAGMA foreign_keys = 1")
        connection.execute("PRAGMA cache_size = -32000")
        connection.execute("PRAGMA cache_spill = 0")  # a spill locks readers out until the commit
        self._indexes = {}
        return connection

    def _start(self, writing: bool) -> None:
        self.run(f"PRAGMA query_only = {int(not writing)}")
        self.run("BEGIN IMMEDIATE" if writing else "BEGIN")

    def forget(self) -> None:
        for index in self._indexes.values():
            index.drop()
        self._indexes = {}

    def _translate(self, error: Exception) -> FieldwrightError:
        text, code = str(error), getattr(error, "sqlite_errorcode", 0) & 0xFF
        if isinstance(error, OverflowError):
            return RecordError("a whole number is too large for SQLite", "Store it in a TEXT column.")
        if refusal := re.fullmatch(rf"({'|'.join(_REFUSALS)}) constraint failed(?:: (.*))?", text, re.DOTALL):
            return RecordError(_REFUSALS[refusal[1]].format(refusal[2]), details=refusal[2], code=refusal[1])
        if code in (sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG):
            return RecordError(text)
        if text.startswith(("Error binding parameter", "malformed JSON", "integer overflow")):
            return RecordError(text)
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return Unreachable(f"{self.label} is locked", "Close the program that holds it.")
        if code == sqlite3.SQLITE_CANTOPEN:
            return Abort(f"{self.label} cannot be opened", "Check that its folder exists and may be written.")
        return (NoSuchResource if text.startswith("no such table") else Abort)(f"{self.label}: {text}")

    def parameter(self, value: Any) -> Any:
        return storable(value)

    def at_or_past(self, column: Column, value: Any) -> Clause:
        if isinstance(value, date):  # also in a TEXT column, where `T` would sort after the space
            moment = "fieldwright_canonical('datetime', {})"
            return f"{moment.format(column.quoted)} >= {moment.format('?')}", [storable(value)]
        return f"{column.compared} >= ?", [storable(value)]

    def _table_of(self, rows: Sequence[str]) -> str:
        return f"SELECT * FROM (VALUES {', '.join(rows)})"

    def containing(self, column: Column, texts: Sequence[str], ignore_case: bool) -> Clause:
        self._wanted = re.compile("|".join(re.escape(text.casefold() if ignore_case else text) for text in texts))
        return f"fieldwright_contains({column.quoted}, ?)", [ignore_case]

    def _contains(self, value: Any, ignore_case: bool) -> bool:
        text = as_text(value)
        return value is not None and bool(self._wanted.search(text.casefold() if ignore_case else text))

    def matching(self, by: Sequence[Column], values: Sequence[Row]) -> Clause:
        sql, params = super().matching(by, values)
        # One scan. Left alone, it searches an index by just the first column, once for every value.
        return f"CASE WHEN {sql} THEN 1 END" if len(by) > 1 else sql, params

    def find(self, layout: Layout, columns: Sequence[Column], by: Sequence[Column], values: Sequence[Row]) -> list[Row]:
        index = None if _is_indexed(layout, by) else self._own_index(layout, by)
        if len(by) > 1 and (index or _is_indexed(layout, by)):
            where = self._equal(by)
            if index:
                where, values = f"{index.having(self._equal(index.columns))} AND {where}", [v + v for v in values]
            sql, search = f"SELECT {listed(columns)} FROM {layout.quoted} WHERE {where}", self.connection.execute
            # Values that a collation takes for equal give the same rows.
            return [row for rows in dict.fromkeys(tuple(search(sql, value)) for value in values) for row in rows]
        where, params = self.matching(by, values)
        if index:
            where, params = f"{index.having(self.matching(index.columns, values)[0])} AND {where}", params * 2
        return self.select(layout, columns, (where, params))

    def _own_index(self, layout: Layout, by: Sequence[Column]) -> KeyIndex | None:
        if len(row := _locator(layout)) != 1:
            return None
        key = (layout.name, *(column.name for column in by))
        index = self._indexes.setdefault(key, KeyIndex(self, len(self._indexes), layout, by, row[0]))
        return index if index.ready() else None

    def _equal(self, by: Sequence[Column]) -> str:
        return " AND ".join(f"{column.compared} = ?" for column in by)

    def delete(self, layout: Layout, by: Sequence[Column], values: Sequence[Row]) -> int:
        if len(by) == 1 or not _is_indexed(layout, by):
            return super().delete(layout, by, values)
        return int(self.connection.executemany(f"DELETE FROM {layout.quoted} WHERE {self._equal(by)}", values).rowcount)

    def insert(
        self, layout: Layout, columns: Sequence[Column], rows: Sequence[Row], returning: Sequence[Column]
    ) -> list[Row]:
        target = f"{self._into(layout, columns)} VALUES ({', '.join('?' * len(columns))})"
        sql = f"INSERT {_strictly(layout)} {target if columns else f'INTO {layout.quoted} DEFAULT VALUES'}"
        counted = len(returning) == 1 and returning[0].serial and returning[0] not in columns and not layout.triggers
        if counted:  # each new rowid is the last plus one, until the largest integer has been used
            [(highest,)] = self.rows(f"SELECT max({returning[0].quoted}) FROM {layout.quoted}")
            counted = (highest or 0) < 2**62
        if returning and not counted:
            found = [one for row in rows for one in self.rows(f"{sql} RETURNING {listed(returning)}", row)]
            require_all_stored(layout, len(found), len(rows))
            return found
        require_all_stored(layout, self._run_each(sql, rows), len(rows))
        [(last,)] = self.rows("SELECT last_insert_rowid()")
        return list(zip(range(last - len(rows) + 1, last + 1))) if returning else []

    def update(self, layout: Layout, columns: Sequence[Column], by: Sequence[Column], rows: Sequence[Row]) -> int:
        row, size = _locator(layout), len(columns)
        if row and [column.compared for column in by] != [column.quoted for column in row]:
            places = self._locate(layout, by, [values[size:] for values in rows])
            by, rows = row, [values[:size] + place for values in rows for place in places[values[size:]]]
        where = self._assignments(by, " AND ")
        sql = f"UPDATE {_strictly(layout)} {layout.quoted} SET {self._assignments(columns, ', ')} WHERE {where}"
        return self._run_each(sql, rows)

    def _run_each(self, sql: str, rows: Sequence[Row]) -> int:
        """Gives the number of records changed."""
        rest = iter(rows)
        try:
            return int(self.connection.executemany(sql, rest).rowcount)
        except sqlite3.IntegrityError as error:
            refusal = self._translate(error)
            if isinstance(refusal, RecordError):
                refusal.suspect = len(rows) - length_hint(rest) - 1
            raise refusal from None

    def _locate(self, layout: Layout, by: Sequence[Column], values: Sequence[Row]) -> dict[Row, list[Row]]:
        """Where the records with these values stand, so that updating each of them costs no scan."""
        places = defaultdict(list)
        for chunk in self.chunks(values):
            for found in self.find(layout, [*by, *_locator(layout)], by, chunk):
                key = (_as_sent(column, value) for column, value in zip(by, found, strict=False))
                places[tuple(key)].append(found[len(by) :])
        return places


def _as_sent(column: Column, stored: Any) -> Any:
    value = column.load(stored) if column.load else stored
    return column.dump(value) if column.dump else value


def _is_indexed(layout: Layout, by: Sequence[Column]) -> bool:
    """Whether an index narrows a search by these columns to the rows that match, or to one."""
    names = {column.name for column in by}
    return any(
        set(index[: len(names)]) == names or (index in (layout.primary_key, *layout.unique) and names >= set(index))
        for index in layout.indexes
    )


def _strictly(layout: Layout) -> str:
    """A table's own ON CONFLICT could skip the row, or delete another. Saying so always would also bind triggers."""
    return "" if layout.plain else "OR ABORT"


def _locator(layout: Layout) -> list[Column]:
    """What finds a row at once, within one transaction."""
    if layout.view or layout.primary_key:
        return [replace(column, compared_as="{}") for column in layout.pick(layout.primary_key)]
    return [Column(Field("_rowid_"), "_rowid_")]
