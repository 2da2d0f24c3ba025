"""Calling a site's methods, and what the site says about itself and the user."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from fieldwright.connectors.frappe.collation import unicode_ci
from fieldwright.connectors.frappe.refusals import foreign, refusal
from fieldwright.connectors.frappe.settings import FrappeSettings
from fieldwright.connectors.http.client import Client
from fieldwright.connectors.http.patience import Patience
from fieldwright.ports import Host
from fieldwright.records import jsontext
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.values import Record

_SYSTEM_ZONE = re.compile(r"""time_zone['"]: ?\{['"]system['"]: ?['"]([\w/+-]+)""")
_CLIENT_READS = "get get_count get_doc_permissions get_list get_single_value get_time_zone get_value has_permission"
READS = frozenset(
    {
        *(f"frappe.client.{name}" for name in _CLIENT_READS.split()),
        "frappe.auth.get_logged_user",
        "frappe.client.validate_link",
        "frappe.core.doctype.user.user.get_roles",
        "frappe.desk.form.load.getdoctype",
        "frappe.utils.change_log.get_versions",
    }
)


class Site:
    def __init__(self, settings: FrappeSettings, host: Host) -> None:
        self.settings, self.host = settings, host
        self.client, self.patiently = Client(settings, host), Patience()
        login = [part.get_secret_value() for part in (settings.api_key, settings.api_secret)]
        for part in login:
            host.secrets.add(part)
        self._login = {"Authorization": f"token {':'.join(login)}"}

    def call(self, method: str, /, **arguments: Any) -> Any:
        """One transaction. Gives what the method returns."""
        return self.answer(method, arguments).get("message")

    def answer(self, method: str, arguments: Mapping[str, Any]) -> Record:
        """Everything is posted: a request line holds only 4,094 bytes, and a path loses a name's last slash."""
        try:
            content = jsontext.dumps(arguments)
        except (TypeError, ValueError) as error:
            raise RecordError(f"this cannot be sent to Frappe: {error}", final=True) from None
        post = partial(self._post, method, content)
        return self.patiently(post) if method in READS else post()

    def _post(self, method: str, content: bytes) -> Record:
        reply = self.client.send(
            "POST",
            f"/api/method/{quote(method, safe='')}",
            headers={"Accept": "application/json", "Content-Type": "application/json", **self._login},
            content=content,
            timeout=self.settings.timeout,
            repeatable=method in READS,
        )
        answer = reply.json_or_none()
        if isinstance(answer, dict) and reply.status < 300:
            return answer
        if isinstance(answer, dict) and "exc_type" in answer:
            raise refusal(answer)
        raise foreign(reply.status, self.client.url)

    @cached_property
    def zone(self) -> ZoneInfo:
        """In which the site stores times. The API tells an ordinary user only that user's own; pages tell both."""
        return ZoneInfo(self.settings.timezone or self.patiently(self._zone_on_login_page))

    def _zone_on_login_page(self) -> str:
        page = self.client.send("GET", "/login", timeout=self.settings.timeout, repeatable=True)
        if found := _SYSTEM_ZONE.search(page.content.decode("latin-1")):
            return found[1]
        if page.status >= 502:
            raise foreign(page.status, self.client.url)
        remedy = "Set the connector's timezone to the one in the site's System Settings."
        raise Abort(f"{self.client.url} does not tell its time zone", remedy)

    @cached_property
    def user(self) -> str:
        return str(self.call("frappe.auth.get_logged_user"))

    @cached_property
    def roles(self) -> set[str] | None:
        """None where field permissions do not apply, or the site does not tell."""
        if self.user == "Administrator":
            return None
        try:
            return set(self.call("frappe.core.doctype.user.user.get_roles", uid=self.user))
        except RecordError:
            return None

    @cached_property
    def fold(self) -> Callable[[str], str] | None:
        """On MariaDB, Frappe makes every table utf8mb4_unicode_ci. PostgreSQL tells all texts apart."""
        try:
            found = self.call("frappe.client.validate_link", doctype="DocType", docname="doctype")
        except RecordError:
            return unicode_ci
        return unicode_ci if found and found.get("name") else None
