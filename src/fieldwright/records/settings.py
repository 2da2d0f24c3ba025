"""The base of every declaration: one model gives validation, findings, the JSON Schema and the reference."""

from __future__ import annotations

import typing
from collections.abc import Iterator, Mapping
from operator import is_
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, SecretStr, ValidationError

from fieldwright.records.errors import SetupError
from fieldwright.records.names import suggest
from fieldwright.records.values import show
from fieldwright.records.where import Finding, Where

S = TypeVar("S", bound=BaseModel)


class Settings(BaseModel):
    """Describe each field with `Field(description=...)`. Declare secrets as `SecretStr`, and they are masked."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def as_source(value: Any) -> Any:
    return repr(value) if isinstance(value, bool) else value


Names = Annotated[list[str], BeforeValidator(listed)]  # one name, or a list of them
Python = Annotated[str, BeforeValidator(as_source)]  # the source of a code field


def validated(model: type[S], data: Any, where: Where) -> S:
    """`data` as `model`. Raises `SetupError` with every mistake at its line."""
    try:
        made = model.model_validate({} if data is None else data)
        typed = _as_typed(data, made, where)
        return made if typed is data else model.model_validate(typed)
    except ValidationError as error:
        findings = [_finding(model, data, where, problem) for problem in error.errors()]
    # A union reports once for each of its members; the first says enough.
    unique: dict[tuple[Any, ...], Finding] = {}
    for path, finding in findings:
        unique.setdefault(path, finding)
    inner = {path[:end] for path in unique for end in range(len(path))}
    raise SetupError(finding for path, finding in unique.items() if path not in inner)


def _as_typed(data: Any, made: Any, where: Where) -> Any:
    """`data`, with the text typed for each number that became text: `path: 2026.10` is not the folder 2026.1."""
    if isinstance(data, float) and isinstance(made, str | SecretStr):
        mark = where.marks.get(where.path)
        return mark.text if mark and mark.text and mark.text != repr(data) else data
    if isinstance(made, BaseModel):
        made = {field.alias or name: getattr(made, name) for name, field in type(made).model_fields.items()}
    elif isinstance(made, list) and not isinstance(data, list):  # one name in place of a list
        return _as_typed(data, made[0], where) if len(made) == 1 else data
    if made is data:
        return data
    if isinstance(data, dict) and isinstance(made, dict):
        fields = {key: _as_typed(value, made.get(key), where / key) for key, value in data.items()}
        return data if all(map(is_, fields.values(), data.values())) else fields
    if isinstance(data, list) and isinstance(made, list) and len(data) == len(made):
        items = [_as_typed(value, made[n], where / n) for n, value in enumerate(data)]
        return data if all(map(is_, items, data)) else items
    return data


def _finding(
    model: type[BaseModel], data: Any, where: Where, problem: Mapping[str, Any]
) -> tuple[tuple[Any, ...], Finding]:
    kind, location = problem["type"], problem["loc"]
    models = [model]
    holders, around = models, data
    for part in location:  # skips the names of union members, which the file does not hold
        if (isinstance(data, dict) and part in data) or (isinstance(data, list) and isinstance(part, int)):
            where, around, data, holders = where / part, data, data[part], models
            models = [m for outer in models for m in _inner_models(outer, part)] or models
    name = next((part for part in reversed(where.path) if isinstance(part, str)), "the file")
    if kind == "extra_forbidden":
        holders = [holder for holder in holders if _is_of_type(holder, around)] or holders
        known = {field.alias or key for holder in holders for key, field in holder.model_fields.items()}
        return where.path, Finding(str(where), f"unknown key {name!r}", suggest(name, sorted(known)))
    if kind == "missing":
        return (*where.path, location[-1]), Finding(str(where), f"{name} needs {location[-1]!r}", "Add it.")
    if kind == "value_error":
        return (*where.path, problem["msg"]), Finding(str(where), f"{name}: {problem['ctx']['error']}")
    wanted = "should be a mapping of keys to values" if kind in ("model_type", "dict_type") else problem["msg"]
    shown = f", not {show(data, 60)}" if kind in ("literal_error", "bool_parsing", "int_parsing") else ""
    wanted = wanted.removeprefix("Input ")
    return where.path, Finding(str(where), f"{name}{' ' if wanted[0].islower() else ': '}{wanted}{shown}")


def _is_of_type(model: type[BaseModel], data: Any) -> bool:
    """Whether this member of a union is the one that the data's `type` names."""
    field = model.model_fields.get("type")
    return field is not None and isinstance(data, dict) and data.get("type") in typing.get_args(field.annotation)


def _inner_models(model: type[BaseModel], key: Any) -> Iterator[type[BaseModel]]:
    for name, field in model.model_fields.items():
        if key == (field.alias or name):
            yield from _models_in(field.annotation)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if typing.get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
