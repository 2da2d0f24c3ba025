"""The rule tree that every dialect lowers to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from fieldwright.expressions.python import Code
from fieldwright.mapping.runtime import ValueTable
from fieldwright.ports import Operator
from fieldwright.records.paths import Needs, Path
from fieldwright.records.values import ABSENT, Record
from fieldwright.records.where import Where

RULE_PARAMS = ("record", "value", "mapped", "index")
IfMissing = Literal["fail", "abort", "skip", "empty", "create"]
Source = Path | Callable[[Any], Any]  # a path, or a JSONPath that can match several values


class Query(Protocol):
    """A JSONata expression. Its library is imported only by pipelines that have one."""

    @property
    def needs(self) -> Needs: ...
    @property
    def names(self) -> frozenset[str]: ...
    @property
    def earlier_steps(self) -> set[str]: ...
    @property
    def gives_text(self) -> bool: ...
    def evaluate(self, record: Any, extras: Any) -> Any: ...
    def inlined(
        self, cell: Callable[[str], str | None], constant: Callable[[Any], str], *, as_test: bool
    ) -> str | None: ...


Expression = Code | Query


@dataclass(eq=False)
class Lookup:
    where: Where
    connector: str
    resource: str
    by: tuple[str, ...]  # empty: through the id map
    match: tuple[Source, ...] = ()  # one source for each of `by`, in place of the rule's own value
    operator: Operator = "="
    returns: str | None = None
    if_missing: IfMissing = "fail"
    constants: Record = field(default_factory=dict)
    fields: list[Rule] = field(default_factory=list)  # more fields for a record that it creates


class Resolver(Protocol):
    """Answers one lookup. A value is a scalar, a list of them, or for `match` a tuple."""

    def want(self, value: Any) -> Any:
        """Notes a value for the next `fetch`, and gives its answer if that is known."""

    def fetch(self) -> bool:
        """Gets all wanted values in one query; false if there were none."""

    def resolve(self, value: Any) -> Any: ...


@dataclass(eq=False)
class Rule:
    """Takes a value, then filters, computes, translates, converts and stores it, in that order."""

    where: Where
    dest: str | Query | None  # None for a list's element
    source: Source | None = None
    optional: bool = False
    expected: bool = False  # optional in a record, but a table without this column is a mistake
    filter: Code | None = None
    skip_record: Code | None = None
    skip_field: Query | None = None
    only_if_triggered: bool = False
    constant: Any = ABSENT
    compute: Expression | None = None
    default: Any = ABSENT
    table: ValueTable | None = None
    type: str | None = None
    convert: Callable[[Any], Any] | None = None
    lookup: Lookup | None = None
    finish: Callable[[Any], Any] | None = None
    fields: list[Rule] | None = None  # it makes an object
    inline: bool = False
    each: Rule | None = None  # it makes a list
    loop: bool = False
    skip_empty: bool = False
    skip_null: bool = False
    required: bool = False  # null drops the record
    if_unset: bool = False
    to_env: bool = False
    marks: tuple[str, ...] = ()  # bookkeeping lists that name this field, such as ___keys

    @property
    def repeats(self) -> bool:
        """Whether a column that it converts has few different values."""
        return self.type in ("date", "boolean")

    @property
    def children(self) -> list[Rule]:
        return [*(self.fields or ()), *([self.each] if self.each else ()), *(self.lookup.fields if self.lookup else ())]

    @property
    def expressions(self) -> list[Expression]:
        parts = (self.dest, self.filter, self.skip_record, self.skip_field, self.compute)
        return [part for part in parts if part is not None and not isinstance(part, str)]

    @property
    def acts(self) -> bool:
        """Whether working out its value has an effect, so that it must not be done ahead, or a second time."""
        return acts(self.compute) or bool(self.each and self.each.acts)


def acts(expression: Expression | None) -> bool:
    return isinstance(expression, Code) and ("env" in expression.names or expression.usage.may_change("instance_env"))


@dataclass(eq=False)
class Guard:
    """Drops a record when `test` is true or, for a filter, false."""

    where: Where
    test: Expression | Path  # a path: when the value there is blank
    reason: str
    filters: bool = False


@dataclass(eq=False)
class Tree:
    where: Where
    rules: list[Rule]
    before: list[Guard] = field(default_factory=list)
    after: list[Guard] = field(default_factory=list)
    names_value: bool = True  # its JSONata has `value` and `mapped`, which hide fields of those names

    @property
    def expressions(self) -> list[Expression]:
        guards = [guard.test for guard in (*self.before, *self.after) if not isinstance(guard.test, tuple)]
        return guards + [expression for rule in walk(self.rules) for expression in rule.expressions]

    @property
    def codes(self) -> list[Code]:
        return [expression for expression in self.expressions if isinstance(expression, Code)]

    @property
    def lookups(self) -> list[Lookup]:
        return [rule.lookup for rule in walk(self.rules) if rule.lookup]


def walk(rules: list[Rule]) -> Iterator[Rule]:
    for rule in rules:
        yield rule
        yield from walk(rule.children)


def siblings(rules: list[Rule]) -> Iterator[Rule]:
    """The rules that write into one object: inline objects give way to their children."""
    for rule in rules:
        if rule.inline:
            yield from siblings(rule.fields or [])
        elif not rule.to_env:
            yield rule
