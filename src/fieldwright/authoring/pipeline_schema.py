"""The JSON Schema of the pipeline file, for editors. It flags nothing that loads, and leaves the rest to `check`."""

from __future__ import annotations

from typing import Any, NamedTuple

from fieldwright.authoring import cases
from fieldwright.authoring.declarations import Declarations, Node
from fieldwright.pipeline.settings import StepSettings
from fieldwright.steps.map import SchemaSettings

_PLACEHOLDER = r"\$\{"
_PLAIN: Node = {"type": ["string", "number", "boolean"]}
_YES_NO = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n")
# The text that pydantic takes for each type. JSON Schema's patterns have no flag to ignore case.
_AS_TEXT = {
    "boolean": ("true or false", "0|1|" + "|".join("".join(f"[{c}{c.upper()}]" for c in word) for word in _YES_NO)),
    "integer": ("a whole number", r"\s*[-+]?[\d_]+(\.0+)?\s*"),
    "number": ("a number", r"\s*[-+]?[\d_.]+([eE][-+]?\d+)?\s*"),
}
_NEVER_FILLED = ("name", "steps", "flows", "tests", "history")


class _Place(NamedTuple):
    filled: bool = False  # `${NAME}` may stand for any value
    partial: bool = False  # it is one layer of an overlay, so the other may have what it lacks


def pipeline_schema() -> Node:
    """In draft 7, which every editor reads."""
    return _Schema().whole()


class _Schema:
    def __init__(self) -> None:
        self.declared = declared = Declarations()
        self.definitions: dict[str, Node] = {}
        del declared.resolved(declared.ref(SchemaSettings))["additionalProperties"]  # it may be a JSON Schema itself
        case = declared.fields(cases.CaseSettings)
        case |= {other: case[name] | {"doNotSuggest": True} for other, name in cases.SPELLINGS.items()}
        step = declared.fields(StepSettings)
        step["type"] = {"description": step["type"]["description"], **_choice(declared.steps)}
        declared.resolved(declared.ref(StepSettings))["configs"] = declared.steps

    def whole(self) -> Node:
        top = self.declared.resolved(self.declared.root)
        fields = {
            name: self.written(node, _Place(name not in _NEVER_FILLED, name in ("connectors", "environments")))
            for name, node in top["properties"].items()
        }
        whole_connectors = self.written(top["properties"]["connectors"], _Place(filled=True))
        return {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "A fieldwright pipeline",
            "type": "object",
            "properties": fields,
            "patternProperties": {"^x-": {}},
            "additionalProperties": False,
            "required": top["required"],
            "allOf": [
                {"if": {"required": ["flows"]}, "else": {"required": ["steps"]}},
                {"if": {"required": ["environments"]}, "else": {"properties": {"connectors": whole_connectors}}},
            ],
            "definitions": self.definitions,
        }

    def written(self, declared: Node, place: _Place) -> Node:
        """Every way in which a declared value may be written."""
        node = {key: value for key, value in declared.items() if key not in ("title", "format", "writeOnly")}
        notes = {key: node.pop(key) for key in ("description", "default", "doNotSuggest") if key in node}
        if notes.get("default", ...) is None:
            del notes["default"]
        shorthand = node.pop("shorthand", None)
        if "$ref" in node:
            node = self._reference(node["$ref"], place)
        elif "kinds" in node:
            node = self._one_of_kinds(node["kinds"], place)
        else:
            node = _with_text(self._with_inner(node, place), place)
        if shorthand:
            forms = [node, *([node["items"]] if "items" in node else []), *([_PLAIN] if shorthand == "plain" else [])]
            node = {"anyOf": forms}
        return notes | ({"allOf": [node]} if notes and "$ref" in node else node)  # draft 7 ignores all beside a $ref

    def _reference(self, name: str, place: _Place) -> Node:
        own = ".".join([name, *(flag for flag, on in place._asdict().items() if on)])
        if own not in self.definitions:
            self.definitions[own] = {}  # a rule holds rules
            self.definitions[own] = self.written(self.declared.definitions[name], place)
        return {"$ref": f"#/definitions/{own}"}

    def _with_inner(self, node: Node, place: _Place) -> Node:
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                node[key] = self.written(node[key], place)
        if "anyOf" in node:
            node["anyOf"] = [self.written(one, place) for one in node["anyOf"]]
        if "properties" in node:
            node["properties"] = {name: self.written(one, place) for name, one in node["properties"].items()}
        if place.partial:
            node.pop("required", None)
        if configs := node.pop("configs", None):
            node["allOf"] = [_when(name, self._config(config, place)) for name, config in configs.items()]
        return node

    def _config(self, config: Node, place: _Place) -> Node:
        if self.declared.resolved(config).get("required"):
            return {"properties": {"config": self.written(config, place)}, "required": ["config"]}
        return {"properties": {"config": {"anyOf": [self.written(config, place), {"type": "null"}]}}}

    def _one_of_kinds(self, kinds: dict[str, Node], place: _Place) -> Node:
        """With `if`, an editor reports on the kind that `type` names, where `oneOf` would report on all."""
        branches: list[Node] = []
        keys: Node = {}
        for name, kind in kinds.items():
            declared = self.declared.resolved(kind)
            written = self.written(declared | {"properties": declared["properties"] | {"type": {}}}, place)
            branches.append(_when(name, written))
            keys |= {key: _described(value) for key, value in declared["properties"].items()}
        described = {name: self._described_kind(kind) for name, kind in kinds.items()}
        untyped = {"properties": keys, "additionalProperties": False}
        return {
            "type": "object",
            "properties": {"type": _with_text(_choice(described), place)},
            "allOf": [
                *branches,
                {"if": {"required": ["type"]}, "else": untyped if place.partial else {"required": ["type"]}},
            ],
        }

    def _described_kind(self, kind: Node) -> Node:
        """A connector describes itself; an auth or a trigger does so at its `type`."""
        return _described(kind) or _described(self.declared.resolved(kind)["properties"].get("type", {}))


def _described(node: Node) -> Node:
    return {"description": node["description"]} if "description" in node else {}


def _choice(kinds: dict[str, Node]) -> Node:
    return {"enum": list(kinds), "enumDescriptions": [kind.get("description", "") for kind in kinds.values()]}


def _when(type_: str, then: Node) -> Node:
    return {"if": {"properties": {"type": {"const": type_}}, "required": ["type"]}, "then": then}


def _with_text(node: Node, place: _Place) -> Node:
    """A number may stand for text, and text for a number or a flag, as `${NAME}` always gives text."""
    type_: Any = node.get("type")
    if "enum" in node or "const" in node:
        return {"anyOf": [node, {"type": "string", "pattern": _PLACEHOLDER}]} if place.filled else node
    if type_ == "string":
        node["type"] = ["string", "number"]
    elif isinstance(type_, str) and type_ in _AS_TEXT:
        wanted, pattern = _AS_TEXT[type_]
        node |= {"type": [type_, "string"], "pattern": f"^({pattern})$", "patternErrorMessage": f"Expected {wanted}."}
    if place.filled and "pattern" in node:
        node["pattern"] += f"|{_PLACEHOLDER}"
    return {"anyOf": [node, {"enum": [0, 1]}]} if type_ == "boolean" else node
