"""What the steps that run a rule tree share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from fieldwright.expressions.python import Code
from fieldwright.mapping.compiled import QUIET, CompiledMapping, Dropped
from fieldwright.mapping.needs import builds_on, needs
from fieldwright.mapping.tree import Lookup, Resolver, Rule, Tree, walk
from fieldwright.ports import Source, Tables
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort, Filtered, SkipRecord
from fieldwright.records.names import loose
from fieldwright.records.paths import Needs
from fieldwright.records.settings import Settings
from fieldwright.records.values import KEYS, Record
from fieldwright.steps.base import Step

C = TypeVar("C", bound=Settings)


class Mapping:
    """A rule tree in the service of a step."""

    def __init__(self, step: Step[Any], tree: Tree) -> None:
        self._step, self.tree = step, tree
        step.codes += tree.codes
        for expression in tree.expressions:
            if not isinstance(expression, Code):
                step.earlier_steps |= expression.earlier_steps
        if any(rule.to_env for rule in walk(tree.rules)):
            step.holds_input = step.holds_output = True
        for lookup in tree.lookups:
            kind = step.site.connectors.get(lookup.connector)
            can = Tables if kind is None or hasattr(kind, "table") or not lookup.by else Source
            if lookup.connector:
                step.site.connector(lookup.connector, lookup.where / "connector", can, "serve a lookup")
            if lookup.if_missing == "create" and can is Source:
                step.site.problem(lookup.where / "if_missing", "a lookup in a file cannot create")
            step.reads.add((lookup.connector, lookup.resource))

    def start(self, rows_out: bool = False) -> None:
        run = self._step.run
        self._resolvers: dict[Lookup, Resolver] = {lookup: run.resolver(lookup) for lookup in self.tree.lookups}
        run.namespace.update(run.host.namespace(["instance_env"]))
        self._compiled = CompiledMapping(self.tree, run.namespace, self._resolvers.__getitem__, run.extras)
        self._compiled.rows_out = rows_out
        self._keys: CompiledMapping | None = None
        self._quiet: dict[str, Any] = {}  # the globals of that mapping

    def map(self, batch: Batch, wanted_key: Sequence[str] | None) -> Batch:
        earlier = self._step.made_earlier(batch)
        records, dropped = self._compiled.map(batch, earlier)
        picks = None
        if dropped:
            place, last = dropped[-1]
            if type(last) is Abort:  # a lookup's; it does not know the row
                raise Abort(f"{batch.position(place)}: {last.message}", last.remedy)
            self._report(batch, dropped, None if isinstance(last, Abort) else wanted_key)
            picks = list(range(len(batch)))
            for place, _ in reversed(dropped):
                del picks[place]
        made = batch.derive(records, picks, marked=batch.marked or self._compiled.marks)
        made.columns = self._compiled.columns(batch)
        return made

    def _report(self, batch: Batch, dropped: Dropped, wanted_key: Sequence[str] | None) -> None:
        run, others = self._step.run, []
        skipped: dict[Exception, list[int]] = {}  # a guard gives the same reason for all its rows
        for place, error in dropped:
            if type(error) is Filtered or (type(error) is SkipRecord and not run.heard):
                skipped.setdefault(error, []).append(place)
            else:
                others.append((place, error))
        for reason, places in skipped.items():
            run.skip(batch, places, str(reason) or "SkipRecord")
        if not others:
            return
        keys = self._keys_of(batch.take([place for place, _ in others]), wanted_key)
        for (place, error), key in zip(others, keys, strict=True):
            run.fail(batch, place, error, key)

    def _keys_of(self, batch: Batch, wanted: Sequence[str] | None) -> list[Record | None]:
        """The key fields of rows that were dropped, by a mapping of just those fields."""
        if wanted is None or not batch.rows:
            return [None] * len(batch)
        if self._keys is None:
            names = set(map(loose, wanted))
            tree = Tree(self.tree.where, _key_rules(self.tree.rules, names), names_value=self.tree.names_value)
            self._keys = CompiledMapping(tree, self._quiet, self._resolvers.__getitem__, self._step.run.extras)
        self._quiet.update(self._step.run.namespace, **QUIET)
        records, dropped = self._keys.map(batch, self._step.made_earlier(batch))
        keys: list[Record | None] = list(records)
        for place, _ in dropped:
            keys.insert(place, None)
        return [key or None for key in keys] + [None] * (len(batch) - len(keys))


def _key_rules(rules: list[Rule], names: set[str]) -> list[Rule]:
    """The rules that make the key, with those that it builds on through `mapped`."""
    found: list[Rule] = []
    for rule in reversed(rules):
        if rule.inline:
            if inner := _key_rules(rule.fields or [], names):
                found.append(replace(rule, skip_record=None, fields=inner))
        elif not rule.to_env and (KEYS in rule.marks or loose(rule.dest) in names or "*" in names):
            found.append(replace(rule, skip_record=None))
            names.update(builds_on(rule))
    return found[::-1]


class MappingStep(Step[C]):
    """A step that does nothing but map."""

    mapping: Mapping | None = None
    splits = True

    def use(self, tree: Tree | None) -> None:
        self.mapping = Mapping(self, tree) if tree else None
        self.stateless = not self.reads

    def needs(self, later: Needs) -> Needs:
        return needs(self.mapping.tree) if self.mapping else Needs()

    def start(self) -> None:
        assert self.mapping is not None
        self.mapping.start(self.run.rows_welcome)

    def process(self, batch: Batch) -> Iterator[Batch]:
        assert self.mapping is not None
        yield self.mapping.map(batch, self.run.wanted_key)
