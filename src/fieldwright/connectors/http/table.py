"""A declared resource of an API, as a table that can be synced and looked up."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from fieldwright.connectors.http.answer import body_of, check_graphql, failure, refused_login
from fieldwright.connectors.http.client import Client, Reply
from fieldwright.connectors.http.fetching import GONE, Fetcher, Found
from fieldwright.connectors.http.resources import Endpoint, Endpoints
from fieldwright.ports import Operator, Row
from fieldwright.records.errors import Abort, InDoubt, RecordError, Unreachable
from fieldwright.records.fitting import fitter
from fieldwright.records.names import suggest
from fieldwright.records.schema import Field, Resource
from fieldwright.records.values import Record, as_text, is_blank, show

_GATEWAY = (502, 503, 504)  # may come from a proxy, while the server behind it works on


class ApiTable:
    def __init__(self, name: str, endpoints: Endpoints, client: Client) -> None:
        settings = endpoints.settings
        fields = {field: Field(field, kind) for field, kind in settings.fields.items()}
        self.resource = Resource(
            name, fields, (settings.id,), open=True, rewrites=True, write_size=1, linger=settings.linger
        )
        self._endpoints, self._client, self._id = endpoints, client, settings.id
        self._fit = {field.name: fitter(field) for field in fields.values()}
        self._fetcher = Fetcher(name, endpoints, client)
        self._key: Sequence[str] = ()  # the fields of the latest search, which a create follows
        names = {name for code in endpoints.snippets.codes for name in code.names}
        endpoints.snippets.bind(client.host.namespace(names))

    def find(
        self, by: Sequence[str], values: Sequence[Row], fields: Sequence[str], operator: Operator = "="
    ) -> list[Row]:
        if list(by) == [self._id] and operator == "=":
            return self.get([value[0] for value in values], fields)
        self._key = by
        asked = {tuple(map(as_text, value)): dict(zip(by, value, strict=True)) for value in values}
        records = list(self._fetcher.search(by, list(asked.values())).values())
        if records and (lacking := [name for name in by if all(name not in record for record in records)]):
            remedy = suggest(lacking[0], records[0])
            raise Abort(f"the {self.resource.name} that find gives have no field {lacking[0]!r} to match on", remedy)
        keys = [asked.get(tuple(map(as_text, self._row(record, by)[:-1]))) for record in records]
        found = [(record, key or {}) for record, key in zip(records, keys, strict=True) if key or operator != "="]
        if self._endpoints.settings.get:  # a list may show less of each record than there is
            whole = self._fetcher.each([record[self._id] for record, _ in found if not record.keys() >= set(fields)])
            found = [(record | whole.get(as_text(record[self._id]), {}), key) for record, key in found]
        for record, key in found:
            self._fetcher.note_key(record[self._id], key)
        # JSON has 7 where a CSV file has "7". The key goes back as it was asked for, so that the two match.
        return [self._row(record | key, fields) for record, key in found]

    def refresh(self) -> None:
        self._fetcher.listed = None

    def get(self, ids: Sequence[Any], fields: Sequence[str]) -> list[Row]:
        found = self._fetcher.by_id(ids)
        return [self._row(found[as_text(id_)] | {self._id: id_}, fields) for id_ in ids if as_text(id_) in found]

    def create(self, fields: Sequence[str], rows: Sequence[Row]) -> list[Any]:
        return [self._create(dict(zip(fields, row, strict=True))) for row in rows]

    def update(self, fields: Sequence[str], ids: Sequence[Any], rows: Sequence[Row]) -> None:
        endpoint, listed = self._declared("update"), self._fetcher.listed
        for id_, row in zip(ids, rows, strict=True):
            record = dict(zip(fields, row, strict=True))
            if endpoint.settings.method == "PUT":  # replaces the record, so what is left out would be blanked
                whole = self._fetcher.each([id_]) if self._endpoints.get else self._fetcher.by_id([id_])
                if as_text(id_) not in whole:
                    remedy = f"If it exists, declare get at {self._endpoints.where}."
                    raise RecordError(
                        f"{self.resource.name} {show(id_)} cannot be read, so a PUT would blank it", remedy
                    )
                record = whole[as_text(id_)] | record
            reply = self._write(endpoint, record, id_)
            self._relist(listed, id_, record, _answer(endpoint, record, reply))

    def delete(self, ids: Sequence[Any]) -> None:
        for id_ in ids:
            listed = self._fetcher.listed
            self._write(self._declared("delete"), {}, id_)
            if listed is not None:
                listed.pop(as_text(id_), None)
                self._fetcher.listed = listed

    def _create(self, record: Record) -> Any:
        endpoint, listed = self._declared("create"), self._fetcher.listed
        key = {name: record[name] for name in self._key} if record.keys() >= set(self._key) else {}
        try:
            reply = self._write(endpoint, record, record.get(self._id))
        except RecordError as error:
            # A 500 is usually about this record's data, but it may come after the record was stored.
            if isinstance(error.code, int) and error.code >= 500 and (id_ := self._id_with(key)) is not None:
                return id_
            raise
        answer = _answer(endpoint, record, reply)
        id_ = (answer or record).get(self._id)
        if id_ is None and (id_ := self._id_with(key)) is None and "location" in reply.headers:
            id_ = unquote(urlsplit(reply.headers["location"]).path.rstrip("/").rpartition("/")[2])
        if is_blank(id_):
            remedy = f"Set data_field at {endpoint.where}, or the resource's id. The answer was: {reply.excerpt()}"
            raise Abort(f"a record was created in {self.resource.name}, but its {self._id} cannot be found", remedy)
        self._fetcher.note_key(id_, key)
        self._relist(listed, id_, record, answer)
        return id_

    def _id_with(self, key: Record) -> Any:
        try:
            found = self.find(list(key), [tuple(key.values())], []) if key else []
        except (Unreachable, RecordError) as error:
            raise InDoubt(f"a record was sent to {self.resource.name}, and could not be checked: {error}") from None
        return found[0][-1] if len(found) == 1 else None

    def _write(self, endpoint: Endpoint, record: Record, id_: Any) -> Reply:
        call = endpoint.call(self._client, record, id_, False)
        listed, self._fetcher.listed = self._fetcher.listed, None
        reply = call.send(self._client)
        if reply.status >= 300 and not (reply.status in GONE and endpoint is self._endpoints.delete):
            error = failure(reply, call.method)
            if 400 <= reply.status < 500 and reply.status != 409:
                self._fetcher.listed = listed
            if reply.status == 401:
                raise refused_login(error)
            if reply.status in (408, 429):
                raise Unreachable(str(error))
            raise InDoubt(str(error)) if reply.status in _GATEWAY else error
        if endpoint.settings.request_type == "graphql":
            check_graphql(reply, body_of(reply, endpoint.settings), endpoint.settings)
        return reply

    def _relist(self, listed: Found | None, id_: Any, sent: Record, answer: Record) -> None:
        """Brings the list up to date without reading all of it again, where that can be done."""
        if listed is None or self._fetcher.listed is not None:
            return
        if not answer.keys() >= sent.keys():
            answer = {}
            with suppress(Abort, RecordError):  # the write is done, and reading the whole list is still possible
                answer = self._fetcher.each([id_]).get(as_text(id_), {})
        if answer:
            listed[as_text(id_)] = listed.get(as_text(id_), {}) | answer
            self._fetcher.listed = listed

    def _row(self, record: Record, fields: Sequence[str]) -> Row:
        row = []
        for name in (*fields, self._id):
            value = record.get(name)
            if value is not None and name in self._fit:
                with suppress(RecordError):  # then it differs from what is wanted, and is put right
                    value = self._fit[name](value)
            elif value == "":  # as it is for a value to be written, when the type is not known
                value = None
            row.append(value)
        return tuple(row)

    def _declared(self, name: str) -> Endpoint:
        endpoint: Endpoint | None = getattr(self._endpoints, name)
        if endpoint is None:
            message = f"{self.resource.name} has no {name} request"
            raise RecordError(message, f"Declare {name} at {self._endpoints.where}.", final=True)
        return endpoint


def _answer(endpoint: Endpoint, sent: Record, reply: Reply) -> Record:
    """The record that a write gave back, if any. The write is done, whatever its answer looks like."""
    try:
        records = endpoint.records(sent, reply, body_of(reply, endpoint.settings))
    except RecordError:
        return {}
    return records[0] if len(records) == 1 else {}
