"""What becomes of a record that a step could not process: `on_error`, `retry`, skipping, or setting it aside."""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from typing import Any, NoReturn

from fieldwright.engine.context import Context, Problem
from fieldwright.expressions.python import explained
from fieldwright.pipeline.definition import StepDefinition
from fieldwright.records.batch import KEPT, Batch
from fieldwright.records.errors import Abort, RecordError, RetryableJobError, RetryInNextTimeframe, SkipRecord
from fieldwright.records.values import ERROR, Record
from fieldwright.steps.base import Dropped
from fieldwright.store.failures import Failure

RETRYABLE = (1, 5, 15, 30, 60)  # seconds before each new attempt after a RetryableJobError that names none


class ReadOnlyErrors(list[Record]):
    """`errors` in a code field."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        remedy = (
            "Use logger.warning to report, raise SkipRecord to leave a record out, or raise an exception to fail it."
        )
        raise RecordError("errors is read-only", remedy)

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse


class Outcomes:
    def __init__(self, context: Context, definition: StepDefinition) -> None:
        self._run, self._definition = context, definition
        self._rules = [(when.bind(context.namespace) if when else None, then) for when, then in definition.rules]
        self.tell_later_steps: Callable[[Dropped], bool] = lambda dropped: False
        self.failed: list[tuple[Batch, int]] = []  # since the stage last looked
        self.skipped: list[tuple[Batch, int]] = []
        self.first_failure = ""

    def decide(self, problem: Problem, attempt: int | None) -> Batch | float | None:
        """A record to pass on, the seconds to wait before another attempt, or None once it has been dealt with.

        `attempt` counts from 0; it is None for a row that cannot be handed to the step again.
        """
        batch, i, error, key = problem
        pattern = self._definition.settings.retry
        if isinstance(error, SkipRecord):
            self._skip(batch, i, str(error) or "SkipRecord", key)
            return None
        if isinstance(error, RetryInNextTimeframe):
            self._run.host.set_aside(self._failure(batch, i, RecordError("kept for the next run"), "waiting"))
            self._skip(batch, i, "kept for the next run", key, told=True)
            return None
        if isinstance(error, RetryableJobError) and attempt is not None and attempt < len(pattern or RETRYABLE):
            asked = error.seconds.total_seconds() if isinstance(error.seconds, timedelta) else error.seconds
            return max(float(asked), 0) if isinstance(asked, int | float | Decimal) else (pattern or RETRYABLE)[attempt]
        failure = explained(error)
        described = self._described(failure)
        then = self._rule(batch, i, described)
        if then == "abort":
            place = batch.position(i) + (f", field {failure.field}" if failure.field else "")
            raise Abort(f"{place}: {failure.message}", f"on_error of step {self._run.label} aborts on it.")
        if then == "continue":
            return batch.derive([batch.record(i) | {ERROR: described}], [i])
        if then == "skip":
            self._skip(batch, i, f"on_error: {failure.message}", key)
        elif then is None and attempt is not None and attempt < len(pattern) and not failure.final:
            return pattern[attempt]
        else:
            self._set_aside(batch, i, failure, key)
        return None

    def rule_for(self, batch: Batch, i: int, error: Exception) -> str | None:
        return self._rule(batch, i, self._described(explained(error)))

    def _described(self, failure: RecordError) -> Record:
        described: Record = self._run.host.secrets.masked(
            {
                "error_source": failure.source or self._definition.settings.type,
                "error_code": failure.code,
                "error_details": failure.details,
                "message": failure.message,
                "field": failure.field,
            }
        )
        return described

    def _rule(self, batch: Batch, i: int, error: Record) -> str | None:
        for when, then in self._rules:
            try:
                if when is None or when(batch.record(i), batch.number(i), error):
                    return then
            except Abort:
                raise
            except Exception as broken:
                failure = explained(broken)
                self._run.host.log("warning", f"{failure.where}: on_error could not be asked: {failure.message}")
        return None

    def _skip(self, batch: Batch, i: int, reason: str, key: Record | None, told: bool = False) -> None:
        self.tell_later_steps(Dropped(batch.position(i), key, batch.origin.kept(batch.index[i])[1], failed=told))
        self.skipped.append((batch, i))
        self._run.skipped(1, reason)
        self._run.event(batch.position(i), f"skipped: {reason}")

    def _set_aside(self, batch: Batch, i: int, error: RecordError, key: Record | None) -> None:
        failure = self._failure(batch, i, error, "open")
        if self.tell_later_steps(Dropped(failure.position, key, failure.row, failed=True)):
            self.skipped.append((batch, i))
            self._run.skipped(1, "a later run has synced this record")
            return
        self.failed.append((batch, i))
        self.first_failure = self.first_failure or f"{failure.position}: {error}"
        self._run.count("failed")
        self._run.host.set_aside(failure)

    def unreadable(self, position: str, content: Any, error: RecordError) -> None:
        run = self._run
        self.tell_later_steps(Dropped(position, None, content, failed=True))
        if next((then for when, then in self._rules if when is None), None) == "abort":
            raise Abort(f"{position}: {error.message}", f"on_error of step {run.label} aborts on it.")
        run.count("failed")
        place = run.flow.name, run.label, content
        run.host.set_aside(
            Failure(run.label, position, error.field, error.message, error.remedy, None, *place, state="unreadable")
        )

    def _failure(self, batch: Batch, i: int, error: RecordError, state: Any) -> Failure:
        run, (after, row) = self._run, batch.origin.kept(batch.index[i])
        kept = {name: values[i] for name, values in batch.tags.items() if name.startswith(KEPT)}
        about = error.field, error.message, error.remedy, error.where
        return Failure(
            run.label, batch.position(i), *about, run.flow.name, after, row, kept, state, harmless=not error.final
        )
