"""Lowers a `map_fields` step, which is keyed by source field and speaks JSONata, to the rule tree."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from pydantic import Field

from fieldwright.mapping.lowering import Lowering
from fieldwright.mapping.tree import Guard, Lookup, Rule, Tree
from fieldwright.records import jsontext, paths, yamltext
from fieldwright.records.bindings import binding
from fieldwright.records.errors import SetupError
from fieldwright.records.settings import Names, Settings, validated
from fieldwright.records.values import as_text
from fieldwright.records.where import Where

_EXTRAS = ("default_attributes", "skip_record")


class Entry(Settings):
    field: str = Field(description="The destination field; starting with `$`, JSONata that gives its name.")
    transform: str | None = Field(None, description="JSONata that gives the value.")
    skip: str | None = Field(None, description="JSONata; when true, the field is left out.")
    path: str | None = Field(None, description="An entity set: bind the value to it through the id map.")
    type: Literal["number", "date", "string"] | None = Field(None, description="Convert the value.")
    format: str = Field("yyyy-MM-dd", description="How the date is written, in Luxon tokens.")


class LookupEntry(Settings):
    source: str = Field(alias="from", description="JSONata that gives the value.")
    required: bool = Field(False, description="Drop the record when the value is null.")


class SkipRecord(Settings):
    preprocess: str | None = Field(None, description="JSONata, asked before mapping.")
    postprocess: str | None = Field(None, description="JSONata, asked after mapping, with `processed_record`.")


class MappingFile(Settings):
    mapping: dict[str, Any] = Field(description="Each source field with its destination, entry, or list of them.")
    default_attributes: dict[str, Any] = Field({}, description="Fields to add where the mapping set none.")
    skip_record: SkipRecord | str | None = Field(None, description="JSONata; when true, the record is dropped.")


class MapFieldsSettings(Settings):
    mapping: dict[str, Any] | None = Field(None, description="Each source field with its destination or entries.")
    mapping_file: str | None = Field(None, description="A YAML file with the mapping and its extras.")
    lookups: dict[str, LookupEntry | str] = Field({}, description="Destination fields, each with its JSONata.")
    skip_if_missing: Names = Field([], description="Drop a record in which any of these is absent, null or empty.")


def lower_map_fields(
    settings: MapFieldsSettings, where: Where, read: Callable[[str], str], lookup_connector: str | None
) -> Tree:
    if settings.mapping is None and settings.mapping_file is None:
        raise SetupError.at(where, "map_fields step requires mapping_file or mapping config")
    if settings.mapping is not None and settings.mapping_file is not None:
        raise SetupError.at(where / "mapping", "map_fields takes mapping_file or mapping, not both")
    if settings.mapping_file is None:
        file, at = validated(MappingFile, {"mapping": settings.mapping}, where), where
        for name, given in file.mapping.items():
            if name in _EXTRAS and isinstance(given, dict) and "field" not in given:
                remedy = "Move the mapping into a file, and name that in mapping_file."
                raise SetupError.at(at / "mapping" / name, f"{name} is read from a mapping file only", remedy)
    else:
        file, at = _read(settings.mapping_file, where / "mapping_file", read)
    lowering = _FieldsLowering(lookup_connector)
    tree = Tree(where, [], names_value=False)
    for name in settings.skip_if_missing:
        tree.before.append(Guard(where / "skip_if_missing", paths.split(name), f"{name} is missing"))
    skip = file.skip_record
    skip = skip if isinstance(skip, SkipRecord) else SkipRecord(preprocess=skip, postprocess=None)
    for guards, name, source in (
        (tree.before, "preprocess", skip.preprocess),
        (tree.after, "postprocess", skip.postprocess),
    ):
        if query := lowering.query(source, place := at / "skip_record" / name):
            guards.append(Guard(place, query, f"skip_record at {place}"))
    for source, given in file.mapping.items():
        for n, one in enumerate(given if isinstance(given, list) else [given]):
            place = at / "mapping" / source
            tree.rules += lowering.entry(source, one, place if one is given else place / n)
    for dest, lookup in settings.lookups.items():
        source, required = (lookup, False) if isinstance(lookup, str) else (lookup.source, lookup.required)
        place = where / "lookups" / dest
        tree.rules.append(Rule(place, dest, compute=lowering.query(source, place), required=required, skip_null=True))
    for dest, value in file.default_attributes.items():
        tree.rules.append(Rule(at / "default_attributes" / dest, dest, constant=value, if_unset=True, skip_null=True))
    return lowering.checked(tree)


def _read(name: str, where: Where, read: Callable[[str], str]) -> tuple[MappingFile, Where]:
    try:
        text = read(name)
    except SetupError as error:
        cause = error.findings[0].message.removeprefix("cannot read this file: ")
        raise SetupError.at(where, f"cannot read the mapping file {name}: {cause}", error.findings[0].remedy) from None
    data, at = yamltext.load(text, name)
    if isinstance(data, dict) and not isinstance(data.get("mapping"), dict):  # the entries stand at the top
        extras = {key: data.pop(key) for key in _EXTRAS if key in data}
        data = {"mapping": data, **extras}
        at = Where(name, (), {**{("mapping", *path): mark for path, mark in at.marks.items()}, **at.marks})
    return validated(MappingFile, data, at), at


class _FieldsLowering(Lowering):
    def __init__(self, lookup_connector: str | None) -> None:
        super().__init__()
        self.lookup_connector = lookup_connector

    def entry(self, source: str, given: Any, where: Where) -> list[Rule]:
        if not isinstance(given, str | dict) or given == "":
            remedy = "Give a destination field's name, an entry with `field`, or a list of those."
            self.problem(where, f"the entry for {source} names no destination", remedy)
            return []
        entry = self.attempt(validated, Entry, {"field": given} if isinstance(given, str) else given, where)
        if entry is None:
            return []
        computed_name = entry.field.startswith("$") and not isinstance(given, str)
        name = f"({entry.field}) & '@odata.bind'" if computed_name and entry.path else entry.field
        rule = Rule(
            where,
            self.query(name, where / "field") if computed_name else name + "@odata.bind" * bool(entry.path),
            None if entry.transform else paths.split(source),
            optional=True,
            skip_field=self.query(entry.skip, where / "skip"),
            compute=self.query(entry.transform, where / "transform"),
            convert=self._typed(entry, where),
            type="number" if entry.type == "number" else entry.type and "string",
            skip_null=True,
        )
        if entry.path:
            if self.lookup_connector is None:
                self.problem(where / "path", "path needs a lookup_connector", "Name one at the top of the file.")
            rule.lookup = Lookup(where / "path", self.lookup_connector or "", entry.path, ())
            rule.finish = partial(binding, entry.path)
        return [rule]

    def _typed(self, entry: Entry, where: Where) -> Callable[[Any], Any] | None:
        if entry.type == "string":
            return _string
        if entry.type == "number":
            return partial(_number, self.converter(where, "number") or float)
        if entry.type is None:
            return None
        from fieldwright.records.convert import ByText
        from fieldwright.records.dates import has_time

        if (parse := self.converter(where / "format", "date", entry.format)) and has_time(entry.format):
            parse = self.converter(where / "format", "datetime", entry.format)
        if parse is None:
            return None
        known = ByText(partial(_iso, parse))
        return lambda value: known[value] if type(value) is str else _iso(parse, value)


def _string(value: Any) -> str | None:
    if type(value) is str:
        return value
    if isinstance(value, dict | list):
        return jsontext.dumps(value).decode()
    return None if value is None else as_text(value)


def _number(parse: Callable[[Any], Any], value: Any) -> Any:
    number = parse(int(value) if type(value) is bool else value)
    return int(number) if type(number) is float and number.is_integer() and abs(number) < 2**53 else number


def _iso(parse: Callable[[Any], Any], value: Any) -> str | None:
    moment = parse(value)
    if moment is None or not hasattr(moment, "hour"):
        return moment and str(moment)
    return str(moment.isoformat(timespec="milliseconds")).replace("+00:00", "Z")
