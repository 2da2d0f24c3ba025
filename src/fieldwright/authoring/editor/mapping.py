"""A `map` step as its editor shows it: each row with its warnings, and what it makes of a sample record."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from fieldwright.authoring import drafts
from fieldwright.authoring.checking import Checker
from fieldwright.authoring.conformance import Schema
from fieldwright.authoring.editor import picking
from fieldwright.authoring.editor.opened import Opened
from fieldwright.authoring.editor.places import mapping_at
from fieldwright.authoring.editor.rows import Row, Spread, rows_of
from fieldwright.authoring.editor.sampling import RECORDS, Bench, Sample
from fieldwright.authoring.editor.showing import cell
from fieldwright.authoring.editor.trial import Trial, misfits, value_made, value_read
from fieldwright.authoring.shapes import Shape, of_values
from fieldwright.authoring.trees import sound_rules
from fieldwright.mapping.map_dialect import lower_map
from fieldwright.mapping.needs import needs
from fieldwright.mapping.tree import Tree
from fieldwright.pipeline.definition import Flow
from fieldwright.records.errors import Abort, FieldwrightError, SkipRecord
from fieldwright.records.findings import Findings
from fieldwright.records.paths import Needs
from fieldwright.records.settings import listed
from fieldwright.records.values import ABSENT, Record
from fieldwright.records.where import Finding, KeyPath

DOUBT = "check:"  # starts the comment on a rule that was suggested, until someone has looked at it
_KINDS = {"duplicate destination": "duplicate", "is incomplete": "incomplete", " needs '": "incomplete"}


@dataclass
class Sides:
    source: Schema | None = None
    destination: Schema | None = None


class MappingView:
    def __init__(self, opened: Opened, bench: Bench, path: KeyPath, config: Record, sides: Sides) -> None:
        """`config` is the step's, perhaps with a change that is not saved; `document` then has that too."""
        self.document = opened.document
        self.without_sample: Abort | None = None  # why none is to be read
        self._opened, self._bench, self._path, self._config = opened, bench, path, config
        self.rows = list(rows_of(config.get("fields"), (*path, "config", "fields")))
        real = opened.where
        for key in (*path, "config"):
            real /= key
        self._spread = Spread(config, real, self.rows)
        self._findings = Findings()
        self.tree = self._lowered()
        self.problems: list[Record] = []
        self.destination, self._declared = sides.destination, sides.source

    def _lowered(self) -> Tree:
        fields, where = mapping_at(self._config, "fields"), self._spread.where
        guards: Any = {name: str(self._config[name]) for name in ("filter", "skip_record") if self._config.get(name)}
        connector = self._bench.definition.settings.lookup_connector
        lower = partial(lower_map, fields, where, lookup_connector=connector, **guards)
        return self._findings.attempt(lower) or sound_rules(fields, where, connector)

    @cached_property
    def sample(self) -> Sample:
        wanted = Needs(needs(self.tree).paths, whole=True)
        try:
            if self.without_sample:
                raise self.without_sample
            return self._bench.sample(self._opened.flow_to(self._path, own=False), wanted)
        except Abort as error:
            self.problems.append(self._problem(error, "sample"))
            return self._bench.sample(Flow("", []), wanted)

    @cached_property
    def records(self) -> list[Record]:
        """Of the step before; where that gives none, of the sample that the step declares."""
        given = self._config.get("source")
        given = given.get("sample") or given.get("file") if isinstance(given, dict) else given
        if self.sample.records or not (given and self._declared and self._declared.shape.sampled):
            return self.sample.records
        return self._bench.survey.sample(given, RECORDS) if isinstance(given, str) else listed(given)[:RECORDS]

    @cached_property
    def source(self) -> Schema | None:
        """What a system or a file says of it, else what the records show."""
        if self._declared and (
            self._declared.declared or self._declared.shape.sampled or self._declared.shape.resource
        ):
            return self._declared
        return Schema(of_values(self.records), "the previous step's output") if self.records else self._declared

    def scope(self, parent: KeyPath | None) -> tuple[Shape, Shape]:
        """The source and the destination of the rows below this one."""
        row = next((row for row in self.rows if row.path == parent), None)
        source, destination = (side.shape if side else Shape() for side in (self.source, self.destination))
        return picking.source_below(source, row, bool(row and row.action == "lookup")), picking.destination_below(
            destination, row
        )

    def shown(self, place: int) -> Record:
        """With the preview of the sample's record at `place`."""
        records, mask = self.records, self._opened.mask
        place = max(0, min(place, len(records) - 1))
        self._warn()
        trial = self._trial(place)
        rows = [self._row(row, trial, place) for row in self._failing(trial)]
        if self.sample.error:
            self.problems.append(self._problem(self.sample.error, "sample"))
        self.problems += [self._problem(FieldwrightError(note), "sample", "warn") for note in self.sample.notes()]
        left_out = trial.left_out.get(place) if trial else None
        return {
            "rows": rows,
            "problems": self.problems,
            "source": self._side(self.source, "source"),
            "destination": self._side(self.destination, "destination"),
            "unused": self._unused(),
            "sample": {
                "count": len(records),
                "place": place,
                "position": mask(self.sample.positions[place]) if self.sample.positions else "",
                "left_out": left_out and mask(self._spread.real(str(left_out))),
            },
        }

    def _side(self, schema: Schema | None, side: str) -> Record:
        return {"name": schema and self._opened.mask(schema.name), "declared": bool(self._config.get(side))}

    def _unused(self) -> list[Record]:
        read = needs(self.tree).paths
        offered = picking.fields(self.source.shape, (), self._opened.mask) if self.source else []
        return [field for field in offered if not drafts.below(read, field["name"])]

    def _warn(self) -> None:
        for finding in self._findings.findings:
            self._note(finding, next((kind for sign, kind in _KINDS.items() if sign in finding.message), "mistake"))
        broken = {row.lineage[0].path for row in self.rows if row.problems}
        checker = Checker(self._bench.survey)
        checker.compare(self.tree, self.source, self.destination, all_optional=False)
        for finding in checker.findings:
            row = self._spread.row(finding.where)
            if not (row and row.lineage[0].path in broken and row.problems):
                self._note(finding, "required" if " requires the field " in finding.message else "drift")

    def _note(self, finding: Finding, kind: str) -> None:
        row = self._spread.row(finding.where)
        problem = self._problem(finding, kind, "warn" if finding.warning else "bad")
        (row.problems if row else self.problems).append(problem)

    def _problem(self, cause: Any, kind: str, level: str = "bad") -> Record:
        message, remedy = getattr(cause, "message", str(cause)), getattr(cause, "remedy", "")
        message, remedy = (self._opened.mask(self._spread.real(text)) for text in (message, remedy))
        return {"kind": kind, "level": level, "message": message, "remedy": remedy}

    def _trial(self, place: int) -> Trial | None:
        if not self.records or self.without_sample:
            return None
        # A rule with a mistake is a stand-in that makes null; a duplicate is sound by itself.
        unsound = {
            row.lineage[0].path[: len(self._path) + 3]
            for row in self.rows
            if any(one["kind"] in ("mistake", "incomplete") for one in row.problems)
        }
        rules = [rule for rule in self.tree.rules if rule.where.path[: len(self._path) + 3] not in unsound]
        steps: list[Any] = [step for flow in self._bench.definition.flows for step in flow.steps]
        syncs = [step.config for step in steps if step.settings.type in ("sync_record", "transform_map")]
        written = {(config.connector, getattr(config, "target", None) or config.resource) for config in syncs}
        return Trial(self.sample, self.records, Tree(self.tree.where, rules, self.tree.before), written, place)

    def _failing(self, trial: Trial | None) -> list[tuple[Row, dict[int, Exception]]]:
        """Each row with the records that it fails or skips."""
        found: dict[Row, dict[int, Exception]] = {row: {} for row in self.rows}
        for row in self.rows if trial else ():
            if trial and (outcome := trial.outcomes.get(row.path)):
                member = self.destination and self.destination.shape.child(str(row.dest))
                found[row] |= misfits(row, outcome, member.described if member else None)
                for place, error in outcome.dropped.items():
                    blamed = self._spread.row(getattr(error, "where", None))
                    found[blamed if blamed and blamed.lineage[0] is row else row][place] = error
        left_out = trial.left_out if trial else {}
        return [(row, {n: e for n, e in errors.items() if n not in left_out}) for row, errors in found.items()]

    def _row(self, tried: tuple[Row, dict[int, Exception]], trial: Trial | None, place: int) -> Record:
        (row, errors), opened, mask = tried, self._opened, self._opened.mask
        outcome = trial.outcomes.get(row.lineage[0].path) if trial and row.enabled else None
        made = value_made(row, outcome.made.get(place, outcome.partly)) if outcome else ABSENT
        result = cell(made, mask)
        if place in errors:
            text = self._problem(errors[place], "")["message"] or "SkipRecord"
            result = {"kind": "skip" if isinstance(errors[place], SkipRecord) else "error", "text": text}
        failed = sorted(n for n, error in errors.items() if not isinstance(error, SkipRecord))
        if failed:
            problem = self._problem(errors[place if place in failed else failed[0]], "fails")
            row.problems.append(problem | {"places": failed})
        comment = self.document.comment(row.path)
        return {
            "path": row.path,
            "parent": row.parent and row.parent.path,
            "container": row.container,
            "depth": len(row.lineage) - 1,
            "dest": row.dest,
            "action": row.action,
            "rule": opened.veil.shown(row.path, row.rule),
            "enabled": row.enabled,
            "doubt": mask(comment.removeprefix(DOUBT).strip()) if comment.startswith(DOUBT) else "",
            "anchor": self.document.anchor_around(row.path),
            "problems": row.problems,
            "read": cell(value_read(row, self.records[place]), mask) if self.records else None,
            "made": result,
        }
