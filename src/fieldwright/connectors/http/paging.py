"""From one page to the next, and the checks that no page is missed or read twice."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Literal, Self
from urllib.parse import urljoin, urlsplit

from pydantic import Field, model_validator

from fieldwright.connectors.http.call import Call
from fieldwright.connectors.http.client import Client, Reply
from fieldwright.connectors.http.signposts import NO, at, counts_pages, next_link, sign_of_more
from fieldwright.connectors.http.urls import secured, with_params
from fieldwright.records import paths
from fieldwright.records.errors import Abort
from fieldwright.records.names import suggest
from fieldwright.records.settings import Settings
from fieldwright.records.values import ABSENT, Record, as_text, is_blank, show

_COUNTER = re.compile(r"(?:page(?:_?n[a-z]*)?|offset|skip|start)(?:\]|%5D)?[=/]\d+\b", re.I)


class PagingSettings(Settings):
    type: Literal["link", "next_url", "cursor", "offset", "page"] | None = Field(
        None, description="What leads to the next page. Leave it out beside `next_page`."
    )
    next: str | None = Field(None, description="The path of the next URL or cursor in the answer.")
    param: str | None = Field(None, description="The parameter for the cursor, offset or page. By default the type.")
    first: int | str | None = Field(None, description="Its first value. By default none, 0 and 1.")
    size: int | None = Field(None, gt=0, description="How many records to ask for on each page.")
    size_param: str = Field("limit", description="The parameter for `size`.")
    place: Literal["query", "body"] = Field("query", alias="in", description="Where these parameters go.")
    more: str | None = Field(None, description="The path of a flag that is false on the last page.")
    total: str | None = Field(None, description="The path of the number of records. Reading fewer aborts the run.")
    total_pages: str | None = Field(None, description="The path of the number of pages.")
    max_pages: int = Field(100_000, gt=0, description="Needing more pages than this aborts the run.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.type in ("next_url", "cursor") and not self.next:
            raise ValueError(f"type {self.type} needs next, the path in the answer that leads on")
        if self.type in ("offset", "page") and not as_text(self.first or 0).isdecimal():
            raise ValueError("first must be a whole number")
        if self.total and counts_pages(self.total):
            raise ValueError(f"total is the number of records. Write total_pages: {self.total}")
        return self


class Pager:
    """One reading of all pages."""

    def __init__(self, settings: PagingSettings, client: Client, call: Call) -> None:
        self.number = 1
        self._settings, self._client = settings, client
        self._param = settings.param or str(settings.type)
        self._count = 0
        self._totals: list[int] = []
        self._asked: set[int] = set()
        self._contents: set[int] = set()
        self._last_rows: list[Any] = []
        self._shape: type | None = None
        self._counted = settings.type in ("offset", "page")
        self._first = settings.first
        if self._counted:
            self._first = int(settings.type == "page" if settings.first is None else settings.first)
        params = {self._param: self._first, settings.size_param: settings.size}
        self.call = self._with(call, {name: value for name, value in params.items() if value is not None})

    def advance(self, reply: Reply, body: Any, rows: list[Any], coded: Any = None) -> bool:
        """Takes a page, and moves `call` on if there is another. `coded` is what `next_page` gave."""
        settings, content = self._settings, hash(reply.content)
        if rows and (content in self._contents or rows == self._last_rows):
            raise self._stuck(f"page {self.number}, {self._label(self.call)}, repeats an earlier page")
        self._check_shape(reply, body)
        self._contents.add(content)
        self._asked.add(hash((self.call.url, self.call.content)))
        self._count, self._last_rows = self._count + len(rows), rows
        if settings.total and (rows or self.number == 1):  # past the end, some servers state 0
            total = self._number("total", self._stated("total", reply, body, bool(rows)))
            self._totals += [] if total is None else [total]
        more = self._stated("more", reply, body, bool(rows)) if settings.more else ABSENT
        promised = None if more is ABSENT else as_text(more).lower() not in NO
        if promised is None and settings.total_pages:
            pages = self._number("total_pages", self._stated("total_pages", reply, body, bool(rows)))
            promised = None if pages is None else self.number < pages
        following = None if promised is False else self._following(reply, body, rows, coded)
        if following is None:
            self._check_whole(bool(promised))
            return False
        if hash((following.url, following.content)) in self._asked:
            raise self._stuck(f"page {self.number} leads to {self._label(following)}, which was read already")
        if self.number >= settings.max_pages:
            raise Abort(f"there are more than {self.number:,} pages", "If that is right, raise paginate.max_pages.")
        if following.content and not self._client.owns(following.url) and self._client.owns(self.call.url):
            raise Abort(f"page {self.number} leads to another origin, {following.url}, where the body is not sent")
        self.call, self.number = following, self.number + 1
        return True

    def _following(self, reply: Reply, body: Any, rows: list[Any], coded: Any) -> Call | None:
        kind = self._settings.type
        if self._counted:
            # A short page is no end: many servers give fewer records than were asked for.
            if not rows or self._is_complete(reply, body, rows):
                return None
            step = self._count if kind == "offset" else self.number
            return self._with(self.call, {self._param: int(self._first or 0) + step})
        found: Any
        if kind is None:
            found = coded
        else:
            found = (next_link(reply) or ABSENT) if kind == "link" else at(str(self._settings.next), reply, body)
            if found is ABSENT and self.number == 1:
                self._check_single(reply, body, rows)
        if is_blank(found) or found is False:
            return None
        if kind == "cursor" or (kind is None and isinstance(found, dict)):
            following = self._with(self.call, {self._param: found} if kind else found)
        elif isinstance(found, str):
            following = replace(self.call, url=self._resolved(found, reply.url))
        else:
            raise Abort(f"page {self.number} leads to {show(found, 60)}, which is not a URL")
        return None if kind is None and not rows and self._only_counts_on(following, reply) else following

    def _is_complete(self, reply: Reply, body: Any, rows: list[Any]) -> bool:
        """A total that has been passed, or that the answer belies, is an estimate or one page's count."""
        if self._settings.more or not self._totals or self._count != max(self._totals):
            return False
        return self.number > 1 or sign_of_more(reply, body, rows) is None

    def _only_counts_on(self, following: Call, reply: Reply) -> bool:
        """Code that adds one to a page number never ends by itself. A link that the server gave may lead further."""
        counters = _COUNTER.findall(following.url)
        given = reply.text + reply.headers.get("link", "")
        same_otherwise = _COUNTER.sub("", following.url) == _COUNTER.sub("", self.call.url)
        trusted = self._settings.more or self._settings.total_pages or any(one in given for one in counters)
        return bool(counters) and same_otherwise and not trusted

    def _check_single(self, reply: Reply, body: Any, rows: list[Any]) -> None:
        """Many APIs leave the way on out of their last page, so a wrong one would look like a single page."""
        settings = self._settings
        if settings.total or settings.more or settings.total_pages:
            return
        if sign := sign_of_more(reply, body, rows, (settings.next or "").rpartition(".")[2]):
            if settings.next:
                problem = f"paginate.next is {settings.next!r}, which the first page does not have"
                raise Abort(problem, f"Did you mean {sign!r}? If not, set paginate.total or paginate.more.")
            problem = f"{self._label(self.call)} has no next link, but its {sign!r} says that there are more pages"
            raise Abort(problem, "Set paginate to the way this API pages: next_url, cursor, offset or page.")

    def _check_shape(self, reply: Reply, body: Any) -> None:
        """Some servers send an error, or nothing, with status 200."""
        self._shape = self._shape or type(body)
        missing = body is None and reply.status != 204 and not self._counted
        if (body or missing) and not isinstance(body, self._shape):
            unlike = f"page {self.number}, {self._label(self.call)}, is not like the first"
            raise Abort(f"{unlike}: {reply.excerpt()[:300] or 'it is empty'}", "Run again when the API is well.")

    def _resolved(self, link: str, current: str) -> str:
        root = urlsplit(self._client.url)
        if self._settings.type is None:  # code often leaves out the scheme, or writes what `path` would
            if link.startswith(f"{root.netloc}/"):
                link = f"{root.scheme}://{link}"
            elif link.startswith("/") and not link.startswith(("//", root.path)):
                link = self._client.address(link)
        try:
            url = urljoin(current, link)
        except ValueError:
            url = ""
        if not url.startswith(("https://", "http://")):
            raise Abort(f"page {self.number} leads to {show(link)}, which is not a web address")
        return secured(url, self._client.url)

    def _with(self, call: Call, params: Record) -> Call:
        if not params:
            return call
        in_variables = call.kind == "graphql" and call.value is not None
        if self._settings.place == "query" and not in_variables:
            return replace(call, url=with_params(call.url, params))
        if not isinstance(call.value, dict):
            raise Abort("paginate has in: body, but the body is not a record", "Set body to code that gives a dict.")
        body = call.value
        for name, value in params.items():
            body = _put(body, ("variables",) * in_variables + paths.split(name), value)
        return call.with_body(body)

    def _stated(self, setting: str, reply: Reply, body: Any, needed: bool) -> Any:
        path = getattr(self._settings, setting)
        if (found := at(path, reply, body)) is ABSENT and needed and self.number == 1:
            hint = suggest(path, body) if isinstance(body, dict) else ""
            raise Abort(f"paginate.{setting} is {path!r}, which {self._label(self.call)} does not give", hint)
        return found

    @staticmethod
    def _number(setting: str, stated: Any) -> int | None:
        if not is_blank(stated) and not as_text(stated).isdecimal():
            raise Abort(f"paginate.{setting} points to {show(stated, 60)}, which is not a count")
        return None if is_blank(stated) else int(as_text(stated))

    def _check_whole(self, promised_more: bool) -> None:
        # When records come and go meanwhile, a cursor still misses none. An offset does.
        total = (max if self._counted else min)(self._totals, default=0)
        if self._count < total:
            remedy = "Check paginate: the API may need a first cursor. If its records were changing, run again."
            raise Abort(f"the pages held {self._count:,} records, but the API states {total:,}", remedy)
        if promised_more:
            raise Abort(f"page {self.number} says that there is more, but leads nowhere", "Check paginate.next.")

    def _label(self, call: Call) -> str:
        return self._client.label(call.method, call.url)

    @staticmethod
    def _stuck(message: str) -> Abort:
        return Abort(message, "Check the paging parameter's name. If the API flags its last page, set paginate.more.")


def _put(record: Any, path: paths.Path, value: Any) -> Any:
    return {**(record or {}), path[0]: _put((record or {}).get(path[0]), path[1:], value)} if path else value
