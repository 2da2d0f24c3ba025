"""Forms, made from the declarations of steps, connectors, triggers and rules.

A field has `name`, `label`, `help`, `required`, `default`, `usual` and a `kind`, with what that kind needs.
"""

from __future__ import annotations

import re
from functools import cache

from fieldwright.authoring.declarations import Declarations, Node
from fieldwright.mapping.map_settings import RuleSettings
from fieldwright.pipeline import registry
from fieldwright.pipeline.settings import StepSettings
from fieldwright.pipeline.triggers import TRIGGERS
from fieldwright.records.values import Record

_LANGUAGES = {"script": r"^A script\b", "JSONata": r"^(A )?JSONata\b", "SQL": r"^SQL\b"}
_ABBREVIATIONS = re.compile(r"\b(url|api|id|uri|xml|ca|mb|json|sql)\b", re.IGNORECASE)
_SCALARS = {"string": "text", "boolean": "flag", "integer": "number", "number": "number"}
_SHORT = 6  # a form of so few fields shows them all at once
_USUAL = re.compile(  # in a longer one, these come before the rest
    r"api_key|auth|path|method|query|body|data_field|key|create_table|insert|update|allow_\w+|\w+_map|fields?|limit|"
    r"if_missing|type|wait"
)


class _Forms:
    def __init__(self) -> None:
        self.declared = Declarations()

    def fields(self, node: Node, within: tuple[str, ...] = ()) -> list[Record]:
        node, found = self.declared.resolved(node), []
        for name, member in node.get("properties", {}).items():
            label = _ABBREVIATIONS.sub(lambda word: word[0].upper(), name.replace("_", " ").capitalize())
            about, required = member.get("description", ""), name in node.get("required", ())
            field = {"name": name, "label": label, "help": about, "default": member.get("default")}
            usual = required or len(node["properties"]) <= _SHORT or bool(_USUAL.fullmatch(name))
            field |= self.kind(member, within) | {"required": required, "usual": usual}
            language = next((one for one, sign in _LANGUAGES.items() if re.search(sign, about)), None)
            found.append(field | {"kind": "code", "language": language} if language else field)
        return found

    def kinds(self, kinds: dict[str, Node], within: tuple[str, ...] = ()) -> dict[str, Record]:
        """A form for each value of `type`."""
        return {
            name: {
                "about": node.get("description") or self.declared.resolved(node).get("description", ""),
                "fields": [field for field in self.fields(node, within) if field["name"] != "type"],
            }
            for name, node in kinds.items()
        }

    def kind(self, node: Node, within: tuple[str, ...]) -> Record:
        """`within` has the models around it, since one may hold itself."""
        if (name := node.get("$ref")) is not None:
            return {"kind": "literal"} if name in within else self.kind(self.declared.resolved(node), (*within, name))
        if "kinds" in node:
            return {"kind": "variant", "variants": self.kinds(node["kinds"], within)}
        if "anyOf" in node:
            return _either([self.kind(one, within) for one in node["anyOf"] if one.get("type") != "null"])
        if "enum" in node or "const" in node:
            return {"kind": "choice", "options": node.get("enum") or [node["const"]]}
        if "properties" in node:
            return {"kind": "object", "fields": self.fields(node, within)}
        if node.get("type") == "object":
            inner = node.get("additionalProperties")
            return {"kind": "pairs", "item": self.kind(inner if isinstance(inner, dict) else {}, within)}
        if node.get("type") == "array":
            return {"kind": "list", "item": self.kind(node.get("items", {}), within)}
        if node.get("format") == "python":
            return {"kind": "code", "language": "Python"}
        secret = node.get("format") == "password"
        return {"kind": "secret" if secret else _SCALARS.get(str(node.get("type")), "literal")}


def _either(kinds: list[Record]) -> Record:
    nested = [one for one in kinds if one["kind"] in ("object", "pairs", "list", "variant")]
    plain = [one for one in kinds if one not in nested]
    kinds = [*(plain if len(plain) < 2 else [{"kind": "literal"}]), *nested]
    return kinds[0] if len(kinds) == 1 else {"kind": "either", "kinds": kinds}


@cache
def forms() -> Record:
    made = _Forms()
    declared = made.declared
    connectors, steps = made.kinds(declared.connectors), made.kinds(declared.steps)
    filters = set()
    for name, kind in registry.classes("connector").items():
        form = connectors[name]
        form["reads"], form["syncs"] = hasattr(kind, "read"), hasattr(kind, "table")
        form["filters"] = [_filter(one, name, one in kind.code_filters) for one in kind.filters]
        filters.update(kind.filters)
    steps["read"]["fields"] = [field for field in steps["read"]["fields"] if field["name"] not in filters]
    triggers = {name: declared.ref(kind) | {"description": kind.__doc__} for name, kind in TRIGGERS.items()}
    return {
        "steps": steps,
        "connectors": connectors,
        "triggers": made.kinds(triggers),
        "step": [one for one in made.fields(declared.ref(StepSettings)) if one["name"] not in ("type", "config")],
        "rule": made.kind(declared.ref(RuleSettings), ())["fields"],
    }


def _filter(name: str, connector: str, is_code: bool) -> Record:
    field = {"name": name, "label": name.capitalize(), "help": f"Chooses what to read from `{connector}`."}
    language = "Python" if is_code else "SQL" if name == "query" else None
    return field | {"usual": True, "kind": "code" if language else "literal", "language": language}
