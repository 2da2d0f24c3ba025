"""Requests with an idempotency key: which run each has, and what it was answered."""

from __future__ import annotations

from datetime import timedelta

from fieldwright.records.values import Record
from fieldwright.service.home import Home
from fieldwright.store import codec
from fieldwright.store.crew import Crew
from fieldwright.store.spaces import Address, Values

KEPT = timedelta(days=7)  # longer than the queue keeps an order, and perhaps than the history keeps a run
_ANSWERS = Address(name="answers")


class Deliveries:
    def __init__(self, home: Home) -> None:
        self._home = home

    def run_of(self, environment: str, path: str, key: str, new: str) -> str:
        """The run of the first request with this key."""
        with self._home.store() as store:
            return Crew(store.database).deliver(codec.digest(codec.encode([environment, path, key])), new)

    def answer(self, run: str) -> Record | None:
        """None until its order has been carried out, and empty if its caller did not wait."""
        with self._home.store() as store:
            found: Record | None = store.space(Values, _ANSWERS).get(run)
        return found

    def keep_answer(self, run: str, reply: Record) -> None:
        with self._home.store() as store:
            store.space(Values, _ANSWERS).put_many({run: reply})

    def prune(self) -> None:
        with self._home.store() as store, store.database.transaction():
            store.space(Values, _ANSWERS).forget(Crew(store.database).forget_deliveries(KEPT.total_seconds()))
