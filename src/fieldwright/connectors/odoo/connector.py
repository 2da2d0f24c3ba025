"""The `odoo` connector."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from fieldwright.connectors.odoo import source
from fieldwright.connectors.odoo.calls import prepared
from fieldwright.connectors.odoo.domains import sendable
from fieldwright.connectors.odoo.environment import Environment
from fieldwright.connectors.odoo.model import Model
from fieldwright.connectors.odoo.prefetch import Cache, Group
from fieldwright.connectors.odoo.session import READS, Session
from fieldwright.connectors.odoo.settings import OdooSettings
from fieldwright.connectors.odoo.table import OdooTable
from fieldwright.connectors.odoo.values import from_odoo, record_id
from fieldwright.ports import Connector, ReadRequest
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort, reading
from fieldwright.records.names import suggest
from fieldwright.records.values import show

_CALL_KEYS = ("resource", "ids", "args", "kwargs", "context")


class OdooConnector(Connector[OdooSettings]):
    """Reads, syncs and calls the models of an Odoo database."""

    Config = OdooSettings
    filters = ("domain", "context")
    code_filters = ("domain",)

    @property
    def identity(self) -> str:
        return f"odoo {self.config.identity} {self.config.database}"

    def close(self) -> None:
        if "_session" in self.__dict__:
            self._session.client.close()

    def read(self, request: ReadRequest) -> Iterator[Batch]:
        with reading(request.resource):
            for batch in source.read(self._model(request.resource, request.filters.get("context")), request):
                self._cache.pages[request.resource] = Group([record["id"] for record in batch.rows].__iter__)
                yield batch

    def table(self, resource: str, key: Sequence[str] = ()) -> OdooTable:
        return OdooTable(self._model(resource))

    def environment(self) -> Environment:
        return Environment(lambda: self._root, self.host, self._cache)

    def reads_only(self, method: str) -> bool:
        return method in READS

    def call_on(self, resource: str, ids: Sequence[Any], method: str) -> None:
        self.call(method, {"resource": resource, "ids": list(ids)})

    def call(self, method: str, args: Mapping[str, Any]) -> Any:
        for key in args:
            if key not in _CALL_KEYS:
                remedy = f"{suggest(key, _CALL_KEYS)} The method's own arguments go under args or kwargs."
                raise Abort(f"a call to Odoo takes no {key!r}", remedy)
        positional, named = args.get("args") or [], args.get("kwargs") or {}
        if not args.get("resource") or not isinstance(positional, list) or not isinstance(named, dict):
            raise Abort("a call to Odoo needs a model as resource, args as a list, and kwargs as a mapping")
        ids = None
        if "ids" in args:
            given = sendable(args["ids"])
            ids = [record_id(id_) for id_ in (given if isinstance(given, list) else [given])]
        model, positional, named = prepared(
            self._model(args["resource"], args.get("context")), method, positional, named
        )
        result = self._session.call(model.name, method, positional, named, ids=ids, context=model.context)
        if method in ("read", "search_read"):
            for record in result:
                for name, value in record.items():
                    record[name] = from_odoo(model.fields[name].type, [value])[0]
        return result

    @cached_property
    def _session(self) -> Session:
        return Session(self.config, self.host)

    @cached_property
    def _root(self) -> Model:
        return Model(self._session, "base", self._session.context, {})

    @cached_property
    def _cache(self) -> Cache:
        return Cache(lambda: self._session)

    def _model(self, name: str, context: Any = None) -> Model:
        if not isinstance(context, dict | None):
            raise Abort(f"the context should be a mapping, not {show(context)}")
        if context and context.get("lang"):
            self._session.check_language(context["lang"])
        return self._root.other(name).within(**sendable(context or {}))
