"""The pace of one connector's requests, shared by all its threads."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from fieldwright.ports import Pace
from fieldwright.records.errors import Unreachable

_EPOCH = 1e9  # more seconds than this count from 1970


class Throttle:
    def __init__(self, per_second: float | None, shared: Pace | None = None) -> None:
        self._shared = shared
        self._gap = 1 / per_second if per_second else 0.0
        self._next = 0.0
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def wait(self) -> None:
        """Returns when the next request may go."""
        while not self._closed.is_set():
            with self._lock:
                now = time.monotonic()
                if (delay := self._next - now) <= 0:
                    self._next = now + self._gap
            if delay <= 0 and (delay := self._turn()) <= 0:
                return
            self._closed.wait(delay)
        raise Unreachable("the connector was closed before the request was sent")

    def _turn(self) -> float:
        """Waits for a turn among all workers. Gives the seconds for which they have been told to pause."""
        if self._shared is None:
            return 0
        if self._gap and self._closed.wait(self._shared.reserve(self._gap)):
            return self._gap
        return self._shared.paused()

    def pause(self, seconds: float) -> None:
        if self._shared and seconds:
            self._shared.pause(seconds)
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)

    def close(self) -> None:
        self._closed.set()


def retry_after(header: str | None) -> float | None:
    """The seconds that a `Retry-After` header asks for, as a number or as a date."""
    if not header:
        return None
    if header.replace(".", "", 1).isdecimal():
        return float(header)
    moment = parsedate_tz(header)
    return None if moment is None else max(0.0, mktime_tz(moment) - time.time())


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """`Retry-After`, or else the time until a rate limit's reset, which some give as seconds and some as a moment."""
    if (seconds := retry_after(headers.get("retry-after"))) is not None:
        return seconds
    for prefix in ("ratelimit", "x-ratelimit", "x-rate-limit"):
        # With requests left, another limit has struck than the one that these headers describe.
        if headers.get(f"{prefix}-remaining", "0") == "0" and (reset := retry_after(headers.get(f"{prefix}-reset"))):
            if reset > _EPOCH:
                reset = (reset / 1000 if reset > 1000 * _EPOCH else reset) - time.time()
            return reset if reset > 0 else None
    return None
