"""Records that were set aside, until a `retry` or a later run deals with them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict

from fieldwright.records.errors import RecordError
from fieldwright.store import codec
from fieldwright.store.database import Database
from fieldwright.store.vault import Vault

State = Literal["open", "waiting", "unreadable", "closed"]


class Failure(msgspec.Struct):
    step: str
    position: str
    field: str | None
    message: str
    remedy: str = ""
    where: str | None = None  # file:line of the rule or code
    flow: str = ""
    after: str | None = None  # the step after which it resumes; None for the flow's start
    row: Any = None
    kept: dict[str, Any] = {}  # what earlier named steps had made of it
    state: State = "open"  # `waiting` for the next run; `unreadable` has no record to replay
    born: int = 0  # the run that read the row
    number: int = 0
    harmless: bool = False  # replaying it needs nobody's look: it cannot have reached its destination
    delivered: bool = False  # it came by a webhook, so the same row from another request is another event

    @classmethod
    def closed(cls, flow: str, step: str, position: str, error: RecordError) -> Failure:
        """One that belongs to no input row, so that there is nothing to replay."""
        return cls(step, position, error.field, error.message, error.remedy, flow=flow, state="closed")

    @property
    def digest(self) -> str:
        prefix = _unreadable(self.flow) if self.state == "unreadable" else ""
        return prefix + f"{self.born} " * self.delivered + row_digest(self.flow, self.after, self.row)

    def summary(self) -> dict[str, Any]:
        names = ("step", "position", "field", "message", "remedy", "where", "flow")
        return {name: getattr(self, name) for name in names} | {"replayable": self.state == "open"}


def _unreadable(flow: str) -> str:
    return f"unreadable {codec.digest(flow.encode())} "


def row_digest(flow: str, after: str | None, row: Any) -> str:
    return codec.digest(codec.encode([flow, after, row]))


class Failures:
    def __init__(self, database: Database, vault: Vault, scope: str) -> None:
        self._database, self._vault, self._scope = database, vault, scope

    def add(self, run: int, failures: Sequence[Failure]) -> None:
        """A row that an earlier run set aside too now waits only once."""
        digests = [failure.digest for failure in failures]
        rows = [
            (run, self._scope, one.born, one.state, digest, int(one.harmless), self._vault.pack(asdict(one)))
            for one, digest in zip(failures, digests, strict=True)
        ]
        with self._database.transaction():
            self.supersede(run, digests)
            insert = "INSERT INTO fw_failure (run, scope, born, state, digest, harmless, data)"
            self._database.run_many(f"{insert} VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def supersede(self, run: int, digests: Sequence[str]) -> None:
        close = "UPDATE fw_failure SET state = 'closed' WHERE scope = ? AND state <> 'closed' AND run < ? AND digest IN"
        self._database.run_in(close, self._scope, run, among=list(set(digests)))

    def drop_repeated(self, run: int, until: int) -> None:
        """For a run that was begun twice: of the failures up to that number, drops those that it has met again."""
        later = "SELECT digest FROM fw_failure WHERE run = ? AND number > ?"
        self._database.run(
            f"DELETE FROM fw_failure WHERE run = ? AND number <= ? AND digest IN ({later})", run, until, run, until
        )

    def last_number(self, run: int) -> int:
        return self._database.one("SELECT max(number) FROM fw_failure WHERE run = ?", run) or 0

    def supersede_unreadable(self, run: int, flows: Sequence[str]) -> None:
        close = (
            "UPDATE fw_failure SET state = 'closed' WHERE scope = ? AND state <> 'closed' AND run < ? AND digest LIKE ?"
        )
        self._database.run_many(close, [(self._scope, run, _unreadable(flow) + "%") for flow in flows])

    def advance(self, moved: Sequence[Failure]) -> None:
        """Rows being replayed have passed a step with an effect: should the run die now, they resume after it."""
        rows = [(one.digest, self._vault.pack(asdict(one)), one.number) for one in moved]
        self._database.run_many("UPDATE fw_failure SET digest = ?, data = ? WHERE number = ?", rows)

    def close(self, numbers: Sequence[int]) -> None:
        self._database.run_in("UPDATE fw_failure SET state = 'closed' WHERE number IN", among=numbers)

    def of_run(self, run: int) -> Iterator[Failure]:
        return self._read("run = ? AND state <> 'waiting' ORDER BY number", run)

    def pending(self, states: Sequence[State], run: int | None = None) -> Iterator[Failure]:
        """The newest rows first, and those of one run in the order they failed."""
        chosen = f"scope = ? AND state <> 'closed' AND state IN ({','.join('?' * len(states))})"
        if run is not None:  # a row that failed again in a retry still belongs to the run that read it
            return self._read(f"{chosen} AND ? IN (run, born) ORDER BY born DESC, number", self._scope, *states, run)
        return self._read(f"{chosen} ORDER BY born DESC, number", self._scope, *states)

    def count_open(self) -> int:
        select = "SELECT count(*) FROM fw_failure WHERE scope = ? AND state <> 'closed' AND state <> 'waiting'"
        return int(self._database.one(select, self._scope))

    def runs_with_harmless(self) -> list[str]:
        """The ids of the runs that read rows which are set aside and `harmless`, oldest first."""
        select = """SELECT DISTINCT fw_run.number, id FROM fw_failure JOIN fw_run ON fw_run.number = born
            WHERE fw_failure.scope = ? AND state <> 'closed' AND state = 'open' AND harmless = 1 ORDER BY 1"""
        return [id_ for _, id_ in self._database.run(select, self._scope)]

    def _read(self, condition: str, *values: Any) -> Iterator[Failure]:
        numbers = [
            number for (number,) in self._database.run(f"SELECT number FROM fw_failure WHERE {condition}", *values)
        ]
        for start in range(0, len(numbers), 1000):
            part = numbers[start : start + 1000]
            stored = dict(self._database.run_in("SELECT number, data FROM fw_failure WHERE number IN", among=part))
            for number in part:
                yield Failure(**self._vault.unpack(stored[number]) | {"number": number})
