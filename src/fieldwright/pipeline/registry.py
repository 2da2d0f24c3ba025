"""The step and connector types: ours, and those that other packages add through entry points."""

from __future__ import annotations

import pkgutil
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

from fieldwright.ports import Connector
from fieldwright.records.errors import SetupError
from fieldwright.records.names import suggest
from fieldwright.records.where import Where
from fieldwright.steps.base import Step

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

Kind = Literal["step", "connector"]

STEPS = {
    "const": "fieldwright.steps.const:ConstStep",
    "read": "fieldwright.steps.read:ReadStep",
    "call_method": "fieldwright.steps.call_method:CallMethodStep",
    "map": "fieldwright.steps.map:MapStep",
    "map_fields": "fieldwright.steps.map_fields:MapFieldsStep",
    "transform_map": "fieldwright.steps.sync.transform_map:TransformMapStep",
    "transform": "fieldwright.steps.transform:TransformStep",
    "code": "fieldwright.steps.code:CodeStep",
    "group": "fieldwright.steps.group:GroupStep",
    "http": "fieldwright.steps.http.step:HttpStep",
    "sql": "fieldwright.steps.sql:SqlStep",
    "write": "fieldwright.steps.write:WriteStep",
    "sync_record": "fieldwright.steps.sync.step:SyncStep",
}
CONNECTORS = {
    "csv": "fieldwright.connectors.files.csv:CsvConnector",
    "excel": "fieldwright.connectors.files.excel:ExcelConnector",
    "json": "fieldwright.connectors.files.json:JsonConnector",
    "jsonl": "fieldwright.connectors.files.jsonl:JsonlConnector",
    "xml": "fieldwright.connectors.files.xml:XmlConnector",
    "yaml": "fieldwright.connectors.files.yaml:YamlConnector",
    "sql": "fieldwright.connectors.sql.connector:SqlConnector",
    "http": "fieldwright.connectors.http.connector:HttpConnector",
    "odoo": "fieldwright.connectors.odoo.connector:OdooConnector",
    "frappe": "fieldwright.connectors.frappe.connector:FrappeConnector",
    "odata": "fieldwright.connectors.odata.connector:ODataConnector",
}
_OURS = {"step": STEPS, "connector": CONNECTORS}


def step_class(name: str, where: Where) -> Any:
    return _loaded("step", name, where)


def connector_class(name: str, where: Where) -> Any:
    return _loaded("connector", name, where)


def classes(kind: Kind) -> dict[str, Any]:
    """Every type by name. Another package's that cannot be loaded is left out: a pipeline that uses it says why."""
    found = {}
    for name in (*_OURS[kind], *sorted(_added(kind).names)):
        with suppress(SetupError):
            found[name] = _loaded(kind, name, Where())
    return found


def _added(kind: Kind) -> EntryPoints:
    from importlib.metadata import entry_points

    return entry_points(group=f"fieldwright.{kind}s")


def _loaded(kind: Kind, name: str, where: Where) -> Any:
    """A type's module is imported only now, so a pipeline pays for no library that it does not use."""
    if name in _OURS[kind]:
        return pkgutil.resolve_name(_OURS[kind][name])
    added = _added(kind)
    if name not in added.names:
        raise SetupError.at(where, f"unknown {kind} type {name!r}", suggest(name, [*_OURS[kind], *added.names]))
    if len(targets := sorted({entry.value for entry in added.select(name=name)})) > 1:
        raise SetupError.at(where, f"the {kind} type {name!r} is both {' and '.join(targets)}", "Uninstall one.")
    about, remedy = f"the {kind} type {name!r} ({targets[0]})", "Mend or reinstall its package."
    try:
        loaded = added[name].load()
    except Exception as error:
        raise SetupError.at(where, f"{about} cannot be loaded: {type(error).__name__}: {error}", remedy) from None
    base = Step if kind == "step" else Connector
    if not (isinstance(loaded, type) and issubclass(loaded, base) and hasattr(loaded, "Config")):
        raise SetupError.at(where, f"{about} is not a subclass of {base.__name__} with a Config", remedy)
    return loaded
