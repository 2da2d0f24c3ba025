"""The `frappe` connector."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fieldwright.connectors.frappe import source
from fieldwright.connectors.frappe.doctypes import DocTypes
from fieldwright.connectors.frappe.settings import FrappeSettings
from fieldwright.connectors.frappe.site import READS, Site
from fieldwright.connectors.frappe.table import FrappeTable
from fieldwright.connectors.frappe.values import sendable
from fieldwright.connectors.http.singly import OneByOne
from fieldwright.connectors.sql.address import Address
from fieldwright.ports import Connector, Host, ReadRequest
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort, RecordError, reading
from fieldwright.records.where import Where

if TYPE_CHECKING:
    from fieldwright.connectors.sql.database import Database


class FrappeConnector(Connector[FrappeSettings]):
    """Reads, syncs and calls the DocTypes of a Frappe site."""

    Config = FrappeSettings
    filters = code_filters = ("filters",)

    def __init__(self, name: str, config: FrappeSettings, where: Where, host: Host) -> None:
        super().__init__(name, config, where, host)
        self._opened = ExitStack()
        self._update_modified: bool | None = None  # set in a view that bypasses the site's logic
        self._one_by_one = OneByOne(
            lambda doctype, name, method: self.call(method, {"resource": doctype, "name": name})
        )
        self._address = Address.parse(config.database_url.get_secret_value()) if config.database_url else None
        for secret in self._address.secrets if self._address else ():
            host.secrets.add(secret)

    @property
    def identity(self) -> str:
        return f"frappe {self.config.identity}"

    def close(self) -> None:
        self._opened.close()

    def read(self, request: ReadRequest) -> Iterator[Batch]:
        with reading(request.resource):
            yield from source.read(self._doctypes[request.resource], request)

    def table(self, resource: str, key: Sequence[str] = ()) -> FrappeTable:
        if self._update_modified is None:
            return FrappeTable(self._doctypes, resource)
        from fieldwright.connectors.frappe.direct import DirectTable

        return DirectTable(self._doctypes, resource, self._database, self._update_modified)

    @classmethod
    def cannot_bypass(cls, config: FrappeSettings) -> str:
        why = "Frappe's API always runs a DocType's controller, so skipping it needs the connector's database_url"
        return "" if config.database_url else why

    def bypassing(self, update_modified: bool) -> FrappeConnector:
        view = copy.copy(self)  # closed with this one
        view._update_modified = update_modified
        return view

    def reads_only(self, method: str) -> bool:
        return method in READS

    def call(self, method: str, args: Mapping[str, Any]) -> Any:
        """A whitelisted function; or, with `resource` and `name`, a method of that document."""
        arguments = sendable(self._site, dict(args))
        if method == "frappe.client.get_list":  # which would stop at 20 without a word
            arguments.setdefault("limit_page_length", 0)
        if "." in method or "resource" not in arguments:
            return self._function(method, arguments)
        doctype, name = arguments.pop("resource"), arguments.pop("name", None)
        if not name:  # Frappe would run it on a document that is named after the DocType
            raise RecordError(f"{method} needs the name of a {doctype}", "Give it as `name`.", final=True)
        return self._site.call("run_doc_method", dt=doctype, dn=name, method=method, args=arguments or None)

    def _function(self, method: str, arguments: Mapping[str, Any]) -> Any:
        try:
            return self._site.call(method, **arguments)
        except RecordError as error:
            if "Failed to get method" in error.message:
                error.remedy = (
                    "Give a function's whole path, such as frappe.client.get_list. "
                    "For a method of one document, give `resource` and `name` in args."
                )
            raise

    def call_on(self, resource: str, ids: Sequence[Any], method: str) -> None:
        self._one_by_one(resource, ids, method)

    @cached_property
    def _site(self) -> Site:
        site = Site(self.config, self.host)
        self._opened.callback(site.client.close)
        return site

    @cached_property
    def _doctypes(self) -> DocTypes:
        return DocTypes(self._site)

    @cached_property
    def _database(self) -> Database:
        from fieldwright.connectors.sql.database import Database

        if self._address is None:
            raise Abort(self.cannot_bypass(self.config))
        database = Database(self._address, self.host)
        self._opened.callback(database.close)
        return database
