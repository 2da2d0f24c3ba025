"""Makes each record's request, on the engine's thread."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from fieldwright.connectors.http import bodies
from fieldwright.connectors.http.call import Call
from fieldwright.connectors.http.client import Client
from fieldwright.connectors.http.credentials import is_credential
from fieldwright.connectors.http.request import Request
from fieldwright.connectors.http.templates import Snippets, Template
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.values import Record, as_text, is_blank, show
from fieldwright.records.where import Where
from fieldwright.steps.http.attachments import FILE_KEYS, upload
from fieldwright.steps.http.config import HttpConfig

PARAMS = ("record", "index")


class Builder:
    def __init__(self, config: HttpConfig, where: Where, snippets: Snippets) -> None:
        self._config = config
        self._request = Request(config, where, snippets, PARAMS)
        self._files = {name: Template(v, where / "files" / name, snippets, PARAMS) for name, v in config.files.items()}
        key = config.idempotency_key
        self._key = None if key is None else Template(key, where / "idempotency_key", snippets, PARAMS)
        self._key_owners: dict[int, int] = {}  # hashes: of each idempotency key, and of its record

    @property
    def logs_in(self) -> bool:
        """It sends a credential that is the same for every record."""
        sent = [*self._request.headers.items(), *self._request.query]
        return any(is_credential(name) and "record" not in template.names for name, template in sent)

    @property
    def names_record(self) -> bool:
        """Each record has an address of its own."""
        return any("record" in template.names for _, template in (("", self._request.path), *self._request.query))

    def target(self, record: Record, index: int) -> object:
        return self._request.target((record, index))

    def key_of(self, record: Record, index: int) -> str | None:
        """The idempotency key, if there is one to be had."""
        with suppress(Exception):
            return as_text(self._key.value(record, index)) if self._key else None
        return None

    def call(self, client: Client, record: Record, index: int) -> Call:
        config = self._config
        call = self._request.call(client, (record, index), config.repeatable, encode=not self._files)
        if self._key:
            call.headers[config.idempotency_header] = self._idempotency_key(self._key, record, index)
        if self._files:
            call.parts = list(self._fields(call.value))
            for name, template in self._files.items():
                value = template.value(record, index)
                call.parts += [
                    upload(client.host, name, one) for one in (value if isinstance(value, list) else [value])
                ]
        return call

    def _fields(self, value: object) -> Iterator[tuple[str, None, bytes, str | None]]:
        kind = self._config.request_type
        if kind == "form" and isinstance(value, dict):
            if self._config.body is None:  # the record is the body, and may be the file too
                value = {k: v for k, v in value.items() if k not in (*FILE_KEYS, *self._files)}
            yield from ((name, None, text.encode(), None) for name, text in bodies.form_fields(value))
        elif value is not None:
            yield "body", None, bodies.encoded(value, kind), bodies.content_type(kind)

    def _idempotency_key(self, template: Template, record: Record, index: int) -> str:
        if is_blank(key := template.value(record, index)):
            raise RecordError("idempotency_key is empty", "Correct the row.", final=True)
        remedy = 'Make it of the fields that identify the request, such as "order-{record.number}".'
        if not self._key_owners and template.value(record, index) != key:
            raise Abort("idempotency_key is new at each attempt, so the server would take a repeat twice", remedy)
        owner = hash(repr(record))
        if self._key_owners.setdefault(hash(as_text(key)), owner) != owner:
            if "record" not in template.names:
                raise Abort("idempotency_key is the same for every record, so the server would drop this one", remedy)
            message = f"an earlier record has the idempotency_key {show(key, 60)}, so the server would drop this one"
            raise RecordError(message, remedy, final=True)
        return as_text(key)
