"""Suggests rules from a sample to a destination: matches, types, value maps, keys and lookups."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from fieldwright.authoring import drafts
from fieldwright.authoring.drafts import Draft
from fieldwright.authoring.evidence import SURE, conversion, likeness, words
from fieldwright.authoring.shapes import Shape, of_values
from fieldwright.authoring.survey import Survey
from fieldwright.ports import ReadRequest
from fieldwright.records.errors import FieldwrightError
from fieldwright.records.names import loose
from fieldwright.records.paths import Path
from fieldwright.records.schema import Field
from fieldwright.records.values import Record, as_text, is_bookkeeping, show

PROBED = 200  # records of the destination to compare with, and values to try a lookup with
_CONVERTED = ("integer", "number", "decimal", "boolean", "date", "datetime")
KEY_WORDS = {"code", "ref", "reference", "sku", "no", "nr", "number", "key", "id", "barcode", "login"}


class Column(NamedTuple):
    path: Path
    shape: Shape
    options: Record

    @property
    def texts(self) -> list[str]:
        return [as_text(value) for value in self.shape.filled]


class Suggester:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self.left_over: list[str] = []

    def rules(
        self, source: Shape, destination: Shape, mapped: Collection[Path] = (), taken: Collection[str] = ()
    ) -> list[Draft]:
        """The paths that are `mapped` and the destinations that are `taken` are left alone."""
        columns = [one for one in columns_of(source) if () not in drafts.below(mapped, ".".join(one.path))]
        return self._rules(columns, destination, set(map(loose, taken)), "")

    def pair(self, path: str, source: Shape, name: str, target: Shape) -> Draft:
        """The rule from one source field, whose path and shape these are, to one destination field."""
        return self._rule(Column((path,), source, {"from": path}), (name,), target, "", "")

    def _rules(self, columns: list[Column], destination: Shape, taken: set[str], prefix: str) -> list[Draft]:
        targets = {path: one for path, one in _targets(destination) if loose(path[0]) not in taken}
        held = self._held(destination, targets)
        scored = [
            (*_score(column, path, target, held.get(path[0], target)), n, path)
            for n, column in enumerate(columns)
            for path, target in targets.items()
        ]
        pairs: dict[int, tuple[Path, str]] = {}
        for score, doubt, n, path in sorted((one for one in scored if one[0]), key=lambda one: -one[0]):
            if n not in pairs and all(path != other for other, _ in pairs.values()):
                rivals = [".".join(p) for s, _, m, p in scored if m == n and p != path and s == score]
                pairs[n] = path, doubt or (f"it fits {rivals[0]} as well" if rivals else "")
        _give_title(pairs, columns, destination, targets)
        made = {
            path: self._rule(columns[n], path, targets[path], doubt, prefix)
            for n, (path, doubt) in sorted(pairs.items())
        }
        if not taken and destination.resource:
            matched = [(made[path], columns[n], targets[path]) for n, (path, _) in sorted(pairs.items())]
            _choose_key(matched, destination.resource.id)
        unused = [prefix + ".".join(column.path) for n, column in enumerate(columns) if n not in pairs]
        required = [prefix + ".".join(path) for path, one in targets.items() if path not in made and _required(one)]
        for what, names in (("No match for", unused), ("Required, and not mapped", required)):
            self.left_over += [f"{what}: {', '.join(names)}"] if names else []
        return _nested(made)

    def _held(self, destination: Shape, targets: dict[Path, Shape]) -> dict[str, Shape]:
        """Some of the texts that the destination holds already."""
        names = [p[0] for p, one in targets.items() if one.types == {"string"} and one.described and one.described.kept]
        if destination.connector and destination.resource and names:
            request = ReadRequest(destination.resource.name, fields=names, limit=PROBED)
            with suppress(FieldwrightError, AttributeError):  # not every table can be listed
                return of_values(
                    self._survey.ask(destination.connector, lambda s: self._survey.records(s, request))
                ).fields
        return {}

    def _rule(self, column: Column, path: Path, target: Shape, doubt: str, prefix: str) -> Draft:
        draft, field = Draft(path[-1], dict(column.options)), target.described or Field(path[-1])
        more: Record = {}
        unsure = ""
        if column.shape.record.fields and target.record.fields:
            inverse = {loose(field.relation.inverse)} if field.relation and field.relation.inverse else set()
            fields = {name: one for name, one in target.record.fields.items() if loose(name) not in inverse}
            child = replace(target.record, fields=fields)
            inner = list(columns_of(column.shape.record))
            draft.nesting = "items"
            draft.children = self._rules(inner, child, set(), f"{prefix}{'.'.join(column.path)}.")
            unsure = "" if draft.children else "none of its fields match"
        elif field.relation:
            more, unsure = self._lookup(column, target.record, field.relation.resource)
        elif field.choices and not set(column.texts) <= set(field.choices):
            more, unsure = _value_map(column, field)
        elif kind := _wanted_type(column.shape, target):
            more, unsure = conversion(column.shape.filled, kind)
        elif field.length and (long := next((text for text in column.texts if len(text) > field.length), None)):
            unsure = f"{show(long, 60)} is longer than {field.length} characters"
        draft.options |= more
        _doubt(draft, doubt, unsure)
        return draft

    def _lookup(self, column: Column, related: Shape, resource: str) -> tuple[Record, str]:
        values = list(dict.fromkeys(map(as_text, column.shape.record.filled)))[:PROBED]
        if not (related.connector and related.resource and values):
            return {}, f"it needs a lookup in {resource}"
        connector, title = related.connector, related.resource.title
        texts = {name: f for name, f in related.resource.fields.items() if f.type == "string" and f.kept}
        names = [n for n, f in texts.items() if f.unique or n in (title, "name") or KEY_WORDS.intersection(words(n))]
        found = {name: set[str]() for name in names[:8] or list(texts)[:8]}
        for name in found:

            def find(system: Any, name: str = name) -> list[Any]:
                return list(system.table(resource).find([name], [(value,) for value in values], [name]))

            with suppress(FieldwrightError):
                found[name] = {row[0] for row in self._survey.ask(connector, find)}.intersection(values)
        if not found:
            return {}, f"it needs a lookup in {resource}"
        best = max(found, key=lambda name: (len(found[name]), name == title))
        missing = [value for value in values if value not in found[best]]
        doubt = f"no {resource} has the {best} {show(missing[0], 60)}" if missing else ""
        return {"lookup": {"connector": connector, "resource": resource, "field": best}}, doubt


def columns_of(shape: Shape, above: Path = (), always: bool = True) -> Iterator[Column]:
    for name, member in shape.fields.items():
        path, there = (*above, name), always and member.always
        if member.fields and "array" not in member.types:
            yield from columns_of(member, path, there)
        elif not is_bookkeeping(name):
            options = {"from": drafts.path_to(".".join(path))} | ({} if there else {"optional": True})
            yield Column(path, member, options)


def _targets(shape: Shape, above: Path = ()) -> Iterator[tuple[Path, Shape]]:
    own_id = shape.resource.id if shape.resource else ()
    for name, member in shape.fields.items():
        field = member.described or Field(name)
        if member.fields and "array" not in member.types:
            yield from _targets(member, (*above, name))
        elif field.writable and (field.given or not (name in own_id and field.has_default)):
            yield (*above, name), member


def _give_title(
    pairs: dict[int, tuple[Path, str]], columns: list[Column], destination: Shape, targets: dict[Path, Shape]
) -> None:
    """A record needs its name more than a field that happens to be called like the column, such as `company_name`."""
    title = (destination.resource.title or "",) if destination.resource else ()
    if title in targets and all(path != title for path, _ in pairs.values()):
        for n, column in enumerate(columns):
            own = words(column.path[-1])
            if own[-1:] == ("name",) and own[0] not in ("first", "last") and n in pairs:
                pairs[n] = title, f"it fits {'.'.join(pairs[n][0])} as well"
                return


def _nested(made: dict[Path, Draft]) -> list[Draft]:
    found = []
    for name in dict.fromkeys(path[0] for path in made):
        inner = {path[1:]: draft for path, draft in made.items() if path[0] == name}
        found.append(inner.get(()) or Draft(name, children=_nested(inner)))
    return found


def _required(target: Shape) -> bool:
    return bool(target.described and target.described.required and not target.described.has_default)


def _score(column: Column, path: Path, target: Shape, held: Shape) -> tuple[float, str]:
    """How well a column fits a field, and the doubt about it."""
    field = target.described or Field(path[-1])
    has_children = field.relation.kind == "to_many" if field.relation else bool(target.item and target.item.fields)
    if target.types and bool(column.shape.record.fields) != has_children:
        return 0, ""
    own, whole = column.path[-1], " ".join(column.path)
    score = max(
        likeness(whole, " ".join(path)) + 0.02 * (loose(whole) == loose(" ".join(path))),
        0.98 * likeness(own, path[-1]) if len(column.path) == 1 else min(0.85, likeness(own, path[-1])),
        0.99 * likeness(whole, field.label) if field.label else 0,
    )
    if not field.kept and not has_children:  # the system fills it, or only searches by it
        return 0.6 * score, "the destination may not store this field"
    if score >= 0.98 * SURE:
        return score, ""
    theirs = {as_text(value) for value in held.filled}
    ours = set(column.texts) if theirs else set()
    shared = [text for text in ours & theirs if len(text) > 2 and text not in ("true", "false")]
    if shared and len(shared) >= min(len(ours), len(theirs)) / 2:
        return 0.8 + score / 20, "matched by its values"
    if "email" in words(path[-1]) and column.texts and all("@" in text and " " not in text for text in column.texts):
        return max(score, 0.6), "matched by its values"
    return score, "the names are only alike"


def _wanted_type(source: Shape, target: Shape) -> str | None:
    kinds, own = target.types - {"null"}, source.types - {"null"}
    kinds = kinds - {"integer"} if kinds & {"number", "decimal"} else kinds
    if len(kinds) != 1 or own <= kinds or own & {"array", "object"}:
        return None
    return kind if (kind := min(kinds)) in (*_CONVERTED, "string") else None


def _value_map(column: Column, field: Field) -> tuple[Record, str]:
    choices = field.choices or {}
    meant = {loose(label): value for value, label in choices.items()} | {loose(value): value for value in choices}
    texts = list(dict.fromkeys(column.texts))
    values = {text: meant[loose(text)] for text in texts if loose(text) in meant}
    unknown = [show(text, 40) for text in texts if text not in values]
    doubt = f"map {', '.join(unknown[:5])} to one of {', '.join(list(choices)[:10])}" if unknown else ""
    return {"values": values} if values else {}, doubt


def _choose_key(rules: list[tuple[Draft, Column, Shape]], own_id: tuple[str, ...]) -> None:
    """The destination's id of several fields; else one that is filled and distinct, and best of all unique there."""
    if len(parts := [draft for draft, _, _ in rules if draft.dest in own_id]) == len(own_id) > 1:
        for draft in parts:
            draft.options["key"] = True
        return
    candidates = []
    for draft, column, target in rules:
        field, texts = target.described, column.texts
        if field and texts and len(set(texts)) == len(column.shape.values) and "optional" not in column.options:
            named = not field.relation and not KEY_WORDS.isdisjoint(words(field.name))
            candidates += [(field.unique, named, draft)] if field.unique or named else []
    if candidates:
        unique, _, draft = max(candidates, key=lambda one: one[:2])
        draft.options["key"] = True
        _doubt(draft, "" if unique else "the key is distinct in the sample, but the destination allows repeats")


def _doubt(draft: Draft, *doubts: str) -> None:
    for doubt in filter(None, doubts):
        draft.comment += f"; {doubt}" if draft.comment else f"check: {doubt}"
