"""The journal: every write is entered before it is sent, and settled once its outcome is known."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from fieldwright.records import jsontext
from fieldwright.store import codec
from fieldwright.store.database import Database
from fieldwright.store.vault import Vault

Action = Literal["create", "update", "delete"]


class Intent(msgspec.Struct):
    """Writes of one kind to the same fields. The lists run in step, one item for each record."""

    action: Action
    connector: str
    step: str
    top: bool  # false for records that others brought along, which no count includes
    sent: float  # seconds since 1970
    fields: list[str]
    by: list[str]
    id_fields: list[str]
    positions: list[str]
    keys: list[Any]
    ids: list[Any]
    old: list[Any]  # a `to_many` field holds its children's snapshots; a delete, the record's
    # An update's `old` may end in one more item, the whole record: see `snapshots.note_recomputed`.
    new: list[Any]  # kept as plain JSON for speed, since it is only ever compared and shown
    source_ids: list[str | None]
    calls: list[str]  # methods owed to each record once it is written
    prunes: bool = False
    roster: str = ""  # under which the records are noted as seen, with the run that read them
    born: int = 0


class Outcome(msgspec.Struct):
    ids: list[Any]  # None where nothing was written
    after: list[Any]  # each record's snapshot after the write; None where it is what was sent and else null
    doubted: list[str] = []  # the positions of records that may have been created, which nobody can tell


class Entry(msgspec.Struct):
    number: int
    destination: str
    resource: str
    intent: Intent
    outcome: Outcome | None


class Journal:
    def __init__(self, database: Database, vault: Vault, scope: str) -> None:
        self._database, self._vault, self._scope = database, vault, scope

    def enter(self, run: int, destination: str, resource: str, intent: Intent, job: int = 0) -> int:
        parts = msgspec.structs.asdict(intent)
        plain = {name: parts.pop(name) for name in ("new", "positions", "keys", "source_ids")}
        if intent.action == "create":
            plain |= {name: parts.pop(name) for name in ("ids", "old")}
        data = self._vault.sealed(codec.encode(parts) + b"\n" + jsontext.dumps(plain))
        insert = (
            "INSERT INTO fw_journal (run, job, destination, resource, intent) VALUES (?, ?, ?, ?, ?) RETURNING number"
        )
        with self._database.transaction():
            number: int = self._database.one(insert, run, job, destination, resource, data)
            self._database.run("INSERT INTO fw_unsettled VALUES (?, ?)", number, self._scope)
        return number

    def settle(self, entry: int, outcome: Outcome) -> None:
        data = self._vault.sealed(codec.encode([outcome.ids, outcome.doubted]) + b"\n" + jsontext.dumps(outcome.after))
        with self._database.transaction():
            written = len(outcome.ids) - outcome.ids.count(None) + len(outcome.doubted)
            self._database.run("INSERT INTO fw_outcome VALUES (?, ?, ?) ON CONFLICT DO NOTHING", entry, written, data)
            self._database.run("DELETE FROM fw_unsettled WHERE entry = ?", entry)

    def of_run(self, run: int, newest_first: bool = False) -> Iterator[Entry]:
        numbers = [number for (number,) in self._database.run("SELECT number FROM fw_journal WHERE run = ?", run)]
        return map(self._entry, sorted(numbers, reverse=newest_first))

    def destinations(self, run: int) -> set[str]:
        return {
            name for (name,) in self._database.run("SELECT DISTINCT destination FROM fw_journal WHERE run = ?", run)
        }

    def of_job(self, run: int, job: int) -> Iterator[Entry]:
        """Job 0 is the run itself."""
        select = "SELECT number FROM fw_journal WHERE run = ? AND job = ? ORDER BY number"
        return (self._entry(number) for (number,) in self._database.run(select, run, job))

    def unsettled(self, run: int = 0, job: int = 0) -> Iterator[Entry]:
        """A job's own; or for a run, all but those of its jobs, which may be at work."""
        mine = "job = ?" if job else "job NOT IN (SELECT number FROM fw_job WHERE run = ? AND state <> 'done')"
        select = f"SELECT entry FROM fw_unsettled JOIN fw_journal ON number = entry WHERE scope = ? AND {mine}"
        found = self._database.run(f"{select} ORDER BY entry", self._scope, job or run)
        return (self._entry(number) for (number,) in found)

    def _entry(self, number: int) -> Entry:
        [(destination, resource, stored, settled)] = self._database.run(
            "SELECT destination, resource, intent, data FROM fw_journal LEFT JOIN fw_outcome ON entry = number"
            " WHERE number = ?",
            number,
        )
        typed, _, plain = self._vault.opened(stored).partition(b"\n")
        intent, outcome = Intent(**codec.decode(typed), **jsontext.loads(plain)), None
        intent.ids, intent.keys = list(map(codec.hashable, intent.ids)), list(map(tuple, intent.keys))
        if settled is not None:
            typed, _, plain = self._vault.opened(settled).partition(b"\n")
            ids, doubted = codec.decode(typed)
            outcome = Outcome(list(map(codec.hashable, ids)), jsontext.loads(plain), doubted)
        return Entry(number, destination, resource, intent, outcome)
