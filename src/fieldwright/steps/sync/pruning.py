"""`prune`: keeps track of whether a run saw its whole source, and if so removes what has left it."""

from __future__ import annotations

from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError
from fieldwright.steps.context import StepContext
from fieldwright.steps.sync.settings import SyncSettings, share
from fieldwright.sync import matching, prune
from fieldwright.sync.children import owned_paths
from fieldwright.sync.items import Item, alive
from fieldwright.sync.target import Target


class Pruning:
    def __init__(self, config: SyncSettings, run: StepContext) -> None:
        assert config.prune is not None
        self._mode, self._limit, self._run = config.prune, config.prune_limit, run
        self._obstacle: str | None = None
        self._spared: list[Item] = []  # rows that the source has, although they were not synced
        self._synced = 0
        run.session.pruned.add(config.resource.lower())

    def check(self, target: Target) -> None:
        prune.check_mode(target, self._mode)

    def saw(self, target: Target, batch: Batch, items: list[Item]) -> None:
        self._synced += len(alive(items))
        for item in items:
            if item.error is not None:
                self.spare(item.position, _key_only(target, item))

    def spare(self, position: str, item: Item | None) -> None:
        if item is not None:
            self._spared.append(item)
        elif self._obstacle is None:
            self._obstacle = f"the row at {position} was dropped before its key was known"

    def _find_spared(self, target: Target) -> None:
        spared, self._spared = self._spared, []
        matching.match(target, spared)
        if unclear := next((item for item in spared if item.error), None):
            self._obstacle = self._obstacle or f"the key of the row at {unclear.position} is ambiguous"
        target.session.present.setdefault(target, set()).update(item.id for item in spared if item.id is not None)

    def account(self, target: Target) -> tuple[int, str | None]:
        """Ends a job's part, for the run to `take`."""
        self._find_spared(target)
        account, self._synced, self._obstacle = (self._synced, self._obstacle), 0, None
        return account

    def take(self, synced: int, obstacle: str | None) -> None:
        self._synced, self._obstacle = self._synced + synced, self._obstacle or obstacle

    def prune(self, target: Target | None) -> None:
        run = self._run
        obstacle = run.partly_read or self._obstacle or (None if self._synced else "no record was synced")
        if target and not obstacle:
            self._find_spared(target)
        if (obstacle := obstacle or self._obstacle) or target is None:
            run.note(f"nothing was pruned, because {obstacle}")
            return
        present = target.session.present[target]
        items = prune.departed(target, target.seen(run.roster), self._mode)
        limit = share(self._limit) if self._limit else None
        if items and not target.session.force_prune and prune.too_many(len(items), len(present), limit):
            message = (
                f"{len(items):,} of {len(items) + len(present):,} synced records are no longer in the source,"
                f" which is more than {self._limit or f'{prune.SHARE:.0%}'}, so nothing was pruned"
            )
            run.fail_at(target.name, RecordError(message, "If the source is complete, run with --force-prune."))
            return
        prune.prune(target, items, self._mode, run.path, owned_paths(target))
        run.count("deleted", len(alive(items)))
        for item in items:
            if isinstance(item.error, RecordError):
                run.fail_at(item.position, item.error)


def _key_only(target: Target, item: Item) -> Item | None:
    """A failed item's key, where that is sound."""
    own = Item(item.position, item.shape, item.row, source_id=item.source_id, id=item.id)
    if item.shape.keys and item.id is None:
        failed = getattr(item.error, "field", None)
        names = [name for key in item.shape.keys for name in key if name in item.shape.fields]
        if (failed in names and not item.by) or any(type(item.value(name)) is dict for name in names):
            return None
        matching.take_keys(target, [own])
    return own if own.error is None and (own.by or own.source_id or own.id is not None) else None
