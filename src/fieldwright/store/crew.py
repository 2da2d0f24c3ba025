"""What the processes that serve a folder know of each other, and of the webhooks that they have taken."""

from __future__ import annotations

from typing import NamedTuple

from fieldwright.records.values import Record
from fieldwright.store import codec
from fieldwright.store.database import Database


class Member(NamedTuple):
    id: str
    silent: float  # seconds since its last heartbeat
    about: Record


class Crew:
    def __init__(self, database: Database) -> None:
        self._database = database

    def join(self, id_: str, about: Record) -> None:
        self._database.run(f"INSERT INTO fw_worker VALUES (?, {self._database.now}, 0, ?)", id_, codec.encode(about))

    def beat(self, id_: str) -> bool:
        """False once the others have given it up."""
        update = f"UPDATE fw_worker SET beat = {self._database.now} WHERE id = ? AND gone = 0 RETURNING 1"
        return bool(self._database.one(update, id_))

    def members(self, gone: bool = False) -> list[Member]:
        select = f"SELECT id, {self._database.now} - beat, data FROM fw_worker WHERE gone = ? ORDER BY id"
        return [Member(id_, silent, codec.decode(data)) for id_, silent, data in self._database.run(select, int(gone))]

    def give_up(self, id_: str, silent: float) -> None:
        """Unless it has been heard within that many seconds."""
        self._database.run(
            f"UPDATE fw_worker SET gone = 1 WHERE id = ? AND beat <= {self._database.now} - ?", id_, silent
        )

    def remove(self, id_: str) -> None:
        self._database.run("DELETE FROM fw_worker WHERE id = ?", id_)

    def deliver(self, key: str, run: str) -> str:
        """The run of the first delivery with this key."""
        insert = f"INSERT INTO fw_delivery VALUES (?, ?, {self._database.now}) ON CONFLICT DO NOTHING RETURNING run"
        first: str = self._database.one(insert, key, run) or self._database.one(
            "SELECT run FROM fw_delivery WHERE key = ?", key
        )
        return first

    def forget_deliveries(self, older: float) -> list[str]:
        """Gives their runs."""
        delete = f"DELETE FROM fw_delivery WHERE received < {self._database.now} - ? RETURNING run"
        return [run for (run,) in self._database.run(delete, older)]
