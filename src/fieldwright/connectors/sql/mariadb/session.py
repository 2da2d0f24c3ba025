"""A connection to MariaDB or MySQL, made strict so that it never cuts a value to fit."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

import pymysql
from pymysql.constants import CLIENT, FIELD_TYPE

from fieldwright.connectors.sql.layout import Column, Convert, Layout, shown
from fieldwright.connectors.sql.session import LOCK_WAIT, Clause, Disconnected, Page, Session
from fieldwright.connectors.sql.values import dump_json, in_utc
from fieldwright.ports import Row
from fieldwright.records.errors import Abort, FieldwrightError, NoSuchResource, RecordError, Unreachable

_SETTINGS = f"""
    SET time_zone = '+00:00', foreign_key_checks = 1, net_write_timeout = 86400,
        innodb_lock_wait_timeout = {LOCK_WAIT}, lock_wait_timeout = {LOCK_WAIT},
        sql_mode = concat(replace(@@sql_mode, 'EMPTY_STRING_IS_NULL', ''), ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')
"""
_LOST = {0, 1053, 1152, 1158, 1159, 1160, 1161, 1927, 2002, 2003, 2006, 2013, 4031}
_BUSY = {1020, 1040, 1047, 1203, 1205, 1213, 1317, 1969, 3024}
_LOGIN = {1044, 1045, 1049, 1130, 1698}
_CONSTRAINTS = {1048, 1062, 1364, 1369, 1451, 1452, 1586, 1644, 1761, 3819, 4025}
_UNFIT_VALUES = {1242, 1264, 1265, 1267, 1270, 1271, 1292, 1300, 1365, 1366, 1367, 1406, 1411, 1416, 1526, 1690, 3140}
_DATA_STATES = ("22", "23", "45")  # by SQLSTATE, since a trigger's SIGNAL may choose any number
_COLUMN = re.compile(r"(?:[Cc]olumn|Field) (?:'(.*?)'|`.*`\.`(.*)`)(?: |$)")
_CONSTRAINT = re.compile(r"for key '(.*)'$|FOREIGN KEY \((.*?)\)|^CONSTRAINT `(.*?)` failed")
_STATEMENT_SIZE = 250_000  # characters, far below any server's max_allowed_packet
_CASES = 100  # rows in one UPDATE; each walks the whole CASE


class MariaSession(Session):
    commits_under_way = "SELECT 1 FROM information_schema.processlist WHERE db = database() AND info = 'COMMIT'"
    driver_errors = (pymysql.MySQLError,)
    quote_mark = "`"
    in_nothing = "IN (SELECT NULL FROM DUAL WHERE 0)"
    not_in_nothing = f"NOT {in_nothing}"
    most_values = 60_000
    next_part = ("SAVEPOINT part",)  # which replaces the one before

    @property
    def is_mariadb(self) -> bool:
        return "MariaDB" in self.connection.get_server_info()

    def _connect(self, writing: bool) -> Any:
        at = self.address
        given = {"host": at.host, "port": at.port, "database": at.database, "user": at.user}
        settings: dict[str, Any] = {name: value for name, value in given.items() if value}
        for name, value in at.options.items():
            settings[name] = (
                int(value) if value.isdecimal() else {"true": True, "false": False}.get(value.lower(), value)
            )
        settings |= {"password": at.password.encode(), "charset": "utf8mb4", "autocommit": True}
        try:
            connection = pymysql.connect(**settings, client_flag=CLIENT.FOUND_ROWS, init_command=_SETTINGS)
        except (TypeError, ValueError, OSError) as error:
            raise Abort(f"{self.label}: {error}", "Check the options in the connector's url.") from None
        cursor = connection.cursor()
        cursor.execute("SELECT @@max_allowed_packet")
        [(self._packet_size,)] = cursor.fetchall()
        return connection

    def _start(self, writing: bool) -> None:
        self.run("START TRANSACTION" if writing else "START TRANSACTION READ ONLY")

    def _translate(self, error: Exception) -> FieldwrightError:
        code, text = error.args if len(error.args) == 2 else (None, str(error))
        if code in _LOST or isinstance(error, pymysql.InterfaceError):
            return Disconnected(f"{self.label} cannot be reached: {text or 'the connection is closed'}")
        if code in _BUSY:
            return Unreachable(f"{self.label} is busy: {text}")
        if code in _LOGIN:
            return Abort(f"{self.label} refused the login: {text}", "Check the connector's url.")
        about_data = (getattr(error, "sqlstate", None) or "").startswith(_DATA_STATES)
        if code is not None and code not in _CONSTRAINTS | _UNFIT_VALUES and not about_data:
            return (NoSuchResource if code == 1146 else Abort)(f"{self.label}: {text}")
        column, constraint = _COLUMN.search(text), _CONSTRAINT.search(text)
        return RecordError(
            re.sub(r" at row \d+$", "", text),
            field=column[column.lastindex or 0] if column else None,
            details=constraint[constraint.lastindex or 0] if constraint else None,
            code=code,
        )

    def parameter(self, value: Any) -> Any:
        return dump_json(value) if isinstance(value, dict | list | tuple) else in_utc(value)

    def run(self, sql: str, params: Sequence[Any] = ()) -> Any:
        return self._send(self.connection.cursor().mogrify(sql, params))

    def _send(self, sql: str) -> Any:
        if len(sql) * 4 > self._packet_size and len(sql.encode()) >= self._packet_size:  # it would just hang up
            raise RecordError("the row is larger than the server takes", "Raise its max_allowed_packet.")
        cursor = self.connection.cursor()
        cursor.execute(sql)
        return cursor

    def chunks(self, values: Sequence[Row]) -> Iterator[Sequence[Row]]:
        for chunk in super().chunks(values):
            if len(chunk) > 1 and len(repr(chunk)) * 4 > self._packet_size:
                yield from self.chunks(chunk[: len(chunk) // 2])
                yield from self.chunks(chunk[len(chunk) // 2 :])
            else:
                yield chunk

    def pages(self, sql: str, params: Sequence[Any], typed: bool) -> Generator[Page]:
        cursor = self.connection.cursor(pymysql.cursors.SSCursor)
        cursor.execute(sql, params)
        result = cursor._result
        try:
            yield from self._pages(cursor, typed)
        finally:
            if result.unbuffered_active:  # the driver would read all the rest before it lets go
                result.unbuffered_active, cursor.connection = False, None
                self.close()

    def _loader(self, type_code: Any) -> Convert | None:
        return {FIELD_TYPE.DATETIME: in_utc, FIELD_TYPE.TIMESTAMP: in_utc, FIELD_TYPE.TIME: load_time}.get(type_code)

    def containing(self, column: Column, texts: Sequence[str], ignore_case: bool) -> Clause:
        spelled = "CAST(lower({} COLLATE utf8mb4_unicode_520_ci) AS BINARY)" if ignore_case else "CAST({} AS BINARY)"
        test = f"instr({spelled.format(f'CONVERT({column.quoted} USING utf8mb4)')}, {spelled.format('%s')})"
        return f"({' OR '.join([test] * len(texts))})", list(texts)

    def insert(
        self, layout: Layout, columns: Sequence[Column], rows: Sequence[Row], returning: Sequence[Column]
    ) -> list[Row]:
        head, one = f"INSERT {self._into(layout, columns)} VALUES " % (), f"({', '.join(['%s'] * len(columns))})"
        spell = self.connection.cursor().mogrify
        texts = (spell(one, row) for row in rows)
        if returning and not self.is_mariadb:  # MySQL has no RETURNING
            if not all(column.serial or column in columns for column in returning):
                raise Abort(f"MySQL cannot tell the key of a new row in {layout.name}", "Map its primary key.")
            numbers = [self._send(head + text).lastrowid for text in texts]
            return [
                tuple(row[columns.index(column)] if column in columns else number for column in returning)
                for row, number in zip(rows, numbers, strict=True)
            ]
        tail = f" RETURNING {shown(returning)}" % () if returning else ""
        return [found for group in _groups(texts) for found in self._send(head + ",".join(group) + tail).fetchall()]

    def update(self, layout: Layout, columns: Sequence[Column], by: Sequence[Column], rows: Sequence[Row]) -> int:
        size, same = len(columns), self._assignments(by, " AND ")
        # Later assignments see earlier ones, so a CASE cannot follow a key that changes.
        if len(rows) == 1 or any(column in by for column in columns):
            sql = f"UPDATE {layout.quoted} SET {self._assignments(columns, ', ')} WHERE {same}"
            return sum(self.run(sql, row).rowcount for row in rows)
        if len(rows) > _CASES or len(repr(rows)) > _STATEMENT_SIZE:
            half = len(rows) // 2
            return self.update(layout, columns, by, rows[:half]) + self.update(layout, columns, by, rows[half:])
        spell, keys = self.connection.cursor().mogrify, [row[size:] for row in rows]
        whens = [self.verbatim(spell(f"WHEN {same} THEN ", key)) + "%s" for key in keys]
        changes = ", ".join(f"{column.quoted} = CASE {' '.join(whens)} END" for column in columns)
        where, params = self.matching(by, keys)
        values = [row[n] for n in range(size) for row in rows]
        return int(self.run(f"UPDATE {layout.quoted} SET {changes} WHERE {where}", values + params).rowcount)


def _groups(texts: Iterable[str]) -> Iterator[list[str]]:
    group: list[str] = []
    size = 0
    for text in texts:
        if group and size + len(text) > _STATEMENT_SIZE:
            yield group
            group, size = [], 0
        group.append(text)
        size += len(text)
    yield group


def load_time(value: Any) -> Any:
    """TIME also holds durations, which are handed over as text."""
    if not isinstance(value, timedelta):
        return value
    if value.days == 0:
        return (datetime.min + value).time()
    hours, rest = divmod(abs(value), timedelta(hours=1))
    return f"{'-' if value.days < 0 else ''}{hours:02}{(datetime.min + rest).time().isoformat()[2:]}"
