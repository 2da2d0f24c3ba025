"""The `transform` step: one JSONata expression for each record."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from fieldwright.expressions.jsonata import Jsonata
from fieldwright.records.batch import Batch
from fieldwright.records.errors import SkipRecord
from fieldwright.records.paths import Needs
from fieldwright.records.settings import Settings
from fieldwright.records.values import ABSENT, Record
from fieldwright.steps.base import Step


class TransformSettings(Settings):
    expression: str = Field(description="JSONata. A list becomes several records; nothing at all skips the record.")


class TransformStep(Step[TransformSettings]):
    """Reshapes each record with JSONata."""

    Config = TransformSettings
    fans_out = splits = True

    def prepare(self) -> None:
        self._query = self.site.attempt(Jsonata, self.config.expression, self.where / "expression")
        self.earlier_steps = self._query.earlier_steps if self._query else set()

    def needs(self, later: Needs) -> Needs:
        return self._query.needs if self._query else Needs()

    def process(self, batch: Batch) -> Iterator[Batch]:
        query, earlier = self._query, iter(self.made_earlier(batch))
        assert query is not None

        def transform(record: Record, index: int) -> Any:
            extras = {**self.run.extras, "steps": next(earlier)} if self.earlier_steps else self.run.extras
            result = query.evaluate(record, extras)
            if result is ABSENT or result is None:
                raise SkipRecord("the expression gave nothing")
            return result

        return self.each(batch, transform)
