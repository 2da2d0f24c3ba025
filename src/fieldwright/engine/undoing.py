"""Takes a past run back, from its journal's last entry to its first."""

from __future__ import annotations

from fieldwright.engine.execution import Execution
from fieldwright.ports import view_of
from fieldwright.records.errors import Abort, RecordError
from fieldwright.store.failures import Failure
from fieldwright.store.journal import Entry, Outcome
from fieldwright.sync import doubt, settling
from fieldwright.sync.items import COUNTED
from fieldwright.sync.late import as_written
from fieldwright.sync.target import comparable
from fieldwright.sync.undo import undo_entry


def take_back(execution: Execution, run_id: str | None) -> None:
    store, report = execution.store, execution.report
    past = store.runs.to_undo() if run_id is None else store.runs.named(run_id)
    if past is None:
        raise Abort("there is no run to undo: none has changed a record through a sync, or all have been undone")
    if past.undone_by:
        raise Abort(f"the run {past.id} has been undone already, by {past.undone_by}")
    report.undoes, destinations = past.id, execution.destinations()
    for destination in store.journal.destinations(past.number) - destinations.keys():
        remedy = "Pass the --env it ran in. If that system has moved, run: fieldwright moved"
        raise Abort(f"the run {past.id} wrote to {destination}, which no connector points at now", remedy)
    for call in past.report.get("irreversible", ()):
        execution.note(f"cannot be taken back: {call['call']}" + f", {call['count']:,} times" * (call["count"] > 1))
    for entry in store.journal.of_run(past.number, newest_first=True):
        _undo(execution, entry, destinations[entry.destination] + view_of(entry.intent.connector))
        execution.flush()
    if not execution.planning and not report.failures:
        store.runs.mark_undone(past, str(report.run))


def _undo(execution: Execution, entry: Entry, connector: str) -> None:
    intent = entry.intent
    target = execution.session.target(connector, entry.resource, intent.id_fields)
    flow, _, step = intent.step.rpartition("/")
    report = execution.step_report(step, flow, "undo")
    report.resource = entry.resource if intent.top else report.resource
    if entry.outcome is None:  # only in a preview, which settles nothing
        found = doubt.landed(target, intent)
        ids, doubted = settling.known(found), intent.positions * (doubt.DOUBT in found)
        after = settling.read_back(target, [(entry.number, intent, ids)])
        states = as_written(target, intent, ids, list(map(after.get, ids)))
        entry.outcome = Outcome(ids, comparable(states), doubted)
    for method in intent.calls:
        execution.note(f"cannot be taken back: {entry.resource}.{method}")
    if doubted := entry.outcome.doubted:
        rows = ", ".join(doubted[:10]) + ", ..." * (len(doubted) > 10)
        execution.note(f"cannot be taken back: the creates in {entry.resource} that are in doubt, from {rows}")
    for item in undo_entry(target, entry):
        if isinstance(error := item.error, RecordError):
            report.counts["failed"] += 1
            execution.set_aside(Failure.closed(flow, step, item.position, error))
        elif intent.top:
            report.counts[COUNTED[item.verdict or ""]] += 1
    execution.progress(intent.step, report.counts.total())
