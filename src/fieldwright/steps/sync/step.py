"""The `sync_record` step: makes a destination agree with the records."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, ClassVar

from fieldwright.ports import BYPASS, CreatesTables, Methods, Tables
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort, SkipRecord
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.records.settings import Settings
from fieldwright.records.spool import Spool
from fieldwright.records.values import ACTION, ID, KEYS, PENDING, Record, without_bookkeeping
from fieldwright.records.where import Where
from fieldwright.steps.base import Dropped, Step
from fieldwright.steps.sync import limits
from fieldwright.steps.sync.duplicates import beaten_rows
from fieldwright.steps.sync.guard import update_guard
from fieldwright.steps.sync.pruning import Pruning
from fieldwright.steps.sync.settings import SyncSettings
from fieldwright.steps.sync.syncing import Done, Newer, Syncing
from fieldwright.store.codec import hashable
from fieldwright.sync import calls, matching
from fieldwright.sync.changes import unplanned
from fieldwright.sync.items import COUNTED, Item, alive
from fieldwright.sync.reconciler import Options, Reconciler, Superseded
from fieldwright.sync.session import Session
from fieldwright.sync.shaping import alternatives
from fieldwright.sync.target import Target
from fieldwright.sync.ties import ties


class SyncStep(Step[SyncSettings]):
    """Creates the records that are missing, and updates the fields that differ. Adds `___id` and `___action`."""

    Config: ClassVar[type[Settings]] = SyncSettings
    effect = repeatable = destination = syncs = takes_rows = splits = True
    smallest_job = 500
    keyless = False

    def prepare(self) -> None:
        config, site, at = self.config, self.site, self.where / "connector"
        site.connector(config.connector, at, Tables, "be synced into", "Use a write step.")
        if config.create_table:
            site.connector(config.connector, at, CreatesTables, "create tables")
        if config.after:
            site.connector(config.connector, at, Methods, "call methods after a write")
        if not (config.insert or config.update):
            site.problem(self.where / "insert", "with insert and update both off, the step can do nothing")
        self.writes.add((config.connector, config.resource))
        self._source_id = self.code(config.source_id, self.where / "source_id")
        self._update_if = self.code(config.update_if, self.where / "update_if", ("record", "existing"))
        self._key = alternatives(config.key)

    def bypass(self, update_modified: bool, where: Where) -> None:
        """Writes around the destination's business logic. A plain table has none to skip."""
        name = self.config.connector
        kind, settings = self.site.connectors.get(name), self.site.settings.get(name)
        if kind is None or hasattr(kind, "execute"):
            return
        why = f"the connector {name!r} cannot skip its system's business logic"
        if hasattr(kind, "cannot_bypass"):
            why = kind.cannot_bypass(settings) if settings else ""
        if why:
            self.site.problem(where, why)
        self.config = self.config.model_copy(update={"connector": name + BYPASS[update_modified]})

    def needs(self, later: Needs) -> Needs:
        return Needs(frozenset((name,) for key in self._key for name in key)) | EVERYTHING

    def start(self) -> None:
        self._session = self.run.session
        self._syncing: Syncing | None = None
        self._pruning = Pruning(self.config, self.run) if self.config.prune and not self.run.retrying else None
        self._newer: Newer | None = None
        self._held: Spool[Batch] | None = None  # the input so far, where all of it is needed before the first write
        self._unpaid: set[Any] = set()

    def wants_keys(self) -> Sequence[str] | None:
        return [name for key in self._key for name in key] if self._pruning or self.run.retrying else None

    # Getting ready

    def _id_key(self, batch: Batch | None = None) -> Sequence[str]:
        keys = self._key or (alternatives(batch.record(0).get(KEYS)) if batch else ())
        return (*keys[0], *self.config.where) if keys else ()

    def _opened(self, batch: Batch | None = None) -> Syncing:
        if self._syncing is None:
            self._syncing = self._open(self._session, batch)
            self._syncing.reconciler.writer.on_stored = self.run.advance
            if self._pruning:
                self._pruning.check(self._syncing.target)
        self._syncing.reconciler.options.outdated = self._outdated if self._session.late else None
        return self._syncing

    def _open(self, session: Session, batch: Batch | None, design: Any = None) -> Syncing:
        config = self.config
        target = session.target(config.connector, config.resource, self._id_key(batch), design)
        options = Options(self.run.path, self._key, tuple(config.where), config.insert, config.update)
        options.roster = self.run.roster
        options.first_wins = config.on_duplicate == "first"
        for after in config.after:
            for action in after.on:
                options.calls.setdefault(action.removesuffix("d"), []).append(after.method)
        if self._update_if:
            options.guard, options.guard_fields = update_guard(target, self._update_if, self.run.namespace)
        return Syncing(Reconciler(target, options), self.bound(self._source_id), config.where, self.keyless)

    def _lacks_table(self, batch: Batch) -> bool:
        config = self.config
        return config.create_table and not self._session.exists(config.connector, config.resource, self._id_key(batch))

    def _design(self, held: Iterable[Batch], first: Batch) -> Any:
        records = (
            {name: None if type(value) is dict and PENDING in value else value for name, value in record.items()}
            for batch in held
            for record in batch.records()
        )
        plain = (self.config.where | without_bookkeeping(record) for record in records)
        return self.run.connector(self.config.connector).design_table(self.config.resource, plain, self._id_key(first))

    # Syncing

    def process(self, batch: Batch) -> Iterator[Batch]:
        config = self.config
        if self._held is None and (config.limits or config.on_duplicate == "last" or self._lacks_table(batch)):
            self._held = Spool()
        if self._held is not None:
            self._held.add(batch.detached())
            return
        syncing = self._opened(batch)
        yield from self._concluded(self._feed(syncing, batch, syncing.items(batch)))

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    def finish(self) -> Iterator[Batch]:
        if self._held is not None:
            held, self._held = self._held, None
            yield from self._whole(held)
            held.close()
        if self._syncing:
            for done in self._syncing.finish(self.run.path):
                yield from self._concluded(done)
            self._syncing.reconciler.forget_keys()
        elif self.config.limits:
            limits.check(self.config, Counter(), self.run)

    def released(self) -> Iterator[Batch]:
        for done in self._syncing.ended() if self._syncing else ():
            yield from self._concluded(done)

    def _whole(self, held: Spool[Batch]) -> Iterator[Batch]:
        self._get_ready(held)
        syncing = self._opened(held[0])
        for done in self._fed(syncing, held):
            yield from self._concluded(done)
            self.run.advance(len(done[0]) - syncing.reconciler.writer.tally.total())

    def _get_ready(self, held: Spool[Batch]) -> None:
        """Checks the limits, and creates the table."""
        config, session, first = self.config, self._session, held[0]
        design = self._design(held, first) if self._lacks_table(first) else None
        if config.limits and not session.planning:
            rehearsal, tally = self._open(session.rehearsal(), first, design), Counter[str]()
            for done in self._fed(rehearsal, held):
                tally.update(limits.outcomes(done[2]))
            for done in rehearsal.finish(""):
                tally.update(limits.outcomes(done[2]))
            limits.check(config, tally, self.run)
        if design:
            session.create_table(config.connector, design, self._id_key(first))
            self.run.note(f"the table {design.name} {'would be' if session.planning else 'was'} created")

    def _fed(self, syncing: Syncing, held: Spool[Batch]) -> Iterator[Done]:
        beaten = beaten_rows(syncing, held) if self.config.on_duplicate == "last" else set()
        for n, batch in enumerate(held):
            items = syncing.items(batch)
            for i, item in enumerate(items) if beaten else ():
                if (n, i) in beaten:
                    item.error = SkipRecord("its key is repeated, and the last row wins")
            yield self._feed(syncing, batch, items)

    def _feed(self, syncing: Syncing, batch: Batch, items: list[Item]) -> Done:
        """A batch takes several writes, and a run that stops between them still counts what is stored."""
        stored = syncing.reconciler.writer.tally
        stored.clear()
        try:
            return syncing.feed(batch, items)
        except (Abort, KeyboardInterrupt):
            for verdict, count in stored.items():
                self.run.count(COUNTED[verdict], count)
            raise

    def _concluded(self, done: Done) -> Iterator[Batch]:
        batch, places, items = done
        syncing = self._opened()
        if self.config.after:
            self._call_after(items)
        good = alive(items)
        if len(good) < len(items):
            for i, item in zip(places, items, strict=True):
                if item.error is not None:
                    self.run.fail(batch, i, item.error)
            places = [i for i, item in zip(places, items, strict=True) if item.error is None]
        if before := self._session.written_before.get(self.run.path):
            for item in good:
                item.verdict = before.pop(item.id, item.verdict)
        for verdict, count in Counter(map(attrgetter("verdict"), good)).items():
            self.run.count(COUNTED[verdict], count)
        self._session.saw(syncing.target, self.run.roster, good)
        if self._pruning:
            self._pruning.saw(syncing.target, batch, items)
        if good and self.has_output():
            records = batch.records()
            rows = [
                records[i] | {ID: unplanned(item.id), ACTION: COUNTED[item.verdict or ""]}
                for i, item in zip(places, good, strict=True)
            ]
            yield from self.passed_on(batch.derive(rows, places))

    def reconciler_of_plain_rows(self) -> Reconciler | None:
        """Once it is at work, and if it looks at nothing but each record's fitted values."""
        plain = type(self) is SyncStep and not (self.config.where or self.codes or self.has_output())
        return self._syncing.reconciler if plain and self._syncing and self._held is None else None

    def has_output(self) -> bool:
        return self.run.consumed

    def passed_on(self, batch: Batch) -> Iterator[Batch]:
        yield batch

    def _call_after(self, items: list[Item]) -> None:
        syncing = self._opened()
        if self._session.planning:
            for item in alive(items):
                for method in syncing.reconciler.options.calls.get(item.verdict or "", ()):
                    self._session.would_call[f"{syncing.target.name}.{method}"] += 1
            return
        errors = calls.pay(syncing.target, [item.id for item in items if item.id is not None])
        self._unpaid |= errors.keys()
        for item in items:
            item.error = errors.get(item.id) or item.error

    # In jobs

    def before_jobs(self, held: Spool[Batch], again: bool) -> None:
        if again:
            self._without_limits()
        if len(held):
            self._get_ready(held)
            self._opened(held[0])
            self._without_limits()

    def _without_limits(self) -> None:
        """They have been checked on the whole input."""
        self.config = self.config.model_copy(update={"limits": None})

    def has_ties(self) -> bool:
        return True

    def ties(self, batch: Batch) -> Sequence[Sequence[Hashable]]:
        if self._lacks_table(batch):  # `if` has turned every row down
            return [()] * len(batch)
        syncing = self._opened(batch)
        return ties(syncing.target, syncing.items(batch))

    def as_job(self, given: Any) -> None:
        self._without_limits()

    def job_account(self) -> Any:
        if self._syncing is None:
            return None
        target, unpaid, self._unpaid = self._syncing.target, self._unpaid, set()
        pruning = self._pruning and self._pruning.account(target)
        return {
            "key": target.resource.id,
            "pruning": pruning,
            "present": self._session.present.pop(target, ()),
            "unpaid": unpaid,
        }

    def take_from_job(self, account: Any) -> None:
        if account is None:
            return
        self._session.target(self.config.connector, self.config.resource, account["key"])
        self._unpaid.update(map(hashable, account["unpaid"]))
        self._session.present.setdefault(self._opened().target, set()).update(map(hashable, account["present"]))
        if self._pruning:
            self._pruning.take(*account["pruning"])

    # Rows that are late, or will not come

    def _outdated(self, item: Item) -> Exception | None:
        if self._newer is None or self._newer.born != self._session.born:
            self._newer = Newer(
                self._opened().target.seen(self.run.roster), self._session.born, self.config.on_duplicate
            )
        return self._newer.outdated(item)

    def dropped_earlier(self, dropped: Dropped) -> bool:
        item = self._key_item(dropped.key) if dropped.key else None
        if self._pruning:
            self._pruning.spare(dropped.position, item)
        return item is not None and self.run.retrying and isinstance(self._outdated(item), Superseded)

    def _key_item(self, key: Record) -> Item | None:
        batch = Batch.read("", [""], [key])
        if self._lacks_table(batch):
            return None
        syncing = self._opened(batch)
        [item] = syncing.items(batch)
        if item.error is None and not item.nested:
            matching.take_keys(syncing.target, [item])
        return item if item.error is None and (item.by or item.source_id) else None

    def settle(self) -> None:
        config, session = self.config, self._session
        if config.limits and session.planning:
            limits.check(config, Counter(self.run.counts), self.run)
        if config.after and session.exists(config.connector, config.resource):
            self._pay_the_rest(self._opened().target)
        if self._pruning:
            self._pruning.prune(self._syncing.target if self._syncing else None)

    def _pay_the_rest(self, target: Target) -> None:
        """Calls that an earlier run still owes to records which this one has not met."""
        session = self._session
        if not session.planning:
            for id_, error in calls.pay(target, skipping=self._unpaid).items():
                self.run.fail_at(f"{target.name}:{id_}", error)
            return
        for debt in target.owed.everything().values():
            session.would_call.update(f"{target.name}.{method}" for method in debt["calls"])
        if session.recorder:
            session.recorder.owing(target, self.run.path)

    def commit(self) -> None:
        if self._syncing:
            self._syncing.target.seen(self.run.roster).fold()
