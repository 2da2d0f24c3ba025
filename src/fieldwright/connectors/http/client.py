"""The HTTP client of every web connector: auth, cookies, redirects, throttling and masking. Safe from any thread."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import httpx2

from fieldwright.connectors.http.credentials import Spotter, basic
from fieldwright.connectors.http.settings import ClientSettings
from fieldwright.connectors.http.throttle import Throttle, asked_wait, retry_after
from fieldwright.connectors.http.urls import Params, query_text, with_query
from fieldwright.connectors.http.wire import Wire, origin_of
from fieldwright.ports import Host
from fieldwright.records import jsontext
from fieldwright.records.errors import Abort, InDoubt, RecordError, Unreachable

READS = frozenset({"GET", "HEAD", "OPTIONS"})
MOST_REDIRECTS = 10
MOST_REFUSALS = 5  # 429s that are waited out while no other request gets through either
LONGEST_WAIT = 300.0  # seconds; Dataverse's throttling window is five minutes
_EXCERPT = 1000
_PLAIN_HEADERS = {"User-Agent": "fieldwright", "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}
_parsed = lru_cache(64)(httpx2.URL)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(slots=True)
class Reply:
    status: int
    headers: httpx2.Headers  # names in any case
    content: bytes
    url: str  # after redirects, and without what the auth added
    response: httpx2.Response
    client: Client

    def json(self) -> Any:
        """Exact to the last digit. Raises `ValueError`."""
        return jsontext.loads(self.text.removeprefix("\ufeff") if not self.content.isascii() else self.content)

    def json_or_none(self) -> Any:
        try:
            return self.json()
        except ValueError:
            return None

    @property
    def text(self) -> str:
        return self.content.decode(self.response.encoding or "utf-8")

    def excerpt(self) -> str:
        """The start of the body, fit to be shown: masked before it is cut."""
        self.client.spotter.look(self.response.request.headers, shown=True)
        start = self.content[: 100 * _EXCERPT].decode(self.response.encoding or "utf-8", "replace")
        text = self.client.host.secrets.mask(start).strip()
        return text if len(text) <= _EXCERPT else text[:_EXCERPT] + " ..."


class Auth:
    """Signs requests to the root URL's origin. Called from any thread."""

    def sign(self, request: httpx2.Request, client: Client) -> object:
        """Adds the credentials, and gives whatever `renew` needs to recognise them."""

    def renew(self, refused: object, client: Client) -> bool:
        """Called after a 401. True when signing again would use other credentials."""
        return False


class HeaderAuth(Auth):
    def __init__(self, name: str, value: str) -> None:
        self.name, self.value = name, value.strip()
        if not (self.value.isascii() and self.value.isprintable()):
            problem = f"the credential for the {name} header holds a line break or a character outside ASCII"
            raise Abort(problem, "Copy it again.")

    def sign(self, request: httpx2.Request, client: Client) -> None:
        request.headers[self.name] = self.value


@dataclass(slots=True)
class _Hop:
    method: str
    url: str
    headers: Mapping[str, str]
    cookies: Mapping[str, str]
    body: dict[str, Any]
    timeout: float
    repeatable: bool
    save_to: Path | None


