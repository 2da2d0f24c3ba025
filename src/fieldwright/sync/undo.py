"""Takes back the writes of a journal entry, where the records still stand as that write left them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

from fieldwright.ports import ChildEdits
from fieldwright.records.errors import RecordError
from fieldwright.records.values import ID, Record, show
from fieldwright.store import codec
from fieldwright.store.journal import Entry
from fieldwright.sync.items import Item, alive
from fieldwright.sync.snapshots import (
    EDITED,
    Outline,
    as_edits,
    child_paths,
    extend_outline,
    kept_fields,
    old_values,
    restored,
    restored_children,
    snapshots,
)
from fieldwright.sync.successors import successors
from fieldwright.sync.target import Target, comparable, digest_of
from fieldwright.sync.writer import Writer


def undo_entry(target: Target, entry: Entry) -> list[Item]:
    """One item for each record that the entry wrote. One that is already as it was before is `unchanged`."""
    intent, outcome = entry.intent, entry.outcome
    assert outcome is not None
    places = [n for n, id_ in enumerate(outcome.ids) if id_ is not None]
    later = successors(target)
    items = [
        Item(intent.positions[n], by=tuple(intent.by), key=intent.keys[n], id=later.id(target.name, outcome.ids[n]))
        for n in places
    ]
    former = [item.id for item in items]
    if intent.action == "delete":
        for item, n in zip(items, places, strict=True):
            item.source_id = intent.source_ids[n]
        _restore(target, items, [later.record(target, intent.old[n][0]) for n in places])
    else:
        plain = [k for k, name in enumerate(intent.fields) if target.kind(name) != "to_many"]
        expected = [{intent.fields[k]: intent.new[n][k] for k in plain} | (outcome.after[n] or {}) for n in places]
        if intent.action == "update":  # who refers to a record matters only if it is to be deleted
            expected = [
                {name: value for name, value in one.items() if name in intent.fields or target.kind(name) != "to_many"}
                for one in expected
            ]
        expected = [later.record(target, snapshot) for snapshot in expected]
        outline: Outline = {}
        flat = not any(target.kind(name) == "to_many" for name in set(chain.from_iterable(expected)))
        for snapshot in [dict.fromkeys(chain.from_iterable(expected))] if flat else expected:
            extend_outline(target, outline, snapshot.items())
        for name in intent.fields:
            outline.setdefault(name, {} if target.kind(name) == "to_many" else None)
        kept = [name for name in kept_fields(target) if intent.action == "create" or target.kind(name) != "to_many"]
        names = target.resource.fields.keys() & chain.from_iterable(expected)
        now = snapshots(target, (item.id for item in items), outline, [*kept, *names])
        for item, n, snapshot in zip(items, places, expected, strict=True):
            if intent.action == "create":
                _uncreate(target, item, snapshot, now.get(item.id))
            else:
                old = later.record(target, old_values(intent.fields, intent.old[n]))
                _revert(target, item, old, snapshot, now.get(item.id))
    # Last in, first out: a record may refer to one that the same write created before it.
    due = [item for item in reversed(items) if item.error is None and item.verdict != "unchanged"]
    Writer(target, intent.step, intent.top).write(due)
    if intent.action == "delete":
        later.add(target.name, ((id_, item.id) for id_, item in zip(former, items, strict=True) if item.error is None))
        if target.resource.rewrites and (back := len(alive(due))):
            lost = "with their fields, but without their history, attachments and images"
            target.session.host.log("warning", f"{back:,} deleted {target.name} come back {lost}")
    elif intent.action == "update" and target.memos.number:
        sent = {
            item: dict(zip(intent.fields, intent.new[n], strict=True)) for item, n in zip(items, places, strict=True)
        }
        _forget_sources(target, {codec.text_of(item.id): sent[item] for item in alive(items)})
    return items


def _forget_sources(target: Target, sent: dict[str, Record]) -> None:
    """To only_if_changed, a value that was taken back is news again."""
    memos = target.memos.get_many(list(sent))
    for id_, memo in memos.items():
        stale = set(_sent_below(target, sent[id_]))
        memos[id_] = {
            path: digest
            for path, digest in memo.items()
            if path not in sent[id_] and stale.isdisjoint((path.rpartition("/")[2], d) for d in (digest, None))
        }
    target.memos.put_many(memos)


def _sent_below(target: Target, values: Record) -> Iterator[tuple[str, str | None]]:
    """Each field written in a child, with its value's digest. An id does not tell what the source said."""
    for name, value in values.items():
        if target.kind(name) == "to_many" and (edits := as_edits(value)):
            child = target.related(name)
            for _, own in edits.update:
                yield from ((field, None if child.kind(field) else digest_of(new)) for field, new in own.items())
                yield from _sent_below(child, own)


def _refuse(item: Item, target: Target, why: str, field: str | None = None) -> None:
    message = f"{target.name} with {item.named()} is left as it is: {why}"
    item.fail(RecordError(message, "Take it back by hand, if that is still wanted.", field=field))


def _is_id_list(target: Target, name: str, value: Any) -> bool:
    return target.kind(name) == "to_many" and bool(value) and not isinstance(value[0], dict)


