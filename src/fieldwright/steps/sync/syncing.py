"""One pass of a step's batches through the reconciler: source ids, waiting records, and what a retry must spare."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError, SkipRecord
from fieldwright.records.values import Record, as_text, is_blank, show
from fieldwright.store.seen import as_seen
from fieldwright.sync.items import Item, grouped
from fieldwright.sync.reconciler import Reconciler, Superseded
from fieldwright.sync.waiting import Waiter, WaitingRoom, needs_of

Done = tuple[Batch, Sequence[int], list[Item]]  # rows of a batch, each with its item


class Syncing:
    def __init__(
        self, reconciler: Reconciler, source_id: Callable[..., Any] | None, where: Record, keyless: bool
    ) -> None:
        """With `keyless`, a record that nothing identifies is created; without, it fails."""
        self.reconciler, self.target = reconciler, reconciler.target
        self._source_id, self._where, self._keyless = source_id, where, keyless
        self._waiters: list[Waiter] = []
        self._ended: list[tuple[Batch, int, Item]] = []

    def items(self, batch: Batch) -> list[Item]:
        shaper, records = self.reconciler.shaper, batch.records() if self._where else []
        items = (
            shaper.items([self._where | r for r in records], batch.positions()) if records else shaper.items_from(batch)
        )
        if self._source_id:
            for item, (_, record, index) in zip(items, batch.numbered(), strict=True):
                self._identify(item, record, index)
        elif not self._keyless and not all(shape.keys for shape in {item.shape for item in items}):
            remedy = "Set key: true on a rule, or key or source_id on the step."
            for item in items:
                if not item.shape.keys:
                    item.fail(RecordError("the record has no key, so it cannot be matched", remedy, final=True))
        for name, value in self._where.items():
            for item, record in zip(items, records, strict=True):
                if as_text(record.get(name, value)) != as_text(value):
                    item.fail(
                        RecordError(
                            f"{name} is {show(record[name])}, but the step's where says {show(value)}", field=name
                        )
                    )
        return items

    def _identify(self, item: Item, record: Record, index: int) -> None:
        assert self._source_id is not None
        try:
            source_id = self._source_id(record, index)
            if not is_blank(source_id):
                if not self.target.session.store.database.takes_key(text := as_text(source_id)):
                    why = "it has a NUL character, or over 2,000 bytes"
                    raise RecordError(f"the store cannot keep {show(text, 60)} as a source id: {why}", final=True)
                item.source_id = text
            elif not item.shape.keys:
                raise RecordError("the source id is empty, and there is no key", "Fill it in, or skip such rows.")
        except Exception as error:
            item.fail(error)

    def feed(self, batch: Batch, items: list[Item]) -> Done:
        """Syncs the items that need not wait."""
        places: Sequence[int] = range(len(items))
        if self.target.session.references:
            needs = {i: found for i, item in enumerate(items) if (found := needs_of(item))}
            self._hold(batch, items, needs)
            places = [i for i in places if i not in needs]
            items = [items[i] for i in places]
        self.reconciler.sync(items)
        return batch, places, items

    def _hold(self, batch: Batch, items: list[Item], needs: dict[int, list[tuple[str, Record]]]) -> None:
        # Keys are claimed now, so that the first row with a key stays the first although it waits.
        plain = [item for item in items if item.error is None and not _key_is_nested(item)]
        self.reconciler.claim(plain, [items[i] for i in needs])
        held = batch.take(list(needs)).detached()
        for n, (i, found) in enumerate(needs.items()):
            self._waiters.append(
                Waiter(self.reconciler, items[i], partial(self._ended.append, (held, n, items[i])), found)
            )

    def finish(self, step: str) -> Iterator[Done]:
        """Settles the waiting records, unless a later step may still bring what they refer to."""
        waiters, self._waiters, session = self._waiters, [], self.target.session
        awaited = {(need["connector"], need["resource"]) for waiter in waiters for _, need in waiter.open}
        if any(session.may_come(step, *resource, after=True) for resource in awaited):
            session.hold(waiters)
        else:
            WaitingRoom(session, waiters).settle()
        return self.ended()

    def ended(self) -> Iterator[Done]:
        ended = list(self._ended)
        self._ended.clear()
        for group in grouped(ended, lambda one: id(one[0])).values():
            group.sort(key=lambda one: one[1])
            yield group[0][0], [place for _, place, _ in group], [item for _, _, item in group]


def _key_is_nested(item: Item) -> bool:
    fields = item.shape.fields
    return item.nested and any(
        name in fields and type(item.value(name)) is dict for key in item.shape.keys for name in key
    )


class Newer:
    """What runs have synced since a set-aside row was read."""

    def __init__(self, seen: Any, born: int, on_duplicate: str) -> None:
        self.born, self._on_duplicate = born, on_duplicate
        self._runs: dict[Any, int] = {}
        for sighting in seen.since(born):
            for name in ((None, sighting.id), (sighting.by, sighting.key)):
                self._runs[name] = max(sighting.run, self._runs.get(name, 0))

    def outdated(self, item: Item) -> Exception | None:
        id_, key = as_seen([item.id, item.key if item.by else [item.source_id]])
        run = max(self._runs.get((None, id_), 0), self._runs.get((item.by, key), 0) if any(key) else 0)
        if run > self.born:
            return Superseded("a later run has synced this record")
        if run < self.born or self._on_duplicate == "last":
            return None
        if self._on_duplicate == "first":
            return SkipRecord("its key is repeated, and the first row wins")
        remedy = "Correct the source and run again, or set on_duplicate to first or last."
        return RecordError(
            f"{item.named()} is repeated with other values; another row of the same run has it", remedy, final=True
        )