class Client:
    def __init__(self, settings: ClientSettings, host: Host, auth: Auth | None = None) -> None:
        self.host = host
        self.spotter = Spotter(host.secrets)
        self._wire = Wire(settings, host.folder)
        self._start(settings.url, settings.headers, auth, settings.rate_limit)
        if settings.proxy and (proxy := urlsplit(settings.proxy.get_secret_value())).username:
            basic(unquote(proxy.username), unquote(proxy.password or ""), host.secrets)

    def _start(self, url: str, headers: Mapping[str, str], auth: Auth | None, rate_limit: float | None) -> None:
        root = urlsplit(url)
        self.url = f"{root.scheme}://{root.netloc.rpartition('@')[2]}{root.path}"
        if root.username:
            login = basic(unquote(root.username), unquote(root.password or ""), self.host.secrets)
            auth = auth or HeaderAuth("Authorization", login)
        self._auth, self._query, self.headers = auth, root.query, headers
        self._origin = origin_of(httpx2.URL(self.url))
        self._throttle = Throttle(rate_limit, self.host.pace(self.url))
        self._cookies = httpx2.Cookies()
        self._has_cookies = False
        self._answered = 0
        self.spotter.look(headers)
        self.spotter.look(dict(parse_qsl(root.query)))

    def elsewhere(self, url: str) -> Client:
        """A client for a token endpoint: the same proxy and TLS settings, and none of the credentials."""
        other = copy.copy(self)
        other._start(url, {}, None, None)
        return other

    def address(self, path: str, params: Params | None = None) -> str:
        """`path`, already percent-encoded, below the root URL. A whole URL is taken as it is."""
        if path.startswith(("http://", "https://")):
            return with_query(path, query_text(params))
        url = f"{self.url.rstrip('/')}/{path.lstrip('/')}" if path and path[0] != "?" else self.url + path
        return with_query(with_query(url, self._query), query_text(params))

    def send(
        self,
        method: str,
        path: str,
        *,
        params: Params | None = None,
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
        timeout: float = 120,
        repeatable: bool,
        cookies: Mapping[str, str] | None = None,
        multipart: list[tuple[str, Any]] | None = None,
        save_to: Path | None = None,
    ) -> Reply:
        """Gives the reply, whatever its status. Waits out a 429, and renews a refused token once.

        Raises `Unreachable` when nothing was sent or the call is `repeatable`, else `InDoubt`; `Abort` when TLS
        or a login fails; and `RecordError` for a request that cannot be made or a read that is too large.
        """
        body: dict[str, Any] = {"files": multipart} if multipart else {} if content is None else {"content": content}
        hop = _Hop(method, self.address(path, params), headers or {}, cookies or {}, body, timeout, repeatable, save_to)
        reply = self._settled(hop)
        for _ in range(MOST_REDIRECTS):
            if not reply.response.has_redirect_location or (following := self._redirected(hop, reply)) is None:
                break
            reply = self._settled(following) if following.repeatable == repeatable else self._result(hop, following)
            hop = following
        return reply

    def close(self) -> None:
        self._throttle.close()
        self._wire.close()

    def cookies(self) -> list[dict[str, Any]]:
        """For `take_cookies` of a client in another process."""
        return [{k.lstrip("_"): v for k, v in vars(cookie).items()} for cookie in self._cookies.jar]

    def take_cookies(self, cookies: list[dict[str, Any]]) -> None:
        from http.cookiejar import Cookie

        for cookie in cookies:
            self._cookies.jar.set_cookie(Cookie(**cookie))
            self._has_cookies = True

    def owns(self, url: str) -> bool:
        """Whether credentials go with a request to this address."""
        try:
            return self._is_home(httpx2.URL(url))
        except httpx2.InvalidURL:
            return False

    def heed(self, reply: Reply) -> None:
        """Holds all requests for as long as a reply's `Retry-After` asks, within reason."""
        self._throttle.pause(min(retry_after(reply.headers.get("retry-after")) or 0, LONGEST_WAIT))

    def label(self, method: str, url: str) -> str:
        return self.host.secrets.mask(f"{method} {url}")

    def _result(self, write: _Hop, look: _Hop) -> Reply:
        """Fetches what a write's 303 points to. The write is done by then, so no failure may read as a refusal."""
        try:
            reply = self._settled(look)
            if reply.status < 400:
                return reply
            problem = f"it answered {reply.status}"
        except (Unreachable, RecordError) as error:
            problem = error.message
        raise InDoubt(f"{self.label(write.method, write.url)} was taken, but its result could not be read: {problem}")

    def _redirected(self, hop: _Hop, reply: Reply) -> _Hop | None:
        try:
            target = httpx2.URL(reply.url).join(reply.headers["location"])
        except (httpx2.InvalidURL, ValueError):
            return None
        if target.scheme not in ("https", self._origin[0]):
            return None
        if reply.status == 303 and hop.method != "HEAD":
            headers = {name: value for name, value in hop.headers.items() if name.lower() != "content-type"}
            return replace(hop, method="GET", url=str(target), headers=headers, body={}, repeatable=True)
        # Browsers turn a redirected POST into a GET, which would report a write that never happened. And a body may
        # hold a password, so it stays with its origin.
        if (hop.method in READS and not hop.body) or (reply.status in (307, 308) and self._is_home(target)):
            return replace(hop, url=str(target))
        return None

    def _is_home(self, url: httpx2.URL) -> bool:
        origin = origin_of(url)
        return origin == self._origin or (origin == ("https", self._origin[1], None) and self._origin[2] is None)

    def _settled(self, hop: _Hop) -> Reply:
        renewed, refusals, answered = False, 0, self._answered
        label = self.label(hop.method, hop.url)
        while True:
            self._throttle.wait()
            request, home = self._request(hop, label)
            signed = self._auth.sign(request, self) if self._auth and home else None
            response, content = self._wire.exchange(request, label, hop.repeatable, hop.save_to)
            status = response.status_code
            if home and "set-cookie" in response.headers:
                self._keep_cookies(response)
            if status == 429:
                refusals, answered = (refusals + 1 if answered == self._answered else 1), self._answered
                wait = asked_wait(response.headers)
                wait = 0.25 * 2**refusals if wait is None else wait
                if refusals <= MOST_REFUSALS and wait <= LONGEST_WAIT:
                    self._throttle.pause(wait)
                    renewed = False  # the token may not outlive the wait
                    continue
            elif status == 401 and home and not renewed and self._auth and self._auth.renew(signed, self):
                renewed = True
                continue
            else:
                self._answered += 1
            return Reply(status, response.headers, content, hop.url, response, self)

    def _request(self, hop: _Hop, label: str) -> tuple[httpx2.Request, bool]:
        try:
            url = _parsed(hop.url)
        except httpx2.InvalidURL as error:
            raise RecordError(f"{label[:200]} is not a valid address: {error}", source="http", final=True) from None
        headers = {name.lower(): (name, value) for name, value in _PLAIN_HEADERS.items()}
        if home := self._is_home(url):
            self.spotter.look(hop.headers)
            for given in (self.headers, hop.headers):
                headers.update((name.lower(), checked_header(name, value)) for name, value in given.items())
        else:
            harmless = (name for name in hop.headers if name.lower() in ("accept", "content-type"))
            headers.update((name.lower(), checked_header(name, hop.headers[name])) for name in harmless)
            # A server may copy its own query, key and all, into a link.
            if self.host.secrets.within(url.query):
                pairs = [pair for pair in url.query.split(b"&") if not self.host.secrets.within(pair)]
                url = url.copy_with(query=b"&".join(pairs) or None)
        if "files" in hop.body:  # its type names the boundary
            headers.pop("content-type", None)
        timeout = dict.fromkeys(("connect", "read", "write", "pool"), hop.timeout)
        raw = [(name.encode(), value.encode()) for name, value in headers.values()]
        request = httpx2.Request(hop.method, url, headers=raw, extensions={"timeout": timeout}, **hop.body)
        if home and (self._has_cookies or hop.cookies):
            self._add_cookies(request, hop.cookies)
        return request, home

    def _keep_cookies(self, response: httpx2.Response) -> None:
        self._cookies.extract_cookies(response)
        self._has_cookies = True
        for cookie in response.headers.get_list("set-cookie"):
            self.spotter.look({"Set-Cookie": cookie})

    def _add_cookies(self, request: httpx2.Request, given: Mapping[str, str]) -> None:
        typed = request.headers.pop("cookie", "")
        self._cookies.set_cookie_header(request)
        pairs = (pair.strip().partition("=") for pair in f"{request.headers.get('cookie', '')};{typed}".split(";"))
        cookies = {name: value for name, _, value in pairs if name}
        for name, value in given.items():  # RFC 6265 has no escaping; percent signs are the custom
            cookies[checked_header(name, value)[0]] = quote(value, safe="!#$%&'()*+/:<=>?@[]^`{|}")
        if cookies:
            request.headers["Cookie"] = header = "; ".join(f"{name}={value}" for name, value in cookies.items())
            self.spotter.look({"Cookie": header})


def checked_header(name: str, value: str) -> tuple[str, str]:
    if not _HEADER_NAME.fullmatch(name):
        raise RecordError(f"{name!r} cannot be the name of a header or cookie", source="http", final=True)
    if _CONTROL.search(value):
        problem = f"the value for {name} holds a line break or another control character"
        raise RecordError(problem, "Correct it, or send it in the body.", source="http", final=True)
    return name, value.strip(" \t")
