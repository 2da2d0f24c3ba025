"""Named collections in the store: remembered values, and id maps."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from fieldwright.store import codec
from fieldwright.store.database import Database
from fieldwright.store.vault import Vault

DOUBT = object()  # as an id in an id map: a create was sent, and nobody knows what came of it
_DOUBT_TEXT = "?"


class Address(NamedTuple):
    """Whose a collection is. Sync state has a destination; a pipeline's own state has a scope."""

    destination: str = ""
    resource: str = ""
    scope: str = ""
    name: str = ""


class Space:
    """In a plan, nothing is stored: what is put lasts in memory until the plan ends."""

    def __init__(self, database: Database, vault: Vault, address: Address, planning: bool) -> None:
        self.database, self.vault, self.address, self.planning = database, vault, address, planning
        self._number: int | None = None
        self.planned: dict[str, Any] = {}

    @property
    def number(self) -> int | None:
        """None until something has been put."""
        if self._number is None:
            owned = "destination = ? AND resource = ? AND scope = ? AND name = ?"
            self._number = self.database.one(f"SELECT number FROM fw_space WHERE {owned}", *self.address)
        return self._number

    def made(self) -> int | None:
        if self.number is None:
            insert = "INSERT INTO fw_space (destination, resource, scope, name) VALUES (?, ?, ?, ?)"
            self.database.run(f"{insert} ON CONFLICT DO NOTHING", *self.address)
        return self.number

    def _with_planned(self, found: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
        return found | {key: self.planned[key] for key in keys if key in self.planned} if self.planned else found


class Values(Space):
    def get_many(self, keys: Sequence[str]) -> dict[str, Any]:
        select = "SELECT key, data FROM fw_value WHERE space = ? AND key IN"
        rows = self.database.run_in(select, self.number, among=keys) if keys and self.number else []
        return self._with_planned({key: self.vault.unpack(data) for key, data in rows}, keys)

    def get(self, name: str) -> Any:
        return self.get_many([name]).get(name)

    def everything(self) -> dict[str, Any]:
        rows = self.database.run("SELECT key, data FROM fw_value WHERE space = ?", self.number)
        return {key: self.vault.unpack(data) for key, data in rows} | self.planned

    def put_many(self, values: Mapping[str, Any], secret: bool = False) -> None:
        if self.planning:
            self.planned.update(values)
        elif values:
            space = self.made()
            self.database.run_many(
                "INSERT INTO fw_value VALUES (?, ?, ?) ON CONFLICT (space, key) DO UPDATE SET data = excluded.data",
                [(space, key, self.vault.sealed(codec.encode(value), secret)) for key, value in values.items()],
            )

    def forget(self, keys: Sequence[str]) -> None:
        if keys and self.number and not self.planning:
            self.database.run_in("DELETE FROM fw_value WHERE space = ? AND key IN", self.number, among=keys)


class Tokens(Values):
    """The port `TokenStore`. A plan stores tokens too, since a rotated one must never be lost."""

    def put(self, name: str, token: Any) -> None:
        self.put_many({name: token}, secret=True)

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        while True:
            with self.database.exclusive(f"token {name}") as got:
                if got:
                    yield
                    return
            time.sleep(0.05)


class IdMap(Space):
    """Source id to destination id, for one resource of one destination."""

    def get_many(self, sources: Sequence[str]) -> dict[str, Any]:
        select = "SELECT source, target FROM fw_id WHERE space = ? AND source IN"
        possible = list(filter(self.database.takes_key, sources)) if self.number else []
        rows = self.database.run_in(select, self.number, among=possible)
        found = {
            source: DOUBT if target == _DOUBT_TEXT else codec.hashable(codec.decode(target.encode()))
            for source, target in rows
        }
        return self._with_planned(found, sources)

    def put_many(self, ids: Mapping[str, Any]) -> None:
        if self.planning:
            self.planned.update(ids)
        elif ids:
            space = self.made()
            self.database.run_many(
                "INSERT INTO fw_id VALUES (?, ?, ?) ON CONFLICT (space, source)"
                " DO UPDATE SET target = excluded.target WHERE fw_id.target <> excluded.target",
                [(space, source, _DOUBT_TEXT if id_ is DOUBT else codec.text_of(id_)) for source, id_ in ids.items()],
            )

    def sources_of(self, ids: Sequence[Any]) -> list[str | None]:
        texts = list(map(codec.text_of, ids)) if self.number else []
        found = dict(
            self.database.run_in(
                "SELECT target, source FROM fw_id WHERE space = ? AND target IN", self.number, among=texts
            )
        )
        return list(map(found.get, texts)) or [None] * len(ids)

    def forget_ids(self, ids: Sequence[Any]) -> None:
        """For ids that now mean another record, or none: a database may hand out a deleted record's id again."""
        if ids and not self.planning and self.number:
            texts = list(map(codec.text_of, ids))
            self.database.run_in("DELETE FROM fw_id WHERE space = ? AND target IN", self.number, among=texts)

    def forget(self, source: str) -> None:
        self.database.run("DELETE FROM fw_id WHERE space = ? AND source = ?", self.number, source)
