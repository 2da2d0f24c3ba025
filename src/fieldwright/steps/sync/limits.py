"""`limits`: how much a sync may do before it is taken for a mistake."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from fieldwright.records.errors import Abort, SkipRecord
from fieldwright.steps.context import StepContext
from fieldwright.steps.sync.settings import SyncSettings, share
from fieldwright.sync.items import COUNTED, Item


def outcomes(items: list[Item]) -> Iterator[str]:
    for item in items:
        if item.error is None:
            yield COUNTED[item.verdict or ""]
        else:
            yield "skipped" if isinstance(item.error, SkipRecord) else "failed"


def check(config: SyncSettings, tally: Counter[str], run: StepContext) -> None:
    """A share is of the records that reached the step or failed on their way, less those that it skips."""
    tally["failed"] += run.failed_earlier
    total = tally.total() - tally["skipped"]
    for name, limit in (config.limits.model_dump() if config.limits else {}).items():
        if limit is not None and tally[name] > (share(limit) * total if isinstance(limit, str) else limit):
            verb = "fail" if name == "failed" else f"be {name}"
            raise Abort(
                f"{tally[name]:,} of {total:,} records for {config.resource} would {verb},"
                f" and limits.{name} is {limit}; this step wrote nothing",
                "Check the source with `fieldwright plan`. If it is right, raise the limit.",
            )
