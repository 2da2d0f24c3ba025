"""What is known of a value's structure, whether from samples, a JSON Schema, a resource or a mapping."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from fieldwright.mapping.tree import Rule, siblings
from fieldwright.records import paths
from fieldwright.records.errors import FieldwrightError
from fieldwright.records.names import match_name
from fieldwright.records.schema import Field, Resource
from fieldwright.records.values import ABSENT, is_blank, is_bookkeeping

_TYPES: dict[Any, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    Decimal: "decimal",
    str: "string",
    datetime: "datetime",
    date: "date",
    time: "time",
    dict: "object",
    list | tuple: "array",
}


@dataclass(eq=False)
class Shape:
    """With no `types`, nothing is known."""

    types: set[str] = field(default_factory=set)
    fields: dict[str, Shape] = field(default_factory=dict)
    item: Shape | None = None
    open: bool = False  # it may have fields that are not listed
    always: bool = False  # every object around it has it
    described: Field | None = None  # what a schema or a system says of it as a field
    perhaps_filled: bool = False  # it is required and has no default, yet the system may fill it
    resource: Resource | None = None
    connector: str | None = None
    values: list[Any] = field(default_factory=list)  # scalars, from samples
    sampled: bool = False
    refers: Callable[[], Shape] | None = None  # gives the related resource, or the target of a `$ref`

    @property
    def filled(self) -> list[Any]:
        return [value for value in self.values if not is_blank(value)]

    @property
    def record(self) -> Shape:
        """What a field name applies to: a list's elements, or the related resource."""
        shape = self
        for _ in range(20):  # a schema may be a list of itself
            inner = shape.refers() if shape.refers else None if shape.fields else shape.item
            if inner is None:
                return shape
            shape = inner
        return Shape()

    def child(self, name: str) -> Shape | None:
        if (found := match_name(name, self.fields)) is not None:
            return self.fields[found]
        try:
            unlisted = self.resource is not None and name in self.resource.fields  # such as a translation
        except FieldwrightError:
            unlisted = False
        return Shape() if unlisted or self.open or is_bookkeeping(name) or not self.types - {"null"} else None

    def follow(self, path: paths.Path) -> tuple[Shape, paths.Path]:
        """The shape at `path`; or the last one on the way, with the part of the path that it lacks."""
        shape = self
        while path:
            holder = shape.record
            if start := paths.head(holder.fields, path):
                shape, path = holder.fields[start[0]], start[1]
            elif "array" in shape.types and path[0].removeprefix("-").isdecimal():
                shape, path = shape.item or holder, path[1:]
            elif (unlisted := holder.child(path[0])) is not None:
                return unlisted, ()
            else:
                return holder, path
        return shape, ()


def of_values(values: Iterable[Any]) -> Shape:
    shape = Shape(sampled=True)
    members: dict[str, list[Any]] = {}
    items: list[Any] = []
    objects = 0
    for value in values:
        kind = _TYPES.get(type(value)) or next((n for t, n in _TYPES.items() if isinstance(value, t)), "string")
        shape.types.add(kind)
        if kind == "object":
            objects += 1
            for name, inner in value.items():
                members.setdefault(str(name), []).append(inner)
        elif kind == "array":
            items += value
        else:
            shape.values.append(value)
    for name, found in members.items():
        shape.fields[name] = of_values(found)
        shape.fields[name].always = len(found) == objects
    shape.item = of_values(items) if "array" in shape.types else None
    shape.open = bool(objects) and not members
    return shape


def of_resource(resource: Resource, connector: str, related: Callable[[str], Shape]) -> Shape:
    def member(described: Field) -> Shape:
        if relation := described.relation:
            kind = described.type if relation.kind == "to_one" else "array"
            return Shape({str(kind)} - {"any"}, described=described, refers=lambda: related(relation.resource))
        return Shape({str(described.type)} - {"json", "any"}, described=described)

    fields = {name: member(described) for name, described in resource.fields.items()}
    return Shape({"object"}, fields, open=resource.open, resource=resource, connector=connector)


def of_rules(rules: list[Rule], source: Shape) -> Shape:
    """What a mapping makes of records of this shape."""
    shape = Shape({"object"})
    for outer in rules:
        if outer.inline:
            inner = of_rules(outer.fields or [], _taken(outer, source))
            for member in inner.fields.values() if outer.source is not None or outer.compute else ():
                member.always = False
            shape = merged([shape, inner])
        for rule in () if outer.inline else siblings([outer]):
            if not isinstance(rule.dest, str):
                shape.open = True
                continue
            made = _made(rule, source)
            partial = rule.table and rule.table.partial
            may_miss = (rule.optional and rule.default is ABSENT) or partial or rule.only_if_triggered
            made.always = not (may_miss or rule.skip_empty or rule.skip_null or rule.skip_field)
            shape.fields[rule.dest] = merged([shape.fields[rule.dest], made]) if rule.dest in shape.fields else made
    return shape


def _taken(rule: Rule, source: Shape) -> Shape:
    if rule.compute or callable(rule.source):
        return Shape()
    if rule.constant is not ABSENT:
        return of_values([rule.constant])
    found, lacking = source.follow(rule.source or ())
    return Shape() if lacking else found


def _made(rule: Rule, source: Shape) -> Shape:
    taken = _taken(rule, source)
    if rule.each:
        return Shape({"array"}, item=_made(rule.each, taken.item or taken))
    if rule.fields is not None:
        made = of_rules(rule.fields, taken)
        return merged([made, Shape({"array"}, item=made)]) if rule.loop else made
    if rule.lookup or rule.finish or (rule.table and not rule.type):
        return Shape()
    if rule.type:
        return Shape({rule.type})
    if "." in ".".join(rule.source if isinstance(rule.source, tuple) else ()) and not taken.fields:
        return Shape()  # a path through a list gives a list
    return Shape(set(taken.types), taken.fields, taken.item, taken.open, refers=taken.refers)


def merged(shapes: list[Shape]) -> Shape:
    """A shape with the fields of all."""
    made = Shape(set().union(*(shape.types for shape in shapes)), open=any(shape.open for shape in shapes))
    for shape in shapes:
        made.always |= shape.always
        made.described, made.refers = made.described or shape.described, made.refers or shape.refers
        for name, member in shape.fields.items():
            made.fields[name] = merged([made.fields[name], member]) if name in made.fields else member
        if shape.item:
            made.item = merged([made.item, shape.item]) if made.item else shape.item
    return made
