"""Failures grouped by what caused them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import compress

from fieldwright.store.browsing import Complaint

# What differs from row to row in one message.
_PARTICULAR = re.compile(
    r"""(?<!\w)(
        '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*"  # a value
        | \([^()]*\)=\(.*\)                    # a key, as PostgreSQL names it
        | (?<!\S)[^\s:]++:\d+                  # a position
        | -?\d[\w.,:-]*                        # a number or a date
    )""",
    re.VERBOSE,
)


@dataclass
class Cause:
    """Failures of one step and field whose messages differ only in the values that they quote."""

    first: Complaint
    numbers: list[int] = field(default_factory=list)  # of the failures, in the store
    variants: Counter[tuple[str, ...]] = field(default_factory=Counter)  # the values in each different message

    @property
    def message(self) -> str:
        """With an ellipsis for each part that varies."""
        varying = iter(self._varying)
        return _PARTICULAR.sub(lambda found: "…" if next(varying) else found[0], self.first.message)

    def values(self, most: int) -> list[tuple[str, int]]:
        """What the ellipses most often stand for."""
        common = self.variants.most_common(most) if any(self._varying) else ()
        return [(", ".join(compress(values, self._varying)), count) for values, count in common]

    @cached_property
    def _varying(self) -> list[bool]:
        return [
            any(values[n] != value for values in self.variants) for n, value in enumerate(next(iter(self.variants)))
        ]


def by_cause(complaints: Iterable[tuple[int, Complaint]]) -> list[Cause]:
    """The most frequent first."""
    causes: dict[tuple[object, ...], Cause] = {}
    split = lru_cache(10_000)(_PARTICULAR.split)
    for number, one in complaints:
        parts = split(one.message)
        kind = one.flow, one.step, one.field, one.where, *parts[::2]
        cause = causes.get(kind) or causes.setdefault(kind, Cause(one))
        cause.numbers.append(number)
        cause.variants[tuple(parts[1::2])] += 1
    return sorted(causes.values(), key=lambda cause: -len(cause.numbers))
