"""Failures grouped by what caused them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from fieldwright.store.browsing import Complaint

# What differs from row to row in one message: values in quotes, positions such as parts.csv:7, and numbers.
_PARTICULAR = re.compile(r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\(.*?\)=\(.*\)|\S+:\d+|(?<!\w)-?\d[\w.,:-]*""")


@dataclass
class Cause:
    """Failures of one step and field whose messages differ only in the values that they quote."""

    first: Complaint
    numbers: list[int] = field(default_factory=list)  # of the failures, in the store
    messages: Counter[str] = field(default_factory=Counter)

    @property
    def message(self) -> str:
        """With an ellipsis for each part that varies."""
        varying = iter(self._varying)
        return _PARTICULAR.sub(lambda found: "…" if next(varying) else found[0], self.first.message)

    def values(self, most: int) -> list[tuple[str, int]]:
        """What the ellipses most often stand for."""
        varying = self._varying
        return [
            (
                ", ".join(part for part, varies in zip(_PARTICULAR.findall(message), varying, strict=True) if varies),
                count,
            )
            for message, count in (self.messages.most_common(most) if any(varying) else ())
        ]

    @cached_property
    def _varying(self) -> list[bool]:
        return [len(set(parts)) > 1 for parts in zip(*map(_PARTICULAR.findall, self.messages), strict=True)]


def by_cause(complaints: Iterable[tuple[int, Complaint]]) -> list[Cause]:
    """The most frequent first."""
    causes: dict[tuple[object, ...], Cause] = {}
    wording = lru_cache(10_000)(lambda message: tuple(_PARTICULAR.split(message)))
    for number, one in complaints:
        kind = one.flow, one.step, one.field, one.where, wording(one.message)
        cause = causes.get(kind) or causes.setdefault(kind, Cause(one))
        cause.numbers.append(number)
        cause.messages[one.message] += 1
    return sorted(causes.values(), key=lambda cause: -len(cause.numbers))