def _uncreate(target: Target, item: Item, expected: Record, now: Record | None) -> None:
    if now is None:
        item.verdict = "unchanged"
        return
    if expected.pop(EDITED, False):
        _refuse(item, target, "it has been edited since the run")
        return
    for name, value in now.items():
        if name in expected or name in target.resource.id or target.field(name).has_default:
            continue
        expected[name] = [] if isinstance(value, list) and target.kind(name) else None
    if edited := difference(target, expected, now):
        _refuse(item, target, f"{edited[1]} since the run", edited[0])
    else:
        item.verdict, item.old = "delete", (now,)


def _revert(target: Target, item: Item, old: Record, expected: Record, now: Record | None) -> None:
    if now is None:
        _refuse(item, target, "it has been deleted since the run")
    elif not difference(target, comparable(old), now):
        item.verdict = "unchanged"
    elif edited := difference(target, expected, now):
        _refuse(item, target, f"{edited[1]} since the run", edited[0])
    else:
        values = _back(target, old, expected, now)
        item.verdict, item.fields, item.new = "update" if values else "unchanged", tuple(values), tuple(values.values())
        item.old = tuple(now[name] for name in values)


def difference(target: Target, expected: Record, now: Record, child: bool = False) -> tuple[str, str] | None:
    """The first field that differs, and in words how."""
    for name, value in expected.items():
        if name == ID or name not in now or (child and name in target.resource.id):
            continue
        if target.kind(name) != "to_many":
            if now[name] != value and comparable(now[name]) != value:
                return name, f"{name} has changed from {show(value, 60)} to {show(now[name], 60)}"
        elif _is_id_list(target, name, now[name]):
            known = {codec.hashable(one[ID] if isinstance(one, dict) else one) for one in value}
            if not known.issuperset(map(codec.hashable, comparable(now[name]))):
                return name, f"records in {target.related(name).name} have come to refer to it"
        elif not _is_id_list(target, name, value) and _paired(target.related(name), value, now[name]) is None:
            return name, f"its {name} have changed"
    return None


def _paired(child: Target, expected: list[Record], now: list[Record]) -> list[Record] | None:
    """For each expected child the same one now, or None if any differ. A restored child may have a new id."""
    if len(expected) != len(now):
        return None
    free = {str(comparable(one[ID])): one for one in now}
    pairs: list[Any] = []
    for one in expected:
        own = free.get(str(one[ID]))
        pairs.append(free.pop(str(one[ID])) if own and not difference(child, one, own, child=True) else None)
    for n, one in enumerate(expected):
        if pairs[n] is None:
            name = next((name for name, other in free.items() if not difference(child, one, other, child=True)), None)
            if name is None:
                return None
            pairs[n] = free.pop(name)
    return pairs


def _back(target: Target, old: Record, after: Record, now: Record) -> Record:
    """The values that lead from `now`, which equals `after`, back to `old`."""
    values: Record = {}
    for name, value in old.items():
        field = target.field(name)
        if name == ID or name not in now or name in target.resource.id or not field.writable:
            continue
        if field.relation is None or field.relation.kind != "to_many":
            if now[name] != value:
                values[name] = value
        elif not any(_is_id_list(target, name, side.get(name)) for side in (old, after, now)):
            child = target.related(name)
            if edits := _children_back(child, field.relation.inverse, value, after.get(name, []), now[name]):
                values[name] = edits
    for name, value in old.items():  # what the way back would have recomputed
        field = target.field(name)
        if name in now and field.writable and target.kind(name) != "to_many" and not field.follows.isdisjoint(values):
            values.setdefault(name, value)
    return values


def _children_back(
    child: Target, parent: str | None, old: list[Record], after: list[Record], now: list[Record]
) -> ChildEdits:
    pairs = zip(after, _paired(child, after, now) or (), strict=True)
    standing = {str(then[ID]): (then, current) for then, current in pairs}
    edits = restored_children(child, [one for one in old if str(comparable(one[ID])) not in standing], parent)
    for one in old:
        if (pair := standing.pop(str(comparable(one[ID])), None)) and (values := _back(child, one, *pair)):
            edits.update.append((pair[1][ID], values))
    outline: Outline = {}
    for _, current in standing.values():
        edits.delete.append(current[ID])
        extend_outline(child, outline, current.items())
    edits.owned = list(child_paths(outline))
    return edits


def _restore(target: Target, items: list[Item], deleted: list[Record]) -> None:
    by = items[0].by if items else ()
    for item, snapshot in zip(items, deleted, strict=True):
        item.key = tuple(snapshot.get(name) for name in by)
    if by and not any(None in item.key for item in items):
        back = target.find(by, [item.key for item in items], by)
    else:
        back = list(map(target.get((item.id for item in items), []).get, (item.id for item in items)))
    for item, snapshot, row in zip(items, deleted, back, strict=True):
        values = restored(target, snapshot)
        item.id = row[-1] if type(row) is tuple else item.id
        item.verdict, item.fields, item.new = "unchanged" if row else "create", tuple(values), tuple(values.values())
