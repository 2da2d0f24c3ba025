"""Which of many texts contain which of many parts, without trying every pair."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def containing(parts: set[str], texts: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    """For each part that occurs, what goes with the texts that hold it, in their order."""
    sizes = set(map(len, parts))
    found: dict[str, list[T]] = {}
    for text, thing in texts:
        if len(text) * len(sizes) < len(parts):
            pieces = (text[at : at + size] for size in sizes for at in range(len(text) - size + 1))
            held: Iterable[str] = parts.intersection(pieces)
        else:
            held = filter(text.__contains__, parts)
        for part in held:
            found.setdefault(part, []).append(thing)
    return found
