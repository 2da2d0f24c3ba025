"""One exchange with a server: connections, TLS, proxies, size limits, and whether a failed request got out."""

from __future__ import annotations

import ssl
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import httpx2

from fieldwright.connectors.http.settings import ClientSettings
from fieldwright.records.errors import IS_IT_UP, Abort, InDoubt, RecordError, Unreachable

Origin = tuple[str, str, int | None]

# Servers close idle connections after as little as 2 s (gunicorn). A write that crossed that would be in doubt.
_KEPT_SECONDS = 1.0
_SLOWEST = 1000  # bytes a second; a time-out counts only silence, so a trickle would never end
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_DROPPED = (httpx2.ReadError, httpx2.RemoteProtocolError)


class NotSent(Unreachable):
    """The request never left, so any method may be tried again."""


class TooLarge(RecordError):
    """The answer to a read is past the stated limit."""


@dataclass(slots=True)
class _Line:
    """One connection. A shared pool would scan all its connections, under a lock, twice for each request."""

    transport: httpx2.HTTPTransport
    open_until: float = 0.0


def origin_of(url: httpx2.URL) -> Origin:
    return url.scheme, url.host, url.port


class Wire:
    def __init__(self, settings: ClientSettings, folder: Path) -> None:
        self._settings = settings
        self._folder = folder
        self._idle: dict[Origin, list[_Line]] = defaultdict(list)
        self._lines: list[_Line] = []

    def exchange(
        self, request: httpx2.Request, label: str, repeatable: bool, save_to: Path | None
    ) -> tuple[httpx2.Response, bytes]:
        """The response and its body. A successful body goes to `save_to`, where that is given."""
        origin = origin_of(request.url)
        idle = self._idle[origin]
        try:
            line = idle.pop()
        except IndexError:
            line = self._new_line(origin)
        timeout = request.extensions["timeout"]["read"]
        lost = Unreachable if repeatable else InDoubt
        try:
            response = self._start(line, request, repeatable)
            try:
                content = self._body(response, timeout, save_to)
            finally:
                response.close()
            if response.extensions["network_stream"].get_extra_info("socket").fileno() >= 0:
                line.open_until = time.monotonic() + _KEPT_SECONDS
            return response, content
        except _NOT_SENT as error:
            raise _not_sent(label, error) from None
        except httpx2.LocalProtocolError as error:
            raise RecordError(f"{label} is not a valid request: {error}", source="http", final=True) from None
        except httpx2.TimeoutException:
            raise lost(f"{label} timed out after {timeout:g} s", "If the server is slow, raise timeout.") from None
        except httpx2.RequestError as error:
            raise lost(f"{label} got no complete answer: {error}") from None
        except TooLarge as error:
            message = f"the answer to {label} is {error.message}"
            if repeatable:
                raise TooLarge(message, error.remedy, source="http", final=True) from None
            raise InDoubt(message, error.remedy) from None
        finally:
            idle.append(line)

    def close(self) -> None:
        for line in self._lines:
            line.transport.close()

    def _start(self, line: _Line, request: httpx2.Request, repeatable: bool) -> httpx2.Response:
        reused, line.open_until = time.monotonic() < line.open_until, 0.0
        try:
            response = line.transport.handle_request(request)
        except _DROPPED:
            if not (reused and repeatable):
                raise
            response = line.transport.handle_request(request)  # the server had given up the kept connection
        response.request = request
        return response

    def _body(self, response: httpx2.Response, timeout: float, save_to: Path | None) -> bytes:
        if save_to is not None and response.is_success:
            with save_to.open("wb") as file:
                self._pour(response, file.write, timeout, "max_download_mb")
            return b""
        chunks: list[bytes] = []
        self._pour(response, chunks.append, timeout, "max_response_mb")
        return b"".join(chunks)

    def _pour(self, response: httpx2.Response, write: Callable[[bytes], object], timeout: float, setting: str) -> None:
        megabytes = getattr(self._settings, setting)
        stated = 0 if response.request.method == "HEAD" else int(response.headers.get("content-length", 0))
        size, deadline = 0, time.monotonic() + timeout
        if stated <= megabytes * 1e6:
            for chunk in response.iter_bytes():
                size += len(chunk)
                if size > megabytes * 1e6:
                    break
                if time.monotonic() > deadline + size / _SLOWEST:
                    raise httpx2.ReadTimeout("")
                write(chunk)
            else:
                return
        raise TooLarge(f"larger than {megabytes:g} MB", f"Ask for less at a time, or raise the connector's {setting}.")

    def _new_line(self, origin: Origin) -> _Line:
        scheme, host, _ = origin
        if self._settings.proxy:
            proxy: str | None = self._settings.proxy.get_secret_value()
        else:
            proxy = None if urllib.request.proxy_bypass(host) else urllib.request.getproxies().get(scheme)
        limits = httpx2.Limits(max_connections=1, keepalive_expiry=_KEPT_SECONDS)
        # Loading the system's certificates takes 20 ms, which plain HTTP can save.
        tls = self._tls if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        proxy = f"http://{proxy}" if proxy and "://" not in proxy else proxy
        line = _Line(httpx2.HTTPTransport(verify=tls, limits=limits, proxy=proxy))
        self._lines.append(line)
        return line

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        settings, reading = self._settings, "ca_file"
        try:
            if settings.ca_file and settings.verify:
                context = ssl.create_default_context(cafile=self._folder / settings.ca_file)
            else:
                context = httpx2.create_ssl_context(settings.verify)
            if settings.client_certificate:
                reading = "client_certificate"
                context.load_cert_chain(self._folder / settings.client_certificate, password="")
        except OSError as error:
            message = f"cannot read {reading} {getattr(settings, reading)!r}: {error.strerror}"
            raise Abort(message, "Name a PEM file that needs no passphrase.") from None
        return context


def _not_sent(label: str, error: Exception) -> Abort:
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        remedy = "If the server uses a private certificate authority, name its PEM file in ca_file."
        return Abort(f"{label}: the server's TLS certificate is not trusted ({cause.verify_message})", remedy)
    if cause is not None and not isinstance(cause, ssl.SSLEOFError):
        return Abort(f"{label}: TLS failed ({cause})", "Check the url's scheme and port.")
    through = " through the proxy" if isinstance(error, httpx2.ProxyError) else ""
    return NotSent(f"{label} could not connect{through}: {error}", IS_IT_UP)
