"""Addresses and their queries, edited so that the rest of what a server wrote stays as it was written."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote_plus, urlsplit

from fieldwright.records.values import as_text

Params = Mapping[str, Any] | Iterable[tuple[str, Any]]


def query_text(params: Params | None) -> str:
    """Percent-encoded. A list repeats its name, and null is left out."""
    return "&".join(
        f"{quote(name, safe='$')}={quote(as_text(item), safe='')}"
        for name, value in (params.items() if isinstance(params, Mapping) else params or ())
        for item in (value if isinstance(value, list | tuple) else (value,))
        if item is not None
    )


def with_query(url: str, query: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def with_params(url: str, params: Mapping[str, Any]) -> str:
    """`url` with these parameters in place of any that have their names."""
    start, _, query = url.partition("#")[0].partition("?")
    kept = [pair for pair in query.split("&") if pair and unquote_plus(pair.partition("=")[0]) not in params]
    return with_query(with_query(start, "&".join(kept)), query_text(params))


def secured(link: str, root: str) -> str:
    """A server behind a proxy that ends TLS often writes its own links with `http`."""
    plain = f"http://{urlsplit(root).netloc}/"
    return f"https{link.removeprefix('http')}" if root.startswith("https:") and link.startswith(plain) else link
