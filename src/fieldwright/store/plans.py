"""Saved plans that wait for their run. They are in the store, since any worker may take that run."""

from __future__ import annotations

from datetime import timedelta
from functools import partial
from pathlib import Path

from fieldwright.records.errors import Abort
from fieldwright.store import runs
from fieldwright.store.spaces import Address, Values
from fieldwright.store.store import Store

DAYS = 7  # after which a plan goes, when another is put
_PART = 1 << 20  # bytes


class Plans:
    """Each is kept under its run's id, in parts. What is secret in a plan is encrypted already."""

    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._heads = store.space(Values, Address(scope=store.scope, name="plans"))
        self._parts = store.space(Values, Address(scope=store.scope, name="parts of plans"))

    def put(self, run: str, file: Path) -> None:
        with self._database.transaction(), file.open("rb") as content:
            self._expire()
            count = 0
            for count, part in enumerate(iter(partial(content.read, _PART), b""), 1):
                self._parts.put_many({f"{run} {count}": part})
            self._heads.put_many({run: [runs.timestamp(), count]})

    def copy(self, run: str, file: Path) -> None:
        if (head := self._heads.get(run)) is None:
            raise Abort("the plan for this run is no longer kept", "Plan again.")
        with file.open("wb") as content:
            content.writelines(map(self._parts.get, _names(run, head[1])))

    def _expire(self) -> None:
        for run, (made, count) in self._heads.everything().items():
            if made < runs.timestamp(timedelta(days=DAYS)):
                self._parts.forget(_names(run, count))
                self._heads.forget([run])


def _names(run: str, count: int) -> list[str]:
    return [f"{run} {n + 1}" for n in range(count)]
