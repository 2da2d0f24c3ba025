"""Forms, made from the declarations of steps, connectors and rules."""

from __future__ import annotations

import inspect
import re
import typing
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from fieldwright.mapping.map_settings import RuleSettings
from fieldwright.pipeline import registry
from fieldwright.pipeline.settings import StepSettings
from fieldwright.records.settings import Python
from fieldwright.records.values import Record
from fieldwright.records.where import Where

_LANGUAGES = {"Python": r"^Python\b", "script": r"^A script\b", "JSONata": r"JSONata", "SQL": r"^SQL\b"}
_ABBREVIATIONS = re.compile(r"\b(url|api|id|uri|xml|ca|mb|json)\b", re.IGNORECASE)


class _Marking(GenerateJsonSchema):
    """JSON Schema has no word for a code field."""

    def function_before_schema(self, schema: Any) -> Any:
        made = super().function_before_schema(schema)
        return (
            made | {"language": "Python"} if schema["function"]["function"] is typing.get_args(Python)[1].func else made
        )


@cache
def form(model: type[BaseModel]) -> list[Record]:
    """Each field has `name`, `label`, `help`, `required`, `default` and a `kind`, with what that kind needs."""
    schema = model.model_json_schema(schema_generator=_Marking)
    return _fields(schema, schema.get("$defs", {}), 0)


def _fields(schema: Record, known: Record, depth: int) -> list[Record]:
    found = []
    for name, member in schema.get("properties", {}).items():
        label = _ABBREVIATIONS.sub(lambda word: word[0].upper(), name.replace("_", " ").capitalize())
        field = {"name": name, "label": label, "help": member.get("description", ""), "default": member.get("default")}
        field |= _kind(member, known, depth + 1) | {"required": name in schema.get("required", ())}
        language = next((one for one, sign in _LANGUAGES.items() if re.search(sign, field["help"])), None)
        found.append(field | {"kind": "code", "language": language} if language and field["kind"] == "text" else field)
    return found


def _kind(schema: Record, known: Record, depth: int) -> Record:
    if depth > 8:
        return {"kind": "literal"}
    if "$ref" in schema:
        return _kind(known[schema["$ref"].rpartition("/")[2]], known, depth)
    if choice := schema.get("discriminator"):
        variants = {name: _kind({"$ref": ref}, known, depth)["fields"] for name, ref in choice["mapping"].items()}
        return {"kind": "variant", "by": choice["propertyName"], "variants": variants}
    if members := [one for one in schema.get("anyOf") or schema.get("oneOf") or () if one.get("type") != "null"]:
        kinds = [_kind(one, known, depth) for one in members]
        names = {one["kind"] for one in kinds}
        if len(kinds) == 1:
            return kinds[0]
        if "names" in names or "pairs" in names:  # its plain form; the other is shown as it is written
            return kinds[0] if kinds[0]["kind"] == "pairs" else {"kind": "names" if "names" in names else "text"}
        computed = any([field["name"] for field in one.get("fields", ())] == ["code"] for one in kinds)
        return {"kind": "template" if computed else "text" if names == {"text", "object"} else "literal"}
    if "enum" in schema or "const" in schema:
        return {"kind": "choice", "options": schema.get("enum") or [schema["const"]]}
    kind = schema.get("type")
    if kind == "object" and "properties" in schema:
        return {"kind": "object", "fields": _fields(schema, known, depth)}
    if kind == "object":
        inner = schema.get("additionalProperties")
        return {"kind": "pairs", "value": _kind(inner if isinstance(inner, dict) else {}, known, depth + 1)}
    if kind == "array":
        item = _kind(schema.get("items", {}), known, depth + 1)
        if item["kind"] == "object":
            return {"kind": "table", "fields": item["fields"]}
        return {"kind": "json"} if item["kind"] == "pairs" else {"kind": "names", "numbers": item["kind"] == "number"}
    if "language" in schema:
        return {"kind": "code", "language": schema["language"]}
    if schema.get("format") == "password":
        return {"kind": "secret"}
    plain = {"string": "text", "boolean": "flag", "integer": "number", "number": "number"}
    return {"kind": plain.get(str(kind), "literal")}


def _about(kind: Any) -> str:
    return inspect.cleandoc(kind.__doc__ or kind.Config.__doc__ or "").partition("\n\n")[0]


def _names(ours: dict[str, str], group: str) -> list[str]:
    return list(dict.fromkeys([*ours, *entry_points(group=f"fieldwright.{group}").names]))


@cache
def connector_forms() -> dict[str, Record]:
    found = {}
    for name in _names(registry.CONNECTORS, "connectors"):
        kind = registry.connector_class(name, Where())
        own = {field["name"]: field for field in form(kind.Config)}
        filters = [
            own.get(one)
            or {"name": one, "label": one.capitalize(), "help": f"Which records `{name}` gives.", "required": False}
            | ({"kind": "code", "language": "Python"} if one in kind.code_filters else {"kind": "literal"})
            for one in kind.filters
        ]
        can = {
            verb: hasattr(kind, method) for verb, method in (("reads", "read"), ("syncs", "table"), ("writes", "sink"))
        }
        found[name] = {"about": _about(kind), "fields": list(own.values()), "filters": filters, **can}
    return found


@cache
def step_forms() -> dict[str, Record]:
    kinds = {name: registry.step_class(name, Where()) for name in _names(registry.STEPS, "steps")}
    return {name: {"about": _about(kind), "fields": form(kind.Config)} for name, kind in kinds.items()}


def declarations() -> Record:
    common = [field for field in form(StepSettings) if field["name"] not in ("type", "config")]
    return {"steps": step_forms(), "connectors": connector_forms(), "step": common, "rule": form(RuleSettings)}
