"""Keeping secrets out of everything that is shown or stored."""

from __future__ import annotations

import json
import threading
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "***"
SHORTEST = 4  # masking less would blot out ordinary words and digits


class Secrets:
    """The secrets known so far. Connectors add the tokens they obtain, from any thread."""

    def __init__(self) -> None:
        self._spellings: tuple[str, ...] = ()
        self._added: set[str] = set()
        self._lock = threading.Lock()

    def add(self, secret: str | None) -> None:
        if not secret or len(secret) < SHORTEST or secret in self._added:
            return
        escaped = json.dumps(secret)[1:-1]
        spellings = {secret, quote(secret, safe=""), quote_plus(secret), repr(secret)[1:-1], escaped}
        spellings |= {escaped.replace("/", "\\/"), json.dumps(secret, ensure_ascii=False)[1:-1]}
        with self._lock:
            self._spellings = tuple(sorted(spellings.union(self._spellings), key=len, reverse=True))
            self._added.add(secret)

    def copy(self) -> Secrets:
        made = Secrets()
        with self._lock:
            made._spellings, made._added = self._spellings, set(self._added)
        return made

    def known(self) -> list[str]:
        with self._lock:
            return list(self._added)

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def within(self, data: bytes) -> bool:
        return any(spelling.encode() in data for spelling in self._spellings)

    def mask(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def masked(self, value: Any) -> Any:
        """`value` with every text in it masked."""
        if not self._spellings:
            return value
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, dict):
            return {name: self.masked(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.masked(item) for item in value]
        if isinstance(value, int) and str(value) in self._added:
            return MASK
        return value
