"""Tries each rule of a mapping on a sample by itself, so that one that fails hides no other's result."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from fieldwright.authoring.editor.rows import Row
from fieldwright.authoring.editor.sampling import Sample, TooSlow
from fieldwright.engine.context import NEVER
from fieldwright.mapping.compiled import QUIET, CompiledMapping
from fieldwright.mapping.needs import builds_on
from fieldwright.mapping.tree import Guard, Rule, Tree, siblings
from fieldwright.records import paths
from fieldwright.records.batch import Batch
from fieldwright.records.errors import FieldwrightError, RecordError
from fieldwright.records.fitting import fitter
from fieldwright.records.names import loose
from fieldwright.records.schema import Field
from fieldwright.records.values import ABSENT, Record, copied, is_blank

_MADE = "___made"  # carries into a rule what the rules before it made


@dataclass
class Outcome:
    """Of one top-level rule, by the record's place in the sample."""

    made: dict[int, Record] = field(default_factory=dict)
    dropped: dict[int, Exception] = field(default_factory=dict)
    partly: Record = field(default_factory=dict)  # of the record in view, what the rows beside a failing one make


class Trial:
    def __init__(
        self, sample: Sample, records: list[Record], tree: Tree, written: set[tuple[str, str]], place: int
    ) -> None:
        """The pipeline syncs into the resources that are `written`. The record at `place` is in view."""
        self._place = place
        self._sample, self._records, self._tree, self._written = sample, records, tree, written
        definition, names = sample.definition, {name for code in tree.codes for name in code.names}
        self._namespace: Record = sample.namespace(names) | QUIET
        self._namespace |= {"instance_env": copied(sample.instance_env), "instance_line": {"id": 0, "name": "preview"}}
        self._namespace |= {"last_execution_date": NEVER, "errors": []}
        if not names.isdisjoint(("data", "input")):
            self._namespace["data"] = self._namespace["input"] = copied(records)
        job = {"name": definition.name, "environment": definition.environment}
        self._extras = {"arguments": {}, "variables": definition.variables, "job_config": job}
        self.left_out = self._mapped([], records, tree.before).dropped if tree.before else {}
        self.results: list[Record] = [{} for _ in records]
        self.outcomes = {rule.where.path: self._tried(rule) for rule in tree.rules}

    def _tried(self, rule: Rule) -> Outcome:
        earlier = dict.fromkeys(name for made in self.results for name in made) if self._builds_on(rule) else {}
        seeds = [Rule(rule.where, name, (_MADE, name), optional=True) for name in self._read_by(rule, list(earlier))]
        records = self._records
        if seeds:
            records = [record | {_MADE: copied(made)} for record, made in zip(records, self.results, strict=True)]
        stored, rule = rule.to_env, replace(rule, to_env=False)  # so that its value can be shown
        outcome = self._mapped([*seeds, rule], records, [])
        error, shown = outcome.dropped.get(self._place), slice(self._place, self._place + 1)
        while error and (rest := _without(rule, getattr(error, "where", None))):
            again = self._mapped([*seeds, rule := rest], records[shown], [], shown)
            error, outcome.partly = again.dropped.get(0), again.made.get(0, {})
        for place, made in outcome.made.items():
            (self._namespace["instance_env"] if stored else self.results[place]).update(made)
        outcome.dropped = {place: error for place, error in outcome.dropped.items() if place not in self.left_out}
        return outcome

    def _builds_on(self, rule: Rule) -> bool:
        return bool(rule.children) or any("mapped" in one.names for one in rule.expressions)

    def _read_by(self, rule: Rule, earlier: list[str]) -> Iterator[str]:
        wanted = {loose(one.dest) for one in siblings([rule]) if one.children} | builds_on(rule)
        return (name for name in earlier if "*" in wanted or loose(name) in wanted)

    def _mapped(
        self, rules: list[Rule], records: list[Record], guards: list[Guard], part: slice = slice(None)
    ) -> Outcome:
        tree, sample = Tree(self._tree.where, rules, guards), self._sample
        try:
            mapping = CompiledMapping(
                tree, dict(self._namespace), lambda lookup: sample.resolver_for(lookup, self._written), self._extras
            )
            made, dropped = mapping.map(
                Batch.read("", range(len(records)), records, marked=True), sample.earlier[part] or [{}] * len(records)
            )
        except FieldwrightError as error:  # such as a lookup in a table that is not there
            made, dropped = [], [(place, error) for place in range(len(records))]
        failed = dict(dropped)
        if any(isinstance(error, TooSlow) for error in failed.values()):
            raise TooSlow
        return Outcome(dict(zip((n for n in range(len(records)) if n not in failed), made, strict=False)), failed)


def _without(rule: Rule, where: str | None) -> Rule | None:
    """The rule without the one below it that stands at `where`; None if it has no such."""
    if rule.each and (rest := _without(rule.each, where)):
        return replace(rule, each=rest)
    for n, child in enumerate(fields := rule.fields or []):
        if (rest := _without(child, where)) or str(child.where) == where:
            return replace(rule, fields=[*fields[:n], *([rest] if rest else []), *fields[n + 1 :]])
    return None


def value_made(row: Row, made: Record) -> Any:
    """What a row put into this record; through a list, one value for each item."""
    names = [one.dest for one in row.lineage if one.dest is not None and not one.rule.get("inline")]
    return _gathered(made, names)


def _gathered(value: Any, names: list[str]) -> Any:
    if not names:
        return value
    if isinstance(value, list):
        return [found for item in value if (found := _gathered(item, names)) is not ABSENT]
    return _gathered(value[names[0]], names[1:]) if isinstance(value, dict) and names[0] in value else ABSENT


def value_read(row: Row, record: Record) -> Any:
    """What a row's plain path finds in this record."""
    value: Any = record
    if "from" not in row.rule and row.dest is not None:
        return ABSENT
    for one in scope_of(row):
        source = str(one.rule.get("from", "."))
        if source.startswith("$") or (one is not row and not one.rule.keys().isdisjoint(("code", "jsonata"))):
            return ABSENT
        try:
            value = paths.get(value, paths.split(source))
        except FieldwrightError:
            return ABSENT
    return value


def scope_of(row: Row) -> list[Row]:
    """The rows whose sources lead to this row's, and itself. A lookup's own rows start where the lookup does."""
    lineage = row.lineage
    return [one for one, below in zip(lineage, [*lineage[1:], None], strict=True) if not (below and below.in_lookup)]


def misfits(row: Row, outcome: Outcome, described: Field | None) -> dict[int, Exception]:
    """The records whose value the destination's field would refuse."""
    found: dict[int, Exception] = {}
    if described is None or described.relation or row.container or row.parent or row.rule.get("to") == "env":
        return found
    fit = fitter(described)
    for place, made in outcome.made.items():
        try:
            if not is_blank(value := made.get(str(row.dest))) and not isinstance(value, dict):
                fit(value)
        except RecordError as error:
            found[place] = error
    return found
