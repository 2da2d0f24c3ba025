"""The pace of requests to one system, shared by every process that uses the store."""

from __future__ import annotations

from fieldwright.store.database import Database


class StoredPace:
    """The port `Pace`. It goes by the store's clock, since machines disagree."""

    def __init__(self, database: Database, system: str) -> None:
        self._database, self._system = database, system

    def reserve(self, gap: float) -> float:
        now = self._database.now
        later = f"CASE WHEN fw_pace.next > {now} THEN fw_pace.next ELSE {now} END"
        upsert = f"""INSERT INTO fw_pace VALUES (?, {now} + ?, 0)
            ON CONFLICT (name) DO UPDATE SET next = {later} + ? RETURNING next - {now}"""
        return float(self._database.one(upsert, self._system, gap, gap)) - gap

    def pause(self, seconds: float) -> None:
        upsert = f"""INSERT INTO fw_pace VALUES (?, 0, {self._database.now} + ?)
            ON CONFLICT (name) DO UPDATE SET paused = excluded.paused WHERE fw_pace.paused < excluded.paused"""
        self._database.run(upsert, self._system, float(seconds))

    def paused(self) -> float:
        select = f"SELECT paused - {self._database.now} FROM fw_pace WHERE name = ?"
        return self._database.one(select, self._system) or 0.0
