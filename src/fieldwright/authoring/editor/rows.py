"""The rules of a `map` step as a tree of rows, and the way from a finding back to its row."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fieldwright.records.values import Record, as_text
from fieldwright.records.where import KeyPath, Mark, Where

# The key that makes a rule what it is, from the strongest on.
ACTIONS = ("items", "each", "fields", "lookup", "values", "code", "jsonata", "value")
_SPREAD = "<rows>"


@dataclass(eq=False)
class Row:
    path: KeyPath  # in the file
    dest: str | None  # None for a list's element
    given: Any  # as it is written
    parent: Row | None
    in_lookup: bool = False  # it fills a record that its parent's lookup creates
    problems: list[Record] = field(default_factory=list)

    @property
    def rule(self) -> Record:
        return long_form(self.given)

    @property
    def action(self) -> str:
        return next((name for name in ACTIONS if name in self.rule), "from")

    @property
    def lineage(self) -> list[Row]:
        return [*(self.parent.lineage if self.parent else ()), self]

    @property
    def enabled(self) -> bool:
        return all(row.rule.get("enabled") is not False for row in self.lineage)

    @property
    def container(self) -> KeyPath | None:
        """Where rows below this one go."""
        if isinstance(lookup := self.rule.get("lookup"), dict) and lookup.get("if_missing") == "create":
            return (*self.path, "lookup", "fields")
        return (*self.path, self.action) if self.action in ("fields", "items") else None


def long_form(given: Any) -> Record:
    return given if isinstance(given, dict) else {} if given in (None, "", []) else {"from": as_text(given)}


def rows_of(fields: Any, path: KeyPath, parent: Row | None = None, in_lookup: bool = False) -> Iterator[Row]:
    """In the order of the file, each row before those below it."""
    for dest, given in fields.items() if isinstance(fields, dict) else ():
        several = isinstance(given, list) and given
        for place, one in (
            [((*path, dest, n), one) for n, one in enumerate(given)] if several else [((*path, dest), given)]
        ):
            yield from _with_children(Row(place, dest, one, parent, in_lookup))


def _with_children(row: Row) -> Iterator[Row]:
    yield row
    rule = row.rule
    for name in ("fields", "items"):
        yield from rows_of(rule.get(name), (*row.path, name), row)
    if "each" in rule:
        yield from _with_children(Row((*row.path, "each"), None, rule["each"], row))
    if isinstance(rule.get("lookup"), dict):
        yield from rows_of(rule["lookup"].get("fields"), (*row.path, "lookup", "fields"), row, in_lookup=True)


class Spread:
    """Findings name a line, and rules in braces share theirs. Here every entry has lines of its own."""

    def __init__(self, config: Record, real: Where, rows: list[Row]) -> None:
        self._real, self._rows = real, {row.path: row for row in rows}
        self._marks: dict[KeyPath, Mark] = {}
        self._next = 1
        self._number(config, real.path)
        self._lines, self._paths = [mark.line for mark in self._marks.values()], list(self._marks)
        self.where = Where(_SPREAD, real.path, self._marks)

    def _number(self, value: Any, path: KeyPath) -> None:
        written = self._real.marks.get(path)
        self._marks[path] = Mark(self._next, self._next, written.key if written else path[-1])
        self._next += 1 + (value.count("\n") if isinstance(value, str) else 0)
        for key, inner in (
            value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        ):
            self._number(inner, (*path, key))

    def _path(self, line: str) -> KeyPath:
        return self._paths[max(bisect_right(self._lines, int(line)) - 1, 0)]

    def row(self, where: str | None) -> Row | None:
        path = self._path(found[1]) if (found := re.fullmatch(rf"{_SPREAD}:(\d+)", where or "")) else ()
        return next((self._rows[path[:end]] for end in range(len(path), 0, -1) if path[:end] in self._rows), None)

    def real(self, text: str) -> str:
        """With the file's own lines."""

        def line(found: re.Match[str]) -> str:
            return f"line {Where('', self._path(found[1]), self._real.marks).mark.line}"

        return re.sub(rf"{_SPREAD}:(\d+)", line, text)
