"""After a write: reads back what is needed, settles the journal, and remembers ids and rewritten values."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

from fieldwright.ports import view_of
from fieldwright.records.errors import NoSuchResource
from fieldwright.records.values import Record
from fieldwright.store import codec
from fieldwright.store.journal import Intent, Outcome
from fieldwright.sync import doubt
from fieldwright.sync.calls import owe
from fieldwright.sync.late import as_written
from fieldwright.sync.rewrites import Rewrites
from fieldwright.sync.session import Session
from fieldwright.sync.snapshots import Outline, extend_outline, kept_fields, outline_of, snapshots
from fieldwright.sync.target import Target

Written = tuple[int, Intent, list[Any]]  # a journal entry, and the id of each record that was stored


def settle(
    target: Target, written: Sequence[Written], late: bool = False, unanswered: bool = False
) -> dict[Any, list[str]]:
    """Gives, by id, the fields of each update that the destination took and then ignored as a whole.

    `late` says that time has passed, in which somebody may have edited the records.

    An `unanswered` write may have been stored in part. Either way, a value that differs is taken for the system's own
    rewriting only if it resembles what was sent.
    """
    after = read_back(target, written)
    states = [list(map(after.get, ids)) if after else [None] * len(ids) for _, _, ids in written]
    if late:
        states = [as_written(target, one[1], known(one[2]), own) for one, own in zip(written, states, strict=True)]
    notes = Rewrites(sure=not (late or unanswered))
    with target.session.store.database.transaction():
        for one, own in zip(written, states, strict=True):
            record(target, one, own, late)
            if after and one[1].action != "delete":
                notes.take(target, one[1], one[2], own)
        notes.store()
    return notes.ignored


def record(target: Target, written: Written, states: list[Any] | None = None, late: bool = False) -> None:
    entry, intent, ids = written
    doubted = [position for position, id_ in zip(intent.positions, ids, strict=True) if id_ is doubt.DOUBT]
    ids = known(ids)
    states = states or [None] * len(ids)
    with target.session.store.database.transaction():
        target.session.store.journal.settle(entry, Outcome(ids, states, doubted))
        _remember_ids(target, intent, ids)
        if intent.roster:
            keys = intent.keys if intent.by else [(source,) for source in intent.source_ids]
            stored = [id_ is not None for id_ in ids]
            target.seen(intent.roster).add(
                intent.born, intent.by, list(compress(ids, stored)), list(compress(keys, stored))
            )
        if intent.calls:
            standing = {id_: state for id_, state in zip(ids, states, strict=True) if id_ is not None}
            owe(target, standing, intent.calls, unless_moved=late and intent.action == "create", sent=intent.fields)


def recover(session: Session, destinations: dict[str, str]) -> None:
    """Settles what runs that died left in doubt. `destinations` gives the connector for each identity."""
    for entry in session.store.journal.unsettled(session.run, session.job):
        if entry.destination not in destinations:
            continue
        connector = destinations[entry.destination] + view_of(entry.intent.connector)
        try:
            target = session.target(connector, entry.resource, entry.intent.id_fields)
        except NoSuchResource:
            nothing = [None] * len(entry.intent.keys)
            if not session.planning:
                session.store.journal.settle(entry.number, Outcome(nothing, nothing))
            continue
        if not session.planning:
            settle(target, [(entry.number, entry.intent, doubt.landed(target, entry.intent))], late=True)
        elif entry.intent.action == "create" and not entry.intent.by:
            doubt.landed(target, entry.intent)  # the plan's id map gets the doubt too


def recall_writes(session: Session) -> None:
    """For a run or job that is begun again: notes what it wrote before, which would now count as unchanged."""
    for entry in session.store.journal.of_job(session.run, session.job):
        if entry.intent.top and entry.outcome and entry.intent.action != "delete":
            written = session.written_before.setdefault(entry.intent.step, {})
            for id_ in entry.outcome.ids:
                written.setdefault(id_, entry.intent.action)


def known(ids: list[Any]) -> list[Any]:
    return [None if id_ is doubt.DOUBT else id_ for id_ in ids] if doubt.DOUBT in ids else ids


def read_back(target: Target, written: Sequence[Written]) -> dict[Any, Record]:
    outline: Outline = {}
    wanted: list[Any] = []
    fields: set[str] = set()
    kept = kept_fields(target)
    for _, intent, ids in written:
        if intent.action == "delete":
            continue
        own = outline_of(target, intent.fields, intent.new)
        nested = [name for name, inner in own.items() if inner is not None]
        if intent.action == "update" or target.resource.rewrites or nested:
            unrelated = (name for name in kept if intent.action == "create" or target.kind(name) != "to_many")
            needed = [*unrelated, *intent.fields]
        else:  # what a plain table stored is known, but for its defaults
            unsent = (name for name in kept if name not in own and name not in target.resource.id)
            needed = [name for name in unsent if target.field(name).has_default]
        if needed:
            fields.update(needed)
            wanted += [id_ for id_ in known(ids) if id_ is not None]
        for row in (*intent.new, *intent.old) if nested else ():
            extend_outline(target, outline, ((n, v) for n, v in zip(intent.fields, row, strict=False) if n in nested))
    return snapshots(target, wanted, outline, sorted(fields))


def _remember_ids(target: Target, intent: Intent, ids: list[Any]) -> None:
    if intent.action != "update":
        stored = [id_ for id_ in ids if id_ is not None]
        target.ids.forget_ids(stored)
        target.aliases.forget_ids(stored)
        for space in (target.memos, target.owed):
            if space.number:
                space.forget(list(map(codec.text_of, stored)))
    if intent.action != "delete" and any(intent.source_ids):
        pairs = zip(intent.source_ids, ids, strict=True)
        target.ids.put_many({source: id_ for source, id_ in pairs if source is not None and id_ is not None})
