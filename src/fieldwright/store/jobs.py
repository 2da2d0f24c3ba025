"""The jobs of a run's queued steps, and what else the run keeps so that another worker can go on with it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fieldwright.store import codec
from fieldwright.store.database import Database
from fieldwright.store.vault import Vault


class Pending(NamedTuple):
    number: int
    size: int
    wait: float  # seconds until it is due


class Claim(NamedTuple):
    deaths: int  # of the workers that had it before
    is_again: bool  # somebody has begun it before


class Jobs:
    """A job is `open`, then `done`. One that is `halted` ends as soon as it can."""

    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def add(self, run: int, step: str, size: int, content: Any, wait: float | None = None) -> Pending:
        """With `wait`, it repeats rows of another job."""
        insert = f"""INSERT INTO fw_job (run, step, state, size, repeats, due, deaths, input)
            VALUES (?, ?, 'open', ?, ?, {self._database.now} + ?, 0, ?) RETURNING number"""
        values = run, step, size, int(wait is not None), float(wait or 0), self._vault.pack(content, exact=True)
        return Pending(self._database.one(insert, *values), size, wait or 0)

    def of_step(self, run: int, step: str) -> list[Pending]:
        """Those that the step was cut into."""
        select = "SELECT number, size, 0 FROM fw_job WHERE run = ? AND step = ? AND repeats = 0 ORDER BY number"
        return list(map(Pending._make, self._database.run(select, run, step)))

    def pending(self, number: int) -> Pending | None:
        select = f"SELECT number, size, due - {self._database.now} FROM fw_job WHERE number = ?"
        return next(map(Pending._make, self._database.run(select, number)), None)

    def input(self, number: int) -> Any:
        return self._vault.unpack(self._database.one("SELECT input FROM fw_job WHERE number = ?", number))

    def claim(self, number: int, owner: str) -> Claim | None:
        """None if there is nothing left to do."""
        update = """UPDATE fw_job SET deaths = deaths + CASE WHEN owner <> '' AND owner <> ? THEN 1 ELSE 0 END,
            begun = CASE WHEN owner IS NULL THEN 0 ELSE 1 END, owner = ?
            WHERE number = ? AND state <> 'done' RETURNING deaths, begun"""
        for deaths, begun in self._database.run(update, owner, owner, number):
            return Claim(deaths, bool(begun))
        return None

    def let_go(self, number: int, owner: str) -> None:
        self._database.run("UPDATE fw_job SET owner = '' WHERE number = ? AND owner = ?", number, owner)

    def standing(self, number: int) -> tuple[str | None, bool]:
        """Its owner, and whether it should stop. Nobody owns a job of a run that has ended."""
        select = """SELECT fw_job.owner, state = 'halted' OR cancel = 1 FROM fw_job JOIN fw_run ON fw_run.number = run
            WHERE fw_job.number = ? AND status = 'running'"""
        return next(((owner, bool(stop)) for owner, stop in self._database.run(select, number)), (None, True))

    def finish(self, number: int, owner: str, result: Any) -> bool:
        update = "UPDATE fw_job SET state = 'done', result = ? WHERE number = ? AND owner = ? RETURNING 1"
        return bool(self._database.one(update, self._vault.pack(result, exact=True), number, owner))

    def done(self, numbers: Sequence[int]) -> list[int]:
        found = self._database.run_in("SELECT number FROM fw_job WHERE state = 'done' AND number IN", among=numbers)
        return sorted(number for (number,) in found)

    def result(self, number: int) -> Any:
        return self._vault.unpack(self._database.one("SELECT result FROM fw_job WHERE number = ?", number))

    def halt(self, run: int) -> list[int]:
        """Drops the jobs that nobody has begun, and gives the others."""
        with self._database.transaction():
            self._database.run("DELETE FROM fw_job WHERE run = ? AND owner IS NULL", run)
            self._database.run("UPDATE fw_job SET state = 'halted' WHERE run = ? AND state = 'open'", run)
        return [number for (number,) in self._database.run("SELECT number FROM fw_job WHERE run = ?", run)]

    def drop_unfinished(self, run: int) -> None:
        self._database.run("DELETE FROM fw_job WHERE run = ? AND state <> 'done'", run)

    # Working notes, which last as long as the run

    def put(self, run: int, name: str, value: Any, secret: bool = False) -> None:
        insert = "INSERT INTO fw_work VALUES (?, ?, ?) ON CONFLICT (run, name) DO UPDATE SET data = excluded.data"
        self._database.run(insert, run, name, self._vault.sealed(codec.encode(value), secret))

    def get(self, run: int, name: str) -> Any:
        data = self._database.one("SELECT data FROM fw_work WHERE run = ? AND name = ?", run, name)
        return data and self._vault.unpack(data)

    def names(self, run: int, prefix: str) -> list[str]:
        """Of the notes that start so, without that start."""
        select = "SELECT name FROM fw_work WHERE run = ? AND substr(name, 1, ?) = ?"
        return [name.removeprefix(prefix) for (name,) in self._database.run(select, run, len(prefix), prefix)]

    def forget(self, run: int, name: str) -> None:
        self._database.run("DELETE FROM fw_work WHERE run = ? AND name = ?", run, name)

    def clear(self, runs: Iterable[int]) -> None:
        for table in ("fw_job", "fw_work"):
            self._database.run_in(f"DELETE FROM {table} WHERE run IN", among=list(runs))
