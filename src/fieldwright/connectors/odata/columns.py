"""The fields that hold one value: how each is selected, read, searched by and written."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from fieldwright.connectors.odata import dataverse, values
from fieldwright.connectors.odata.metadata import DATAVERSE, EntityType, Metadata, Navigation, Property
from fieldwright.records.bindings import GUID
from fieldwright.records.errors import RecordError
from fieldwright.records.names import match_name
from fieldwright.records.schema import Field, Relation
from fieldwright.records.values import Record, is_blank, show

BIND = "@odata.bind"
Related = tuple[str, Any]  # an entity set, and the id of a record in it


class Column:
    field: Field
    select: tuple[str, ...] = ()
    expand: tuple[str, ...] = ()

    def between(self, low: int, high: int) -> str:
        """A condition for a run of whole numbers."""
        return f"{self.equals(low).replace(' eq ', ' ge ')} and {self.equals(high).replace(' eq ', ' le ')}"

    def read(self, record: Record) -> Any:
        raise NotImplementedError

    def equals(self, value: Any) -> str:
        """A condition for `$filter`. Raises `RecordError` for a value that no record can hold."""
        raise NotImplementedError

    def put(self, body: Record, value: Any) -> None:
        raise NotImplementedError


class Plain(Column):
    def __init__(self, prop: Property, entity: EntityType, is_dataverse: bool) -> None:
        self.prop, self.select = prop, (prop.name,)
        type_ = values.type_of(prop)
        is_lookup = prop.name.startswith("_") and prop.name.endswith("_value")
        writable = not (prop.computed or (is_dataverse and (is_lookup or prop.name in dataverse.STAMPS)))
        is_holder = any(one.holder == prop.name for one in entity.navigations.values())
        is_code = prop.type == "Edm.String" or (len(entity.key) > 1 and prop.type != "Edm.Guid")
        fold = dataverse.fold if is_dataverse and prop.type == "Edm.String" else None
        self.field = Field(
            prop.name,
            type_,
            required=not prop.nullable,
            # Services start numbers and flags at zero, and generate keys, without saying so.
            has_default=prop.defaulted or not writable or is_holder or prop.name in entity.key or type_ != "string",
            writable=writable,
            kept=writable and not (is_dataverse and type_ == "binary"),  # a query gives only an image's thumbnail
            unique=entity.key == (prop.name,),
            length=prop.length,
            precision=prop.precision if type_ == "decimal" else None,
            scale=(prop.precision or 0) if type_ in ("datetime", "time") else prop.scale,
            choices={member: member for member in prop.members} if prop.members else None,
            null=[] if prop.type.startswith("Collection(") else None,
            follows=frozenset((dataverse.STATE, "active") if is_dataverse and prop.name == dataverse.STATUS else ()),
            fold=str.lower if prop.type == "Edm.Guid" else fold,
            respelled=values.small_guid if prop.type == "Edm.Guid" else None,
            given=prop.name in entity.key and is_code and not prop.defaulted,
        )

    def read(self, record: Record) -> Any:
        return values.from_json(self.prop, record.get(self.prop.name))

    def equals(self, value: Any) -> str:
        return f"{self.prop.name} eq {values.literal(value, self.prop)}"

    def put(self, body: Record, value: Any) -> None:
        body[self.prop.name] = values.to_json(self.prop, value)


class Active(Column):
    """Dataverse's `statecode` as the flag by which records are archived."""

    field = Field("active", "boolean", required=True, has_default=True, kept=False)
    select = (dataverse.STATE,)

    def read(self, record: Record) -> bool:
        return not record.get(dataverse.STATE)

    def equals(self, value: Any) -> str:
        return f"{dataverse.STATE} {'eq' if value else 'ne'} 0"

    def put(self, body: Record, value: Any) -> None:
        body.setdefault(dataverse.STATE, 0 if value else 1)


