"""Auth that the user writes in Python."""

from __future__ import annotations

import threading
from typing import Any

import httpx2

from fieldwright.connectors.http.client import Auth, Client, checked_header
from fieldwright.connectors.http.tokens import FORM, log_in
from fieldwright.connectors.http.urls import query_text, with_params
from fieldwright.expressions.python import Code, explained
from fieldwright.ports import Host
from fieldwright.records import jsontext
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record, as_text


class CustomAuth(Auth):
    def __init__(self, code: Code, host: Host) -> None:
        self._function = code.bind(host.namespace(code.names))
        self._where = code.where
        self._lock = threading.Lock()
        self._memory: Record = {}

    def sign(self, request: httpx2.Request, client: Client) -> object:
        def fetch(method: str, path: str, *, json: Any = None, form: Any = None, headers: Any = None) -> Any:
            kind, content = (
                ("application/json", jsontext.dumps(json)) if form is None else (FORM, query_text(form).encode())
            )
            client.spotter.look_into(json if form is None else form)
            sends = json is not None or form is not None
            headers = {**({"Content-Type": kind} if sends else {}), **(headers or {})}
            remedy = f"Check the auth code at {self._where}."
            return log_in(client, method.upper(), client.address(path), headers, content if sends else None, remedy)

        seen: Record = {
            "method": request.method,
            "url": str(request.url),
            "path": request.url.raw_path.decode(),
            "body": request.content if isinstance(request.stream, httpx2.ByteStream) else None,
            "headers": {},
            "query": {},
        }
        with self._lock:
            memory = self._memory
            try:
                result = self._function(seen, memory, fetch)
            except Abort:
                raise
            except Exception as error:
                failure = explained(error)
                raise Abort(f"{failure.where or self._where}: the auth code failed: {failure}") from None
            client.spotter.look({f"{name}_secret": v for name, v in memory.items() if isinstance(v, str)})
        given = {**seen["headers"], **(result if isinstance(result, dict) and result is not seen else {})}
        if not given and not seen["query"]:
            remedy = "End with a dict of headers, or set request.headers or request.query."
            raise Abort(f"{self._where}: the auth code added nothing to the request", remedy)
        headers = dict(checked_header(name, as_text(value)) for name, value in given.items())
        client.spotter.look(headers | {name: as_text(value) for name, value in seen["query"].items()})
        request.headers.update(headers)
        if seen["query"]:
            request.url = httpx2.URL(with_params(seen["url"], seen["query"]))
        return memory

    def renew(self, refused: object, client: Client) -> bool:
        with self._lock:
            if self._memory is refused:
                self._memory = {}
        return bool(refused)
