"""One step in a stream, with what every step has: batches, `if`, `retry`, `on_error` and `abort_after`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fieldwright.engine import batching
from fieldwright.engine.context import Context, FlowState
from fieldwright.engine.execution import Execution
from fieldwright.engine.gauge import Halted
from fieldwright.engine.outcomes import Outcomes, ReadOnlyErrors
from fieldwright.engine.parcels import TURN
from fieldwright.engine.redoing import Redoing
from fieldwright.expressions.python import explained
from fieldwright.pipeline.definition import StepDefinition
from fieldwright.records.batch import INDEX, KEPT, Batch, joined
from fieldwright.records.errors import Abort
from fieldwright.records.values import copied
from fieldwright.steps.base import Step
from fieldwright.steps.marks import MARK, marks_of

_PLACE = "place"  # the tag by which a step's outputs and the records that passed it are put back in order


@dataclass
class Attempt:
    """A job does not wait to try rows again. It leaves them to a later job."""

    number: int
    due: set[int] | None  # the turns of the rows to process, if not all
    deferred: set[int] = field(default_factory=set)
    wait: float = 0


class Stage:
    def __init__(self, execution: Execution, flow: FlowState, definition: StepDefinition) -> None:
        self.execution, self.definition, self.label = execution, definition, definition.label
        self.step: Step[Any] = execution.definition.build(definition)
        self.run = self.step.run = Context(execution, flow, definition, self.step)
        self.outcomes = Outcomes(self.run, definition)
        self.run.ask_rules = self.outcomes.rule_for
        self.condition = self.step.bound(definition.condition)
        self._sees_batch, self._sees_errors = self.step.sees_batch, "errors" in self.run.names
        if self._sees_errors and execution.errors is None:
            execution.errors = []
        if self._sees_errors or any(code.usage.may_change("instance_env") for code in self.step.codes):
            self.step.holds_input = self.step.holds_output = True
        self.keeps = False  # a later step reads what this one made
        self.rebases = False  # where it makes several records of one, replaying that one would repeat their effects
        self.precedes_once = False  # a later step has an effect that must not be repeated
        self.marks = False  # should the run be begun again, a later step must know its rows whatever this one answers
        self.attempt: Attempt | None = None  # in a job
        self._failures = 0
        self.is_proven = not definition.settings.abort_after or self.run.retrying

    def stream(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        if self.step.holds_input:
            batches, self.run.input_rows = batching.spooled(batches)
        made = self._made(batches)
        if self.definition.settings.batch_size and not self.step.effect and not self.step.source:
            made = batching.gathered(made)
        try:
            yield from batching.spooled(made)[0] if self.step.holds_output else made
        except Halted as halted:
            raise halted.cause from None
        except SystemExit as error:
            if (where := explained(error).where) is None:
                raise
            raise Abort(f"{where}: the code called exit", "To abort a run, raise ZBSPipelineException.") from None

    def _made(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        size, count = self.definition.settings.batch_size, 0
        for batch in batching.resized(batches, size) if (size or self._sees_batch) and not self.attempt else batches:
            first = 0 if size else count
            numbered = {INDEX: range(first, first + len(batch))} if "index" in self.run.names else {}
            batch = replace(batch, tags=numbered | batch.tags)
            if self._sees_batch:
                batch = batch.derive(batch.records(), marked=batch.marked)  # so that `record is data[index]`
                mutates = any(code.usage.mutates for code in self.step.codes)
                data = copied(batch.rows) if mutates else list(batch.rows)
                self.run.namespace.update(data=data, input=data)
            if self._sees_errors and not first:
                self._show_errors()
            count += len(batch)
            # A step with an effect proves itself on a few records before it gets the rest.
            cautious = self.step.effect and not self.step.whole_batches
            while cautious and not self.is_proven and len(batch) > (few := self._patience()):
                yield from self._processed(batch.take(range(few)))
                batch = batch.take(range(few, len(batch)))
            yield from self._processed(batch)
        held = self.step.is_holding
        yield from self.leftovers(self.step.finish())
        if held:
            self.progress()

    def _show_errors(self) -> None:
        shown, errors = self.run.namespace.get("errors"), self.execution.errors or []
        if shown is None or len(shown) < len(errors):
            self.run.namespace["errors"] = ReadOnlyErrors(errors)

    def take_as_proven(self) -> None:
        self.is_proven = True

    def go_on_from(self, proven: bool, failures: int) -> None:
        """For `abort_after`: what earlier jobs have shown."""
        self.is_proven, self._failures = self.is_proven or proven, failures

    def _patience(self) -> int:
        return self.definition.settings.abort_after - self._failures

    def leftovers(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Records that the step held back."""
        self.execution.step = self.label
        for batch in batches:
            yield from self._emitted([batch, *self._decided(None, None)[0]])
        yield from self._emitted(self._decided(None, None)[0])
        self.execution.flush()

    def _processed(self, batch: Batch) -> Iterator[Batch]:
        self.execution.step = self.label
        self.execution.checkpoint()
        self.run.gauge.give(0 if self.step.source else len(batch))
        batch.tags[_PLACE] = range(len(batch))
        self.outcomes.failed, self.outcomes.skipped, self.run.filtered = [], [], 0
        todo, attempt = batch, 0
        made: list[Batch] = []
        passed: list[Batch] = []
        untried: set[int] = set()
        if job := self.attempt:
            attempt = job.number
            if job.due is not None:
                untried = {i for i, turn in enumerate(batch.tags[TURN]) if turn not in job.due}
                todo = batch.take([i for i in range(len(batch)) if i not in untried])
        while True:
            if self.condition:  # asked again at each attempt, as it may be what failed
                todo, turned_down = self._admitted(todo, self.condition)
                passed.append(turned_down)
                untried.update(turned_down.tags[_PLACE])
            for out in self._process(todo) if todo.rows else ():
                if out.origin is batch.origin:
                    made.append(out)
                else:
                    yield from self._emitted([out])
            continued, again, wait = self._decided(batch, attempt)
            passed += continued
            if not again:
                break
            self.execution.log("warning", f"trying {len(again):,} record{'s' * (len(again) > 1)} again in {wait:g} s")
            if job:
                job.deferred.update(batch.tags[TURN][place] for place in again)
                job.wait = max(job.wait, wait)
                untried.update(again)
                break
            self.execution.sleep(wait)
            todo, attempt = batch.take(sorted(again)), attempt + 1
        self._watch(batch, untried, [*made, *passed])
        if (
            self.step.effect and not self.step.replaces and self.execution.has_failures_in_hand
        ) or self.execution.flush_is_due:
            self.execution.flush()
        yield from self._emitted(made, [one for one in passed if one.origin is batch.origin])
        yield from self._emitted([one for one in passed if one.origin is not batch.origin])
        if not (self.step.source or self.step.is_holding):
            self.progress()

    @cached_property
    def _process(self) -> Callable[[Batch], Iterable[Batch]]:
        """Asked once the step has started, and so knows what it does."""
        if self.step.lasting and self.step.effect and self.run.notes:
            return Redoing(self.step, self.run, self.run.notes).process
        return self.step.process

    def _admitted(self, batch: Batch, condition: Callable[..., Any]) -> tuple[Batch, Batch]:
        chosen: dict[bool, list[int]] = {True: [], False: []}
        for i, record, index in batch.numbered():
            try:
                chosen[bool(condition(record, index))].append(i)
            except Exception as error:
                self.run.fail(batch, i, error)
        return batch.take(chosen[True]), batch.take(chosen[False])

    def _decided(self, batch: Batch | None, attempt: int | None) -> tuple[list[Batch], list[int], float]:
        """Deals with the step's problems. Gives the records that go on, the places to try again, and when."""
        problems, self.run.problems = self.run.problems, []
        continued, again, wait = [], [], 0.0
        for problem in problems:
            own, i = problem[:2]
            outcome = self.outcomes.decide(
                problem, attempt if batch is not None and own.origin is batch.origin else None
            )
            if isinstance(outcome, Batch):
                continued.append(outcome)
            elif outcome is not None:
                again.append(own.tags[_PLACE][i])
                wait = max(wait, outcome)
        return continued, again, wait

    def _watch(self, batch: Batch, untried: set[int], outputs: list[Batch]) -> None:
        """Aborts when the first `abort_after` records that were not skipped have all failed."""
        if self.is_proven:
            return
        failed, skipped = (
            {own.tags[_PLACE][i] for own, i in rows if own.origin is batch.origin}
            for rows in (self.outcomes.failed, self.outcomes.skipped)
        )
        successes = set(range(len(batch))) - failed - skipped - untried
        if self.run.filtered:  # only their number is known, so go by what came out
            successes &= {place for out in outputs if out.origin is batch.origin for place in out.tags[_PLACE]}
        self.is_proven, first = bool(successes), min(successes, default=len(batch))
        self._failures += sum(place < first for place in failed)
        if self._patience() <= 0:
            raise self.hopeless(self.outcomes.first_failure)

    def hopeless(self, example: str) -> Abort:
        self.execution.flush()
        return Abort(
            f"step {self.label} failed on its first {self.definition.settings.abort_after} records, such as {example}",
            "If that many may fail, raise abort_after on the step.",
        )

    def _emitted(self, made: list[Batch], passed: list[Batch] | None = None) -> Iterator[Batch]:
        ready = []
        for batch in made:
            if self.step.source:
                self.take_in(batch)
            if batch.rows:
                ready.append(batch)
        if passed is not None and len(parts := [part for part in (*ready, *passed) if part.rows]) > 1:
            whole = joined(parts)
            ready = [whole.take(sorted(range(len(whole)), key=whole.tags[_PLACE].__getitem__))]
        elif passed is not None:
            ready = parts
        for batch in ready:
            tags = {name: values for name, values in batch.tags.items() if name not in (_PLACE, INDEX)}
            batch = self.kept(replace(batch, tags=tags))
            resumes_here = self.step.effect or (self.rebases and len(set(batch.index)) < len(batch))
            if resumes_here and (self.marks or MARK in batch.tags):
                batch.tags[MARK] = marks_of(batch)
            yield batch.rebased(self.label, not self.step.effect) if resumes_here else batch
            self.execution.step = self.label

    def kept(self, batch: Batch) -> Batch:
        """The step's output, with itself as `steps.NAME` if a later step reads that."""
        return replace(batch, tags=batch.tags | {KEPT + self.label: batch.records()}) if self.keeps else batch

    def take_in(self, batch: Batch) -> None:
        """Counts rows that enter the flow here."""
        batch.origin.after = self.label
        batch.tags.pop(MARK, None)
        self.run.count("read", len(batch) + len(batch.unreadable))
        for position, content, error in batch.unreadable:
            self.outcomes.unreadable(position, content, error)
        self.progress(len(batch))

    def progress(self, rows: int = 0) -> None:
        """These further rows are done, and so are all before them."""
        self.run.gauge.give(rows)
        self.run.gauge.catch_up()
        self.execution.checkpoint()
