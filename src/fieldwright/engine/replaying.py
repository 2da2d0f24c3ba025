"""Feeds set-aside rows back into their flows, each where it left off."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import attrgetter

from fieldwright.engine.ending import release
from fieldwright.engine.execution import Execution
from fieldwright.engine.flows import FlowRun, first_rows
from fieldwright.engine.stage import Stage
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.errors import RecordError
from fieldwright.records.spool import Spool
from fieldwright.records.values import ROWS
from fieldwright.store.failures import Failure, row_digest
from fieldwright.store.runs import CONTEXTS
from fieldwright.store.spaces import Address, Values

_FAILURE = "failure"  # the tag with the failure that a row replays


def contexts(execution: Execution) -> Values:
    """For each run that set rows aside, by its number: the input, arguments and `instance_env` that they had."""
    return execution.store.space(Values, Address(scope=execution.definition.scope, name=CONTEXTS), execution.planning)


def keep_context(execution: Execution) -> None:
    context = {
        "instance_env": execution.instance_env,
        "arguments": execution.arguments,
        "input": execution.initial_data,
        "delivered": execution.delivered,
    }
    if execution.has_set_aside and any(context.values()):
        contexts(execution).put_many({str(execution.number): context}, secret=bool(execution.instance_env))


def keep_input(execution: Execution, error: Exception) -> None:
    """Sets the input of an aborted run aside, where it came by a request that nobody will send again."""
    duty, definition, wanted = execution.duty, execution.definition, execution.options.flows
    if duty is None or (execution.options.input is None and not duty.delivered):
        return
    harmless, message = not (execution.made or execution.again or duty.awaited), f"its run was aborted: {error}"
    for flow in (flow for flow in definition.flows if flow.steps and (not wanted or flow.name in wanted)):
        batch = first_rows(execution.options.input, definition.build(flow.steps[0]).source)
        for position, row in zip(batch.positions(), batch.rows, strict=True):
            place = flow.steps[0].label, position
            execution.set_aside(Failure(*place, None, message, flow=flow.name, row=row, harmless=harmless))


class _Pile:
    """Failures on disk, which come back in the order of their source: the order matters to keys and groups."""

    def __init__(self) -> None:
        self._spool: Spool[Failure] = Spool()
        self._sources: dict[str, int] = {}
        self._order: list[tuple[int, int, int]] = []

    def add(self, failure: Failure) -> None:
        source, _, line = failure.position.rpartition(":")
        rank = self._sources.setdefault(source, len(self._sources))
        self._order.append((rank, int(line) if line.isdecimal() else 0, len(self._spool)))
        self._spool.add(failure)

    def drain(self) -> Iterator[Failure]:
        yield from (self._spool[n] for _, _, n in sorted(self._order))
        self._spool.close()


class Replaying:
    """`closed` has the numbers of the failures that were dealt with, or set aside anew."""

    def __init__(self, execution: Execution, runs: list[FlowRun]) -> None:
        self._execution, self._runs = execution, runs
        self.closed: list[int] = []

    def replay(self, failures: Iterable[Failure]) -> None:
        execution, session = self._execution, self._execution.session
        for run in self._runs:
            run.taps.append(self._advancing)
        for born, group in groupby(failures, attrgetter("born")):
            session.born, session.references = born, True
            piles = self._piles(group)
            if execution.report.kind == "retry":
                self._restore(born)
            for run in self._runs:
                for place in sorted(place for name, place in piles if name == run.name):
                    run.start(place)
                    run.drive(self._batches(run, place, piles[run.name, place]), place)
            release(execution, self._runs)
        session.born = session.run

    def _restore(self, born: int) -> None:
        execution, context = self._execution, contexts(self._execution).get(str(born)) or {}
        execution.delivered = context.get("delivered", False)
        execution.instance_env.clear()
        execution.instance_env.update(context.get("instance_env", {}))
        execution.arguments.clear()
        execution.arguments.update(context.get("arguments", {}) | dict(execution.options.arguments))
        given = execution.options.input
        for stage in (stage for run in self._runs for stage in run.stages):
            stage.run.namespace.update(arguments=dict(execution.arguments), initial_data=given or context.get("input"))

    def _piles(self, failures: Iterable[Failure]) -> dict[tuple[str, int], _Pile]:
        piles: dict[tuple[str, int], _Pile] = {}
        runs, rows = {run.name: run for run in self._runs}, set()
        for failure in failures:
            place = runs[failure.flow].place_after(failure.after) if failure.flow in runs else None
            if place is None:
                if not self._execution.options.flows:
                    where = "/".join(filter(None, (failure.flow, failure.after)))
                    self._execution.note(
                        f"some rows resume after {where}, which the file no longer has; they stay set aside"
                    )
            elif (row := (failure.position, failure.digest)) in rows:  # one row, of which several records failed
                self.closed.append(failure.number)
            else:
                rows.add(row)
                piles.setdefault((failure.flow, place), _Pile()).add(failure)
        return piles

    def _batches(self, run: FlowRun, place: int, pile: _Pile) -> Iterator[Batch]:
        entry, failures = run.stages[max(place - 1, 0)], pile.drain()
        while part := list(islice(failures, CHUNK)):
            self.closed += [failure.number for failure in part]
            rows = [
                (position, row, failure)
                for failure in part
                if failure.state != "unreadable"
                for position, row in failure.row.get(ROWS) or [(failure.position, failure.row)]
            ]
            batch = Batch.read("", [position for position, _, _ in rows], [row for _, row, _ in rows], marked=True)
            batch.unreadable = [
                (f.position, f.row, RecordError(f.message, f.remedy)) for f in part if f.state == "unreadable"
            ]
            entry.take_in(batch)
            batch.origin.after, batch.unreadable = part[0].after, []
            batch.tags = {name: [failure.kept.get(name) for _, _, failure in rows] for name in part[0].kept}
            batch.tags[_FAILURE] = [failure for _, _, failure in rows]
            if rows:
                yield batch

    def _advancing(self, stage: Stage, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Should this run die, what has been sent is not sent again."""
        for batch in batches:
            if (
                stage.step.effect
                and not stage.step.repeatable
                and not stage.step.writes
                and not self._execution.planning
            ):
                moved = {f.number: (f, i) for i, f in enumerate(batch.tags.get(_FAILURE, ())) if f}
                for failure, i in moved.values():
                    failure.after, failure.row = stage.label, batch.record(i)
                self._execution.store.failures.advance([failure for failure, _ in moved.values()])
            yield batch


class Postponed:
    """Rows that an earlier run kept for this one. One that the source gives again is not replayed as well."""

    def __init__(self, execution: Execution, runs: list[FlowRun]) -> None:
        self._failures = list(execution.store.failures.pending(["waiting"]))
        self._digests = {failure.digest for failure in self._failures}
        self._read_again: set[str] = set()
        for run in runs if self._failures else ():
            run.taps.append(self._watching)

    def _watching(self, stage: Stage, batches: Iterator[Batch]) -> Iterator[Batch]:
        flow = stage.run.flow.name
        watched = any((failure.flow, failure.after) == (flow, stage.label) for failure in self._failures)
        for batch in batches:
            if watched:
                self._read_again |= {
                    row_digest(flow, stage.label, record) for record in batch.records()
                } & self._digests
            yield batch

    def replay(self, replaying: Replaying) -> None:
        again = [one for one in self._failures if one.digest in self._read_again or (one.after is None and not one.row)]
        replaying.closed += [failure.number for failure in again]
        replaying.replay([failure for failure in self._failures if failure not in again] if again else self._failures)
