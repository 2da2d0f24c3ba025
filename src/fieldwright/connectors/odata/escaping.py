"""A second try for services, such as odatapy, that take a key within a `$batch` or a link as it stands.

They find no `Items('A%2F1')`. The standard spelling always goes first, and a 404 means that nothing was stored.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from fieldwright.connectors.odata import values
from fieldwright.connectors.odata.columns import BIND
from fieldwright.connectors.odata.entityset import EntitySet
from fieldwright.connectors.odata.multipart import Call, Unit
from fieldwright.connectors.odata.service import Outcome
from fieldwright.records.errors import InDoubt, RecordError, Unreachable
from fieldwright.records.values import show

_ESCAPED = re.compile(r"(\w+)\(([^()]*%[^()]*)\)")
_FIT_FOR_A_REQUEST_LINE = re.compile(r"[^\s#?%]+")


def answers(table: EntitySet, units: list[Unit]) -> dict[Unit, Outcome]:
    service, outcomes = table.service, _misread(table, units)
    safe = [unit for unit in units if unit not in outcomes]
    outcomes.update(zip(safe, service.run(safe), strict=True))
    missed = [unit for unit, got in outcomes.items() if isinstance(got, RecordError) and got.code == 404]
    plain = {}
    try:
        for unit in missed:
            first, *others = calls = list(map(_unescaped, unit.calls))
            if not others and "%" in (path := unit.calls[0].path):  # on its own, the web server decodes it
                first.path = path
                [outcomes[unit]] = service.run([Unit([first])])
            elif unit.atomic and list(map(vars, calls)) != list(map(vars, unit.calls)):
                plain[unit] = Unit(calls, atomic=True)
        again = zip(plain, service.run(list(plain.values())), strict=True)
    except Unreachable as error:
        raise InDoubt(error.message, error.remedy) from None
    return outcomes | {unit: got for unit, got in again if isinstance(got, list)}


def _misread(table: EntitySet, units: list[Unit]) -> dict[Unit, Outcome]:
    """The units that would reach another record: `A%2F1` may be a key too, beside `A/1`."""
    named: dict[str, dict[str, list[Unit]]] = defaultdict(lambda: defaultdict(list))
    for unit in units:
        for entity_set, brackets in _escaped_keys(unit):
            named[entity_set][brackets].append(unit)
    refusals: dict[Unit, Outcome] = {}
    for entity_set, keys in named.items():
        other = table.other(entity_set)
        entity = other.layout.entity
        twins = {values.id_in(entity, brackets): brackets for brackets in keys if "'" in brackets}
        for twin in other.fetch([twin for twin in twins if twin is not None], ()).keys() & twins.keys():
            # Two, as one alone does not travel in a batch.
            got, _ = table.service.run([Unit([Call("GET", f"{entity_set}({twins[twin]})")]) for _ in range(2)])
            if isinstance(got, list) and values.id_of(entity, got[0].json()) == twin:
                message = f"the service would take the key {unquote(twins[twin])} of {entity_set} for {show(twin)}"
                for unit in keys[twins[twin]]:
                    refusals[unit] = RecordError(message, "Rename one of the two.", code=None if unit.atomic else 404)
    return refusals


def _escaped_keys(unit: Unit) -> Iterator[tuple[str, str]]:
    for call in unit.calls:
        yield from _ESCAPED.findall(call.path.partition("?")[0])
        for links in (value for name, value in (call.body or {}).items() if value and _is_link(name)):
            yield from _ESCAPED.findall(" ".join(links) if isinstance(links, list) else links)


def _is_link(name: str) -> bool:
    return name.endswith(BIND) or name == "@odata.id"


def _unescaped(call: Call) -> Call:
    body = call.body and {name: _link(value) if _is_link(name) else value for name, value in call.body.items()}
    path = (
        plain if _FIT_FOR_A_REQUEST_LINE.fullmatch(plain := unquote(call.path)) and plain.isprintable() else call.path
    )
    return Call(call.method, path, body, call.headers, call.number)


def _link(link: Any) -> Any:
    """A key that holds a percent sign stays as it is, since it could be read as another."""
    if isinstance(link, list):
        return list(map(_link, link))
    return link if link is None or "%25" in link else unquote(link)
