"""The history of one pipeline in one environment: its runs and their logs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from fieldwright.records.errors import Abort
from fieldwright.store.database import Database
from fieldwright.store.vault import Vault

_SELECT = "SELECT number, id, kind, status, started, finished, undone_by, report FROM fw_run WHERE scope = ?"
_CHANGED = """EXISTS (SELECT 1 FROM fw_journal LEFT JOIN fw_outcome ON entry = fw_journal.number
    WHERE run = fw_run.number AND (written IS NULL OR written > 0))"""


class PastRun(NamedTuple):
    number: int
    id: str
    kind: str
    status: str
    started: str
    finished: str | None
    undone_by: str | None
    report: dict[str, Any]


class Begun(NamedTuple):
    number: int
    was: str | None  # its status, if it had been begun before
    deaths: int = 0  # of the workers that had it before


OPEN = ("running", "interrupted")
CONTEXTS = "contexts"  # the space with what runs had as their input, for a retry


def new_id() -> str:
    return id_at(datetime.now(UTC), os.urandom(3).hex())


def id_at(moment: datetime, ending: str) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d-%H%M%S}-{ending}"


def timestamp(ago: timedelta = timedelta()) -> str:
    return (datetime.now(UTC) - ago).isoformat(timespec="seconds")


class Runs:
    def __init__(self, database: Database, vault: Vault, scope: str) -> None:
        self._database, self._vault, self._scope = database, vault, scope

    def begin(self, id_: str, kind: str, owner: str | None = None) -> Begun:
        """Call it holding the pipeline's lock: any run still marked as running has died."""
        run = self._database.run
        insert = """INSERT INTO fw_run (id, scope, kind, status, started, owner) VALUES (?, ?, ?, 'running', ?, ?)
            ON CONFLICT DO NOTHING RETURNING number"""
        with self._database.transaction():
            died = "UPDATE fw_run SET status = 'interrupted' WHERE scope = ? AND status = 'running' AND id <> ?"
            for number, worker in run(f"{died} RETURNING number, owner", self._scope, id_):
                if worker is None:  # nobody will take it over
                    run("DELETE FROM fw_job WHERE run = ?", number)
                    run("DELETE FROM fw_work WHERE run = ?", number)
            if number := self._database.one(insert, id_, self._scope, kind, timestamp(), owner):
                return Begun(number, None)
            [(number, status, before, deaths)] = run(
                "SELECT number, status, owner, deaths FROM fw_run WHERE id = ?", id_
            )
            if status in OPEN:
                deaths += before not in ("", owner)
                run(
                    "UPDATE fw_run SET status = 'running', owner = ?, deaths = ? WHERE number = ?",
                    owner,
                    deaths,
                    number,
                )
            return Begun(number, status, deaths)

    def standing(self, number: int) -> tuple[str | None, bool]:
        """The worker that has it, and whether it should stop."""
        [(owner, cancel)] = self._database.run("SELECT owner, cancel FROM fw_run WHERE number = ?", number)
        return owner, bool(cancel)

    def let_go(self, number: int, owner: str) -> None:
        self._database.run("UPDATE fw_run SET owner = '' WHERE number = ? AND owner = ?", number, owner)

    def cancel(self, id_: str, kind: str) -> None:
        """Asks a run to stop. One that has not begun never will."""
        insert = """INSERT INTO fw_run (id, scope, kind, status, started, finished) VALUES (?, ?, ?, 'cancelled', ?, ?)
            ON CONFLICT (id) DO UPDATE SET cancel = 1"""
        self._database.run(insert, id_, self._scope, kind, timestamp(), timestamp())

    def end_if_cancelled(self, id_: str) -> bool:
        """For a run, of any pipeline, that no worker can go on with. Gives whether it is cancelled."""
        update = """UPDATE fw_run SET status = 'cancelled', finished = ?
            WHERE id = ? AND cancel = 1 AND status IN ('running', 'interrupted')"""
        self._database.run(update, timestamp(), id_)
        return bool(self._database.one("SELECT 1 FROM fw_run WHERE id = ? AND status = 'cancelled'", id_))

    def show(self, number: int, so_far: dict[str, Any]) -> None:
        """What stands for a run's report until it ends."""
        self._database.run("UPDATE fw_run SET report = ? WHERE number = ?", self._vault.pack(so_far), number)

    def end(self, number: int, status: str, report: dict[str, Any]) -> None:
        update = "UPDATE fw_run SET status = ?, finished = ?, report = ? WHERE number = ?"
        self._database.run(update, status, timestamp(), self._vault.pack(report), number)

    def mark_undone(self, run: PastRun, by: str) -> None:
        self._database.run("UPDATE fw_run SET undone_by = NULL WHERE scope = ? AND undone_by = ?", self._scope, run.id)
        self._database.run("UPDATE fw_run SET undone_by = ? WHERE number = ?", by, run.number)

    def latest(self, limit: int) -> list[PastRun]:
        return self._read("ORDER BY number DESC LIMIT ?", limit)

    def find(self, id_: str) -> PastRun | None:
        return next(iter(self._read("AND id = ?", id_)), None)

    def of_any_pipeline(self, id_: str) -> PastRun | None:
        scope = self._database.one("SELECT scope FROM fw_run WHERE id = ?", id_)
        return Runs(self._database, self._vault, scope).find(id_) if scope else None

    def undone_by(self, id_: str) -> PastRun | None:
        return next(iter(self._read("AND undone_by = ?", id_)), None)

    def under_way(self) -> PastRun | None:
        return next(iter(self._read("AND status = 'running'")), None)

    def tally(self) -> list[tuple[str, int, str | None]]:
        """For each status: how many runs in the history have it, and when the last of them ended."""
        return self._database.run(
            "SELECT status, count(*), max(finished) FROM fw_run WHERE scope = ? GROUP BY status", self._scope
        )

    def named(self, id_: str) -> PastRun:
        """The run with this id, or the only one whose id ends so."""
        found = self._read("AND id = ?", id_) or self._read("AND substr(id, 17) = ?", id_)
        if len(found) != 1:
            raise Abort(
                f"this pipeline has no run {id_!r} in this environment", "List them with: fieldwright runs FILE"
            )
        return found[0]

    def to_undo(self) -> PastRun | None:
        found = self._read(f"AND kind <> 'undo' AND undone_by IS NULL AND {_CHANGED} ORDER BY number DESC LIMIT 1")
        return found[0] if found else None

    def _read(self, rest: str, *values: Any) -> list[PastRun]:
        rows = self._database.run(f"{_SELECT} {rest}", self._scope, *values)
        return [PastRun._make((*row[:-1], self._vault.unpack(row[-1]) if row[-1] else {})) for row in rows]

    def add_log(self, number: int, lines: Sequence[dict[str, Any]]) -> None:
        self._database.run("INSERT INTO fw_log (run, data) VALUES (?, ?)", number, self._vault.pack(lines))

    def log(self, number: int) -> Iterator[dict[str, Any]]:
        for (data,) in self._database.run("SELECT data FROM fw_log WHERE run = ? ORDER BY number", number):
            yield from self._vault.unpack(data)

    def expire(self, days: float, keep: int) -> None:
        """Drops runs older than `days`, but not the latest `keep`, nor any that still has something to deal with."""
        run = self._database.run
        old = run(
            """SELECT number FROM fw_run WHERE scope = ? AND started <= ?
            AND number NOT IN (SELECT number FROM fw_run WHERE scope = ? ORDER BY number DESC LIMIT ?)
            AND NOT EXISTS (SELECT 1 FROM fw_failure WHERE run = fw_run.number AND state <> 'closed')
            AND number NOT IN (SELECT born FROM fw_failure WHERE scope = ? AND state <> 'closed')
            AND number NOT IN (SELECT run FROM fw_unsettled JOIN fw_journal ON fw_journal.number = entry)""",
            *(self._scope, timestamp(timedelta(days=days)), self._scope, keep, self._scope),
        )
        for (number,) in old:
            with self._database.transaction():
                run("DELETE FROM fw_outcome WHERE entry IN (SELECT number FROM fw_journal WHERE run = ?)", number)
                for table in ("fw_journal", "fw_failure", "fw_log", "fw_job", "fw_work"):
                    run(f"DELETE FROM {table} WHERE run = ?", number)
                contexts = "SELECT number FROM fw_space WHERE destination = '' AND scope = ? AND name = ?"
                run(f"DELETE FROM fw_value WHERE key = ? AND space IN ({contexts})", str(number), self._scope, CONTEXTS)
                run("DELETE FROM fw_run WHERE number = ?", number)
