"""What the steps of a flow must know of each other."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from fieldwright.engine.stage import Stage
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.steps.base import Dropped

IN_CACHE = 600  # rows a batch: few enough to stay in the processor's cache from the reader to the writer
IN_BULK = 8000  # and where each batch costs a round trip


def before_start(stages: Sequence[Stage], consumed: bool) -> None:
    """`consumed` says whether anything takes the last step's output."""
    _pass_needs_back(stages, consumed)
    _size_batches(stages)
    _hold_reads_behind_writes(stages)


def after_start(stages: Sequence[Stage], started: Sequence[Stage]) -> None:
    """A retry starts only some of the steps, and may start more of them later."""
    _pass_cursor_on(stages)
    _hold_reads_behind_calls(stages, started)
    for n, stage in enumerate(stages):
        later = [other for other in stages[n + 1 :] if other in started]
        _report_drops(stage, later)
        stage.precedes_once = any(other.step.effect and not other.step.repeatable for other in later)
        stage.rebases = stage.step.fans_out and stage.precedes_once
        is_needed = stage.precedes_once or any(other.definition.settings.queue for other in later)
        stage.marks = is_needed and stage.step.effect and stage.execution.duty is not None


def _pass_needs_back(stages: Sequence[Stage], consumed: bool) -> None:
    later = EVERYTHING if consumed else Needs()
    wanted: set[str] = set()
    for stage in reversed(stages):
        step, settings = stage.step, stage.definition.settings
        stage.run.needs, stage.run.consumed, consumed = later, consumed, True
        stage.keeps = not wanted.isdisjoint((stage.label, "*"))
        wanted |= step.earlier_steps
        own = step.needs(later) | step.code_needs()
        # Records may pass such a step untouched, or fail in it on purpose.
        later = own.optional() | later.optional() if settings.condition or settings.on_error else own


def _size_batches(stages: Sequence[Stage]) -> None:
    rows_at_once, rows_welcome = IN_CACHE, False
    for stage in reversed(stages):
        step = stage.step
        stage.run.rows_at_once, stage.run.rows_welcome, rows_welcome = rows_at_once, rows_welcome, step.takes_rows
        if step.reads or (step.effect and not step.replaces):
            rows_at_once = IN_BULK


def _hold_reads_behind_writes(stages: Sequence[Stage]) -> None:
    written: set[tuple[str, str]] = set()
    for stage in stages:
        stage.step.holds_input |= not written.isdisjoint((c, r.lower()) for c, r in stage.step.reads)
        written |= {(connector, resource.lower()) for connector, resource in stage.step.writes}


def _hold_reads_behind_calls(stages: Sequence[Stage], started: Sequence[Stage]) -> None:
    """What a statement or a method writes is not known, so any later read of that system waits for it."""
    touched: set[str] = set()
    for stage in stages:
        stage.step.holds_input |= not touched.isdisjoint(connector for connector, _ in stage.step.reads)
        if stage in started and stage.step.effect and not stage.step.writes:
            touched.add(getattr(stage.step.config, "connector", ""))


def _pass_cursor_on(stages: Sequence[Stage]) -> None:
    for earlier, stage in pairwise(stages):
        if stage.run.namespace["cursor"] is None:
            stage.run.namespace["cursor"] = earlier.run.namespace["cursor"]


def _report_drops(stage: Stage, later: Sequence[Stage]) -> None:
    listening = [other for other in later if other.step.wants_keys() is not None]
    # A key means something only in the terms of the very next step.
    keyed = later[0] if listening and listening[0] is later[0] else None
    stage.run.wanted_key = keyed.step.wants_keys() if keyed else None
    stage.run.heard = bool(listening)
    stage.outcomes.tell_later_steps = partial(_tell, listening, keyed)


def _tell(listening: Sequence[Stage], keyed: Stage | None, dropped: Dropped) -> bool:
    told = [
        stage.step.dropped_earlier(dropped if stage is keyed else dropped._replace(key=None)) for stage in listening
    ]
    return any(told)
