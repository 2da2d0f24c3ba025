"""The store's connection: SQLite or PostgreSQL behind the few calls that both share.

It uses the drivers directly, because importing SQLAlchemy and Alembic would double the time of a small run.
"""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from fieldwright.records.errors import Abort, StoreDown
from fieldwright.records.extras import needs_extra
from fieldwright.records.spares import spares
from fieldwright.store.codec import digest
from fieldwright.store.migrations import MIGRATIONS

_AT_ONCE = 5000  # values in one IN list
_LONGEST_KEY = 2000  # bytes; an entry in an index of PostgreSQL has 2,704 at most


class Database:
    """Statements are written with `?` placeholders. Safe from any thread."""

    _types: dict[str, str]
    _begin = "BEGIN"
    _errors: type[Exception]
    _value_errors: tuple[type[Exception], ...]
    connection: Any
    name: str
    now: str  # SQL for the seconds since 1970

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._depth, self._closed = 0, False

    def run(self, statement: str, *values: Any) -> list[tuple[Any, ...]]:
        with self._guarded():
            cursor = self.connection.execute(self._spelled(statement), values)
            return list(cursor.fetchall()) if cursor.description else []

    def run_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            with self.transaction():
                self.connection.cursor().executemany(self._spelled(statement), rows)

    def run_in(self, statement: str, *values: Any, among: Sequence[Any]) -> list[tuple[Any, ...]]:
        """Runs a statement that ends in `IN`, for any number of values."""
        parts = (among[start : start + _AT_ONCE] for start in range(0, len(among), _AT_ONCE))
        return [row for part in parts for row in self.run(f"{statement} ({','.join('?' * len(part))})", *values, *part)]

    def one(self, statement: str, *values: Any) -> Any:
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._guarded():
            self._depth += 1
            try:
                if self._depth == 1:
                    self.connection.execute(self._begin)
                yield
                if self._depth == 1:
                    self.connection.execute("COMMIT")
            except BaseException:
                if self._depth == 1:
                    with suppress(self._errors):
                        self.connection.execute("ROLLBACK")
                raise
            finally:
                self._depth -= 1

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            if self._closed:  # its connection may be another run's by now
                raise StoreDown(f"the store in {self.name} is closed")
            try:
                yield
            except self._errors as error:
                if isinstance(error, self._value_errors):  # as `StoreDown`, a worker would try it again for ever
                    raise Abort(f"the store in {self.name} cannot keep a value: {str(error).strip()}") from None
                remedy = "Check that it is reachable and that its disk has room, then run again."
                raise StoreDown(f"the store in {self.name} failed: {str(error).strip()}", remedy) from None

    def migrate(self) -> None:
        if self._version() == len(MIGRATIONS):
            return
        with self.transaction():
            self._lock_schema()
            self.run("CREATE TABLE IF NOT EXISTS fw_format (version INTEGER NOT NULL)")
            for version in range(self._version(), len(MIGRATIONS)):
                for statement in MIGRATIONS[version]:
                    self.run(statement.format(**self._types))
                self.run("INSERT INTO fw_format VALUES (?)", version + 1)

    def _version(self) -> int:
        version = self.one("SELECT max(version) FROM fw_format") or 0 if self._has_format() else 0
        if version > len(MIGRATIONS):
            raise Abort(f"the store in {self.name} was written by a newer fieldwright", "Upgrade fieldwright.")
        return version

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                self._disconnect()

    def _disconnect(self) -> None:
        self.connection.close()

    def takes_key(self, text: str) -> bool:
        return True

    def _spelled(self, statement: str) -> str:
        return statement

    def _lock_schema(self) -> None:
        pass

    def _has_format(self) -> bool:
        raise NotImplementedError

    def exclusive(self, name: str) -> Any:
        """A context that gives whether it got the lock of this name, which dies with the process."""
        raise NotImplementedError

    def evict(self, worker: str) -> None:
        """Frees what a worker that has been given up still holds."""
        raise NotImplementedError


class Sqlite(Database):
    now = "((julianday('now') - 2440587.5) * 86400.0)"
    _begin = "BEGIN IMMEDIATE"
    _errors, _value_errors = sqlite3.Error, (sqlite3.DataError,)

    def __init__(self, folder: Path | None) -> None:
        """Without a folder it lives in memory."""
        super().__init__()
        self._types = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "blob": "BLOB", "compact": " WITHOUT ROWID"}
        self.folder, self.name = folder, str(folder)
        path = ":memory:" if folder is None else private_file(folder, "store.db")
        with self._guarded():
            self.connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self.run("PRAGMA page_size = 16384")
        self.run("PRAGMA journal_mode = WAL")

    def _has_format(self) -> bool:
        return bool(self.one("SELECT 1 FROM sqlite_master WHERE name = 'fw_format'"))

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        path = ":memory:" if self.folder is None else private_file(self.folder, f"{digest(name.encode())}.lock")
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)) as lock:
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                got = False
            else:
                got = True
            yield got

    def evict(self, worker: str) -> None:
        if self.folder is not None:
            with suppress(OSError):
                (self.folder / f"{digest(worker.encode())}.lock").unlink()


class Postgres(Database):
    now = "extract(epoch FROM clock_timestamp())::float8"

    def __init__(self, url: str, worker: str | None = None) -> None:
        super().__init__()
        with needs_extra("postgresql", "a store in PostgreSQL"):
            import psycopg
        self._types = {"serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "blob": "BYTEA", "compact": ""}
        self._errors, self.name = psycopg.Error, "FIELDWRIGHT_STORE"
        self._value_errors = psycopg.DataError, psycopg.errors.ProgramLimitExceeded
        with self._guarded():
            address = "postgresql://" + url.partition("://")[2]
            connect = partial(psycopg.connect, address, autocommit=True, application_name=worker)
            self.connection = spares.take((address, worker), connect)

    def _disconnect(self) -> None:
        spares.leave(self.connection, "SELECT pg_advisory_unlock_all()")

    def evict(self, worker: str) -> None:
        """A frozen or unreachable worker's sessions would keep their locks for hours."""
        sessions = "FROM pg_stat_activity WHERE application_name = ? AND pg_has_role(usesysid, 'USAGE')"
        self.run(f"SELECT pg_terminate_backend(pid) {sessions}", worker)

    def takes_key(self, text: str) -> bool:
        return "\0" not in text and len(text.encode(errors="replace")) <= _LONGEST_KEY

    def _spelled(self, statement: str) -> str:
        return statement.replace("?", "%s")

    def _has_format(self) -> bool:
        return bool(self.one("SELECT 1 FROM pg_tables WHERE tablename = 'fw_format' AND schemaname = current_schema"))

    def _lock_schema(self) -> None:
        self.run("SELECT pg_advisory_xact_lock(hashtextextended('fieldwright schema', 0))")

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        got = self.one("SELECT pg_try_advisory_lock(hashtextextended(?, 0))", name)
        try:
            yield got
        finally:
            if got:
                with suppress(Abort):  # a lost connection has released it
                    self.run("SELECT pg_advisory_unlock(hashtextextended(?, 0))", name)


def private_file(folder: Path, name: str) -> Path:
    """A file that only its owner can read, in a folder that git ignores."""
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / ".gitignore").exists() or not (folder / ".gitignore").stat().st_size:
            (folder / ".gitignore").write_text("*\n")
        if not (folder / name).exists():  # closing a file that exists would drop this process's locks on it
            os.close(os.open(folder / name, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        remedy = "Make the folder writable, or set FIELDWRIGHT_STORE."
        raise Abort(f"cannot keep state in {folder}: {error.strerror}", remedy) from None
    return folder / name
