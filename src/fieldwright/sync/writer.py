"""Sends writes: journalled first, split when refused, and never repeated without a look."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, cast

from fieldwright.ports import Cascades, ChildEdits
from fieldwright.records.bulk import refused
from fieldwright.records.errors import Abort, InDoubt, PartlyWritten, RecordError, Unreachable
from fieldwright.records.values import ID
from fieldwright.store.journal import Action, Intent
from fieldwright.sync import doubt, settling
from fieldwright.sync.items import Item, alive, grouped
from fieldwright.sync.snapshots import Outline, child_paths, extend_outline
from fieldwright.sync.target import Target


@dataclass
class Writer:
    target: Target
    step: str
    top: bool = True
    calls: dict[str, list[str]] = field(default_factory=dict)  # the methods that follow each kind of write
    prunes: bool = False
    roster: str = ""
    tally: Counter[str] = field(default_factory=Counter)  # by verdict, the records that it has stored
    on_stored: Callable[[int], None] = lambda _: None  # after each write, with the number of its records
    _stored: list[Item] = field(default_factory=list)
    _doubted: dict[Item, object] = field(default_factory=dict)
    _doubting: bool = False

    def write(self, items: list[Item]) -> None:
        """Carries out the items' verdicts. Each ends with its `id`, or with an `error`."""
        if not items:
            return
        size = self.target.resource.write_size
        alike = grouped(items, attrgetter("verdict", "fields", "by", "fresh", "half")).values()
        # Many small groups share one entry into the journal and one read-back.
        batch: list[list[Item]] = []
        room = size
        for group, weight in (part for same in alike for part in _portions(same, size)):
            if batch and (weight > room or not (group[0].by or group[0].id)):
                self._write(batch)
                batch, room = [], size
            batch.append(group)
            room -= weight
        self._write(batch)

    def _write(self, groups: list[list[Item]]) -> None:
        target, session = self.target, self.target.session
        intents = list(map(self.intent, groups))
        if session.planning:
            for group in groups:
                self._send(group)
            target.ids.put_many({item.source_id: item.id for group in groups for item in group if item.source_id})
        else:
            self._journalled(groups, intents)
        for group, intent in zip(groups, intents, strict=True):
            session.changed(target, intent, group)
        self.on_stored(len(self._stored))

    def _journalled(self, groups: list[list[Item]], intents: list[Intent]) -> None:
        target, session, store = self.target, self.target.session, self.target.session.store
        with store.database.transaction():
            session.host.checkpoint(writing=True)
            entries = [
                store.journal.enter(session.run, target.destination, target.name, i, session.job) for i in intents
            ]
        self._stored, self._doubting = [], False
        try:
            for group in groups:
                for n, error in refused(self._deliver, group):
                    group[n].error = error
        except Abort:
            if not self._doubting:  # what was never sent must not be taken for in doubt later
                stored = set(self._stored)
                for entry, intent, group in zip(entries, intents, groups, strict=True):
                    if stored.isdisjoint(group) or (intent.action == "create" and not intent.by):
                        settling.record(target, (entry, intent, [i.id if i in stored else None for i in group]))
            raise
        finally:
            self.tally.update(map(attrgetter("verdict"), self._stored))
        ids = [[self._doubted.get(item) if item.error else item.id for item in group] for group in groups]
        unanswered = any(item.landed for group in groups for item in group)
        ignored = settling.settle(target, list(zip(entries, intents, ids, strict=True)), unanswered=unanswered)
        for item in (item for group in groups for item in group if item.id in ignored) if ignored else ():
            message = f"{target.name} took the update, but kept the old value of {', '.join(ignored[item.id])}"
            item.fail(RecordError(message, "Check whether it may be written, and in which form.", field=item.fields[0]))

    def intent(self, group: list[Item]) -> Intent:
        first, ids = group[0], [item.id for item in group]
        return Intent(
            cast(Action, first.verdict),
            self.target.connector,
            self.step,
            self.top and not first.fresh,
            time.time(),
            list(first.fields),
            list(first.by),
            list(self.target.resource.id),
            [item.position for item in group],
            [item.key for item in group],
            ids,
            [item.old for item in group],
            [item.new for item in group],
            self.target.ids.sources_of(ids) if first.verdict == "delete" else [item.source_id for item in group],
            [] if first.fresh else self.calls.get(first.verdict or "", []),
            self.prunes,
            "" if first.half else self.roster,
            self.target.session.born,
        )

    def _deliver(self, items: list[Item]) -> None:
        pauses = iter(self.target.session.pauses)
        while items := [item for item in items if not item.landed and item.error is None]:
            try:
                self.target.session.host.checkpoint()
                self._send(items)
                self._stored += items
                return
            except PartlyWritten as partly:
                for item, outcome in zip(items, partly.outcomes, strict=True):
                    if isinstance(outcome, RecordError):
                        item.error = outcome
                    elif item.verdict == "create":
                        item.id = outcome
                self._stored += alive(items)
                return
            except InDoubt as error:
                self._doubting = True
                self.target.pause(pauses, error)
                self._look(items)
                self._stored += [item for item in items if item.landed]
                self._doubting = False
            except Unreachable as error:
                self.target.pause(pauses, error)

    def _look(self, items: list[Item]) -> None:
        ids = doubt.landed(self.target, self.intent(items))
        for item, id_ in zip(items, ids, strict=True):
            if id_ is doubt.DOUBT:
                item.error, self._doubted[item] = doubt.unknown_create(self.target, item.source_id), id_
            elif id_ is not None:
                item.id, item.landed = id_, True

    def _send(self, items: list[Item]) -> None:
        table, first = self.target.table, items[0]
        if first.verdict == "create":
            for item, id_ in zip(items, table.create(first.fields, [item.new for item in items]), strict=True):
                item.id = id_
        elif first.verdict == "update":
            table.update(first.fields, [item.id for item in items], [item.new for item in items])
        else:
            self._delete(items)

    def _delete(self, items: list[Item]) -> None:
        target, ids = self.target, [item.id for item in items]
        outline: Outline = {}
        for item in items:
            extend_outline(target, outline, item.old[0].items())
        owned = list(child_paths(outline))
        if owned and isinstance(target.table, Cascades):
            target.table.delete_with(ids, owned)
        else:
            target.table.delete(ids)
            _delete_orphans(target, [item.old[0] for item in items], [path[0] for path in owned if len(path) == 1])


def _portions(items: list[Item], size: int) -> Iterator[tuple[list[Item], int]]:
    """Each with its weight. Children count too, so that no call runs for longer than a look for it would wait."""
    if not any(isinstance(value, ChildEdits) for value in items[0].new):
        yield from ((part, len(part)) for start in range(0, len(items), size) if (part := items[start : start + size]))
        return
    part, total = [], 0
    for item in items:
        weight = 1 + sum(len(v.create) + len(v.update) + len(v.delete) for v in item.new if isinstance(v, ChildEdits))
        if part and total + weight > size:
            yield part, total
            part, total = [], 0
        part.append(item)
        total += weight
    yield part, total


def _delete_orphans(target: Target, parents: Sequence[Any], fields: Sequence[str]) -> None:
    """Children that their system kept when their parent went."""
    for name in fields:
        children = [child[ID] for parent in parents for child in parent.get(name) or () if isinstance(child, dict)]
        if left := list(target.related(name).get(children, [])):
            target.patiently(target.related(name).table.delete, left)
