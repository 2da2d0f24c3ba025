"""A model as a table to sync: finding records by key, and reading them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fieldwright.connectors.odoo import external_ids, writes
from fieldwright.connectors.odoo.domains import any_of, literally, searchable_field, sendable
from fieldwright.connectors.odoo.model import LANGUAGE_MARK, XML_ID, Domain, Model, chunks
from fieldwright.connectors.odoo.pace import Pace
from fieldwright.connectors.odoo.refusals import Forbidden
from fieldwright.connectors.odoo.schema import resource_of
from fieldwright.connectors.odoo.values import in_full, in_short, record_id
from fieldwright.ports import Operator, Row
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.names import suggest
from fieldwright.records.values import Record

_MOST_ALTERNATIVES = 100  # Odoo 14 recurses once for each `|`


class OdooTable:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._reader = model.within(active_test=False)
        self.resource = resource_of(model)
        self._pace = Pace(self.resource)

    def committing(self) -> bool:
        return self._pace.busy

    def without_default(self) -> list[str]:
        """Plain text fields are left out: asking for the default of one may use up a sequence number."""
        model, asked = self._model, []
        holders = {holder.name for name in model.fields if (holder := model.inherits_from(name))}
        for name in model.fields:
            own, field = (model.inherits_from(name) or model).fields[name], self.resource.fields[name]
            automatic = own.depends or own.related or own.relation in holders
            if field.required and field.writable and not automatic and (own.type != "char" or own.translate):
                asked.append(name)
        defaults = model.call("default_get", asked) if asked else {}
        return [name for name in asked if name not in defaults]

    def find(
        self, by: Sequence[str], values: Sequence[Row], fields: Sequence[str], operator: Operator = "="
    ) -> list[Row]:
        with self._reading([*by, *fields]):
            if XML_ID in by:
                return self._by_external_id([value[by.index(XML_ID)] for value in values], fields, operator)
            # Searching goes by the context's language, so a translation finds ids first.
            languages = {name.partition(LANGUAGE_MARK)[2] for name in by} - {""}
            searcher = self._reader.within(lang=min(languages)) if languages else self._reader
            found: dict[int, Record] = {}
            for part in chunks(values) if operator == "=" else chunks(values, _MOST_ALTERNATIVES):
                domain = self._domain(by, part, operator, min(languages, default=""))
                if languages:
                    records = self._reader.read(searcher.search(domain), fields)
                else:
                    records = self._reader.search_read(domain, fields)
                found.update((record["id"], record) for record in records)
            return self._rows(list(found.values()), fields)

    def get(self, ids: Sequence[Any], fields: Sequence[str]) -> list[Row]:
        with self._reading(fields):
            return self._rows(self._reader.read(list({record_id(id_) for id_ in ids}), fields), fields)

    def create(self, fields: Sequence[str], rows: Sequence[Row]) -> list[Any]:
        with self._pace.timing(rows):
            return writes.create(self._model, fields, rows)

    def update(self, fields: Sequence[str], ids: Sequence[Any], rows: Sequence[Row]) -> None:
        with self._pace.timing(rows):
            writes.update(self._model, fields, [record_id(id_) for id_ in ids], rows)

    def delete(self, ids: Sequence[Any]) -> None:
        if existing := self.get(ids, []):
            with self._pace.timing(existing):
                self._model.call("unlink", ids=[id_ for (id_,) in existing])

    @contextmanager
    def _reading(self, names: Sequence[str]) -> Iterator[None]:
        for name in names:
            if name not in self.resource.fields:
                raise Abort(f"{self._model.name} has no field {name!r}", suggest(name, self.resource.fields))
        try:
            with self._model.session.patiently.left_to_caller():
                yield
        except Forbidden as error:
            raise Abort(error.message, "Give the connector's user that access in Odoo.") from None

    def _domain(self, by: Sequence[str], values: Sequence[Row], operator: Operator, language: str) -> Domain:
        """Each field on its own, which may match more records than were asked for, and never fewer."""
        domain: Domain = []
        for place, wanted in enumerate(by):
            name, _, own_language = wanted.partition(LANGUAGE_MARK)
            try:
                field = searchable_field(self._model, name)
            except RecordError as error:
                raise Abort(error.message, error.remedy) from None
            if field.translate and own_language != language:
                continue
            # No stored text holds a NUL, and PostgreSQL would refuse the whole search.
            column = [v for v in dict.fromkeys(row[place] for row in values) if not (isinstance(v, str) and "\0" in v)]
            if place == 0 and operator != "=" and column:
                domain += any_of([[name, operator, literally(str(value))] for value in column])
            else:
                domain.append([name, "in", sendable(column)])
        return domain

    def _by_external_id(self, wanted: list[Any], fields: Sequence[str], operator: Operator) -> list[Row]:
        if operator != "=":
            raise Abort(f"{XML_ID} can only be matched exactly", "Leave out the operator.")
        owners = external_ids.owners(self._reader, [in_full(str(t)) for t in wanted if "\0" not in str(t)])
        others = [name for name in fields if name != XML_ID]
        by_id = {record["id"]: record for record in self._reader.read(list(set(owners.values())), others)}
        # A record may have several external ids, and comes once for each that was asked for.
        return self._rows([{**by_id[id_], XML_ID: in_short(x)} for x, id_ in owners.items() if id_ in by_id], fields)

    def _rows(self, records: list[Record], fields: Sequence[str]) -> list[Row]:
        for name in fields:
            relation = self.resource.fields[name].relation
            if relation and relation.kind != "to_one":
                archived = self._archived_children(name, records)
                for record in records:
                    record[name] = sorted({*record[name], *archived.get(record["id"], ())})
        return [(*map(record.__getitem__, fields), record["id"]) for record in records]

    def _archived_children(self, name: str, parents: list[Record]) -> dict[int, list[int]]:
        """Some lists, such as a company's contacts, hide archived records whatever the context says."""
        field = self._model.fields[name]
        terms = field.domain if field.relation_field and field.store and isinstance(field.domain, list) else []
        hiding = ["active", "=", True]
        children: dict[int, list[int]] = {}
        for part in chunks(parents) if hiding in terms else ():
            domain = [["active", "=", False] if term == hiding else term for term in terms]
            domain.append([field.relation_field, "in", [parent["id"] for parent in part]])
            for child in self._reader.other(field.relation).search_read(domain, [field.relation_field]):
                children.setdefault(child[field.relation_field], []).append(child["id"])
        return children
