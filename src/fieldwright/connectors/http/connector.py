"""The `http` connector: a root URL with its auth, and the resources that can be synced."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field

from fieldwright.connectors.http.auth import AuthSettings
from fieldwright.connectors.http.client import Auth, Client
from fieldwright.connectors.http.resources import Endpoints, ResourceSettings
from fieldwright.connectors.http.settings import ClientSettings
from fieldwright.connectors.http.signers import make_auth
from fieldwright.ports import Connector, Host
from fieldwright.records.errors import NoSuchResource
from fieldwright.records.names import suggest
from fieldwright.records.where import Where

if TYPE_CHECKING:
    from fieldwright.connectors.http.table import ApiTable


class HttpSettings(ClientSettings):
    auth: AuthSettings | None = Field(None, description="How requests are authenticated.")
    resources: dict[str, ResourceSettings] = Field({}, description="What `sync_record` and lookups can use, by name.")


class HttpConnector(Connector[HttpSettings]):
    """Any HTTP API. The `http` step sends its requests."""

    Config = HttpSettings

    def __init__(self, name: str, config: HttpSettings, where: Where, host: Host) -> None:
        super().__init__(name, config, where, host)
        self._tables: dict[str, ApiTable] = {}

    @property
    def identity(self) -> str:
        return self.config.identity

    @cached_property
    def auth(self) -> Auth | None:
        return make_auth(self.config.auth, self.host, self.where / "auth")

    @cached_property
    def client(self) -> Client:
        return Client(self.config, self.host, self.auth)

    def table(self, resource: str, key: Sequence[str] = ()) -> ApiTable:
        from fieldwright.connectors.http.table import ApiTable

        if resource not in self.config.resources:
            remedy = (
                suggest(resource, self.config.resources) or f"Declare its requests under resources, at {self.where}."
            )
            raise NoSuchResource(f"the connector {self.name!r} has no resource {resource!r}", remedy)
        if resource not in self._tables:
            endpoints = Endpoints(self.config.resources[resource], self.where / "resources" / resource)
            self._tables[resource] = ApiTable(resource, endpoints, self.client)
        return self._tables[resource]

    def close(self) -> None:
        if "client" in vars(self):
            self.client.close()
