"""Lowers the `fields` of a `map` step to the rule tree."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fieldwright.mapping.lowering import Lowering
from fieldwright.mapping.map_settings import LookupSettings, RuleSettings
from fieldwright.mapping.runtime import ValueTable
from fieldwright.mapping.tree import Guard, Lookup, Rule, Tree, siblings
from fieldwright.records import values
from fieldwright.records.errors import RecordError
from fieldwright.records.settings import validated
from fieldwright.records.values import ABSENT, as_text
from fieldwright.records.where import Where

DEEPEST = 20  # levels of rules: Python allows 100 indents, and a level takes up to four
DEEPEST_LISTS = 12  # and 20 nested loops and `try` blocks

_MARKS = {
    "key": values.KEYS,
    "unlink": values.UNLINK,
    "no_create": values.NO_CREATE,
    "no_update": values.NO_UPDATE,
    "fill_only": values.FILL_ONLY,
    "only_if_changed": values.ONLY_IF_CHANGED,
}
_NESTED = ("fields", "each", "items")
_EXCLUSIVE = (
    ("value", "code", "jsonata"),
    ("value", "from"),
    ("inline", "to"),
    *((*_NESTED, scalar) for scalar in ("values", "lookup", "type", "default")),
)
_NEEDS = {
    "inline": ("fields",),
    "loop": _NESTED,
    "strict_types": ("values",),
    "format": ("type",),
    "locale": ("type",),
    "timezone": ("type",),
    "only_if_triggered": ("from",),
}


def lower_map(
    fields: Mapping[str, Any],
    where: Where,
    *,
    filter: str | None = None,
    skip_record: str | None = None,
    keys: bool = True,
    lookup_connector: str | None = None,
) -> Tree:
    """`where` is the step's config. Raises `SetupError` with every mistake."""
    lowering = _MapLowering(keys, lookup_connector)
    tree = Tree(where, lowering.rules(fields, where / "fields"))
    for name, source in (("filter", filter), ("skip_record", skip_record)):
        if code := lowering.code(source, where / name):
            tree.before.append(Guard(where / name, code, f"{name} at {where / name}", filters=name == "filter"))
    return lowering.checked(tree)


