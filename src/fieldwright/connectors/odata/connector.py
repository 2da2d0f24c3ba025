"""The `odata` connector."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from fieldwright.connectors.http.client import Client
from fieldwright.connectors.http.signers import make_auth
from fieldwright.connectors.http.singly import OneByOne
from fieldwright.connectors.odata import operations, source
from fieldwright.connectors.odata.layout import Layout
from fieldwright.connectors.odata.metadata import DATAVERSE
from fieldwright.connectors.odata.service import Service
from fieldwright.connectors.odata.settings import Entra, ODataSettings
from fieldwright.connectors.odata.table import ODataTable
from fieldwright.ports import Connector, ReadRequest
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort, NoSuchResource, reading
from fieldwright.records.names import match_name, suggest
from fieldwright.records.values import ABSENT

_CALL_KEYS = ("resource", "id", "parameters")


class ODataConnector(Connector[ODataSettings]):
    """Reads, syncs and calls the entity sets of an OData v4 service, such as Dataverse."""

    Config = ODataSettings
    filters = ("filter",)

    @property
    def identity(self) -> str:
        return f"odata {self.config.identity}"

    def close(self) -> None:
        if "_service" in vars(self):
            self._service.client.close()

    def read(self, request: ReadRequest) -> Iterator[Batch]:
        with reading(request.resource):
            yield from source.read(self._service, self._entity_set(request.resource), request)

    def table(self, resource: str, key: Sequence[str] = ()) -> ODataTable:
        if (name := self._entity_set(resource)) not in self._tables:
            self._tables[name] = ODataTable(
                self._service, Layout(name, self._service.metadata, self.config), self.table
            )
        return self._tables[name]

    def reads_only(self, method: str) -> bool:
        return operations.is_function(self._service.metadata, method)

    def call(self, method: str, args: Mapping[str, Any]) -> Any:
        """An action or a function: of the service; with `resource`, of that set; with `id` too, of that record."""
        for key in args:
            if key not in _CALL_KEYS:
                remedy = f"{suggest(key, _CALL_KEYS)} The method's own arguments go under parameters."
                raise Abort(f"a call to an OData service takes no {key!r}", remedy)
        parameters = args.get("parameters") or {}
        if not isinstance(parameters, dict) or ("id" in args and not args.get("resource")):
            raise Abort("a call to an OData service needs parameters as a mapping, and a resource beside an id")
        entity_set = self._entity_set(args["resource"]) if args.get("resource") else None
        return operations.invoke(self._service, method, entity_set, args.get("id", ABSENT), parameters)

    def call_on(self, resource: str, ids: Sequence[Any], method: str) -> None:
        self._one_by_one(resource, ids, method)

    @cached_property
    def _one_by_one(self) -> OneByOne:
        return OneByOne(lambda resource, id_, method: self.call(method, {"resource": resource, "id": id_}))

    @cached_property
    def _tables(self) -> dict[str, ODataTable]:
        return {}

    @cached_property
    def _service(self) -> Service:
        auth = self.config.auth
        assert not isinstance(auth, Entra)
        return Service(self.config, Client(self.config, self.host, make_auth(auth, self.host, self.where / "auth")))

    def _entity_set(self, resource: str) -> str:
        metadata = self._service.metadata
        if (name := match_name(resource, metadata.sets)) is None:
            remedy = suggest(resource, metadata.sets_of(f"{DATAVERSE}.{resource}") or metadata.sets)
            raise NoSuchResource(f"the service of {self.name!r} has no entity set {resource!r}", remedy)
        return name