class Reference(Column):
    """A single-valued navigation property, whose value is the related record's id."""

    def __init__(self, navigation: Navigation, entity: EntityType, metadata: Metadata) -> None:
        self.navigation, self._metadata = navigation, metadata
        holder = self._holder = entity.properties[navigation.holder] if navigation.holder else None
        self._related = metadata.related(navigation)
        # Where the property that holds the id can be written, it is the relation, and nothing needs binding.
        self.by_holder = bool(holder and not holder.computed and not metadata.dataverse)
        # A Dataverse lookup to several tables has a navigation property for each, and one holder for all.
        shared = [one for one in entity.navigations.values() if holder and one.holder == holder.name]
        self.siblings = [one for one in shared if one is not navigation and not self.by_holder]
        if holder:
            self.select = (holder.name,)
        else:
            self.expand = (f"{navigation.name}($select={','.join(self._related.key)})",)
        writable = not (metadata.dataverse and navigation.name in dataverse.STAMPS)
        key = Plain(self._related.properties[self._related.key[0]], self._related, metadata.dataverse).field
        self.field = Field(
            navigation.name,
            key.type,
            writable=writable,
            kept=writable and not self.by_holder,
            relation=Relation("to_one", navigation.targets[0]),
            fold=key.fold,
            respelled=key.respelled,
        )

    def held(self, record: Record) -> Related | None:
        if self._holder is None:
            inner = record.get(self.navigation.name)
            return (self.navigation.targets[0], values.id_of(self._related, inner)) if inner else None
        if (id_ := values.from_json(self._holder, record.get(self._holder.name))) is None:
            return None
        table = record.get(f"{self._holder.name}@{dataverse.TABLE_OF_LOOKUP}")
        sets = self._metadata.sets_of(f"{DATAVERSE}.{table}") if table else ()
        return (sets if len(sets) == 1 else self.navigation.targets)[0], id_

    def sibling_for(self, entity_set: str) -> Navigation | None:
        """The other navigation property of the lookup, if it is the one that leads there."""
        if entity_set in self.navigation.targets:
            return None
        return next((one for one in self.siblings if entity_set in one.targets), None)

    def meant(self, value: Any) -> Related:
        return self.navigation.targets[0], value

    def read(self, record: Record) -> Any:
        held = self.held(record)
        return None if held is None or self.sibling_for(held[0]) else held[1]

    def equals(self, value: Any) -> str:
        id_ = self.meant(value)[1]
        if self._holder:
            return f"{self._holder.name} eq {values.literal(id_, self._holder)}"
        parts = values.key_parts(self._related, id_)
        return " and ".join(f"{self.navigation.name}/{name} eq {text}" for name, text in parts)

    def put(self, body: Record, value: Any) -> None:
        try:
            self._put(body, None if is_blank(value) else self.meant(value))
        except RecordError as error:
            error.field = self.field.name
            raise

    def _put(self, body: Record, related: Related | None) -> None:
        if self._holder and self.by_holder:
            body[self._holder.name] = related and values.to_json(self._holder, related[1])
        elif related is None:
            if not any(body.get(one.name + BIND) for one in self.siblings):
                body.setdefault(self.navigation.name + BIND, None)
        else:
            entity_set, id_ = related
            link = values.address(entity_set, self._metadata.of_set(entity_set), id_)
            for one in (self.navigation, *self.siblings):
                if body.pop(one.name + BIND, None) not in (None, link):
                    message = f"{one.name} and {self.field.name} are the same lookup, and name two records"
                    raise RecordError(message, "Leave one of them empty.")
            body[(self.sibling_for(entity_set) or self.navigation).name + BIND] = link


class Binding(Reference):
    """The same relation as `NAME@odata.bind`, whose value is spelled `/set(id)`, as `map_fields` gives it."""

    def __init__(self, navigation: Navigation, entity: EntityType, metadata: Metadata) -> None:
        super().__init__(navigation, entity, metadata)
        self.has_plain_id = len(navigation.targets) == 1 and len(self._related.key) == 1
        kept = self.field.kept and not self.has_plain_id
        self.field = replace(self.field, name=navigation.name + BIND, type="string", kept=kept, relation=None)
        self.field = replace(self.field, opaque=bool(self.siblings))  # null leaves a record of another table alone
        self.field = replace(self.field, fold=self._respelled, respelled=lambda text: self._respelled(text) or None)

    def meant(self, value: Any) -> Related:
        entity_set, brackets = values.split_address(str(value)) or ("", "")
        entity_set = match_name(entity_set, self._metadata.sets) or entity_set
        if entity_set in self.navigation.targets or self.sibling_for(entity_set):
            entity = self._metadata.of_set(entity_set)
            if (id_ := values.id_in(entity, brackets)) is not None:
                return entity_set, id_
        forms = " or ".join(f"/{name}(id)" for name in self.navigation.targets[:5])
        remedy = f"To find the record by another field, map {self.navigation.name} with a lookup."
        raise RecordError(f"{show(value)} is not of the form {forms}", remedy)

    def read(self, record: Record) -> str | None:
        """Whichever table the lookup leads to now, so that `undo` can put that back."""
        held = self.held(record)
        return self._spelled(*held) if held else None

    def _spelled(self, entity_set: str, id_: Any) -> str:
        if isinstance(id_, str) and GUID.fullmatch(id_):  # `map_fields` does not know that a key is text
            return f"/{entity_set}({id_})"
        return "/" + values.address(entity_set, self._metadata.of_set(entity_set), id_)

    def _respelled(self, text: str) -> str:
        try:
            return self._spelled(*self.meant(text))
        except RecordError:
            return text
