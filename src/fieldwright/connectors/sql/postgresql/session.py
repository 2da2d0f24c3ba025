"""A connection to PostgreSQL, which takes rows by COPY and whole arrays of keys."""

from __future__ import annotations

import re
from collections.abc import Generator, Sequence
from functools import cache, partial
from typing import Any

import psycopg
from psycopg.adapt import Loader, Transformer
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader

from fieldwright.connectors.sql.address import Address
from fieldwright.connectors.sql.layout import Column, Convert, Layout, listed, shown
from fieldwright.connectors.sql.postgresql.errors import translate
from fieldwright.connectors.sql.postgresql.values import COPY_FORMAT, array_text, copy_text
from fieldwright.connectors.sql.session import LOCK_WAIT, Clause, Page, Session, require_all_stored
from fieldwright.connectors.sql.values import dump_json, in_utc
from fieldwright.ports import Host, Row
from fieldwright.records import jsontext
from fieldwright.records.batch import CHUNK
from fieldwright.records.errors import Abort, FieldwrightError
from fieldwright.records.spares import spares

_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "fallback_application_name": "fieldwright"}
# Set in each transaction, as a pooler may hand the next one to another connection.
_SETTINGS = "; ".join(
    f"SET LOCAL {setting}"
    for setting in ("TimeZone = 'UTC'", "DateStyle = 'ISO'", "extra_float_digits = 3", f"lock_timeout = '{LOCK_WAIT}s'")
)
_MANY = 500  # rows that take the server long enough for us to do other work
_RANGES = ("int4", "int8", "num", "date", "ts", "tstz")
_AS_TEXT = ("uuid", "interval", "inet", "cidr", "timetz", *(f"{kind}range" for kind in _RANGES))
_TIMESTAMP = psycopg.postgres.types["timestamp"].oid


