"""A service's `$metadata` document: its entity sets, with their properties and relations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from xml.etree.ElementTree import Element, fromstring

_EDMX = "{http://docs.oasis-open.org/odata/ns/edmx}"
_EDM = "{http://docs.oasis-open.org/odata/ns/edm}"
_CORE = "Org.OData.Core.V1."
DATAVERSE = "Microsoft.Dynamics.CRM"


@dataclass(frozen=True)
class Property:
    name: str
    type: str  # such as `Edm.String`; for the rest the full name, or `Collection(...)`
    nullable: bool = True
    computed: bool = False
    defaulted: bool = False
    length: int | None = None
    precision: int | None = None
    scale: int | None = None
    members: tuple[str, ...] | None = None  # of an enumeration; empty where they combine as flags


@dataclass(frozen=True)
class Navigation:
    name: str
    type: str
    many: bool
    targets: tuple[str, ...]  # the entity sets that it can lead to; none for contained records
    partner: str | None
    holder: str | None  # the property that holds the related record's id


@dataclass(eq=False)
class EntityType:
    name: str
    key: tuple[str, ...] = ()
    properties: dict[str, Property] = field(default_factory=dict)
    navigations: dict[str, Navigation] = field(default_factory=dict)
    open: bool = False


@dataclass(frozen=True)
class Operation:
    """An action or a function."""

    name: str  # as a URL has it: with its namespace if it is bound, else that of its import
    reads_only: bool
    bound_to: str | None  # a type, or `Collection(...)`
    parameters: dict[str, Property]


class Metadata:
    """Dataverse describes some thousand tables, so each is worked out only when it is asked for."""

    def __init__(self, document: bytes) -> None:
        """Raises `SyntaxError` for what is not XML, and `ValueError` for XML that is not OData 4."""
        root = fromstring(document)
        if root.tag != f"{_EDMX}Edmx":
            raise ValueError("it is of OData 2 or 3" if root.tag.endswith("}Edmx") else "it is other XML")
        schemas = list(root.iter(f"{_EDM}Schema"))
        named = [*root.iter(f"{_EDMX}Include"), *schemas]
        self._aliases = {one.get("Alias"): one.attrib["Namespace"] for one in named if one.get("Alias")}
        self._types = {f"{s.get('Namespace')}.{one.get('Name')}": one for s in schemas for one in s}
        self._schemas = schemas
        self._remarks: dict[str, list[Element]] = {}
        for group in (group for schema in schemas for group in schema.iterfind(f"{_EDM}Annotations")):
            owner, _, member = group.get("Target", "").partition("/")
            self._remarks.setdefault(f"{self._full(owner)}/{member}", []).extend(group)
        path = f"{_EDM}EntityContainer/{_EDM}EntitySet"
        self.sets = {one.attrib["Name"]: one for schema in schemas for one in schema.iterfind(path)}
        self.dataverse = any(schema.get("Namespace") == DATAVERSE for schema in schemas)
        self.entity_type = cache(self._entity_type)

    def of_set(self, name: str) -> EntityType:
        return self.entity_type(self._full(self.sets[name].attrib["EntityType"]), name)

    def related(self, navigation: Navigation) -> EntityType:
        return self.of_set(navigation.targets[0]) if len(navigation.targets) == 1 else self.entity_type(navigation.type)

    def sets_of(self, type_: str) -> tuple[str, ...]:
        """The entity sets of this type and of those derived from it."""
        return tuple(self._sets_by_type.get(type_, ()))

    @cached_property
    def operations(self) -> list[Operation]:
        """With each overload on its own."""
        imports = {
            self._full(one.attrib[kind]): one.attrib["Name"]
            for schema in self._schemas
            for kind in ("Action", "Function")
            for one in schema.iterfind(f"{_EDM}EntityContainer/{_EDM}{kind}Import")
        }
        found = []
        for schema in self._schemas:
            for one in (*schema.iterfind(f"{_EDM}Action"), *schema.iterfind(f"{_EDM}Function")):
                name, bound_to = f"{schema.get('Namespace')}.{one.get('Name')}", None
                given = [self._property(name, parameter) for parameter in one.iterfind(f"{_EDM}Parameter")]
                if one.get("IsBound") == "true" and given:
                    bound_to = re.sub(r"[^()]+(?=\)?$)", lambda type_: self._full(type_[0]), given.pop(0).type)
                elif not (name := imports.get(name, "")):
                    continue
                found.append(Operation(name, one.tag == f"{_EDM}Function", bound_to, {p.name: p for p in given}))
        return found

    def types_of(self, entity_set: str) -> list[str]:
        """Its own type first, then those that this derives from."""
        return [name for name, _ in self._lineage(self.of_set(entity_set).name)][::-1]

    @cached_property
    def _sets_by_type(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, element in self.sets.items():
            for type_, _ in self._lineage(self._full(element.attrib["EntityType"])):
                found.setdefault(type_, []).append(name)
        return found

    def _full(self, name: str) -> str:
        space, _, short = name.rpartition(".")
        return f"{self._aliases.get(space, space)}.{short}"

    def _lineage(self, name: str) -> Iterator[tuple[str, Element]]:
        """Base types first."""
        if (element := self._types.get(name)) is not None:
            if base := element.get("BaseType"):
                yield from self._lineage(self._full(base))
            yield name, element

    def _entity_type(self, name: str, entity_set: str | None = None) -> EntityType:
        found, lineage = EntityType(name), list(self._lineage(name))
        for owner, element in lineage:
            found.key = found.key or tuple(ref.attrib["Name"] for ref in element.iterfind(f"{_EDM}Key/*"))
            found.open |= element.get("OpenType") == "true"
            for one in element.iterfind(f"{_EDM}Property"):
                found.properties[one.attrib["Name"]] = self._property(owner, one)
        if not found.properties.keys() >= set(found.key):  # it lies within a complex property
            found.key = ()
        if self.dataverse and found.key == ("ownerid",) and (own := f"{name.rpartition('.')[2]}id") in found.properties:
            found.key = (own,)  # users and teams inherit a key that is no column of their tables
        bindings = self.sets[entity_set].iterfind(f"{_EDM}NavigationPropertyBinding") if entity_set else ()
        bound = {one.attrib["Path"]: one.attrib["Target"].rpartition("/")[2] for one in bindings}
        for _, element in lineage:
            for one in element.iterfind(f"{_EDM}NavigationProperty"):
                found.navigations[one.attrib["Name"]] = self._navigation(found, one, bound.get(one.attrib["Name"]))
        return found

    def _property(self, owner: str, element: Element) -> Property:
        name, type_, facets, members = element.attrib["Name"], element.attrib["Type"], element.attrib, None
        type_ = type_ if type_.startswith("Collection(") else self._full(type_)
        if (declared := self._types.get(type_)) is not None:
            if underlying := declared.tag == f"{_EDM}TypeDefinition" and declared.get("UnderlyingType"):
                type_, facets = underlying, declared.attrib | facets
            elif declared.tag == f"{_EDM}EnumType":
                listed = () if declared.get("IsFlags") == "true" else declared.iterfind(f"{_EDM}Member")
                members = tuple(member.attrib["Name"] for member in listed)
        remarks = [*element, *self._remarks.get(f"{owner}/{name}", ())]
        terms = {self._full(one.get("Term", "")): one for one in remarks if one.get("Bool") != "false"}
        allowed = terms.get(f"{_CORE}Permissions")
        rights = "Write" if allowed is None else allowed.get("EnumMember", "") + "".join(allowed.itertext())
        length, precision, scale = (
            int(text) if (text := facets.get(facet, "")).isdecimal() else None
            for facet in ("MaxLength", "Precision", "Scale")
        )
        return Property(
            name,
            type_,
            nullable=facets.get("Nullable") != "false" or type_.startswith("Collection("),
            computed=f"{_CORE}Computed" in terms or "Write" not in rights,
            defaulted="DefaultValue" in facets or f"{_CORE}ComputedDefaultValue" in terms,
            length=length,
            precision=precision,
            scale=scale,
            members=members,
        )

    def _navigation(self, owner: EntityType, element: Element, bound: str | None) -> Navigation:
        name, declared = element.attrib["Name"], element.attrib["Type"]
        type_ = self._full(declared.removeprefix("Collection(").removesuffix(")"))
        targets = self.sets_of(type_)
        if element.get("ContainsTarget") == "true":
            targets = ()
        elif bound in self.sets and not (self.dataverse and type_.endswith(".principal")):  # a user or a team
            targets = (bound,)
        pairs = [one.attrib for one in element.iterfind(f"{_EDM}ReferentialConstraint")]
        key = [ref.get("Name") for _, one in self._lineage(type_) for ref in one.iterfind(f"{_EDM}Key/*")]
        holder = None
        if len(pairs) == 1 and (self.dataverse or [pairs[0].get("ReferencedProperty")] == key):
            holder = pairs[0].get("Property")
        elif self.dataverse:
            holder = f"_{name.lower()}_value"
        holder = holder if holder in owner.properties else None
        return Navigation(name, type_, declared.startswith("Collection("), targets, element.get("Partner"), holder)
