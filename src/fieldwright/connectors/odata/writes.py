"""One write: the calls for each record, which go in one change set where they are several."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from fieldwright.connectors.http.urls import query_text
from fieldwright.connectors.odata import dataverse, escaping, values
from fieldwright.connectors.odata.columns import BIND, Binding, Reference
from fieldwright.connectors.odata.entityset import EntitySet
from fieldwright.connectors.odata.multipart import Call, Part, Unit
from fieldwright.connectors.odata.service import MOST_CALLS
from fieldwright.records import jsontext
from fieldwright.records.errors import InDoubt, PartlyWritten, RecordError
from fieldwright.records.values import Record, show

_MINIMAL = {"Prefer": "return=minimal"}


class Writes:
    def __init__(self, table: EntitySet) -> None:
        self._table, self._service = table, table.service
        self._dataverse = table.service.metadata.dataverse
        self._creates: dict[Call, EntitySet] = {}

    def create(self, records: list[Record]) -> list[Any]:
        return self._send([None] * len(records), lambda n: self._create(self._table, records[n]))

    def update(self, ids: Sequence[Any], records: list[Record]) -> None:
        before = _Before(self._table, list(zip(ids, records, strict=True)))
        self._send(ids, lambda n: self._update(self._table, ids[n], records[n], before))

    def delete(self, ids: Sequence[Any], owned: Sequence[Sequence[str]]) -> None:
        calls = self._deletes(self._table, ids, owned)
        self._send(ids, lambda n: iter(calls[ids[n]]))

    def _send(self, ids: Sequence[Any], calls_for: Callable[[int], Iterator[Call]]) -> list[Any]:
        outcomes, units = list(ids), {}
        for n in range(len(ids)):
            try:
                if calls := list(calls_for(n)):
                    units[n] = self._unit(calls)
            except RecordError as error:
                outcomes[n] = error
        answers = escaping.answers(self._table, list(units.values()))
        for n, unit in units.items():
            answer = answers[unit]
            if isinstance(answer, RecordError):
                gone = answer.code == 404 and [call.method for call in unit.calls] == ["DELETE"]
                outcomes[n] = ids[n] if gone else _explained(answer, unit)
                continue
            self._table.etags.pop(ids[n], None)
            for call, part in zip(unit.calls, answer, strict=True):
                if call is unit.calls[0] and ids[n] is None:
                    outcomes[n] = _new_id(self._table, call, part)
                elif child := self._creates.get(call):
                    child.born(_new_id(child, call, part))
        if any(isinstance(outcome, RecordError) for outcome in outcomes):
            raise outcomes[0] if len(outcomes) == 1 else PartlyWritten(outcomes)
        return outcomes

    def _unit(self, calls: list[Call]) -> Unit:
        if len(calls) > MOST_CALLS:
            message = f"the record takes {len(calls):,} requests with its lists, and a change set holds {MOST_CALLS:,}"
            raise RecordError(message, "Sync the related records in a step of their own.", final=True)
        # Outside a change set, some services keep a record although they then refuse its link.
        binds = not self._dataverse and any(name.endswith(BIND) for name in calls[0].body or ())
        return Unit(calls, atomic=len(calls) > 1 or binds)

    def _call(self, method: str, path: str, body: Record | None = None, headers: Record | None = None) -> Call:
        return Call(method, path, body, headers or {}, next(self._service.numbers))

    def _body(self, table: EntitySet, record: Record) -> Record:
        body: Record = {}
        for name, value in record.items():
            if name in table.layout.columns:
                table.layout.columns[name].put(body, value)
            elif name in table.unreadable:
                raise RecordError(f"{name} cannot be read, so it is not written: {table.unreadable[name]}", field=name)
            else:
                table.layout.check([name])
        return body

    def _create(self, table: EntitySet, record: Record, parent: Record | None = None) -> Iterator[Call]:
        layout, entity = table.layout, table.layout.entity
        body = self._body(table, record) | (parent or {})
        for name in [name for name, value in body.items() if value is None and name.endswith(BIND)]:
            del body[name]
        for name, relation in layout.lists.items():
            if not relation.inverse and record.get(name):
                body[name + BIND] = list(map(table.other(relation.resource).layout.address, record[name]))
        key = entity.properties[entity.key[0]]
        if key.type == "Edm.Guid" and len(entity.key) == 1 and not (key.computed or key.defaulted or self._dataverse):
            body[key.name] = body.get(key.name) or str(uuid.uuid4())
        state = {}
        if self._dataverse and body.get(dataverse.STATE):  # a row can only be created active
            state = {name: body.pop(name) for name in (dataverse.STATE, dataverse.STATUS) if name in body}
        # An address is enough to learn a number or a GUID from, but services disagree on how text is escaped in one.
        texts = any(entity.properties[name].type == "Edm.String" for name in entity.key)
        call = self._call("POST", layout.name, body, {"Prefer": "return=representation"} if texts else _MINIMAL)
        self._creates[call] = table
        yield call
        for name, relation in layout.lists.items():
            if relation.inverse and record.get(name):
                child = table.other(relation.resource)
                column = child.layout.columns[relation.inverse]
                if key.name in body and not isinstance(column, Reference):
                    link = {relation.inverse: body[key.name]}
                else:
                    navigations = child.layout.entity.navigations.values()
                    inverse = next(one.name for one in navigations if relation.inverse in (one.name, one.holder))
                    link = {inverse + BIND: f"${call.number}"}
                for one in record[name].create:
                    yield from self._create(child, one, link)
        if state:
            yield self._call("PATCH", f"${call.number}", state, {"If-Match": "*"})

    def _update(self, table: EntitySet, id_: Any, record: Record, before: _Before) -> Iterator[Call]:
        path = table.layout.address(id_)
        body = self._body(table, before.sparing_siblings(id_, record))
        # OData 4.0 has no null for a binding. Dataverse takes one.
        cleared = [
            name for name, value in body.items() if value is None and name.endswith(BIND) and not self._dataverse
        ]
        if body := {name: value for name, value in body.items() if name not in cleared}:
            # With any If-Match, a record that has been deleted meanwhile is not created again.
            yield self._call("PATCH", path, body, _MINIMAL | {"If-Match": table.etags.get(id_, "*")})
        for name in cleared:
            yield self._call("DELETE", f"{path}/{name.removesuffix(BIND)}/$ref")
        for name, relation in table.layout.lists.items():
            if name not in record:
                continue
            related = table.other(relation.resource)
            if not relation.inverse:
                yield from self._relink(f"{path}/{name}/$ref", related, before.lists[name][id_], record[name] or ())
                continue
            edits = record[name]
            for calls in self._deletes(related, edits.delete, edits.owned).values():
                yield from calls
            for child, changes in edits.update:
                yield from self._update(related, child, changes, before.children[name])
            for child in edits.create:
                yield from self._create(related, child | {relation.inverse: id_})

    def _relink(self, path: str, related: EntitySet, held: Sequence[Any], wanted: Sequence[Any]) -> Iterator[Call]:
        root = self._service.client.url.rstrip("/")
        old, new = ([f"{root}/{related.layout.address(id_)}" for id_ in ids] for ids in (held, wanted))
        for link in sorted(set(old) - set(new)):
            yield self._call("DELETE", f"{path}?{query_text({'$id': link})}")
        for link in sorted(set(new) - set(old)):
            yield self._call("POST", path, {"@odata.id": link})

    def _deletes(self, table: EntitySet, ids: Sequence[Any], owned: Sequence[Sequence[str]]) -> dict[Any, list[Call]]:
        """For each record, the calls that delete its children and then itself."""
        calls: dict[Any, list[Call]] = {id_: [] for id_ in ids}
        for name in dict.fromkeys(path[0] for path in owned if ids):
            lists = table.listed(name, ids)
            below = [path[1:] for path in owned if path[0] == name and path[1:]]
            related = table.other(table.layout.lists[name].resource)
            theirs = self._deletes(related, [child for id_ in ids for child in lists[id_]], below)
            for id_ in ids:
                calls[id_] += [call for child in lists[id_] for call in theirs[child]]
        for id_, own in calls.items():
            etag = "*" if own else table.etags.get(id_, "*")  # losing a child may move the parent's ETag
            own.append(self._call("DELETE", table.layout.address(id_), headers={"If-Match": etag}))
        return calls


class _Before:
    """What an update must know of its records, read once for all of them."""

    def __init__(self, table: EntitySet, changes: list[tuple[Any, Record]]) -> None:
        layout, ids = table.layout, [id_ for id_, _ in changes]
        names = dict.fromkeys(name for _, record in changes for name in record)
        columns = {name: layout.columns.get(name) for name in names}
        self._shared = {name: one for name, one in columns.items() if isinstance(one, Reference) and one.siblings}
        self._records = table.fetch(ids, list(self._shared)) if self._shared else {}
        self.lists: dict[str, dict[Any, list[Any]]] = {}
        self.children: dict[str, _Before] = {}
        for name in names.keys() & layout.lists.keys():
            if layout.lists[name].inverse:
                below = [pair for _, record in changes if name in record for pair in record[name].update]
                self.children[name] = _Before(table.other(layout.lists[name].resource), below)
            else:
                self.lists[name] = table.listed(name, ids)

    def sparing_siblings(self, id_: Any, record: Record) -> Record:
        """A lookup to several tables holds one record, so writing one of its fields can empty another."""
        record = dict(record)
        for name, column in self._shared.items():
            held = column.held(self._records.get(id_, {}))
            if name not in record or not held or not (sibling := column.sibling_for(held[0])):
                continue
            if not record[name]:
                del record[name]
            elif sibling.name not in record and not isinstance(column, Binding):
                message = f"this would empty {sibling.name}, now {show(held[1])}, and undo could not put that back"
                raise RecordError(message, f"Map {sibling.name} too, as null for such records.", field=name)
        return record


def _new_id(table: EntitySet, call: Call, part: Part) -> Any:
    entity = table.layout.entity
    with suppress(ValueError, KeyError, TypeError):
        return values.id_of(entity, part.json())
    for header in ("odata-entityid", "location"):
        with suppress(RecordError):
            found = values.split_address(part.headers.get(header, ""))
            if found and (id_ := values.id_in(entity, found[1])) is not None:
                return id_
    with suppress(KeyError):
        return values.id_of(entity, jsontext.loads(jsontext.dumps(call.body)))
    raise InDoubt(f"the service created a record in {table.layout.name} and did not give its id")


def _explained(error: RecordError, unit: Unit) -> RecordError:
    guarded = any(call.headers.get("If-Match", "*") != "*" for call in unit.calls)
    if error.code == 412 and guarded and error.details not in dataverse.DUPLICATES:
        error.message = f"the record was changed by somebody else after it was read: {error.message}"
        error.remedy = "Nothing of it was written. Run again, or retry, to compare it afresh."
    return error
