"""The pipeline file's declarations as one tree in JSON Schema's terms, for the editors' schema and the reference.

It has two keywords of its own. `kinds` maps each value of a `type` key to its declaration. `shorthand` marks a value
that may also be written shorter: as `one` item without a list around it, or as a `plain` word or number.
"""

from __future__ import annotations

import inspect
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from fieldwright.authoring.cases import CaseSettings
from fieldwright.mapping.map_fields_dialect import Entry, MapFieldsSettings, MappingFile
from fieldwright.mapping.map_settings import LookupSettings, RuleSettings
from fieldwright.pipeline import registry, settings, triggers
from fieldwright.records.settings import as_source, listed
from fieldwright.steps.map import MapSettings, SchemaSettings
from fieldwright.steps.read import ReadSettings

Node = dict[str, Any]
_TEXT: Node = {"type": "string"}


def _list_of(item: Node, **more: Any) -> Node:
    return {"type": "array", "items": item, **more}


def _named(value: Node) -> Node:
    return {"type": "object", "additionalProperties": value}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        node = super().function_before_schema(schema)
        if "json_schema_input_schema" in schema:
            return node
        takes_one = schema["function"]["function"] is listed
        node |= {"format": "python"} if schema["function"]["function"] is as_source else {}
        return {**node, "shorthand": "one" if takes_one else "plain"}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        node = super().tagged_union_schema(schema)
        tag = node.get("discriminator", {})
        if tag.get("propertyName") != "type":
            return {"anyOf": node["oneOf"]}
        return {"kinds": {name: {"$ref": ref} if isinstance(ref, str) else ref for name, ref in tag["mapping"].items()}}


class Declarations:
    """`definitions` has each model by name, and a `$ref` is such a name. Installed packages' types are included."""

    def __init__(self) -> None:
        steps, connectors = registry.classes("step"), registry.classes("connector")
        own = [model for model in vars(settings).values() if _is_model(model) and model.model_fields]
        models = [*own, CaseSettings, RuleSettings, LookupSettings, SchemaSettings, Entry, MappingFile]
        models += [*triggers.TRIGGERS.values(), *triggers.NOTICES.values()]
        models += [kind.Config for kind in (*steps.values(), *connectors.values())]
        for model in models:
            model.model_rebuild()
        self._refs, found = _Generator(ref_template="{model}").generate_definitions(
            [(model, "validation", model.__pydantic_core_schema__) for model in dict.fromkeys(models)]
        )
        self.definitions: dict[str, Node] = {str(name): node for name, node in found.items()}
        self.root = self.ref(settings.PipelineSettings)
        self.steps = {name: self._kind(kind) for name, kind in steps.items()}
        self.connectors = {name: self._kind(kind) for name, kind in connectors.items()}
        self.definitions["Connector"] = {"kinds": self.connectors}
        self._add_filters(connectors)
        self._add_what_is_read_later()

    def ref(self, model: type[BaseModel]) -> Node:
        return dict(self._refs[model, "validation"])

    def resolved(self, node: Node) -> Node:
        return self.definitions[node["$ref"]] if "$ref" in node else node

    def fields(self, model: type[BaseModel]) -> dict[str, Node]:
        fields: dict[str, Node] = self.resolved(self.ref(model))["properties"]
        return fields

    def _kind(self, kind: Any) -> Node:
        about = vars(kind).get("__doc__") or self.resolved(self.ref(kind.Config)).get("description", "")
        return {**self.ref(kind.Config), "description": inspect.cleandoc(about).partition("\n\n")[0]}

    def _add_filters(self, connectors: dict[str, Any]) -> None:
        for name in dict.fromkeys(name for kind in connectors.values() for name in kind.filters):
            takers = ", ".join(f"`{type_}`" for type_, kind in connectors.items() if name in kind.filters)
            self.fields(ReadSettings).setdefault(name, {"description": f"Chooses what to read from {takers}."})
        self.resolved(self.ref(ReadSettings))["additionalProperties"] = False

    def _add_what_is_read_later(self) -> None:
        """These are declared loosely, so that one mistake in them hides no other, or `${NAME}` is filled first."""
        ref = self.ref
        steps = _list_of(ref(settings.StepSettings), minItems=1)
        rule = {"anyOf": [_TEXT, ref(RuleSettings)]}
        rules = _named(_list_of(rule, shorthand="one", minItems=1))
        entries = _named(_list_of({"anyOf": [_TEXT, ref(Entry)]}, shorthand="one"))
        variables = _named({"anyOf": [ref(settings.VariableSettings), {}]})
        connectors = _named({"$ref": "Connector"})
        later: dict[type[BaseModel], dict[str, Node]] = {
            settings.PipelineSettings: {
                "connectors": connectors,
                "steps": steps,
                "variables": variables,
                "triggers": _list_of({"kinds": {name: ref(kind) for name, kind in triggers.TRIGGERS.items()}}),
                "notify": _list_of(
                    {"kinds": {name: ref(kind) for name, kind in triggers.NOTICES.items()}}, shorthand="one"
                ),
                "mail": ref(settings.MailSettings),
                "tests": _list_of(ref(CaseSettings)),
            },
            settings.FlowSettings: {"steps": steps},
            settings.EnvironmentSettings: {"connectors": connectors, "variables": variables},
            MapSettings: {"fields": rules},
            RuleSettings: {"fields": rules, "items": rules, "each": rule},
            LookupSettings: {"fields": rules},
            MapFieldsSettings: {"mapping": entries},
            MappingFile: {"mapping": entries},
        }
        for model, nodes in later.items():
            fields = self.fields(model)
            for name, node in nodes.items():
                optional = fields[name].get("default", ...) is None
                kept = {key: fields[name][key] for key in ("description", "default") if key in fields[name]}
                fields[name] = kept | ({"anyOf": [node, {"type": "null"}]} if optional else node)


def _is_model(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseModel) and value is not BaseModel
