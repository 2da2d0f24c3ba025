"""Invoking a service's actions and functions."""

from __future__ import annotations

from functools import partial
from typing import Any

from fieldwright.connectors.http.urls import query_text, with_query
from fieldwright.connectors.odata import values
from fieldwright.connectors.odata.metadata import Metadata, Operation, Property
from fieldwright.connectors.odata.multipart import Call, Part
from fieldwright.connectors.odata.service import Service
from fieldwright.records import jsontext
from fieldwright.records.errors import InDoubt, RecordError, Unreachable
from fieldwright.records.names import suggest
from fieldwright.records.values import ABSENT, Record, is_blank, show


def is_function(metadata: Metadata, method: str) -> bool:
    """The standard forbids a function any side effect."""
    named = [one for one in metadata.operations if method in _names(one)]
    return bool(named) and all(one.reads_only for one in named)


def invoke(service: Service, method: str, entity_set: str | None, id_: Any, given: Record) -> Any:
    """Gives the result without its annotations, or None."""
    metadata = service.metadata
    operation = _chosen(metadata, method, entity_set, id_ is not ABSENT, given)
    owner = entity_set if entity_set is None or id_ is ABSENT else _address(metadata, entity_set, id_)
    path = f"{owner}/{operation.name}" if owner else operation.name
    if operation.reads_only:
        # As aliases, since a web server may refuse in a path what a text holds.
        aliases = {f"@{name}": _literal(operation.parameters[name], value) for name, value in given.items()}
        path = with_query(f"{path}({','.join(f'{name}=@{name}' for name in given)})", query_text(aliases))
        part = service.patiently(partial(service.single, Call("GET", path)))
    else:
        body = {name: values.to_json(operation.parameters[name], value) for name, value in given.items()}
        # A service that keeps ETags may insist on a condition.
        headers = {} if id_ is ABSENT or metadata.dataverse else {"If-Match": "*"}
        part = service.single(Call("POST", path, body, headers))
    if part.status >= 300:
        raise service.refusal(part)
    try:
        return _result(service, path, part)
    except (ValueError, Unreachable, RecordError) as error:
        raise InDoubt(f"the answer to {method} cannot be read: {error}") from None


def _names(operation: Operation) -> tuple[str, str]:
    return operation.name, operation.name.rpartition(".")[2]


def _chosen(metadata: Metadata, method: str, entity_set: str | None, on_record: bool, given: Record) -> Operation:
    bindings: list[str | None] = [None]
    if entity_set:
        bindings = [type_ if on_record else f"Collection({type_})" for type_ in metadata.types_of(entity_set)]
    offered = [one for binding in bindings for one in metadata.operations if one.bound_to == binding]
    if not (named := [one for one in offered if method in _names(one)]):
        owner = f"a record of {entity_set}" if on_record else entity_set or "the service"
        remedy = suggest(method, [_names(one)[1] for one in offered])
        if any(method in _names(one) for one in metadata.operations):
            remedy = "It belongs to something else: check resource and id."
        raise RecordError(f"{owner} has no action or function {method!r}", remedy, final=True)
    fitting = [one for one in named if one.parameters.keys() >= given.keys()]
    if not fitting:
        unknown = next(name for name in given if name not in named[0].parameters)
        raise RecordError(f"{method} has no parameter {unknown!r}", suggest(unknown, named[0].parameters), final=True)
    return min(fitting, key=lambda one: len(one.parameters))


def _address(metadata: Metadata, entity_set: str, id_: Any) -> str:
    entity = metadata.of_set(entity_set)
    parts = id_ if isinstance(id_, list | tuple) else [id_]
    if len(parts) != len(entity.key) or any(map(is_blank, parts)):
        raise RecordError(f"{show(id_)} is not an id of {entity_set}", f"Give its {', '.join(entity.key)}.")
    return values.address(entity_set, entity, parts if len(parts) > 1 else parts[0])


def _literal(parameter: Property, value: Any) -> str:
    return jsontext.dumps(value).decode() if isinstance(value, dict | list) else values.literal(value, parameter)


def _result(service: Service, path: str, part: Part) -> Any:
    if not part.content:
        return None
    answer = _bare(part.json())
    if not isinstance(answer, dict) or list(answer) != ["value"]:
        return answer
    if isinstance(answer["value"], list):
        return [_bare(one) for page in service.pages(path, {}, part) for one in page]
    return answer["value"]


def _bare(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _bare(inner) for name, inner in value.items() if name[:1] not in ("@", "#")}
    return list(map(_bare, value)) if isinstance(value, list) else value