class _MapLowering(Lowering):
    def __init__(self, keys: bool, lookup_connector: str | None) -> None:
        super().__init__()
        self.keys = keys
        self.lookup_connector = lookup_connector
        self.lists = self.levels = 0

    def rules(self, fields: Mapping[str, Any], where: Where) -> list[Rule]:
        rules: list[Rule] = []
        if self.levels >= DEEPEST and fields:
            self._too_deep("rules", DEEPEST, where)
            return rules
        self.levels += 1
        for name, given in fields.items():
            at = where / name
            places = [(one, at / n) for n, one in enumerate(given)] if isinstance(given, list) else [(given, at)]
            if not places:
                self._incomplete(str(name), where / name)
            rules += [rule for one, place in places if (rule := self.rule(str(name), one, place))]
        self.levels -= 1
        self._check_duplicates(rules)
        return rules

    def rule(self, dest: str | None, given: Any, where: Where) -> Rule | None:
        if isinstance(given, str | int | float) and not isinstance(given, bool) and given != "":
            return Rule(where, dest, self.source(where.mark.text or as_text(given), where))
        if not isinstance(given, dict):
            self._incomplete(dest, where)
            return None
        settings = self.attempt(validated, RuleSettings, given, where)
        if settings is None or not settings.enabled or not self._coherent(dest, settings, given, where):
            return None
        rule = Rule(
            where,
            dest,
            None if settings.source is None else self.source(settings.source, where / "from"),
            optional=settings.optional,
            filter=self.code(settings.filter, where / "filter"),
            skip_record=self.code(settings.skip_record, where / "skip_record"),
            only_if_triggered=settings.only_if_triggered,
            constant=_constant(given.get("value", ABSENT), settings, where / "value"),
            compute=self.code(settings.code, where / "code") or self.query(settings.jsonata, where / "jsonata"),
            default=_constant(given.get("default", ABSENT), settings, where / "default"),
            lookup=settings.lookup and self._lookup(settings.lookup, where / "lookup"),
            inline=settings.inline,
            skip_empty=settings.skip_empty,
            to_env=settings.to == "env",
            marks=tuple(
                mark for name, mark in _MARKS.items() if getattr(settings, name) and (self.keys or name != "key")
            ),
        )
        self._nest(rule, settings)
        self._translate(rule, settings)
        return rule

    def _nest(self, rule: Rule, settings: RuleSettings) -> None:
        where = rule.where
        is_list = settings.items is not None or settings.each is not None
        rule.loop = (is_list or rule.compute is not None) if settings.loop is None else settings.loop
        loops = is_list or (rule.loop and settings.fields is not None)
        self.lists += loops
        if self.lists > DEEPEST_LISTS:
            self._too_deep("lists", DEEPEST_LISTS, where)
        elif settings.fields is not None:
            rule.fields = self.rules(settings.fields, where / "fields")
        elif settings.items is not None:
            rule.each = Rule(where, None, fields=self.rules(settings.items, where / "items"))
        elif settings.each is not None:
            rule.each = self.rule(None, settings.each, where / "each")
        self.lists -= loops

    def _too_deep(self, what: str, limit: int, where: Where) -> None:
        self.problem(where, f"{what} are nested more than {limit} deep", "Map the inner ones in a later step.")

    def _translate(self, rule: Rule, settings: RuleSettings) -> None:
        if settings.values is not None:
            at = rule.where / "values"
            entries = [
                (
                    as_text(key),
                    at.marks[(*at.path, key)].key if (*at.path, key) in at.marks else key,
                    _constant(result, settings, at / key),
                )
                for key, result in settings.values.items()
            ]
            rule.table = ValueTable(entries, settings.strict_types, rule.default, partial=False)
        if settings.type is None:
            return
        rule.type = settings.type
        rule.convert = self.converter(rule.where, settings.type, settings.format, settings.locale, settings.timezone)
        if rule.convert and rule.default is not ABSENT and not rule.table:
            # A default may be written as the source writes it, or plainly.
            for convert in (rule.convert, self.converter(rule.where, settings.type)):
                try:
                    rule.default = convert(rule.default) if convert else rule.default
                    return
                except RecordError as error:
                    problem = error.message
            self.problem(rule.where / "default", f"the default does not fit: {problem}")

    def _lookup(self, settings: LookupSettings, where: Where) -> Lookup:
        connector = settings.connector or self.lookup_connector
        if connector is None:
            self.problem(where, "the lookup needs 'connector'", "Add it, or set lookup_connector at the top.")
        if (settings.field is not None) + bool(settings.match) + settings.synced != 1:
            self.problem(where, "a lookup needs exactly one of field, match and synced")
        if settings.if_missing == "create" and (settings.synced or settings.operator != "="):
            self.problem(where / "if_missing", "only a lookup that matches fields with `=` can create")
        if settings.fields and settings.if_missing != "create":
            self.problem(where / "fields", "a lookup's fields need if_missing: create")
        if settings.synced and (settings.where or settings.operator != "="):
            self.problem(where / "synced", "a synced lookup takes neither where nor operator", "Remove it.")
        for name, value in settings.where.items():
            if isinstance(value, dict | list):
                self.problem(where / "where" / name, f"where takes one value for {name}", "Give a plain constant.")
        match = settings.match or {}
        return Lookup(
            where,
            connector or "",
            settings.resource,
            tuple(match) or ((settings.field,) if settings.field else ()),
            tuple(self.source(path, where / "match" / name) for name, path in match.items()),
            settings.operator,
            settings.returns,
            settings.if_missing,
            settings.where,
            self.rules(settings.fields or {}, where / "fields"),
        )

    def _coherent(self, dest: str | None, settings: RuleSettings, given: dict[str, Any], where: Where) -> bool:
        before = len(self.findings)
        present = {name for name, value in given.items() if value is not None or name in ("value", "default")}
        present -= {name for name, usual in (("inline", False), ("to", "record")) if given.get(name) == usual}
        for clash in dict.fromkeys(tuple(name for name in group if name in present) for group in _EXCLUSIVE):
            if len(clash) > 1:
                self.problem(where / clash[1], f"a rule cannot have both {clash[0]} and {clash[1]}", "Keep one.")
        for name, companions in _NEEDS.items():
            if given.get(name) and present.isdisjoint(companions):
                self.problem(where / name, f"{name} works only in a rule with {' or '.join(companions)}")
        matches = settings.lookup is not None and bool(settings.lookup.match)
        if matches and not present.isdisjoint(("from", "code", "jsonata", "value", "values", "type", "default")):
            self.problem(where, "a lookup with match takes its values from there", "Remove the rule's own source.")
        element = dest is None and not present.isdisjoint(("values", "lookup", "type"))
        if not (matches or element) and present.isdisjoint(("from", "value", "code", "jsonata", *_NESTED)):
            self._incomplete(dest, where)
        if isinstance(settings.each, dict) and settings.each.get("enabled") is False:
            self.problem(where / "each", "a list's element cannot be turned off", "Put enabled: false beside each.")
        if dest is None and (settings.inline or settings.to == "env"):
            self.problem(where, "a list's element cannot be inline, nor go to env")
        return len(self.findings) == before

    def _incomplete(self, dest: str | None, where: Where) -> None:
        remedy = "Give it a source path, or one of from, value, code, jsonata, fields, each and items."
        self.problem(where, f"the rule for {dest or 'each element'} is incomplete: it has no source", remedy)

    def _check_duplicates(self, rules: list[Rule]) -> None:
        first: dict[Any, Rule] = {}
        for rule in siblings(rules):
            earlier = first.setdefault(rule.dest, rule)
            builds_on = rule.each or rule.fields is not None or any("mapped" in e.names for e in rule.expressions)
            sometimes = rule.optional or rule.skip_empty or rule.only_if_triggered
            if earlier is not rule and not (builds_on or sometimes):
                message = f"duplicate destination {rule.dest!r}: this rule always overwrites the one at {earlier.where}"
                self.problem(rule.where, message, "Remove one, or give this one skip_empty or optional.")


def _constant(value: Any, settings: RuleSettings, where: Where) -> Any:
    """A number that is to become text keeps the digits typed: 1.10 is not 1.1."""
    return (settings.type == "string" and where.mark.text) or value
