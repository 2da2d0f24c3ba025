"""Connections to PostgreSQL that one run of a server leaves to the next. A new one costs more than a small run."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

LIFE = 10  # seconds from its opening in which one is used again, so that a failover or a changed role takes effect
MOST = 8  # kept at once; runs into many databases of one server would else use up its connections
_IDLE = 0  # libpq's status outside a transaction


class Spares:
    """Keeps nothing unless `keeping`; whoever sets that calls `sweep` now and then. Safe from any thread."""

    def __init__(self) -> None:
        self.keeping = False
        self._idle: list[Any] = []
        self._terms: WeakKeyDictionary[Any, tuple[Hashable, float]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def take(self, key: Hashable, connect: Callable[[], Any]) -> Any:
        """A working connection. `key` stands for all that `connect` goes by."""
        self.sweep()
        while connection := self._idle_one(key):
            if _runs(connection, ""):
                return connection
            connection.close()
        connection = connect()
        with self._lock:
            self._terms[connection] = key, time.monotonic() + LIFE
        return connection

    def _idle_one(self, key: Hashable) -> Any:
        with self._lock:
            places = (n for n, one in enumerate(self._idle) if self._terms[one][0] == key)
            return None if (place := next(places, None)) is None else self._idle.pop(place)

    def leave(self, connection: Any, reset: str) -> None:
        """In place of closing it. The statement `reset` takes back what its user has done to the session."""
        if self.keeping and connection.info.transaction_status == _IDLE and _runs(connection, reset):
            with self._lock:
                self._idle.append(connection)
            self.sweep()
        else:
            connection.close()

    def sweep(self) -> None:
        with self._lock:
            now = time.monotonic()
            kept = [one for one in self._idle if self.keeping and self._terms[one][1] >= now][-MOST:]
            old, self._idle = [one for one in self._idle if one not in kept], kept
        for connection in old:
            connection.close()


def _runs(connection: Any, statement: str) -> bool:
    with suppress(Exception):
        connection.execute(statement, prepare=False)
        return True
    return False


spares = Spares()
