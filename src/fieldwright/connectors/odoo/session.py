"""Calling a model's method, by the protocol that the server speaks."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

import msgspec

from fieldwright.connectors.http.client import Client
from fieldwright.connectors.http.patience import Patience
from fieldwright.connectors.odoo.refusals import LOGIN_REMEDY, WrongArguments, refusal, unanswered
from fieldwright.connectors.odoo.replica import await_replica
from fieldwright.connectors.odoo.settings import OdooSettings
from fieldwright.ports import Host
from fieldwright.records import jsontext
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.names import suggest
from fieldwright.records.values import Record

# JSON-2 takes arguments by name only.
READS: Mapping[str, tuple[str, ...]] = {
    "check_access_rights": ("operation", "raise_exception"),
    "check_object_reference": ("module", "xml_id"),
    "context_get": (),
    "default_get": ("fields",),
    "fields_get": ("allfields", "attributes"),
    "formatted_read_group": ("domain", "groupby", "aggregates"),
    "get_external_id": (),
    "get_field_translations": ("field_name", "langs"),
    "get_metadata": (),
    "has_access": ("operation",),
    "has_group": ("group_ext_id",),
    "name_get": (),
    "name_search": ("name", "domain", "operator", "limit"),
    "read": ("fields", "load"),
    "read_group": ("domain", "fields", "groupby", "offset", "limit", "orderby", "lazy"),
    "search": ("domain", "offset", "limit", "order"),
    "search_count": ("domain", "limit"),
    "search_read": ("domain", "fields", "offset", "limit", "order"),
    "web_read": ("specification",),
    "web_search_read": ("domain", "specification", "offset", "limit", "order"),
}
_PARAMETERS: Mapping[str, tuple[str, ...]] = {
    **READS,
    "copy": ("default",),
    "create": ("vals_list",),
    "load": ("fields", "data"),
    "web_save_multi": ("vals_list", "specification"),
    "write": ("vals",),
}


class Session:
    """One user's connection to one database."""

    def __init__(self, settings: OdooSettings, host: Host) -> None:
        self.settings = settings
        self.client = Client(settings, host)
        self.writes = 0  # whoever keeps what was read drops it when this moves
        self.saves_many: bool | None = None  # whether the server has `web_save_multi`, once that is known
        self.patiently = Patience()
        self._unseen: tuple[str, int, Record] | None = None  # the last record written: its model, id and context
        self._readable: dict[str, bool] = {}
        secret = settings.api_key or settings.password
        self._secret = secret.get_secret_value() if secret else ""
        host.secrets.add(self._secret)

    def call(
        self,
        model: str,
        method: str,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        ids: Sequence[int] | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> Any:
        """One transaction. `ids` is None for a method of the model itself."""
        ids = None if ids is None else list(ids)
        named = {**(kwargs or {}), "context": dict(context or {})}
        if method in READS:
            self.patiently(self._catch_up)
            return self.patiently(lambda: self._call(model, method, ids, args, named))
        self.writes += 1
        result = self._call(model, method, ids, args, named)
        if self._speaks_json_2 and (written := _written(method, ids, result)):
            self._unseen = model, written[-1], named["context"]
        return result

    def _catch_up(self) -> None:
        if self._unseen:
            model, id_, context = self._unseen
            await_replica(lambda method, args: self._call(model, method, [id_], args, {"context": context}))
            self._unseen = None

    @cached_property
    def version(self) -> int:
        try:
            answer = self.patiently(
                lambda: self._json_rpc("/web/webclient/version_info", {}, "web", "version_info", True)
            )
        except RecordError:
            raise unanswered(404, self.client.url) from None
        major = re.search(r"\d+", str(answer["server_version_info"][0]))  # Odoo Online says "saas~18"
        return int(major[0]) if major else 0

    @cached_property
    def uid(self) -> int:
        if self._speaks_json_2:
            return int(self.call("res.users", "context_get")["uid"])
        if not self.settings.username:
            raise Abort(f"Odoo {self.version} needs to be told whose API key this is", "Set the connector's username.")
        arguments = [self.settings.database, self.settings.username, self._secret, {}]
        login = {"service": "common", "method": "authenticate", "args": arguments}
        if not (uid := self.patiently(lambda: self._json_rpc("/jsonrpc", login, "common", "authenticate", True))):
            raise Abort("Odoo refused the login", LOGIN_REMEDY)
        return int(uid)

    @cached_property
    def context(self) -> Record:
        """The connector's context, checked: Odoo 14 would take a wrong language for English."""
        context = dict(self.settings.context)
        if context.get("lang"):
            self.check_language(context["lang"])
        if company := self.settings.company:
            context["allowed_company_ids"] = [self._company_id(company)]
        return context

    @cached_property
    def languages(self) -> list[str]:
        return [row["code"] for row in self.call("res.lang", "search_read", [[], ["code"]])]

    def may_read(self, model: str) -> bool:
        if model not in self._readable:
            if self.version >= 18:
                self._readable[model] = self.call(model, "has_access", ["read"], ids=[])
            else:
                self._readable[model] = self.call(model, "check_access_rights", ["read", False])
        return self._readable[model]

    def check_language(self, code: str) -> None:
        if code != "en_US" and code not in self.languages:
            raise Abort(f"the language {code!r} is not installed in Odoo", suggest(code, self.languages))

    def _company_id(self, company: str) -> int:
        companies = self.call("res.company", "search_read", [[], ["name"]])
        for row in companies:
            if company in (row["name"], str(row["id"])):
                return int(row["id"])
        raise Abort(f"this Odoo user has no company {company!r}", suggest(company, [row["name"] for row in companies]))

    @property
    def _speaks_json_2(self) -> bool:
        return bool(self.settings.api_key) and self.version >= 19

    def _call(self, model: str, method: str, ids: list[int] | None, args: Sequence[Any], named: Record) -> Any:
        names = _PARAMETERS.get(method, ())
        if self._speaks_json_2 and len(args) <= len(names):
            try:
                return self._json_2(model, method, {**dict(zip(names, args, strict=False)), **named, "ids": ids or []})
            except WrongArguments:  # an add-on that overrides a method may rename its parameters
                if not args:
                    raise
        positional = list(args) if ids is None else [ids, *args]
        arguments = [self.settings.database, self.uid, self._secret, model, method, positional, named]
        call = {"service": "object", "method": "execute_kw", "args": arguments}
        return self._json_rpc("/jsonrpc", call, model, method, method in READS)

    def _json_2(self, model: str, method: str, body: Record) -> Any:
        path = f"/json/2/{quote(model, safe='')}/{quote(method, safe='')}"
        headers = {"Authorization": f"Bearer {self._secret}", "X-Odoo-Database": self.settings.database}
        status, answer = self._post(path, body, headers, method in READS)
        if status == 200:
            return answer
        if status != 413 and isinstance(answer, dict) and "name" in answer and "arguments" in answer:
            raise refusal(answer, model, method)
        raise unanswered(status, self.client.url)

    def _json_rpc(self, path: str, params: Record, model: str, method: str, reads: bool) -> Any:
        status, answer = self._post(path, {"jsonrpc": "2.0", "method": "call", "id": 1, "params": params}, {}, reads)
        if not isinstance(answer, dict) or "jsonrpc" not in answer:
            raise unanswered(status, self.client.url)
        if error := answer.get("error"):
            raise refusal(error.get("data") or error, model, method)
        return answer.get("result")  # left out when the method returns None

    def _post(self, path: str, body: Record, headers: dict[str, str], reads: bool) -> tuple[int, Any]:
        try:
            content = jsontext.dumps(body)
        except (TypeError, ValueError) as error:
            raise RecordError(f"this cannot be sent to Odoo: {error}", final=True) from None
        headers = {"Content-Type": "application/json", **headers}
        timeout = self.settings.timeout
        reply = self.client.send("POST", path, headers=headers, content=content, timeout=timeout, repeatable=reads)
        try:
            return reply.status, msgspec.json.decode(reply.content)  # Odoo computes in floats, so no digit is lost
        except ValueError:
            raise unanswered(reply.status, self.client.url) from None


def _written(method: str, ids: list[int] | None, result: Any) -> list[int] | None:
    made = result["ids"] if method == "load" else result if method in ("create", "copy") else ids
    return made if isinstance(made, list) else None
