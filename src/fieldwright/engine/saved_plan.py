"""A plan as a file, and applying exactly that."""

from __future__ import annotations

import dataclasses
import gzip
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from fieldwright.engine.execution import Execution
from fieldwright.engine.report import StepReport
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.schema import Field, Resource
from fieldwright.records.values import Record
from fieldwright.store.failures import Failure
from fieldwright.store.journal import Intent
from fieldwright.store.spaces import Address, Values
from fieldwright.sync import calls
from fieldwright.sync.items import COUNTED, Item, alive, grouped
from fieldwright.sync.replay import Replay
from fieldwright.sync.target import Target
from fieldwright.sync.writer import Writer

FORMAT = 1


class PlanWriter:
    """Gzipped lines of stored JSON: a head, what the plan would do in order, and an end. It appears on `complete`."""

    def __init__(self, execution: Execution, file: str | Path) -> None:
        self._execution, self._path = execution, Path(file)
        self._partial = self._path.with_name(f".{self._path.name}.partial")
        execution.callback(self._partial.unlink, missing_ok=True)
        raw = execution.enter_context(open(self._partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)))  # noqa: SIM115
        self._file, self._raw = execution.enter_context(gzip.GzipFile("", "wb", 1, raw)), raw
        definition = execution.definition
        head = {"format": FORMAT, "pipeline": definition.name, "environment": definition.environment}
        self._put("head", head | {"plan": execution.report.run})
        self._destinations: dict[str, str] = {}
        execution.session.recorder = self
        execution.write_listeners.append(self._wrote)
        execution.failure_listeners.append(
            lambda failures: self._put("failures", list(map(msgspec.structs.asdict, failures)))
        )

    def _put(self, kind: str, content: Any) -> None:
        self._file.write(kind.encode() + b" " + self._execution.store.vault.pack(content) + b"\n")

    def _items(self, kind: str, target: Target, intent: Intent, items: list[Item], **more: Any) -> None:
        self._destinations[target.connector] = target.destination
        intent.ids = [item.id for item in items]
        content = {
            "resource": target.name,
            "intent": msgspec.structs.asdict(intent),
            "notes": [(i.memo, i.guarded) for i in items],
        }
        self._put(kind, content | more)

    def _wrote(self, target: Target, intent: Intent, items: list[Item]) -> None:
        self._items("write", target, intent, items)

    def table(self, connector: str, design: Resource, key: Sequence[str]) -> None:
        self._destinations[connector] = self._execution.connector(connector).identity
        self._put("table", {"connector": connector, "design": dataclasses.asdict(design), "key": key})

    def saw(self, target: Target, roster: str, items: list[Item]) -> None:
        for group in grouped(items, attrgetter("by")).values():
            bare = [
                Item(by=i.by, key=i.key, id=i.id, source_id=i.source_id, memo=i.memo, verdict="update") for i in group
            ]
            self._items("seen", target, Writer(target, "").intent(bare), bare, roster=roster)

    def owing(self, target: Target, step: str) -> None:
        self._destinations[target.connector] = target.destination
        self._put("owing", {"connector": target.connector, "resource": target.name, "step": step})

    def archive(self, connector: str, file: str, version: str, folder: str) -> None:
        self._put("archive", [connector, file, version, folder])

    def complete(self) -> None:
        execution = self._execution
        writes = (f"write to {step.resource}" for step in execution.report.steps if step.type == "write")
        steps = [step for flow in execution.definition.flows for step in flow.steps]
        scripts = (name for name in ("on_after", "on_complete") for step in steps if getattr(step.config, name, None))
        if other := next(chain(execution.withheld, writes, scripts), None):
            remedy = "Move that step to a pipeline of its own, or use sync_record."
            raise Abort(f"a saved plan holds the changes of syncs only, and this pipeline also does: {other}", remedy)
        self._put("cursors", [[space.address, space.planned] for space in execution.store.planned if space.planned])
        self._put(
            "end", {"destinations": self._destinations, "steps": [step.as_dict() for step in execution.report.steps]}
        )
        self._file.close()
        self._raw.close()
        self._partial.replace(self._path)


def _lines(file: str | Path) -> Iterator[tuple[bytes, bytes]]:
    try:
        with gzip.open(file) as lines:
            for line in lines:
                kind, _, content = line.rstrip(b"\n").partition(b" ")
                yield kind, content
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Abort(
            f"{file} is damaged, or is no saved plan", "Make it again with: fieldwright plan FILE --out PLAN"
        ) from None
    except OSError as error:
        raise Abort(f"cannot read {file}: {error.strerror}") from None


