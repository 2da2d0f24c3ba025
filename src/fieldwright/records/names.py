"""Matching a name as people type it, and suggesting the one they meant."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any
from unicodedata import normalize


def loose(name: Any) -> str:
    text = str(name).strip().casefold()
    return text if text.isascii() else normalize("NFC", text)  # a Mac may write ö as o and two dots


def match_name(name: str, names: Collection[str]) -> str | None:
    """`name` itself, else the only one of `names` that differs just in case or outer spaces."""
    if name in names:
        return name
    wanted = loose(name)
    found = [candidate for candidate in names if loose(candidate) == wanted]
    return found[0] if len(found) == 1 else None


def nearest(name: str, names: Iterable[str]) -> str | None:
    import difflib

    by_loose = {loose(candidate): candidate for candidate in names}
    swapped = [known for known in by_loose if sorted(known) == sorted(loose(name))]  # difflib rates these low
    close = swapped or difflib.get_close_matches(loose(name), by_loose, n=1, cutoff=0.6)
    return by_loose[close[0]] if close else None


def suggest(name: str, names: Iterable[str]) -> str:
    """A remedy for an unknown name: the nearest one, else the choice."""
    known = [str(candidate) for candidate in names if not str(candidate).startswith("___")]
    if close := nearest(name, known):
        return f"Did you mean {close!r}?"
    if not known:
        return ""
    return f"Choose from: {', '.join(known[:20])}{', ...' if len(known) > 20 else ''}."
