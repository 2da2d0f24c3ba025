"""One connection to a database: its transactions, its errors, and the statements that all dialects share."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from fieldwright.connectors.sql.address import Address
from fieldwright.connectors.sql.layout import Column, Convert, Layout, converted, listed, shown
from fieldwright.ports import Host, Row
from fieldwright.records.batch import CHUNK
from fieldwright.records.errors import Abort, FieldwrightError, InDoubt, RecordError, Unreachable

Clause = tuple[str, list[Any]]  # SQL, and the values of its placeholders
Page = tuple[list[str], list[Row]]  # column names, and rows
LOCK_WAIT = 30  # seconds
_MANY_SCANS = 10


class Disconnected(Unreachable):
    """The connection is gone, as opposed to a server that answered "not now"."""


class Undone(Exception):
    """A refusal has ended the whole transaction, as SQLite's RAISE(ROLLBACK) does."""

    def __init__(self, refusal: RecordError) -> None:
        self.refusal = refusal


class Session(ABC):
    """Connects on first use, and again after the connection was lost. Values in and out are the driver's."""

    driver_errors: ClassVar[tuple[type[Exception], ...]]
    mark: ClassVar[str] = "%s"
    quote_mark: ClassVar[str] = '"'
    in_nothing: ClassVar[str] = "IN (SELECT NULL WHERE 1 = 0)"
    not_in_nothing: ClassVar[str] = f"NOT {in_nothing}"
    most_values: ClassVar[int] = 30_000  # in one statement
    one_writer: ClassVar[bool] = False  # an open write blocks every other write to the database
    commits_under_way: ClassVar[str | None] = None  # a query for this user's other connections that are committing
    next_part: ClassVar[Sequence[str]] = ("RELEASE SAVEPOINT part", "SAVEPOINT part")
    linger: ClassVar[float] = 1  # a commit that was sent may outlive its connection

    def __init__(self, address: Address, host: Host) -> None:
        self.address = address
        self.host = host
        self.label = address.identity(host.folder)
        self.connection: Any = None
        self._lock = threading.RLock()
        self._inside = False
        self.scans: Counter[str] = Counter()

    @abstractmethod
    def _connect(self, writing: bool) -> Any:
        """A connection that starts no transaction by itself."""

    @abstractmethod
    def _start(self, writing: bool) -> None:
        """Starts a transaction, in which the database itself refuses writes unless `writing`."""

    @abstractmethod
    def _translate(self, error: Exception) -> FieldwrightError:
        """A `RecordError` has in `details` the part of the message that may name a column."""

    @abstractmethod
    def parameter(self, value: Any) -> Any:
        """A value for a user's `:name`, where no column says what type it should have."""

    @abstractmethod
    def containing(self, column: Column, texts: Sequence[str], ignore_case: bool) -> Clause: ...

    @abstractmethod
    def insert(
        self, layout: Layout, columns: Sequence[Column], rows: Sequence[Row], returning: Sequence[Column]
    ) -> list[Row]:
        """Gives `returning` for each row, in order; nothing if it is empty."""

    @abstractmethod
    def update(self, layout: Layout, columns: Sequence[Column], by: Sequence[Column], rows: Sequence[Row]) -> int:
        """Rows hold `columns`, then `by`. Gives the number of records that matched."""

    def close(self) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            with suppress(*self.driver_errors):
                connection.close()

    def release(self) -> None:
        """The run has ended."""
        self.close()

    def forget(self) -> None:
        """Drops what was remembered about tables, as a user's statement may have changed them."""
        return

    def check_constraints_at_once(self) -> None:
        """In this transaction, so that a bad row is refused by itself and not with the commit."""
        return

    @contextmanager
    def translating(self, layout: Layout | None = None) -> Iterator[None]:
        try:
            yield
        except RecordError as refusal:
            if layout:
                layout.blame(refusal)
            raise
        except self.driver_errors as error:
            translated = self._translate(error)
            if layout and isinstance(translated, RecordError):
                layout.blame(translated)
            raise translated from None
        except UnicodeEncodeError:
            raise RecordError("a text holds half of a Unicode character", "Correct the row.") from None

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[None]:
        """Joins the transaction that this thread already has."""
        with self._lock:
            if self._inside:
                with self.translating():
                    yield
                return
            self.begin(writing)
            self._inside = True
            try:
                with self.translating():
                    yield
                self.commit(writing)
            except (FieldwrightError, Undone):
                self.rollback()
                raise
            except BaseException:  # an interrupt may have left half an answer on the wire
                self.close()
                raise
            finally:
                self._inside = False

    def begin_parts(self) -> None:
        """From here on, all that the transaction writes must be in a `part`."""
        self.run("SAVEPOINT part")

    @contextmanager
    def part(self) -> Iterator[None]:
        """A refusal takes back what was written in here, and leaves the transaction open; else it becomes `Undone`."""
        try:
            with self.translating():
                yield
        except RecordError as refusal:
            try:
                self.run("ROLLBACK TO SAVEPOINT part")
            except self.driver_errors:
                raise Undone(refusal) from None
            raise
        for statement in self.next_part:
            self.run(statement)

    def begin(self, writing: bool) -> None:
        if writing and self.host.planning:
            raise Abort(f"a plan does not write to {self.label}")
        if self.connection is not None:
            with suppress(Disconnected), self.translating():  # servers drop idle connections
                return self._start(writing)
            self.close()
        with self.translating():
            self.connection = self._connect(writing)
            self._start(writing)

    def commit(self, writing: bool) -> None:
        try:
            with self.translating():
                self.connection.commit()
        except Disconnected as error:
            if writing:
                raise InDoubt(f"{error.message} (during a commit)") from None
            raise

    def rollback(self) -> None:
        try:
            if self.connection is not None:
                self.connection.rollback()
        except self.driver_errors:
            self.close()

    @classmethod
    def verbatim(cls, sql: str) -> str:
        """Text that the driver must not search for placeholders."""
        return sql.replace("%", "%%") if cls.mark == "%s" else sql

    @classmethod
    def quote(cls, *names: str) -> str:
        mark = cls.quote_mark
        return ".".join(mark + cls.verbatim(name).replace(mark, mark * 2) + mark for name in names)

    def run(self, sql: str, params: Sequence[Any] = ()) -> Any:
        """Gives the cursor."""
        cursor = self.connection.cursor()
        cursor.execute(sql, params)
        return cursor

    def rows(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        return list(self.run(sql, params).fetchall())

    def result(self, sql: str, params: Sequence[Any]) -> Page | None:
        """Runs a user's statement."""
        cursor = self.run(sql, params)
        return self._page(cursor, list(cursor.fetchall()), typed=False) if cursor.description else None

    def pages(self, sql: str, params: Sequence[Any], typed: bool) -> Generator[Page]:
        """Streams a query, in one page or more. `typed` values are left for their columns to load."""
        yield from self._pages(self.run(sql, params), typed)

    def _pages(self, cursor: Any, typed: bool) -> Iterator[Page]:
        while True:
            rows = list(cursor.fetchmany(CHUNK))
            yield self._page(cursor, rows, typed)
            if len(rows) < CHUNK:
                return

    def _page(self, cursor: Any, rows: list[Row], typed: bool) -> Page:
        loaders = [] if typed else [self._loader(column[1]) for column in cursor.description]
        return [column[0] for column in cursor.description], converted(rows, loaders)

    def _loader(self, type_code: Any) -> Convert | None:
        return None

    def at_or_past(self, column: Column, value: Any) -> Clause:
        return f"{column.quoted} >= {self.mark}", [self.parameter(value)]

    def matching(self, by: Sequence[Column], values: Sequence[Row]) -> Clause:
        params = [item for value in values for item in value]
        if len(by) == 1:
            return f"{by[0].compared} IN ({', '.join([self.mark] * len(values))})", params
        one = f"({', '.join([self.mark] * len(by))})"
        return f"({', '.join(column.compared for column in by)}) IN ({self._table_of([one] * len(values))})", params

    def _table_of(self, rows: Sequence[str]) -> str:
        return ", ".join(rows)

    def chunks(self, values: Sequence[Row]) -> Iterator[Sequence[Row]]:
        size = self.most_values // len(values[0]) if values else 1
        return (values[start : start + size] for start in range(0, len(values), size))

    def select(self, layout: Layout, columns: Sequence[Column], where: Clause) -> list[Row]:
        return self.rows(f"SELECT {shown(columns)} FROM {layout.quoted} WHERE {where[0]}", where[1])

    def find(self, layout: Layout, columns: Sequence[Column], by: Sequence[Column], values: Sequence[Row]) -> list[Row]:
        """`values` are one of `chunks`."""
        if not layout.view and not layout.has_index(by):
            self.scans[layout.name] += 1
            if self.scans[layout.name] == _MANY_SCANS:
                names = ", ".join(column.name for column in by)
                self.host.log("warning", f"{layout.name} is scanned for every batch. An index on {names} saves that.")
        return self.select(layout, columns, self.matching(by, values))

    def delete(self, layout: Layout, by: Sequence[Column], values: Sequence[Row]) -> int:
        clauses = (self.matching(by, chunk) for chunk in self.chunks(values))
        return sum(self.run(f"DELETE FROM {layout.quoted} WHERE {sql}", params).rowcount for sql, params in clauses)

    def _into(self, layout: Layout, columns: Sequence[Column]) -> str:
        return f"INTO {layout.quoted} ({listed(columns)})"

    def _assignments(self, columns: Sequence[Column], joiner: str) -> str:
        return joiner.join(f"{column.quoted} = {self.mark}" for column in columns)


def require_all_stored(layout: Layout, stored: int, sent: int) -> None:
    if stored != sent and not layout.view:
        raise RecordError(f"a trigger or rule on {layout.name} dropped the row", "Correct the row, or the trigger.")
