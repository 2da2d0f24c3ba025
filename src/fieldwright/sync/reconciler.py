"""Makes a destination agree with records: claim the keys, match, decide, write."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from fieldwright.records import jsontext
from fieldwright.records.errors import RecordError, SkipRecord
from fieldwright.records.values import Record
from fieldwright.store import codec
from fieldwright.sync import matching
from fieldwright.sync.items import Item, Names, alive, describe, grouped
from fieldwright.sync.keys import Fingerprints, Ledger, folder, same
from fieldwright.sync.overlay import Overlay
from fieldwright.sync.relations import Relations
from fieldwright.sync.shaping import Shaper
from fieldwright.sync.snapshots import outline_of, snapshots
from fieldwright.sync.target import Target
from fieldwright.sync.writer import Writer

Guard = Callable[[Item, Record], None]  # raises to keep an item from the existing record that it matched


@dataclass
class Options:
    step: str
    key: tuple[Names, ...] = ()
    scope: Names = ()  # fields that join every key
    insert: bool = True
    update: bool = True
    first_wins: bool = False  # a repeated key with other values is skipped instead of failed
    guard: Guard | None = None  # asked before an update
    guard_fields: Sequence[str] = ()
    outdated: Callable[[Item], Exception | None] | None = None
    calls: dict[str, list[str]] = field(default_factory=dict)
    top: bool = True
    roster: str = ""  # under which its records are noted as seen


class Reconciler:
    def __init__(self, target: Target, options: Options, others: dict[Any, Reconciler] | None = None) -> None:
        self.target, self.options = target, options
        self.shaper = Shaper(target, options.key, options.scope)
        self.writer = Writer(target, options.step, options.top, options.calls, roster=options.roster)
        self._relations = Relations(target, self._related)
        self._others = {} if others is None else others
        self._ledger = Ledger()
        self.fingerprints = Fingerprints(target.resource)
        self._unsettled: dict[str, Item] = {}  # by position: first claims that have no outcome yet, or a bad one

    def items(self, records: Sequence[Record], positions: Sequence[str]) -> list[Item]:
        return self.shaper.items(records, positions)

    def forget_keys(self) -> None:
        for reconciler in (self, *self._others.values()):
            reconciler._ledger.close()
            reconciler._unsettled.clear()

    def _related(self, target: Target, insert: bool, update: bool) -> Reconciler:
        if (target, insert, update) not in self._others:
            options = Options(self.options.step, insert=insert, update=update, top=False)
            self._others[target, insert, update] = Reconciler(target, options, self._others)
        return self._others[target, insert, update]

    def sync(self, items: list[Item]) -> None:
        """Each item ends with a `verdict` and an `id`, or with an `error`."""
        ready = alive(items)
        self._relations.link_keys(ready)
        self.claim([item for item in ready if not item.claimed and item.error is None])
        firsts = [item for item in ready if item.error is None and item.repeats is None]
        with self._own_keys():
            self._reconcile(firsts)
        self._repeated([item for item in ready if item.repeats is not None])
        self._unsettled.update((item.position, item) for item in firsts if item.error is not None)

    def claim(self, items: list[Item], waiting: Sequence[Item] = ()) -> None:
        """Takes the items' keys in input order. A later row with the same key fails, or follows the first."""
        matching.take_keys(self.target, items)
        items = alive(items)
        try:
            marks = self._marks(items)
        except UnicodeEncodeError:
            _refuse_broken_text(items)
            return self.claim(alive(items), waiting)
        if not self.options.update and not self.options.top:
            marks = [0] * len(items)  # the first row to name such a record settles what it is
        for item in items:
            item.claimed = True
        self._unsettled.update((item.position, item) for item in waiting)
        by = self._only_key(items)
        if not by or not self._ledger.claim_if_new(by, [i.key for i in items], marks, [i.position for i in items]):
            self._claim_each(items, marks)

    def _claim_each(self, items: list[Item], marks: list[int]) -> None:
        owners, keys = self.claims(items)
        if owners is not items:
            marks = list(map(dict(zip(items, marks, strict=True)).__getitem__, owners))
        notes = list(zip(marks, map(attrgetter("position"), owners), strict=True))
        firsts = self._ledger.claim(keys, notes)
        repeats = [n for n, first in enumerate(firsts) if first is not notes[n]]
        here = dict(zip(map(id, notes), owners, strict=True)) if repeats else {}
        for n in repeats:
            item, (mark, position) = owners[n], firsts[n]
            if mark == marks[n]:
                item.repeats = here.get(id(firsts[n])) or self._unsettled.get(position) or item
            elif self.options.first_wins:
                item.fail(SkipRecord("its key is repeated, and the first row wins"))
            else:
                named = describe(*keys[n]) if len(item.shape.keys) > 1 else item.named()
                remedy = "Remove one of the rows, or set on_duplicate to first or last."
                item.fail(
                    RecordError(
                        f"{named} is repeated with other values; it first stands at {position}", remedy, final=True
                    )
                )

    def _marks(self, items: list[Item]) -> list[int]:
        if len(known := [item.mark for item in items if item.mark is not None]) == len(items):
            return known
        shapes = grouped(items, attrgetter("shape"))
        marks = {shape: self.fingerprints.of(shape.fields, [item.row for item in own]) for shape, own in shapes.items()}
        if len(marks) == 1:
            return marks.popitem()[1]
        each = {shape: iter(own) for shape, own in marks.items()}
        return [next(each[item.shape]) for item in items]

    def _only_key(self, items: list[Item]) -> Names:
        """The one key that all items have, if the destination compares it as Python does."""
        ways = {shape.keys for shape in {item.shape for item in items}}
        keys = ways.pop() if len(ways) == 1 else ()
        return keys[0] if len(keys) == 1 and folder(self.target.resource, keys[0]) is same else ()

    def claims(self, items: list[Item]) -> tuple[list[Item], list[Any]]:
        if self._only_key(items):
            return items, list(map(attrgetter("by", "key"), items))
        claims: list[tuple[Item, Any]] = []
        for item in items:
            claims += [(item, (by, folder(self.target.resource, by)(key))) for by, key in matching.complete_keys(item)]
            if not item.shape.keys and item.source_id is not None:
                claims.append((item, item.source_id))
        return [item for item, _ in claims], [key for _, key in claims]

    @contextmanager
    def _own_keys(self) -> Iterator[None]:
        """In a plan, a sync that never meets a key twice need not load what it would have written itself."""
        table = self.target.table
        if not isinstance(table, Overlay):
            yield
            return
        outer, table.writer = table.writer, self if self.options.top and not self.target.session.references else None
        try:
            yield
        finally:
            table.writer = outer

    def _reconcile(self, items: list[Item]) -> None:
        if not items:
            return
        options, target = self.options, self.target
        fields, rows = matching.match(target, items, options.guard_fields)
        if len(options.key) > 1:
            self._claim_ids(items)
        if options.guard or options.outdated or not (options.insert and options.update):
            self._screen(items, fields, rows)
        items = alive(items)
        self._recall(items)
        self._relations.decide([item for item in items if item.verdict is None])
        changing = [item for item in items if item.verdict != "unchanged" and item.error is None]
        self._snapshot_children([item for item in changing if item.nested and item.verdict == "update"])
        self.writer.write(changing)
        remember(target, alive(items))

    def _claim_ids(self, items: list[Item]) -> None:
        """Two rows may reach one record by different alternatives."""
        matched = [item for item in items if item.id is not None and not item.fresh]
        notes = [(0, item.position) for item in matched]
        for item, note, first in zip(
            matched, notes, self._ledger.claim([(None, i.id) for i in matched], notes), strict=True
        ):
            if first is not note and first[1] != item.position:
                item.fail(
                    RecordError(
                        f"{item.named()} is the same record as the row at {first[1]}", "Remove one of the rows."
                    )
                )

    def _screen(self, items: list[Item], fields: list[str], rows: list[Any]) -> None:
        """Sets aside what must not be written. One that is up to date already counts as unchanged."""
        options, barred = self.options, []
        for item, row in zip(items, rows, strict=True):
            if item.error is not None or item.fresh:
                continue
            try:
                if options.outdated and (outdated := options.outdated(item)):
                    raise outdated
                if item.current is None and not options.insert:
                    raise SkipRecord(f"{self.target.name} has no such record, and inserts are off")
                if item.current is not None and not options.update:
                    raise SkipRecord("the record exists, and updates are off")
                if item.current is not None and options.guard:
                    held = dict(zip(fields, row, strict=False))
                    item.guarded = {name: held[name] for name in options.guard_fields}
                    options.guard(item, held | {"id": item.id})
            except Exception as error:
                barred.append((item, error))
        existing = [item for item, error in barred if item.current is not None and not isinstance(error, Superseded)]
        if existing and options.top:
            self._rehearse(existing)
        for item, why in barred:
            if item.verdict != "unchanged" or item.error is not None:
                item.error = why

    def _rehearse(self, items: list[Item]) -> None:
        """Decides items without letting their nested records be written."""
        session, target = self.target.session, self.target
        if not any(item.nested for item in items):
            relations = self._relations
        else:
            relations = Reconciler(session.rehearsal().target(target.connector, target.name), self.options)._relations
        self._recall(items)
        relations.decide(items)

    def _recall(self, items: list[Item]) -> None:
        if self.target.memos.number:
            memos = self.target.memos.get_many([codec.text_of(item.id) for item in items if item.id is not None])
            for item in items:
                item.remembered = memos.get(codec.text_of(item.id))

    def _snapshot_children(self, items: list[Item]) -> None:
        """The journal needs the children as they are before the write."""
        target = self.target
        for name in {name for item in items for name in item.fields if target.kind(name) == "to_many"}:
            changing = [(item, item.fields.index(name)) for item in items if name in item.fields]
            outline = outline_of(target, [name], [[item.new[n]] for item, n in changing])
            before = snapshots(target, (item.id for item, _ in changing), outline, ())
            for item, n in changing:
                item.old = (*item.old[:n], before.get(item.id, {}).get(name, []), *item.old[n + 1 :])

    def _repeated(self, items: list[Item]) -> None:
        """The same row again is unchanged, unless the first was not stored."""
        earlier = [item for item in items if item.repeats is item and item.error is None]
        if earlier:
            matching.match(self.target, earlier)
        for item in items:
            first = item.repeats or item
            item.id, item.verdict, item.error = first.id, "unchanged", item.error or first.error


class Superseded(SkipRecord):
    """A later run has synced this record."""


def _refuse_broken_text(items: list[Item]) -> None:
    for item in items:
        for name, value in zip(item.shape.fields, item.row, strict=True):
            try:
                jsontext.lenient_dumps(value)
            except UnicodeEncodeError:
                item.fail(RecordError("the text holds half a character", "Check how it was decoded.", field=name))


def remember(target: Target, items: list[Item]) -> None:
    """Stores the source ids of records that needed no write, and the source values for only_if_changed."""
    target.ids.put_many({i.source_id: i.id for i in items if i.source_id is not None and i.verdict == "unchanged"})
    target.memos.put_many({codec.text_of(i.id): i.memo for i in items if i.memo and i.memo != i.remembered})
