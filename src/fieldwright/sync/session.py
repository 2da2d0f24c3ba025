"""What all syncs and lookups of one run share."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from fieldwright.ports import Connector, CreatesTables, Host, Table, Tables, view_of
from fieldwright.records.errors import NoSuchResource
from fieldwright.records.schema import Resource
from fieldwright.store.journal import Intent
from fieldwright.store.store import Store
from fieldwright.sync.items import Item, grouped
from fieldwright.sync.listed import listed_table
from fieldwright.sync.overlay import Overlay, planned_ids
from fieldwright.sync.target import Target

if TYPE_CHECKING:
    from fieldwright.sync.waiting import Waiter

PAUSES = (0.2, 1.0, 2.0, 4.0, 8.0, 15.0)  # seconds between attempts on a destination that is down


class Later(NamedTuple):
    """The syncs that come after a step."""

    in_flow: bool
    writes: set[tuple[str, str]]  # (connector, resource), in its own flow and the later ones


class Recorder(Protocol):
    """Takes down a plan, beside its changes, so that it can be applied later."""

    def table(self, connector: str, design: Resource, key: Sequence[str]) -> None: ...
    def saw(self, target: Target, roster: str, items: list[Item]) -> None: ...
    def owing(self, target: Target, step: str) -> None: ...
    def archive(self, connector: str, file: str, version: str, folder: str) -> None: ...


def _ignore(*_: Any) -> None:
    pass


@dataclass(eq=False)
class Session:
    store: Store
    host: Host
    connector: Callable[[str], Connector[Any]]
    planning: bool
    run: int = 0
    born: int = 0  # the run that read the rows now in flight; an earlier one in a retry
    job: int = 0  # the job at work, in a queued step
    written_before: dict[str, dict[Any, Any]] = field(default_factory=dict)  # by step: see `settling.recall_writes`
    began: float = field(default_factory=time.time)
    force_prune: bool = False
    pauses: Sequence[float] = field(default_factory=lambda: PAUSES)
    changed: Callable[[Target, Intent, list[Item]], None] = _ignore
    recorder: Recorder | None = None
    later: dict[str, Later] = field(default_factory=dict)
    references: bool = False  # records may hold pending references
    waiters: list[Waiter] = field(default_factory=list)
    rewritten: Counter[tuple[str, str]] = field(default_factory=Counter)
    would_call: Counter[str] = field(default_factory=Counter)  # in a plan, the methods that follow writes
    pruned: set[str] = field(default_factory=set)  # the resources that some step prunes, in lower case
    present: dict[Target, set[Any]] = field(default_factory=dict)  # ids that the source still has, for `prune`
    _targets: dict[tuple[str, str], Target] = field(default_factory=dict)
    _held: set[Target] = field(default_factory=set)
    _base: Session | None = None
    _ids: Any = field(default_factory=planned_ids)

    @property
    def late(self) -> bool:
        """The rows in flight were read by an earlier run."""
        return self.born != self.run

    def saw(self, target: Target, roster: str, items: list[Item]) -> None:
        """These records of the source now stand in the destination. The writer has noted those that it wrote."""
        unwritten = [item for item in items if not item.fields]
        for by, group in grouped(unwritten, attrgetter("by")).items():
            keys = [item.key for item in group] if by else [(item.source_id,) for item in group]
            target.seen(roster).add(self.born, by, [item.id for item in group], keys)
        if self.pruned and target.name.lower().rpartition(".")[2] in {name.rpartition(".")[2] for name in self.pruned}:
            self.present.setdefault(target, set()).update(item.id for item in items)
        if self.recorder:
            self.recorder.saw(target, roster, unwritten)

    def create_table(self, connector: str, design: Resource, key: Sequence[str]) -> None:
        if self.planning:
            self.target(connector, design.name, key, design)
        else:
            cast(CreatesTables, self.connector(connector)).create_table(design, key)
        if self.recorder:
            self.recorder.table(connector, design, key)

    def target(self, connector: str, resource: str, key: Sequence[str] = (), design: Resource | None = None) -> Target:
        """`design` stands in for a table that a plan would create."""
        destination = self.connector(connector).identity
        identity = destination + ("" if self.planning else view_of(connector))
        known = self._targets.get((identity, resource))
        if known is None or (key and not known.resource.id):
            real = None if design else self._table(connector, resource, key)
            described = real.resource if real else design
            assert described is not None
            known = self._targets.get((identity, described.name))
            if known is None or (key and not known.resource.id):
                overlay = Overlay(real, described, self._ids, lambda name: self._overlay(connector, name))
                known = Target(self, connector, destination, overlay if self.planning or real is None else real)
            self._targets[identity, resource] = self._targets[identity, described.name] = known
        return known

    def _table(self, name: str, resource: str, key: Sequence[str]) -> Table:
        if self._base is not None:
            return self._base.target(name, resource, key).table
        connector = self.connector(name)
        return connector.table(resource, key) if isinstance(connector, Tables) else listed_table(connector, resource)

    def _overlay(self, connector: str, resource: str) -> Overlay:
        table = self.target(connector, resource).table
        assert isinstance(table, Overlay)
        return table

    def exists(self, connector: str, resource: str, key: Sequence[str] = ()) -> bool:
        try:
            self.target(connector, resource, key)
        except NoSuchResource:
            return False
        return True

    def may_come(self, step: str, connector: str, resource: str, after: bool = False) -> bool:
        """Whether a sync after `step` may create a record of this resource. A lookup needs a sync in its own flow."""
        later = self.later.get(step)
        if later is None or not (after or later.in_flow):
            return False
        identity = self.connector(connector).identity
        if any(r.lower() == resource.lower() and self.connector(c).identity == identity for c, r in later.writes):
            return True
        return self.holds and self.target(connector, resource) in self._held

    def hold(self, waiters: list[Waiter]) -> None:
        """Keeps records for the end of the run."""
        self.waiters += waiters
        self._held.update(waiter.reconciler.target for waiter in waiters)

    @property
    def holds(self) -> bool:
        return bool(self._held)

    def refresh(self) -> None:
        """Other jobs have written. A table that remembers what it has read has `refresh`, to forget that."""
        for target in self._targets.values():
            getattr(target.table, "refresh", _ignore)()

    def rehearsal(self) -> Session:
        """A plan of its own, which leaves no trace in this session."""
        fresh: dict[str, Any] = {"waiters": [], "present": {}, "_targets": {}, "_held": set()}
        return replace(self, planning=True, changed=_ignore, recorder=None, _base=self, **fresh)
