"""Talking to a service: its metadata, pages of records, and batches in which every part is checked."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any
from urllib.parse import urljoin

from fieldwright.connectors.http.answer import failure, refused_login
from fieldwright.connectors.http.client import LONGEST_WAIT, MOST_REFUSALS, Client, Reply
from fieldwright.connectors.http.patience import Patience
from fieldwright.connectors.http.throttle import retry_after
from fieldwright.connectors.http.urls import secured
from fieldwright.connectors.odata.metadata import Metadata
from fieldwright.connectors.odata.multipart import Call, Part, Unit, pack, unpack
from fieldwright.connectors.odata.settings import ODataSettings
from fieldwright.records import jsontext
from fieldwright.records.errors import Abort, InDoubt, RecordError, Unreachable
from fieldwright.records.values import Record

MOST_CALLS = 1000  # in a batch, on Dataverse
_MOST_BYTES = 8_000_000  # of a batch that can still be split
_HEADERS = {"Accept": "application/json", "OData-Version": "4.0", "OData-MaxVersion": "4.0"}
_CSRF = "X-CSRF-Token"
Outcome = list[Part] | RecordError  # an answer for each call of a unit, or why it was refused


class Service:
    def __init__(self, settings: ODataSettings, client: Client) -> None:
        self.settings, self.client = settings, client
        self.numbers = itertools.count(1)  # for calls
        self.patiently = Patience()
        self._batches = True
        self._csrf: dict[str, str] = {}

    @cached_property
    def metadata(self) -> Metadata:
        # Dataverse says which columns are read-only only when it is asked for annotations.
        headers = {"Accept": "application/xml", "OData-MaxVersion": "4.01", "Prefer": 'odata.include-annotations="*"'}
        reply = self._send("GET", "$metadata", headers)
        remedy = "Set url to the root of an OData 4 service. For Dataverse it ends in /api/data/v9.2."
        if reply.status == 403:
            raise refused_login(failure(reply, "GET"))
        if reply.status != 200:
            raise Abort(failure(reply, "GET").message, remedy)
        try:
            return Metadata(reply.content)
        except (SyntaxError, ValueError) as error:
            raise Abort(f"{self.client.label('GET', reply.url)} gave no OData 4 metadata: {error}", remedy) from None

    def pages(self, path: str, headers: Mapping[str, str], first: Part | None = None) -> Iterator[list[Record]]:
        """`first` is the answer to `path`, where a batch has fetched it. Raises `RecordError` for a refused query."""
        url: str | None = secured(self.client.address(path), self.client.url)
        asked: set[int] = set()
        while url:
            if hash(url) in asked:
                raise Abort(f"the service's next link leads back to {self.client.label('GET', url)}")
            asked.add(hash(url))
            page = self._page(url, first or self.patiently(partial(self.single, Call("GET", url, headers=headers))))
            yield page["value"]
            link, first = page.get("@odata.nextLink") or page.get("@nextLink"), None
            url = link and secured(urljoin(urljoin(url, page.get("@odata.context", "")), link), self.client.url)

    def _page(self, url: str, part: Part) -> Record:
        if part.status != 200:
            raise self.refusal(part)
        try:
            page = part.json()
        except ValueError:
            page = None
        if not isinstance(page, dict) or not isinstance(page.get("value"), list):
            raise Abort(f"{self.client.label('GET', url)[:300]} gave no list of records")
        return page

    def query(self, paths: Sequence[str], headers: Mapping[str, str]) -> list[Record]:
        """The records of several queries, which travel in batches."""
        firsts: list[Outcome | None] = [None]
        if len(paths) != 1:
            firsts = [*self.run([Unit([Call("GET", path, headers=headers)]) for path in paths])]
        records: list[Record] = []
        for path, first in zip(paths, firsts, strict=True):
            if isinstance(first, RecordError):
                raise first
            records += itertools.chain.from_iterable(self.pages(path, headers, first[0] if first else None))
        return records

    def run(self, units: Sequence[Unit]) -> list[Outcome]:
        """Sends a unit again only where the service says that it did not carry it out."""
        outcomes: dict[Unit, Outcome] = {}
        waits = 0
        try:
            while left := [unit for unit in units if unit not in outcomes]:
                throttled, before = [], len(outcomes)
                for unit, parts in self._answers(left):
                    bad = None if isinstance(parts, RecordError) else next((p for p in parts if p.status >= 300), None)
                    if bad is None:
                        outcomes[unit] = parts
                    elif bad.status == 429:
                        throttled.append(bad)
                    else:
                        outcomes[unit] = self.refusal(bad)
                if throttled:
                    waits = 1 if len(outcomes) > before else waits + 1
                    self._wait(throttled[-1], waits)
        except Unreachable as error:
            if any(unit.calls[0].method != "GET" and isinstance(got, list) for unit, got in outcomes.items()):
                raise InDoubt(f"{error.message}, after part of the write was stored", error.remedy) from None
            raise
        return [outcomes[unit] for unit in units]

    def _wait(self, part: Part, waits: int) -> None:
        seconds = retry_after(part.headers.get("retry-after"))
        seconds = 0.25 * 2**waits if seconds is None else seconds
        if waits > MOST_REFUSALS or seconds > LONGEST_WAIT:
            raise Unreachable(f"the service goes on throttling: {self.refusal(part).message}")
        time.sleep(seconds)

    def _answers(self, units: list[Unit]) -> list[tuple[Unit, Outcome]]:
        """Sends as many of `units` as go in one request, and gives those that were answered."""
        first = units[0]
        if not first.atomic and len(units) == 1:
            return [(first, [self.single(first.calls[0])])]
        if not self._batches:
            if len(first.calls) > 1:
                message = "this change takes several requests, and the service has no $batch to store them as one"
                return [(first, RecordError(message, "Sync the related records in a step of their own.", final=True))]
            return [(first, [self.single(first.calls[0])])]
        totals = itertools.accumulate(len(unit.calls) for unit in units)
        units = units[: max(1, sum(total <= MOST_CALLS for total in totals))]
        reads = first.calls[0].method == "GET"
        # Headers such as Dataverse's MSCRM.* ones count only on the calls themselves.
        own = {name: value for name, value in self.client.headers.items() if name.lower() != "authorization"}
        kind, body = pack(units, self.client.address, own | _HEADERS)
        if len(body) > _MOST_BYTES and len(units) > 1:
            return self._answers(units[: len(units) // 2])
        headers = {**_HEADERS, "Content-Type": kind, "Prefer": "odata.continue-on-error"}
        if not self.metadata.dataverse:
            headers["Accept"] = "multipart/mixed"
        reply = self._send("POST", "$batch", headers, body, reads)
        if reply.status >= 300 and not reply.headers.get("content-type", "").startswith("multipart/"):
            return self._refused_whole(units, reply)
        return list(zip(units, self._checked(units, reply, Unreachable if reads else InDoubt), strict=False))

    def _refused_whole(self, units: list[Unit], reply: Reply) -> list[tuple[Unit, Outcome]]:
        if reply.status in (403, 404, 405, 501):
            self._batches = False
            return []
        if len(units) > 1:  # some services take fewer calls, and one call that cannot be parsed fails them all
            return self._answers(units[: len(units) // 2])
        return [(units[0], self.refusal(_as_part(reply)))]

    def _checked(self, units: list[Unit], reply: Reply, doubt: type[Unreachable]) -> list[list[Part]]:
        breakdowns = (502, 503, 504) if doubt is InDoubt else (500, 502, 503, 504)
        try:
            answers = unpack(reply.headers.get("content-type", ""), reply.content)
            # A service that does not know `continue-on-error` stops at the first failure. Nothing else ends it early.
            stopped = answers and any(part.status >= 400 for part in answers[-1])
            if len(answers) > len(units) or (len(answers) < len(units) and not stopped):
                raise ValueError(f"it has {len(answers)} parts for {len(units)} requests")
            for unit, parts in zip(units, answers, strict=False):
                if late := next((part for part in parts if part.status in breakdowns), None):
                    raise doubt(self.refusal(late).message)
                if len(parts) != len(unit.calls) and not (len(parts) == 1 and parts[0].status >= 400):
                    raise ValueError("a change set was answered only in part")
                if all(part.number.isdecimal() for part in parts):  # a change set may be answered in any order
                    order = {str(call.number): n for n, call in enumerate(unit.calls)}
                    parts.sort(key=lambda part: order.get(part.number, 0))
        except ValueError as error:
            raise doubt(f"the answer to a $batch cannot be read: {error}") from None
        return answers

    def single(self, call: Call) -> Part:
        headers = {**_HEADERS, **call.headers}
        if call.body is None:
            return _as_part(self._send(call.method, call.path, headers))
        headers["Content-Type"] = "application/json"
        return _as_part(self._send(call.method, call.path, headers, jsontext.dumps(call.body)))

    def _send(
        self, method: str, path: str, headers: Mapping[str, str], content: bytes | None = None, reads: bool = False
    ) -> Reply:
        reads = reads or method == "GET"
        send = partial(self.client.send, method, path, content=content, timeout=self.settings.timeout, repeatable=reads)
        reply = send(headers={**headers, **self._csrf})
        if _lacks_csrf_token(reply):
            self._fetch_csrf_token()
            if _lacks_csrf_token(reply := send(headers={**headers, **self._csrf})):
                raise Abort("the service refuses its own CSRF token", "Check that no proxy drops its cookies.")
        if reply.status == 401:
            raise refused_login(failure(reply, method))
        if reply.status in (408, 429) or (reply.status >= 500 and reply.status != 501 and not _is_verdict(reply, path)):
            self.client.heed(reply)
            turned_away = reply.status < 500 or (reply.status == 503 and "retry-after" in reply.headers)
            raise (Unreachable if reads or turned_away else InDoubt)(failure(reply, method).message)
        return reply

    def _fetch_csrf_token(self) -> None:
        """SAP's services take a POST only with a token of the session, whose cookies the client keeps."""
        headers = {**_HEADERS, _CSRF: "Fetch"}
        reply = self.client.send("GET", "/", headers=headers, timeout=self.settings.timeout, repeatable=True)
        if _CSRF not in reply.headers:
            problem = f"the service asks for a CSRF token and gives none (HTTP {reply.status})"
            raise (Unreachable if reply.status >= 500 else Abort)(problem)
        self._csrf = {_CSRF: reply.headers[_CSRF]}

    def refusal(self, part: Part) -> RecordError:
        """The service's own words."""
        error = _error_in(part.content)
        details = [one for one in error.get("details") or () if isinstance(one, dict)]
        said = [one["message"] for one in (error, *details) if isinstance(one.get("message"), str)]
        text = self.client.host.secrets.mask(" ".join(dict.fromkeys(said)) or part.content.decode(errors="replace"))
        text = "".join(filter(str.isprintable, " ".join(text.split())))[:1000]
        field = target if isinstance(target := error.get("target"), str) and target else None
        message = f"{text or 'the service gave no reason'} (HTTP {part.status})"
        return RecordError(message, field=field, source="odata", code=part.status, details=error.get("code"))


def _as_part(reply: Reply) -> Part:
    return Part(reply.status, dict(reply.headers), reply.content)


def _lacks_csrf_token(reply: Reply) -> bool:
    return reply.status == 403 and reply.headers.get(_CSRF, "").lower() == "required"


def _is_verdict(reply: Reply, path: str) -> bool:
    """Whether a 500 is the service's word on one write, and not a breakdown."""
    if reply.status != 500:
        return False
    if path == "$batch":
        return bool(reply.headers.get("content-type", "").startswith("multipart/"))
    return reply.response.request.method != "GET" and bool(_error_in(reply.content))


def _error_in(content: bytes) -> dict[str, Any]:
    try:
        body = jsontext.loads(content)
    except ValueError:
        return {}
    return error if isinstance(body, dict) and isinstance(error := body.get("error"), dict) else {}
