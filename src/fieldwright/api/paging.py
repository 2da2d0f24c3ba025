"""One page of a long list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
SIZE = 50


class Page(Generic[T]):
    """`fetch(start, size)` gives its items. Pages count from 1, and a number past either end is that end."""

    def __init__(self, total: int, number: int, fetch: Callable[[int, int], Sequence[T]], size: int = SIZE) -> None:
        self.total, self.last = total, max(1, -(-total // size))
        self.number = min(max(number, 1), self.last)
        self.start = (self.number - 1) * size
        self.items = fetch(self.start, size)


def page_of(items: Sequence[T], number: int, size: int = SIZE) -> Page[T]:
    return Page(len(items), number, lambda start, size: items[start : start + size], size)
