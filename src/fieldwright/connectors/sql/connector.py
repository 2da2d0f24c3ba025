"""The `sql` connector: its settings, and the ports that it offers."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal

from pydantic import Field, field_validator

from fieldwright.connectors.sql.address import Address
from fieldwright.connectors.sql.database import Database
from fieldwright.connectors.sql.design import create_table, design_table
from fieldwright.connectors.sql.reading import Reading, require_distinct
from fieldwright.connectors.sql.sinks import Appender, Replacement, Replacer, rehearse
from fieldwright.connectors.sql.sqltext import SqlText
from fieldwright.connectors.sql.table import SqlTable
from fieldwright.ports import Connector, Host, ReadRequest, Sink, Table
from fieldwright.records.batch import Batch
from fieldwright.records.schema import Resource
from fieldwright.records.settings import Settings
from fieldwright.records.values import Record
from fieldwright.records.where import Where

_CHANGES_TABLES = re.compile(r"\b(?:create|alter|drop|rename|truncate|call|do)\b", re.IGNORECASE)


class SqlConfig(Settings):
    """A SQLite, PostgreSQL or MariaDB database. A resource is a table or view, or `schema.table`."""

    url: str = Field(
        repr=False,
        description="`sqlite:///file.db`, `postgresql://user:password@host/database` or "
        "`mariadb://user:password@host/database`. A relative SQLite path starts at the pipeline's folder.",
    )

    @field_validator("url")
    @classmethod
    def _supported(cls, url: str) -> str:
        Address.parse(url)
        return url


class SqlConnector(Connector[SqlConfig]):
    Config = SqlConfig
    filters = ("where", "query")
    default_mode: Literal["replace", "append"] = "append"

    def __init__(self, name: str, config: SqlConfig, where: Where, host: Host) -> None:
        super().__init__(name, config, where, host)
        self._address = Address.parse(config.url)
        for secret in self._address.secrets:
            host.secrets.add(secret)
        self._opening = threading.Lock()
        self._opened: Database | None = None
        self._replacement: Replacement | None = None

    @cached_property
    def identity(self) -> str:
        return self._address.identity(self.host.folder)

    @property
    def _database(self) -> Database:
        with self._opening:
            if self._opened is None:
                self._opened = Database(self._address, self.host)
            return self._opened

    @property
    def scans(self) -> int:
        return self._opened.session.scans.total() if self._opened else 0

    def close(self) -> None:
        if self._opened is not None:
            self._opened.close()

    def read(self, request: ReadRequest) -> Iterator[Batch]:
        return Reading(self._database, request).batches()

    def sink(self, resource: str, mode: Literal["replace", "append"]) -> Sink:
        layout = self._database.catalog.layout(resource)
        if mode == "append":
            return Appender(self._database, layout)
        self._replacement = self._replacement or Replacement(self._database)
        return Replacer(self._replacement, layout)

    def rehearsal(self, resource: str, mode: Literal["replace", "append"]) -> Callable[[list[Record]], object]:
        return partial(rehearse, self._database.catalog.layout(resource))

    def table(self, resource: str, key: Sequence[str] = ()) -> Table:
        return SqlTable(self._database, self._database.catalog.layout(resource), key)

    def design_table(self, resource: str, records: Iterable[Record], key: Sequence[str]) -> Resource:
        return design_table(self._database, resource, records, key)

    def create_table(self, design: Resource, key: Sequence[str]) -> None:
        create_table(self._database, design, key)

    def parameters(self, statement: str) -> list[str]:
        return SqlText(statement, self._address.dialect).parameters

    def reads_only_statement(self, statement: str) -> bool:
        return SqlText(statement, self._address.dialect).reads_only

    def execute(self, statement: str, params: Sequence[Mapping[str, Any]]) -> list[list[Record] | None]:
        text, database = SqlText(statement, self._address.dialect), self._database
        session = database.session
        results: list[list[Record] | None] = []
        with session.transaction() if text.reads_only else database.writing():
            if not text.reads_only and _CHANGES_TABLES.search(statement):
                session.forget()
                database.catalog.forget()
            for values in params:
                page = session.result(*text.bound(session, values))
                if page is None:
                    results.append(None)
                else:
                    names = require_distinct(page[0], "the statement")
                    results.append([dict(zip(names, row, strict=True)) for row in page[1]])
        return results
