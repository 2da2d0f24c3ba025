"""The paths that a rule tree reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from fieldwright.expressions.python import Code
from fieldwright.mapping.tree import Expression, Rule, Source, Tree, walk
from fieldwright.records.names import loose
from fieldwright.records.paths import Needs, Path
from fieldwright.records.values import ABSENT
from fieldwright.records.where import Where


class Reading(NamedTuple):
    path: Path  # from the top of the record; empty for all of it
    where: Where
    required: bool = False


def needs(tree: Tree) -> Needs:
    found = list(readings(tree))
    paths = {_without_positions(reading.path) for reading in found}
    required = {reading.path for reading in found if reading.required and reading.path}
    return Needs(frozenset(paths - {()}), frozenset(required), () in paths)


def readings(tree: Tree) -> Iterator[Reading]:
    for guard in (*tree.before, *tree.after):
        if isinstance(guard.test, tuple):
            yield Reading(guard.test, guard.where)
        else:
            yield from _expression(guard.test, guard.where, (), ())
    for rule in tree.rules:
        yield from _rule(rule, ())


def _rule(rule: Rule, record: Path) -> Iterator[Reading]:
    value = record + rule.source if isinstance(rule.source, tuple) else record
    required = rule.expected or not (rule.optional or rule.default is not ABSENT or rule.only_if_triggered)
    copies = not (rule.compute or rule.fields is not None or rule.each or (rule.lookup and rule.lookup.match))
    if rule.source is not None and (value != record or copies or callable(rule.source)):
        yield Reading(value, rule.where, required and not callable(rule.source))
    for expression in rule.expressions:
        yield from _expression(expression, rule.where, record, value)
        if expression is rule.filter and value != record:
            yield from _expression(expression, rule.where, value, value)
    if rule.lookup:
        for source in rule.lookup.match:
            yield _source(source, record, rule.where, required)
        for child in rule.lookup.fields:
            yield from (reading._replace(required=False) for reading in _rule(child, record))
    if rule.compute is None and rule.constant is ABSENT and not callable(rule.source):
        for child in [rule.each] if rule.each else rule.fields or ():
            for reading in _rule(child, value):
                yield reading._replace(required=reading.required and required and not rule.filter)


def _source(source: Source, record: Path, where: Where, required: bool) -> Reading:
    return Reading(record + source, where, required) if isinstance(source, tuple) else Reading(record, where)


def _expression(expression: Expression, where: Where, record: Path, value: Path) -> Iterator[Reading]:
    used = expression.needs
    yield from (Reading(record + path, where) for path in used.paths)
    if used.whole:
        yield Reading(record, where)
    if isinstance(expression, Code):
        yield from (Reading(value + path, where) for path in expression.usage.paths("value"))
        if not expression.names.isdisjoint(("data", "input")):
            yield Reading((), where)
    else:
        if "value" in expression.names:
            yield Reading(value, where)
        if record and "input" in expression.names:
            yield Reading((), where)


def _without_positions(path: Path) -> Path:
    return path[:1] + tuple(name for name in path[1:] if not name.removeprefix("-").isdecimal())


def builds_on(rule: Rule) -> set[str]:
    """The loose names of the earlier destinations that a rule reads through `mapped`; `*` stands for any."""
    reading = (one for own in walk([rule]) for one in own.expressions if "mapped" in one.names)
    paths = (path for one in reading for path in (one.usage.paths("mapped") if isinstance(one, Code) else [()]))
    return {loose(path[0]) if path else "*" for path in paths}
