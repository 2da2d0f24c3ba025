"""Reports, plans and history as text for a terminal."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from fieldwright.engine.exports import key_text
from fieldwright.records.values import Record, show

SHOWN = 20  # changes for each resource, and failures
_DONE = {name: name for name in ("created", "updated", "deleted", "written", "unchanged", "skipped", "failed")}
_TO_DO = _DONE | {
    "created": "to create",
    "updated": "to update",
    "deleted": "to delete",
    "written": "to write",
    "failed": "would fail",
}
_SIGNS = {"create": "+", "update": "~", "delete": "-"}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Data must not steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def counted(counts: Mapping[str, int], words: Mapping[str, str] = _DONE) -> str:
    return ", ".join(f"{counts[name]:,} {word}" for name, word in words.items() if counts.get(name))


def report_lines(report: Record, file: str, preview: bool) -> Iterator[str]:
    """`report` is `Report.as_dict()`, or a run from the history."""
    if preview or report.get("changes"):
        yield from _changes(report, _TO_DO if preview else _DONE, preview)
    if not preview:
        yield from _failures(report, file)
    for step in report.get("steps", ()):
        for reason, count in list(step["skips"].items())[:5]:
            yield f"{count:,} skipped by {step['name']}: {reason}"
    for call in report.get("withheld", ()):
        yield f"withheld: {call['call']}" + f" ({call['count']:,} times)" * (call["count"] > 1)
    if report.get("withheld"):
        yield "The plan cannot know what these calls would answer or change, so results after them may differ."
    yield from (f"note: {note}" for note in report.get("notes", ()))
    if report.get("summary"):
        yield report["summary"]
    if report.get("batch"):
        yield f"Staged {report['batch']}. Use it with: fieldwright run {file} --batch {report['batch']}"
    counts = counted(report["counts"], {"read": "read"} | (_TO_DO if preview else _DONE)) or "no records"
    if report.get("error"):
        yield f"Aborted: {report['error']}" if report.get("steps") else report["error"]
    if preview and not report.get("error"):
        yield f"{'Undoing ' + report['undoes'] if report['undoes'] else 'Plan'}: {counts}. Nothing was written."
    elif not preview and (report.get("steps") or not report.get("error")):
        took = f" in {report['seconds']:.1f} s" if "seconds" in report else ""
        yield f"{report['kind'].capitalize()} {report['run']}, {report['status']}{took}: {counts}"


def _changes(report: Record, words: Mapping[str, str], with_failures: bool) -> Iterator[str]:
    """Each resource with its counts, which take in the steps that lead up to it."""
    changes: dict[str, list[Record]] = {}
    for change in report["changes"]:
        changes.setdefault(change["resource"], []).append(change)
    steps: list[Record] = []
    everything = report.get("steps", [])
    for n, step in enumerate(everything, 1):
        steps.append(step)
        if step["resource"] is None and n < len(everything) and everything[n]["flow"] == step["flow"]:
            continue
        counts = {name: sum(one["counts"][name] for one in steps) for name in words}
        own = {(one["flow"], one["name"]) for one in steps}
        failures = [f for f in report["failures"] if (f["flow"], f["step"]) in own] if with_failures else []
        name = step["resource"] or step["name"]
        listed = changes.pop(next((known for known in changes if known.lower() == name.lower()), name), [])
        if failures or (step["resource"] and (any(counts.values()) or not report.get("error"))):
            yield f"{name}  {counted(counts, words) or 'nothing'}"
        yield from _listed(listed, counts["created"] + counts["updated"] + counts["deleted"])
        yield from (f"  ! {failure['position']}  {failure['message']}" for failure in failures[:SHOWN])
        if with_failures and counts["failed"] > SHOWN:
            yield f"  ... and {counts['failed'] - SHOWN:,} more failures; --failures FILE gets them all"
        steps = []
    for resource, listed in changes.items():  # related records that others bring along
        actions = [change["action"] + "d" for change in listed]
        yield f"{resource}  {counted({action: actions.count(action) for action in actions}, words)}"
        yield from _listed(listed, len(listed))


def _listed(changes: list[Record], total: int) -> Iterator[str]:
    for change in changes[:SHOWN]:
        yield from _change(change, key_text(change["key"]), "  ", change["key"])
    if (more := max(total, len(changes)) - len(changes[:SHOWN])) > 0:
        yield f"  ... and {more:,} more changes; --changes FILE gets them all"


def _change(change: Record, label: str, indent: str, key: Record) -> Iterator[str]:
    action, parts = change["action"], []
    for name, entry in change["fields"].items():
        if "children" in entry or name in key or (action == "create" and entry["new"] in (None, "")):
            continue
        sides = {"create": ["new"], "update": ["old", "new"], "delete": ["old"]}[action]
        parts.append(f"{name} {' -> '.join(_value(entry, side) for side in sides)}")
    yield f"{indent}{_SIGNS[action]} {label}  {', '.join(parts[:6] if action == 'delete' else parts)}".rstrip()
    for name, entry in change["fields"].items():
        for child in entry.get("children", ()):
            yield from _change(child, name if child["id"] is None else f"{name} {child['id']}", indent + "    ", {})


def _value(entry: Record, side: str) -> Any:
    return entry.get(f"{side}_label") or (entry[side] if entry[side] == "(new)" else show(entry[side], 80))


def _failures(report: Record, file: str) -> Iterator[str]:
    retry = f" Then: fieldwright retry {file}"
    for failure in report.get("failures", [])[:SHOWN]:
        place = f"field {failure['field']}" if failure["field"] else f"step {failure['step']}"
        yield f"{failure['position']}  {place}" + (f" ({failure['where']})" if failure["where"] else "")
        yield f"  {failure['message']}"
        if advice := (failure["remedy"] + retry * failure["replayable"]).strip():
            yield f"  {advice if failure['remedy'] else advice.replace('Then', 'Once the cause is mended')}"
    if (more := report["counts"]["failed"] - SHOWN) > 0:
        command = f"fieldwright runs {file} --run {report['run']} --failures failed.xlsx"
        yield f"... and {more:,} more. Get them all with: {command}"


def history_lines(runs: list[Record]) -> Iterator[str]:
    for run in runs:
        undone = f"  (undone by {run['undone_by']})" if run["undone_by"] else ""
        counts = counted(run["counts"], {"read": "read"} | _DONE) or "no records"
        yield f"{run['run']}  {run['kind']:<7}  {run['status']:<11}  {counts}{undone}"
    if not runs:
        yield "No runs yet."


def log_line(line: Record) -> str:
    return f"{line['level']:<7}  {line['step']}  {line['message']}"