class PostgresSession(Session):
    commits_under_way = (
        "SELECT 1 FROM pg_stat_activity WHERE usename = current_user AND datname = current_database()"
        " AND state = 'active' AND query = 'COMMIT'"
    )
    driver_errors = (psycopg.Error,)
    in_nothing = "= ANY ('{}')"
    not_in_nothing = "<> ALL ('{}')"
    most_values = 1_000_000
    next_part = ("; ".join(Session.next_part),)

    def __init__(self, address: Address, host: Host) -> None:
        super().__init__(address, host)
        self._drawn: dict[str, list[int]] = {}  # ids that a refused COPY left over, by sequence
        self._takes_long = self._found_many = False

    def _connect(self, writing: bool) -> Any:
        at = self.address
        given = {"host": at.host, "port": at.port, "dbname": at.database, "user": at.user, "password": at.password}
        settings: dict[str, Any] = _DEFAULTS | {name: value for name, value in given.items() if value} | at.options
        settings["client_encoding"] = "utf8"
        self.forget()
        address = psycopg.conninfo.make_conninfo(**settings)
        return spares.take(address, partial(_connected, address))

    def release(self) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            spares.leave(connection, "DISCARD ALL")

    def _start(self, writing: bool) -> None:
        self.run(f"BEGIN{'' if writing else ' READ ONLY'}; {_SETTINGS}")

    def forget(self) -> None:
        self._drawn = {}

    def check_constraints_at_once(self) -> None:
        self.run("SET CONSTRAINTS ALL IMMEDIATE")

    def _translate(self, error: Exception) -> FieldwrightError:
        assert isinstance(error, psycopg.Error)
        return translate(error, self.label)

    def parameter(self, value: Any) -> Any:
        nested = isinstance(value, list) and any(isinstance(item, dict) for item in value)
        return dump_json(value) if nested or isinstance(value, dict) else in_utc(value)

    def rows(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        cursor = self.connection.cursor()  # as text, from which decimals and dates load over twice as fast
        if not self._takes_long:
            return self._fetched(cursor.execute(sql, params))
        with self.connection.pipeline():  # `execute` returns once the query is sent
            cursor.execute(sql, params)
            self.host.meanwhile()
            if self._found_many:  # there is time for more, and no long COPY will follow
                self.host.meanwhile()
        return self._fetched(cursor)

    def _fetched(self, cursor: Any) -> list[Row]:
        try:
            return list(cursor.fetchall())
        except psycopg.DataError:
            pass
        for name in ("date", "timestamp", "timestamptz", "time"):
            oid = psycopg.postgres.types[name].oid
            cursor.adapters.register_loader(oid, _or_as_text(self.connection.adapters.get_loader(oid, cursor.format)))
        reader = Transformer(cursor)
        reader.set_pgresult(cursor.pgresult)
        try:
            return reader.load_rows(0, cursor.pgresult.ntuples, tuple)
        except psycopg.DataError as error:
            raise Abort(f"{self.label} holds a value that cannot be read: {error}", "Correct it there.") from None

    def _run_as_typed(self, sql: str, params: Sequence[Any]) -> Any:
        """Bound in the client, since the server cannot tell the type of a parameter as in `:day IS NULL`."""
        return psycopg.ClientCursor(self.connection).execute(sql, params)

    def result(self, sql: str, params: Sequence[Any]) -> Page | None:
        cursor = self._run_as_typed(sql, params)
        return self._page(cursor, self._fetched(cursor), typed=False) if cursor.description else None

    def pages(self, sql: str, params: Sequence[Any], typed: bool) -> Generator[Page]:
        self.run("SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL cursor_tuple_fraction = 1")
        self._run_as_typed(f"DECLARE reading NO SCROLL CURSOR FOR {sql}", params)
        while True:
            cursor = self.connection.execute(f"FETCH {CHUNK} FROM reading")
            yield self._page(cursor, self._fetched(cursor), typed)
            if cursor.rowcount < CHUNK:
                return

    def _loader(self, type_code: Any) -> Convert | None:
        return in_utc if type_code == _TIMESTAMP else None

    def matching(self, by: Sequence[Column], values: Sequence[Row]) -> Clause:
        arrays = [array_text(column) for column in zip(*values, strict=True)]
        marks = ", ".join(f"%s::{column.sql_type}[]" for column in by)
        if len(by) == 1:
            return f"{by[0].quoted} = ANY ({marks})", arrays
        return f"({listed(by)}) IN (SELECT * FROM unnest({marks}))", arrays

    def containing(self, column: Column, texts: Sequence[str], ignore_case: bool) -> Clause:
        subject, params = f'{column.quoted}::text COLLATE "C"', []
        if ignore_case:  # ILIKE knows only ASCII in a database with the C locale
            texts = ["".join(map(_folded, text)) for text in texts]
            used = set("".join(texts))
            pairs = {other: letter for other, letter in _other_cases().items() if letter in used}
            subject, params = f"translate(lower({subject}), %s, %s)", ["".join(pairs), "".join(pairs.values())]
        patterns = ["%" + re.sub(r"[\\%_]", r"\\\g<0>", text) + "%" for text in texts]
        return f"{subject} LIKE ANY (%s::text[])", [*params, array_text(patterns)]

    def find(self, layout: Layout, columns: Sequence[Column], by: Sequence[Column], values: Sequence[Row]) -> list[Row]:
        if not layout.has_index(by):
            return super().find(layout, columns, by, values)
        # Without statistics, as on a table that is being filled, the planner expects the keys to match most rows.
        self.run("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
        sql, arrays = self.matching(by, values)
        if len(by) == 1:  # or it would weigh each key
            sql = f"{by[0].quoted} = ANY ((SELECT %s::{by[0].sql_type}[])::{by[0].sql_type}[])"
        self._takes_long = len(values) > _MANY
        try:
            found = self.select(layout, columns, (sql, arrays))
        finally:
            self._takes_long = False
        if len(values) > _MANY:
            self._found_many = len(found) > _MANY
        self.run("SET LOCAL enable_seqscan TO DEFAULT")
        return found

    def insert(
        self, layout: Layout, columns: Sequence[Column], rows: Sequence[Row], returning: Sequence[Column]
    ) -> list[Row]:
        numbered = layout.columns[layout.primary_key[0]] if layout.sequence else None
        if layout.plain and not layout.triggers and numbered not in columns and list(returning) == [numbered]:
            return self._copy_numbered(layout, [*columns, *returning], rows)
        found = self._insert(layout, columns, rows, returning)
        if numbered in columns:  # only now, as no rollback moves a sequence back
            at = columns.index(numbered)
            self._move_sequence(layout, max((row[at] for row in rows if isinstance(row[at], int)), default=0))
        return found

    def _insert(
        self, layout: Layout, columns: Sequence[Column], rows: Sequence[Row], returning: Sequence[Column]
    ) -> list[Row]:
        if layout.plain and columns and not returning:
            self._copy(layout, columns, rows)
            return []
        if columns:
            source, params = _unnested(columns, rows)
            casts = ", ".join(f"c{n}::{column.sql_type}" for n, column in enumerate(columns))
            sql = f"INSERT {self._into(layout, columns)} OVERRIDING SYSTEM VALUE SELECT {casts} FROM {source}"
        else:
            sql, params = f"INSERT INTO {layout.quoted} SELECT FROM generate_series(1, {len(rows)})", []
        if not returning:
            require_all_stored(layout, self.run(sql, params).rowcount, len(rows))
            return []
        found = self.rows(f"{sql} RETURNING {shown(returning)}", params)
        require_all_stored(layout, len(found), len(rows))
        return found

    def _copy(self, layout: Layout, columns: Sequence[Column], rows: Sequence[Row]) -> None:
        cursor = self.connection.cursor()
        with cursor.copy(f"COPY {layout.quoted} ({listed(columns)}) FROM STDIN {COPY_FORMAT}" % ()) as copy:
            for start in range(0, len(rows), _MANY):  # the server starts on these while the next are encoded
                copy.write(copy_text(rows[start : start + _MANY]))
            self.host.meanwhile()
        require_all_stored(layout, cursor.rowcount, len(rows))

    def _copy_numbered(self, layout: Layout, columns: Sequence[Column], rows: Sequence[Row]) -> list[Row]:
        drawn = self._drawn.setdefault(str(layout.sequence), [])
        if (lacking := len(rows) - len(drawn)) > 0:
            draw = "SELECT json_agg(nextval(%s::regclass)) FROM generate_series(1, %s)"
            drawn += self.rows(draw, [layout.sequence, lacking])[0][0]
        ids = list(zip(drawn[: len(rows)]))
        self._copy(layout, columns, [(*row, id_) for row, id_ in zip(rows, drawn, strict=False)])
        del drawn[: len(rows)]
        return ids

    def _move_sequence(self, layout: Layout, highest: int) -> None:
        """Past an id that was given, as SQLite and MariaDB do; else a later insert would draw the same one."""
        self._drawn.pop(str(layout.sequence), None)
        self.run(
            "SELECT setval(seqrelid, %s) FROM pg_sequence WHERE seqrelid = %s::regclass AND seqincrement > 0"
            " AND has_sequence_privilege(seqrelid, 'UPDATE')"
            " AND %s BETWEEN coalesce(pg_sequence_last_value(seqrelid), seqstart) AND seqmax"
            " AND (pg_sequence_last_value(seqrelid) IS NOT NULL OR nextval(seqrelid) <= %s)",
            [highest, layout.sequence, highest, highest],
        )

    def update(self, layout: Layout, columns: Sequence[Column], by: Sequence[Column], rows: Sequence[Row]) -> int:
        source, params = _unnested([*columns, *by], rows)
        pairs = [f"{column.quoted} = sent.c{n}::{column.sql_type}" for n, column in enumerate([*columns, *by])]
        changes, where = ", ".join(pairs[: len(columns)]), " AND stored.".join(pairs[len(columns) :])
        sql = f"UPDATE {layout.quoted} stored SET {changes} FROM {source} WHERE stored.{where}"
        return int(self.run(sql, params).rowcount)


def _connected(address: str) -> Any:
    connection = psycopg.connect(address, autocommit=True, prepare_threshold=None)
    set_json_loads(jsontext.loads, connection)
    for name in _AS_TEXT:
        connection.adapters.register_loader(name, TextLoader)
    return connection


def _unnested(columns: Sequence[Column], rows: Sequence[Row]) -> Clause:
    """The rows as a table `sent` with the text columns c0, c1 and so on."""
    marks, names = ", ".join(["%s::text[]"] * len(columns)), ", ".join(f"c{n}" for n in range(len(columns)))
    return f"unnest({marks}) AS sent ({names})", [array_text(column) for column in zip(*rows, strict=True)]


def _or_as_text(usual: Any) -> type[Loader]:
    """A loader that gives the text of a date that Python does not have, such as `infinity`."""

    class Lenient(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = usual(oid, context)

        def load(self, data: Any) -> Any:
            try:
                return self._usual.load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Lenient


def _folded(letter: str) -> str:
    folded = letter.casefold()
    return folded if len(folded) == 1 else letter.lower()[0]


@cache
def _other_cases() -> dict[str, str]:
    return {letter: _folded(letter) for letter in map(chr, range(0x80, 0x10000)) if _folded(letter) != letter}
