"""Where the records stand in a JSON, YAML or XML document."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from fieldwright.connectors.files.header import fit
from fieldwright.records.errors import Abort
from fieldwright.records.names import match_name, suggest
from fieldwright.records.paths import Needs
from fieldwright.records.where import KeyPath

Opener = Callable[[Any], Any]  # gives a value as a dict or a list, where it is one that is not yet decoded

# What an export says about itself, beside its records.
_ABOUT = re.compile(
    r"[@$_].*|(total|record|row|item)?_?(count|size)|total(_?(pages|records|results|rows|items))?|meta(data)?|header"
    r"|pag(e|es|ing|ination)(_?size)?|per_?page|offset|limit|next.*|prev(ious)?|cursor|has_?more|links|version|success"
    r"|ok|done|total_?size|schema|(exported|generated)(_?(at|on|by))?",
    re.IGNORECASE,
)
_LEVELS = 6


def steps(root: str) -> tuple[str, ...]:
    """`a.b`, `a/b` and `$.a.b[*]` are one path. `.` is the document itself."""
    return tuple(step for step in re.split(r"[./]", root.removeprefix("$").replace("[*]", "")) if step)


def at_root(value: Any, root: str, name: str, opened: Opener = lambda value: value) -> list[tuple[KeyPath, Any]]:
    """Each value at `root` with its exact path. A list on the way is followed through all its items."""
    found: list[tuple[KeyPath, Any]] = [((), opened(value))]
    for step in steps(root):
        holders: list[tuple[KeyPath, Any]] = []
        for path, item in found:
            if isinstance(item, list) and not step.isdecimal():
                holders += [((*path, n), opened(inner)) for n, inner in enumerate(item)]
            else:
                holders.append((path, item))
        found = [((*path, key), opened(item[key])) for path, item in holders if (key := _key(item, step)) is not None]
        if holders and not found:
            known = holders[0][1] if isinstance(holders[0][1], dict) else ()
            raise Abort(f"{name} has no {step!r} on the way to `root: {root}`", suggest(step, known))
    return found


def _key(holder: Any, step: str) -> str | int | None:
    if isinstance(holder, dict):
        return match_name(step, holder)
    return int(step) if isinstance(holder, list) and step.isdecimal() and int(step) < len(holder) else None


def evident_root(
    document: Any, needs: Needs, name: str, opened: Opener = lambda value: value, *, unwrap: bool = False
) -> tuple[tuple[str, ...], Any]:
    """The path to the records, and what stands there: a list of records, or one.

    That is the one place with the fields that are needed, else a list that has nothing but facts about the export
    around it, else the document itself. With `unwrap`, a lone record inside such wrappers is found too.
    """
    document = opened(document)
    if isinstance(document, list):
        return (), document
    if needs.paths:
        rated = [(fit(fields, needs), path, value) for path, value, fields in _places(document, (), opened)]
        best = max((rating for rating, _, _ in rated), default=(0, 0))
        places = [(path, value) for rating, path, value in rated if rating == best]
        lists = [place for place in places if isinstance(place[1], list)]
        if best[1] and len(places) > 1 and (lists or places[0][0]):
            choice = " or ".join(f"`root: {'.'.join(path) or '.'}`" for path, _ in places[:5])
            raise Abort(f"{name} has the needed fields in several places", f"Say which are the records: {choice}.")
        if best[1]:
            return places[0]
    path: tuple[str, ...] = ()
    value = document
    while isinstance(value, dict):
        inner = {key: opened(item) for key, item in value.items() if not _ABOUT.fullmatch(key)}
        if needs.required and any(item == [] for item in inner.values()):  # an export with nothing in it
            inner = {key: item for key, item in inner.items() if isinstance(item, list)}
        if len(inner) != 1 or not _holds_records(next(iter(inner.values())), opened):
            break
        [(key, value)] = inner.items()
        path += (key,)
    return (path, value) if unwrap or isinstance(value, list) else ((), document)


def _holds_records(value: Any, opened: Opener) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and (not value or isinstance(opened(value[0]), dict)))


def _places(value: Any, path: tuple[str, ...], opened: Opener) -> Iterator[tuple[tuple[str, ...], Any, set[str]]]:
    if isinstance(value, list):
        records = (opened(item) for item in value[:20])
        yield path, value, {key for record in records if isinstance(record, dict) for key in record}
    elif isinstance(value, dict):
        yield path, value, set(value)
        for key, item in value.items() if len(path) < _LEVELS else ():
            yield from _places(opened(item), (*path, key), opened)


def list_to_extend(document: Any, root: str | None, name: str) -> list[Any]:
    """The list that appended records go into."""
    found = at_root(document, root, name) if root else [evident_root(document, Needs(), name)]
    if len(found) != 1 or not isinstance(records := found[0][1], list):
        raise Abort(f"cannot append to {name}: it has no one list of records", "Set `root`, or write another file.")
    return records
