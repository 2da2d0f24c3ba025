"""The geometry of the history's chart, in percentages: it fills any width, and its text keeps its size."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from fieldwright.api.past import Period

SERIES = ("created", "updated", "deleted", "written", "failed")
_FEWEST = 24  # places for bars, so that a few are not as wide as the page
_THINNEST = 1.5  # one failure among thousands of records still shows


class Bar(NamedTuple):
    period: Period
    x: float
    parts: list[tuple[str, float, float]]  # a series, its top and its height
    labelled: bool


class Chart:
    def __init__(self, periods: Sequence[Period]) -> None:
        highest = max((sum(period.counts[name] for name in SERIES) for period in periods), default=0)
        halves = (step * 10**power for power in count() for step in (1, 2, 3, 4, 5, 6, 8))
        self.top = next(2 * half for half in halves if 2 * half >= highest)
        self.series = [name for name in SERIES if any(period.counts[name] for period in periods)]
        places = max(len(periods), _FEWEST)
        self.width, every = 100 / places, places // 6
        self.bars = [
            Bar(period, n * self.width, self._stacked(period), n % every == 0 and n <= places - every)
            for n, period in enumerate(periods)
        ]

    def _stacked(self, period: Period) -> list[tuple[str, float, float]]:
        parts, top = [], 100.0
        for name in filter(period.counts.get, SERIES):
            height = max(100 * period.counts[name] / self.top, _THINNEST)
            top -= height
            parts.append((name, top, height))
        return parts
