"""The `write` step into a system that has no sink: a sync in which every record is new."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from fieldwright.records.batch import Batch
from fieldwright.records.values import KEYS
from fieldwright.steps.base import Site
from fieldwright.steps.sync.settings import SyncSettings
from fieldwright.steps.sync.step import SyncStep
from fieldwright.steps.sync.syncing import Done, Syncing
from fieldwright.sync.items import Item, alive
from fieldwright.sync.session import Session


class AddingStep(SyncStep):
    """Values, related records, the plan and `undo` are as in a sync."""

    repeatable, lasting = False, 100

    def __init__(self, config: Any, site: Site) -> None:
        super().__init__(SyncSettings(connector=config.connector, resource=config.resource), site)
        if config.mode == "replace":
            problem = f"the connector {config.connector!r} cannot replace all its records at once"
            site.problem(self.where / "mode", problem, "Use sync_record with prune.")

    def wants_keys(self) -> None:
        return None

    def _open(self, session: Session, batch: Batch | None, design: Any = None) -> Syncing:
        return _Unmatched(super()._open(session, batch, design).reconciler, None, {}, keyless=True)

    def _concluded(self, done: Done) -> Iterator[Batch]:
        passed_on, added = list(super()._concluded(done)), len(alive(done[2]))
        self.run.count("created", -added)
        self.run.count("written", added)
        return iter(passed_on)


class _Unmatched(Syncing):
    def items(self, batch: Batch) -> list[Item]:
        """A mapping's keys are for a later sync."""
        records = [{name: value for name, value in record.items() if name != KEYS} for record in batch.records()]
        return super().items(batch.derive(records))
