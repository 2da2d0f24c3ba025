"""Compiles a rule tree into one Python function that maps a whole batch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from fieldwright.expressions.dots import HELPERS as DOT_HELPERS
from fieldwright.expressions.python import Code
from fieldwright.mapping.access import PLACE, Access, Layout, Object, Scope
from fieldwright.mapping.inlining import may_be_lazy
from fieldwright.mapping.listing import Blame, Listing
from fieldwright.mapping.runtime import HELPERS
from fieldwright.mapping.tree import Guard, Lookup, Resolver, Rule, Tree, acts, siblings, walk
from fieldwright.records.convert import ByText
from fieldwright.records.errors import Filtered, SkipRecord
from fieldwright.records.values import ABSENT, copied

Store = Callable[[str], None]


class Compiler:
    """The function is `map_batch(rows, index, steps) -> (records, [(place, exception)])`.

    It stops at an exception that aborts the run.
    With `collecting`, it only tells the resolvers which values the batch will look up.
    """

    def __init__(
        self,
        tree: Tree,
        layout: Layout,
        namespace: dict[str, Any],
        resolvers: Mapping[Lookup, Resolver],
        collecting: bool = False,
    ) -> None:
        namespace.update(DOT_HELPERS, **HELPERS)
        self.tree, self.layout, self.resolvers, self.collecting = tree, layout, resolvers, collecting
        self.out = Listing(namespace)
        self.access = Access(tree, layout, self.out)
        self.columns: tuple[str, ...] | None = None  # set if its records are positional
        self._write()
        self.function = self.out.function("map_batch")

    def _write(self) -> None:
        out, top = self.out, Scope("_row", Object("_mapped", ""))
        out.open("def map_batch(_rows, _index, _steps):")
        out.add("_out, _dropped = [], []")
        with out.block("for _row in _rows:"):
            with out.block("try:"):
                first = len(out.lines)
                out.add("pass")
                for guard in self.tree.before:
                    self._guard(guard, top)
                self._fill(self.tree.rules, top)
                if self.layout.rows_out and top.into.waiting and not self.tree.after:
                    self.columns = tuple(name for name, _ in top.into.waiting)
                    out.add(f"_mapped = ({', '.join(value for _, value in top.into.waiting)},)")
                else:
                    self._flush(top.into)
                for guard in self.tree.after:
                    self._guard(guard, top)
                out.add("_out.append(_mapped)")
                if self.access.as_dict:
                    out.lines[first] = out.lines[first].replace("pass", f"_record = {self.access.row_as_dict()}")
            with out.block("except Exception as _error:"):
                out.add(f"_dropped.append(({PLACE}, _error))")
                out.add("if isinstance(_error, _Abort): break")
        out.add("return _out, _dropped")

    def _guard(self, guard: Guard, scope: Scope) -> None:
        if self.collecting:
            return
        with self.out.section(Blame(None, str(guard.where))):
            if isinstance(guard.test, tuple):
                test = f"_blank({self.access.read(guard.test, scope, may_miss=True)})"
            else:
                if guard.test.names & {"mapped", "processed_record"} and scope.into.waiting is not None:
                    self._flush(scope.into)
                test = self.access.test(guard.test, scope)
            self.out.open(f"if {'not ' * guard.filters}{test}:")
            reason = self.out.constant((Filtered if guard.filters else SkipRecord)(guard.reason))
            self.out.add(f"_dropped.append(({PLACE}, {reason})); continue")

    def _flush(self, into: Object) -> None:
        if into.waiting is not None:
            pairs = (f"{self.out.constant(name)}: {value}" for name, value in into.waiting)
            self.out.add(f"{into.variable} = {{{', '.join(pairs)}}}")
            into.waiting = None

    def _put(self, into: Object, name: str, value: str) -> None:
        if into.waiting is None:
            self.out.add(f"{into.variable}[{self.out.constant(name)}] = {value}")
        else:
            into.waiting.append((name, value))

    def _fill(self, rules: list[Rule], scope: Scope) -> None:
        for rule in rules:
            self._field(rule, scope)
        marks: dict[str, list[str]] = {}
        for rule in siblings(rules):
            for mark in rule.marks:
                if isinstance(rule.dest, str) and rule.dest not in marks.setdefault(mark, []):
                    marks[mark].append(rule.dest)
        for mark, names in marks.items():
            self._put(scope.into, mark, self.out.constant(names))

    def _object(self, rules: list[Rule], record: str, path: str) -> str:
        into = Object(self.out.variable("m"), path)
        self._fill(rules, Scope(record, into))
        self._flush(into)
        return into.variable

    def _field(self, rule: Rule, scope: Scope) -> None:
        out, into = self.out, scope.into
        if self.collecting and not self._feeds_a_lookup(rule):
            return
        if self.collecting or not self._always_stores(rule, scope):
            self._flush(into)

        def store(value: str) -> None:
            if rule.to_env and self.collecting:
                out.add("pass")
            elif rule.to_env:
                out.add(f"instance_env[{out.constant(rule.dest)}] = {value}")
            elif isinstance(rule.dest, str):
                name = out.constant(rule.dest)
                if rule.dest in into.written and (rule.each or rule.fields is not None):
                    value = f"{'_enriched' if rule.each else '_merged'}({into.variable}.get({name}), {value})"
                self._put(into, rule.dest, value)
            elif rule.dest is not None:
                out.add(f"{into.variable}[_field_name({self.access.evaluate(rule.dest, scope, None)})] = {value}")

        guarded = self.collecting and (rule in self.tree.rules or not rule.children)  # not every level: see DEEPEST
        label = into.path + rule.dest if isinstance(rule.dest, str) else None
        with out.section(Blame(label, str(rule.where))):
            if guarded:
                out.open("try:")
            self._value(rule, scope, store)
        if guarded:
            out.add("except Exception: pass")
        if isinstance(rule.dest, str):
            into.written.add(rule.dest)

    def _feeds_a_lookup(self, rule: Rule) -> bool:
        if rule.acts:
            return False
        if any(inner.lookup for inner in walk([rule])):
            return True
        feeding = (outer for outer in walk(self.tree.rules) if any(inner.lookup for inner in walk([outer])))
        return not rule.to_env and any(outer.compute and "mapped" in outer.compute.names for outer in feeding)

    def _is_text(self, rule: Rule, scope: Scope) -> bool:
        if rule.table or rule.convert or rule.lookup or rule.filter or rule.children:
            return False
        return self.access.gives_text(rule.compute, scope) if rule.compute else self.access.is_text(rule.source, scope)

    def _may_be_undefined(self, rule: Rule, scope: Scope) -> bool:
        is_query = rule.compute is not None and not isinstance(rule.compute, Code)
        return is_query and rule.default is ABSENT and not self.access.gives_text(rule.compute, scope)

    def _may_miss(self, rule: Rule, scope: Scope) -> bool:
        return rule.optional and rule.source is not None and not self.access.column(rule.source, scope)

    def _always_stores(self, rule: Rule, scope: Scope) -> bool:
        """Whether the rule stores one new field, outside any block, without reading the object so far."""
        return not (
            rule.inline
            or rule.if_unset
            or rule.skip_empty
            or rule.skip_field
            or rule.only_if_triggered
            or (rule.table and rule.table.partial)
            or (rule.skip_null and not self._is_text(rule, scope))
            or (rule.default is ABSENT and self._may_miss(rule, scope))
            or self._may_be_undefined(rule, scope)
            or (rule.optional and rule.lookup and rule.lookup.match)
            or not isinstance(rule.dest, str)
            or rule.dest in scope.into.written
            or any("mapped" in expression.names for inner in walk([rule]) for expression in inner.expressions)
        )

    def _value(self, rule: Rule, scope: Scope, store: Store) -> None:
        out = self.out
        if rule.only_if_triggered and isinstance(rule.source, tuple) and rule.source:
            out.open(f"if _triggered(instance_env, {out.constant(rule.source[0])}):")
        if rule.if_unset:
            out.open(f"if {out.constant(rule.dest)} not in {scope.into.variable}:")
        if rule.skip_field:
            out.open(f"if not {self.access.test(rule.skip_field, scope)}:")
        value = self._computed(rule, scope, self._taken(rule, scope))
        if rule.inline:
            self._inline(rule, scope, value)
            return
        if rule.each or rule.fields is not None:
            value = self._nested(rule, scope, value)
        else:
            value = self._translated(rule, scope, value)
        if rule.skip_empty:
            out.open(f"if not _is_empty({value}):")
        if rule.skip_null and not self._is_text(rule, scope):
            out.open(f"if {value} is not None:")
        store(value)

    def _taken(self, rule: Rule, scope: Scope) -> str | None:
        """The rule's source value after its filter and skip expression; None for the record itself."""
        out, value = self.out, None
        if rule.source is not None:
            value = self.access.read(rule.source, scope, rule.optional or rule.default is not ABSENT)
            if rule.default is ABSENT and self._may_miss(rule, scope):
                out.open(f"if {value} is not _ABSENT:")
            elif rule.default is not ABSENT and not self.access.column(rule.source, scope):
                out.add(f"if {value} is _ABSENT: {value} = None")
        if rule.filter and not (self.collecting and acts(rule.filter)):
            test = self.access.evaluate(rule.filter, scope, "_item", "_around")
            taken, value = value or self.access.record(scope), value or out.variable("v")
            out.add(f"{value} = _filtered({taken}, {self.access.record(scope)}, lambda _around, _item: {test})")
        if rule.skip_record and not self.collecting:
            reason = out.constant(f"skip_record at {rule.where}")
            out.add(f"if {self.access.test(rule.skip_record, scope, value)}: raise _Skip({reason})")
        return value

    def _computed(self, rule: Rule, scope: Scope, taken: str | None) -> str | None:
        out, value = self.out, taken
        if rule.compute is not None or rule.constant is not ABSENT:
            value = out.variable("v")
            result = self.access.evaluate(rule.compute, scope, taken) if rule.compute else self._literal(rule.constant)
            if taken and rule.source is not None and rule.default is not ABSENT and rule.compute:
                result = f"None if _blank({taken}) else {result}"
            elif taken and rule.filter:
                result = f"None if {taken} is None else {result}"
            out.add(f"{value} = {result}")
            if isinstance(rule.compute, Code) and may_be_lazy(rule.compute):
                out.add(f"if type({value}) in _LAZY: {value} = list({value})")
            if rule.required:
                reason = out.constant(f"the required lookup {rule.dest} found nothing")
                out.add(f"if {value} is None or {value} is _ABSENT: raise _Skip({reason})")
            if self._may_be_undefined(rule, scope):
                out.open(f"if {value} is not _ABSENT:")
        return value

    def _literal(self, value: Any) -> str:
        constant = self.out.constant(value)
        return f"{self.out.constant(copied)}({constant})" if isinstance(value, dict | list) else constant

    def _translated(self, rule: Rule, scope: Scope, taken: str | None) -> str:
        out, value = self.out, taken or self.out.variable("v")
        if rule.lookup and rule.lookup.match:
            parts = [self.access.read(source, scope, rule.optional) for source in rule.lookup.match]
            if rule.optional:
                out.open(f"if {' and '.join(f'{part} is not _ABSENT' for part in parts)}:")
            out.add(f"{value} = ({', '.join(parts)},)" + (f" if {taken} is not None else None" if taken else ""))
        elif taken is None:
            out.add(f"{value} = {self.access.record(scope)}")
        text = self.access.is_text(rule.source, scope) and not (rule.compute or rule.filter)
        if rule.table:
            out.add(f"{value} = {self._call(rule.table.translate, value, text)}")
            if rule.table.partial:
                out.open(f"if {value} is not _ABSENT:")
        converted = self._call(rule.convert, value, text and not rule.table and rule.repeats) if rule.convert else value
        if rule.default is not ABSENT and not rule.table:
            out.add(f"{value} = {self._literal(rule.default)} if _blank({value}) else {converted}")
        elif rule.convert:
            out.add(f"{value} = {converted}")
        if rule.lookup:
            resolver = self.resolvers[rule.lookup]
            out.add(f"{value} = {out.constant(resolver.want if self.collecting else resolver.resolve)}({value})")
            if rule.lookup.fields:
                with out.block(f"if {self.collecting} or _creates({value}):"):
                    fields = self._object(rule.lookup.fields, scope.record, f"{out.blame.field}.")
                    out.add(f"{value} = _with_fields({value}, {fields})")
        if rule.finish:
            out.add(f"{value} = {out.constant(rule.finish)}({value})")
        return value

    def _call(self, function: Callable[[Any], Any], value: str, remember: bool) -> str:
        """For text that comes again and again, one dict access takes the place of the call."""
        return (
            f"{self.out.constant(ByText(function))}[{value}]" if remember else f"{self.out.constant(function)}({value})"
        )

    def _inline(self, rule: Rule, scope: Scope, value: str | None) -> None:
        record = value or scope.record
        if value and rule.loop:
            record = self.out.variable("r")
            self.out.open(f"for {record} in _items({value}):")
        elif value:
            self.out.open(f"if {value} is not None:")
        for child in rule.fields or ():
            self._field(child, replace(scope, record=record))

    def _nested(self, rule: Rule, scope: Scope, value: str | None) -> str:
        out, path = self.out, f"{out_field}." if (out_field := self.out.blame.field) else ""
        if rule.fields is not None and value is None:
            return self._object(rule.fields, scope.record, path)
        result, item = out.variable("v"), out.variable("r")
        if rule.fields is not None and value and not rule.loop:
            out.add(f"{result} = None")
            with out.block(f"if {value} is not None:"):
                out.add(f"{result} = {self._object(rule.fields, value, path)}")
            return result
        elements = value and (f"_items({value})" if rule.loop else f"({value},)")
        out.add(f"{result} = []")
        with out.section():
            if elements:
                out.open(f"for {item} in {elements}:")
            inner = replace(scope, record=item if elements else scope.record)
            if rule.each:
                self._value(rule.each, inner, lambda element: out.add(f"{result}.append({element})"))
            else:
                out.add(f"{result}.append({self._object(rule.fields or [], item, path)})")
        if not rule.each:
            several = f"len({result}) > 1 or isinstance({value}, _SEVERAL)"
            out.add(f"if not ({several}): {result} = {result}[0] if {result} else None")
        return result