class PlanApplier:
    def __init__(self, execution: Execution, file: str | Path) -> None:
        self._execution, self._file, self._replay = execution, file, Replay()
        self._reports: dict[str, StepReport] = {}
        self._unpaid: dict[Target, set[Any]] = {}
        self._whole = True

    def apply(self) -> None:
        execution = self._execution
        for step in self._checked()["steps"]:
            report = execution.step_report(step["name"], step["flow"], step["type"], step["resource"])
            report.counts.update({name: step["counts"][name] for name in ("read", "unchanged", "skipped", "failed")})
            report.skips = Counter(step["skips"])
            self._reports["/".join(filter(None, (step["flow"], step["name"])))] = report
        actions: dict[bytes, Callable[[Any], None]] = {
            b"table": self._table,
            b"write": self._write,
            b"seen": self._seen,
            b"failures": self._failures,
            b"owing": self._owing,
            b"archive": self._archive,
            b"cursors": self._cursors,
        }
        for kind, content in _lines(self._file):
            if kind in actions:
                actions[kind](execution.store.vault.unpack(content))
                execution.flush()

    def _checked(self) -> Record:
        """Reads the whole file, so that a damaged one or one for another system is refused before the first write."""
        execution, definition = self._execution, self._execution.definition
        parts = {
            kind: execution.store.vault.unpack(data) for kind, data in _lines(self._file) if kind in (b"head", b"end")
        }
        if len(parts) < 2 or parts[b"head"]["format"] > FORMAT:
            raise Abort(f"{self._file} is no saved plan that this version can read", "Make the plan again.")
        head, end = parts[b"head"], parts[b"end"]
        if (head["pipeline"], head["environment"]) != (definition.name, definition.environment):
            made_for = f"{head['pipeline']} in the environment {head['environment']}"
            raise Abort(
                f"{self._file} was made for {made_for}", "Pass that file and --env, or make a plan for this one."
            )
        for name, identity in end["destinations"].items():
            if (now := execution.connector(name).identity) != identity:
                raise Abort(
                    f"{self._file} was made for {identity}, but {name} is now {now}", "Make a plan for that system."
                )
        execution.note(f"applied the plan {head['plan']}")
        return dict(end)

    def _table(self, content: Record) -> None:
        design, session = content["design"], self._execution.session
        fields = {name: Field(**field | {"follows": frozenset()}) for name, field in design["fields"].items()}
        if not session.exists(content["connector"], design["name"], content["key"]):
            resource = Resource(**design | {"fields": fields, "id": tuple(design["id"])})
            session.create_table(content["connector"], resource, content["key"])

    def _applied(self, content: Record, writes: bool) -> tuple[Target, Intent, list[Item]]:
        intent = Intent(**content["intent"])
        target = self._execution.session.target(intent.connector, content["resource"], intent.id_fields)
        return target, intent, self._replay.apply(target, intent, content["notes"], writes)

    def _write(self, content: Record) -> None:
        target, intent, items = self._applied(content, writes=True)
        errors = calls.pay(target, [item.id for item in alive(items)]) if intent.calls else {}
        report = self._reports[intent.step]
        self._unpaid.setdefault(target, set()).update(errors)
        for item in items:
            if isinstance(error := item.error or errors.get(item.id), RecordError):
                self._fail(report, item.position, error, intent.top)
            elif intent.top:
                report.counts[
                    "deleted" if intent.prunes and item.verdict == "update" else COUNTED[item.verdict or ""]
                ] += 1
        self._execution.progress(intent.step, report.counts.total())

    def _seen(self, content: Record) -> None:
        target, _, items = self._applied(content, writes=False)
        self._execution.session.saw(target, content["roster"], alive(items))

    def _owing(self, content: Record) -> None:
        target = self._execution.session.target(content["connector"], content["resource"])
        for id_, error in calls.pay(target, skipping=self._unpaid.get(target, ())).items():
            self._fail(self._reports[content["step"]], f"{target.name}:{id_}", error)

    def _fail(self, report: StepReport, position: str, error: RecordError, counted: bool = True) -> None:
        self._whole = False
        report.counts["failed"] += counted
        self._execution.set_aside(Failure.closed(report.flow, report.name, position, error))

    def _archive(self, content: list[str]) -> None:
        name, file, version, folder = content
        connector = self._execution.connector(name)
        if not self._whole:
            self._execution.note(f"{file} was not archived, so that a new plan can read it again")
        elif connector.version(file) == version:
            connector.archive(file, folder)

    def _cursors(self, content: list[Any]) -> None:
        """A record that failed here is not set aside, so the next plan must be able to read it again."""
        for address, values in content if self._whole else ():
            self._execution.store.space(Values, Address(*address)).put_many(values)

    def _failures(self, content: list[Record]) -> None:
        for failure in content:
            self._execution.set_aside(Failure(**failure))
