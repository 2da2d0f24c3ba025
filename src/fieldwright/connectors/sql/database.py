"""A database as one run uses it: its catalog, and the connections that its reads and writes need."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module

from fieldwright.connectors.sql.address import Address
from fieldwright.connectors.sql.catalog import Catalog
from fieldwright.connectors.sql.session import Session
from fieldwright.ports import Host
from fieldwright.records.extras import needs_extra

_CLASSES = {"sqlite": "Sqlite", "postgresql": "Postgres", "mariadb": "Maria"}


class Database:
    def __init__(self, address: Address, host: Host) -> None:
        self.address, self.host = address, host
        package, prefix = f"{__package__}.{address.dialect}", _CLASSES[address.dialect]
        with needs_extra(address.dialect, "this database"):
            self._session_class = getattr(import_module(f"{package}.session"), f"{prefix}Session")
        self._sessions: list[Session] = []
        self._idle: list[Session] = []
        self.session = self.new_session()
        self.catalog: Catalog = getattr(import_module(f"{package}.catalog"), f"{prefix}Catalog")(self.session)
        self.before_write: Callable[[], None] = lambda: None

    def new_session(self) -> Session:
        session: Session = self._session_class(self.address, self.host)
        self._sessions.append(session)
        return session

    def writing(self) -> AbstractContextManager[None]:
        """A transaction of `session` that may write."""
        self.before_write()
        return self.session.transaction(writing=True)

    @contextmanager
    def reader(self) -> Iterator[Session]:
        """A read-only transaction on a connection of its own, which does not see what the run writes meanwhile."""
        try:
            session = self._idle.pop()
        except IndexError:
            session = self.new_session()
        try:
            session.begin(writing=False)
            with session.translating():
                yield session
        finally:
            session.rollback()
            self._idle.append(session)

    def close(self) -> None:
        for session in self._sessions:
            session.release()
