"""A pipeline's connectors and store, open for one piece of work."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from fieldwright.engine.duty import Worker
from fieldwright.expressions.scope import Logger, helpers
from fieldwright.pipeline.definition import Definition
from fieldwright.ports import BYPASS, Connector, Pace
from fieldwright.records import jsontext
from fieldwright.records.errors import Abort
from fieldwright.records.names import suggest
from fieldwright.records.values import Record, copied
from fieldwright.store.codec import digest
from fieldwright.store.pace import StoredPace
from fieldwright.store.spaces import Address, Tokens
from fieldwright.store.store import FOLDER, Store
from fieldwright.store.vault import Vault


def open_store(definition: Definition, create: bool = True, worker: str | None = None) -> Store:
    return Store(definition.folder, definition.scope, definition.secrets, definition.environ, create, worker)


def vault_of(definition: Definition) -> Vault:
    return Vault(definition.folder / FOLDER, definition.secrets, definition.environ.get("FIELDWRIGHT_KEY"))


class Host(ExitStack):
    """The port `Host`. Leaving it closes all that it opened."""

    def __init__(self, definition: Definition, planning: bool = False) -> None:
        super().__init__()
        self.definition, self.planning = definition, planning
        self.folder, self.secrets = definition.folder, definition.secrets
        self.worker: Worker | None = None  # in a job, and in a run that a worker has taken
        self.instance_env: Record = {}
        self.arguments: Record = {}
        self.initial_data: Any = None
        self.instance: Record = {"id": None, "name": definition.name}
        self.withheld: Counter[str] = Counter()
        self.made: Counter[str] = Counter()
        self._connectors: dict[str, Connector[Any]] = {}

    @property
    def worker_id(self) -> str | None:
        return self.worker.id if self.worker else None

    def _store(self, create: bool) -> Store:
        store = open_store(self.definition, create, self.worker_id)
        self.callback(store.close)
        return store

    @cached_property
    def store(self) -> Store:
        return self._store(create=not self.planning)

    @cached_property
    def tokens(self) -> Tokens:
        return (self._store(create=True) if self.planning else self.store).space(Tokens, Address(name="tokens"))

    @cached_property
    def _scratch(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="fieldwright-")))

    def scratch(self) -> Path:
        return self._scratch

    def try_lock(self) -> bool:
        """Held until the host is left, or the process dies."""
        with ExitStack() as attempt:
            if got := attempt.enter_context(self.store.database.exclusive(self.definition.scope)):
                self.enter_context(attempt.pop_all())
        return bool(got)

    def lock(self) -> None:
        if not self.try_lock():
            raise Abort(f"another run of {self.definition.name} is under way", "Wait until it has ended.")

    def connector(self, name: str) -> Any:
        for update_modified, suffix in BYPASS.items():
            if name.endswith(suffix) and name not in self._connectors:
                self._connectors[name] = self.connector(name.removesuffix(suffix)).bypassing(update_modified)
        if name not in self._connectors:
            found = self.definition.connectors.get(name)
            if name not in self.definition.connectors:
                raise Abort(f"there is no connector {name!r} to connect to", suggest(name, self.definition.connectors))
            if found is None or found.config is None:
                raise Abort(f"the connector {name} has a mistake", "Mend its settings first.")
            self._connectors[name] = found.kind(name, found.config, found.where, self)
            self.callback(self._connectors[name].close)
        return self._connectors[name]

    def destinations(self) -> dict[str, str]:
        """For each system that can be synced into, by its identity, the connector's name."""
        names = [name for name, one in self.definition.connectors.items() if one and hasattr(one.kind, "table")]
        return {self.connector(name).identity: name for name in reversed(names)}

    def namespace(self, names: Iterable[str]) -> dict[str, Any]:
        names, definition, logger = set(names), self.definition, Logger(self.log)
        found = helpers(names) | {
            "logger": logger,
            "print": logger.print,
            "vars": copied(definition.variables),
            "environment": copied(definition.variables) | {"name": definition.environment},
            "arguments": dict(self.arguments),
            "instance": self.instance,
            "instance_env": self.instance_env,
            "initial_data": copied(self.initial_data) if "initial_data" in names else None,
            "cursor": None,
        }
        if "env" in names and (browsable := definition.browsable()):
            found["env"] = self.connector(browsable).environment()
        return found

    def masked_records(self, records: list[Record]) -> list[Record]:
        if not (self.secrets and self.secrets.within(jsontext.lenient_dumps(records))):
            return records
        self.note("some of the records shown or exported hold a secret, which reads *** there")
        masked: list[Record] = self.secrets.masked(records)
        return masked

    def note(self, message: str) -> None:
        """Outside a run there is no report."""

    def meanwhile(self) -> None:
        """Outside a run there is no other work."""

    def checkpoint(self, writing: bool = False) -> None:
        """Outside a run there is nothing to cancel."""

    def pace(self, system: str) -> Pace | None:
        return StoredPace(self.store.database, digest(system.encode())) if self.worker else None

    def withhold(self, call: str) -> None:
        self.withheld[self.secrets.mask(call)] += 1

    def irreversible(self, call: str) -> None:
        self.made[self.secrets.mask(call)] += 1

    def log(self, level: str, message: str) -> None:
        """Outside a run there is no log."""
