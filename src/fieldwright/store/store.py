"""The store of one pipeline in one environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from fieldwright.records.errors import Abort
from fieldwright.records.secrets import Secrets
from fieldwright.store.batches import Batches
from fieldwright.store.database import Database, Postgres, Sqlite
from fieldwright.store.failures import Failures
from fieldwright.store.jobs import Jobs
from fieldwright.store.journal import Journal
from fieldwright.store.runs import Runs
from fieldwright.store.spaces import Address, Space
from fieldwright.store.vault import Vault

FOLDER = ".fieldwright"
S = TypeVar("S", bound=Space)


class Store:
    def __init__(
        self,
        folder: Path,
        scope: str,
        secrets: Secrets,
        environ: Mapping[str, str],
        create: bool = True,
        worker: str | None = None,
    ) -> None:
        """Without `create`, a store that does not exist yet reads as empty and leaves no trace."""
        self.scope = scope
        self.planned: list[Space] = []  # the pipeline's own collections, as a plan would leave them
        self.database: Database
        url, state = environ.get("FIELDWRIGHT_STORE"), folder / FOLDER
        if not url:
            self.database = Sqlite(state if create or (state / "store.db").exists() else None)
        elif url.startswith("postgres"):
            secrets.add(unquote(urlsplit(url).password or ""))
            self.database = Postgres(url, worker)
        else:
            raise Abort("FIELDWRIGHT_STORE is not a PostgreSQL URL", "Write it as postgresql://user@host/database.")
        self.database.migrate()
        self.vault = Vault(state, secrets, environ.get("FIELDWRIGHT_KEY"))
        parts = self.database, self.vault, scope
        self.runs, self.failures, self.journal = Runs(*parts), Failures(*parts), Journal(*parts)
        self.batches, self.jobs = Batches(*parts), Jobs(self.database, self.vault)

    def space(self, kind: type[S], address: Address, planning: bool = False) -> S:
        space = kind(self.database, self.vault, address, planning)
        if planning and not address.destination:
            self.planned.append(space)
        return space

    def destinations(self) -> list[str]:
        select = "SELECT destination FROM fw_space WHERE destination <> '' UNION SELECT destination FROM fw_journal"
        return sorted(name for (name,) in self.database.run(select))

    def move(self, old: str, new: str) -> None:
        """Carries sync state over to a system's new address."""
        known = self.destinations()
        if old not in known:
            raise Abort(f"the store has no state for {old!r}", f"It knows: {', '.join(known) or 'nothing'}.")
        if new in known:
            raise Abort(f"the store already has state for {new!r}", "Two histories cannot be merged.")
        with self.database.transaction():
            for table in ("fw_space", "fw_journal"):
                self.database.run(f"UPDATE {table} SET destination = ? WHERE destination = ?", new, old)

    def reset(self, destinations: Sequence[str]) -> None:
        """Forgets this pipeline's cursors, and all that ties records to ids in these destinations."""
        own = self.database.run("SELECT number FROM fw_space WHERE scope = ?", self.scope)
        shared = "SELECT number FROM fw_space WHERE resource <> '' AND destination IN"
        spaces = [number for (number,) in (*own, *self.database.run_in(shared, among=destinations))]
        with self.database.transaction():
            for table in ("fw_value", "fw_id", "fw_seen", "fw_seen_keys"):
                self.database.run_in(f"DELETE FROM {table} WHERE space IN", among=spaces)
            self.database.run("UPDATE fw_failure SET state = 'closed' WHERE scope = ?", self.scope)
            self.database.run("DELETE FROM fw_unsettled WHERE scope = ?", self.scope)

    def close(self) -> None:
        self.database.close()
