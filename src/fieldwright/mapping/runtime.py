"""What compiled mappings call at run time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Set, ValuesView
from types import GeneratorType
from typing import Any

from fieldwright.records import paths
from fieldwright.records.errors import Abort, RecordError, SkipRecord
from fieldwright.records.names import nearest
from fieldwright.records.values import ABSENT, PENDING, Record, as_text, is_blank, is_bookkeeping, show
from fieldwright.records.yamltext import scalar

_SEVERAL = (list, tuple, range, Set, ValuesView, Iterator)  # what code may give for a list
# Results that are worked out only when they are read, by which time the next row is at hand.
_VIEWS = map(type, ({}.keys(), {}.values(), {}.items(), reversed([])))
_LAZY = frozenset({GeneratorType, map, filter, zip, enumerate, reversed, range, *_VIEWS})


class ValueTable:
    """A value map. One that is `partial` gives ABSENT for a value that it lacks."""

    def __init__(self, entries: Iterable[tuple[str, Any, Any]], strict: bool, default: Any, partial: bool) -> None:
        """Each entry is a key as typed, that key with its YAML type, and the result."""
        self._by_text: dict[str, Any] = {}
        self._typed: dict[tuple[bool, Any], Any] = {}
        self._strict, self._default, self.partial = strict, default, partial
        self._listed: list[str] = []
        for text, key, result in entries:
            self._listed.append(text)
            if not strict or isinstance(key, str):
                self._by_text[text] = result
            self._typed[isinstance(key, bool), key] = result

    @property
    def lists_false(self) -> bool:
        return (True, False) in self._typed or "false" in self._by_text

    def translate(self, value: Any) -> Any:
        if type(value) is str and value in self._by_text:
            return self._by_text[value]
        if isinstance(value, list | tuple):
            return ABSENT if self.partial else [self.translate(item) for item in value]
        if not isinstance(value, dict) and value is not ABSENT:
            if not self._strict and as_text(value) in self._by_text:
                return self._by_text[as_text(value)]
            if (key := (isinstance(value, bool), value)) in self._typed:
                return self._typed[key]
        if self.partial:  # its keys are YAML values, which forget whether 1.50 or TRUE was typed
            typed = scalar(value) if type(value) is str else ABSENT
            return ABSENT if typed is None else self._typed.get((isinstance(typed, bool), typed), ABSENT)
        if is_blank(value):
            return None if self._default is ABSENT else self._default
        close = nearest(as_text(value), self._listed)
        hint = f" (it has {close!r})" if close and close != value else ""
        raise RecordError(
            f"the value map has no entry for {show(value)}{hint}", "Correct the row, or add it to values."
        )


def need(value: Any, path: paths.Path) -> Any:
    found = paths.get(value, path)
    if found is ABSENT:
        raise paths.missing(value, path)
    return found


def items(value: Any) -> Sequence[Any]:
    if type(value) is list:
        return value
    if isinstance(value, _SEVERAL) or hasattr(type(value), "browse_field"):
        return list(value)
    return () if is_blank(value) else (value,)


def is_empty(value: Any) -> bool:
    return value is None or value is False or value == "" or value == []


def filtered(value: Any, record: Any, test: Callable[[Any, Any], Any]) -> Any:
    """The items of a list that pass; anything else if it passes, or null."""
    if isinstance(value, list | tuple):
        return [item for item in value if test(item, item)]
    return value if test(value if isinstance(value, dict) else record, value) else None


def merged(earlier: Any, later: Any) -> Any:
    """Two rules made an object for one destination."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return earlier if later is None and isinstance(earlier, dict) else later
    both = {name: [*earlier[name], *later[name]] for name in later if is_bookkeeping(name) and name in earlier}
    return earlier | later | both


def enriched(earlier: Any, later: list[Any]) -> Any:
    """Two rules made a list for one destination: pair the items, or lay each later one onto every earlier one."""
    if not isinstance(earlier, list):
        return later
    if not all(isinstance(item, dict) for item in (*earlier, *later)):
        raise RecordError("only a list of objects can be enriched", "Use items in both rules, or join them in code.")
    if len(earlier) == len(later):
        return list(map(merged, earlier, later))
    for addition in later:
        earlier = [merged(item, addition) for item in earlier]
    return earlier


def creates(value: Any) -> bool:
    return any(type(item) is dict and PENDING in item for item in items(value))


def with_fields(value: Any, fields: Record) -> Any:
    """Pending references, with the further fields of the records they would create."""
    if isinstance(value, list):
        return [with_fields(item, fields) for item in value]
    return value | fields if creates(value) else value


def field_name(value: Any) -> str:
    if not isinstance(value, str) or not value or is_bookkeeping(value):
        raise RecordError(f"the expression for the field's name gave {show(value)}", "It must give a name as text.")
    return value


def triggered(instance_env: Record, name: str) -> bool:
    """Without a list of changed fields the run is a full one, and every rule applies."""
    changed = instance_env.get("fields")
    return changed is None or name in changed


HELPERS: dict[str, Any] = {
    "_ABSENT": ABSENT,
    "_Skip": SkipRecord,
    "_Abort": Abort,
    "_SEVERAL": _SEVERAL,
    "_LAZY": _LAZY,
    "_get": paths.get,
    "_blank": is_blank,
    "_len": len,
    **{
        f"_{helper.__name__}": helper
        for helper in (need, items, is_empty, filtered, merged, enriched, creates, with_fields, field_name, triggered)
    },
}
