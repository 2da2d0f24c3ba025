"""A pipeline at a glance: where its records come from and go, and how its latest runs went."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from fieldwright.api.past import open_history
from fieldwright.pipeline.definition import Definition, StepDefinition
from fieldwright.pipeline.environment import read_text
from fieldwright.records import yamltext
from fieldwright.records.errors import FieldwrightError
from fieldwright.records.values import Record


@dataclass
class Overview:
    sources: list[tuple[str, str]]  # each a connector's type and a resource
    destinations: list[tuple[str, str]]
    runs: list[Record] = field(default_factory=list)  # the newest first
    to_retry: int = 0
    error: str = ""  # why the history cannot be read


def overview(definition: Definition, runs: int = 12) -> Overview:
    found = Overview(*ends(definition))
    try:
        with open_history(definition) as history:
            found.runs, found.to_retry = list(history.runs(size=runs).items), history.to_retry()
    except FieldwrightError as error:
        found.error = definition.secrets.mask(str(error))
    return found


def environments_in(path: Path) -> dict[str, bool]:
    """Each with whether it is the default. Also of a file that does not load, which it may do in another of them."""
    try:
        data, _ = yamltext.load(read_text(path, path.name), path.name)
    except FieldwrightError:
        return {}
    found = data.get("environments") if isinstance(data, dict) else None
    if not isinstance(found, dict):
        return {}
    return {
        name: len(found) == 1 or (isinstance(one, dict) and one.get("default") is True) for name, one in found.items()
    }


def ends(definition: Definition) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """What opens each flow, and what the steps write to."""

    def named(steps: list[StepDefinition]) -> list[tuple[str, str]]:
        return list(dict.fromkeys(filter(None, (_place(definition, step) for step in steps))))

    first = [step for flow in definition.flows for step in flow.steps[:1] if not _writes(step)]
    return named(first), named([step for flow in definition.flows for step in flow.steps if _writes(step)])


def _writes(step: StepDefinition) -> bool:
    return step.kind.destination or bool(getattr(step.config, "writes", False))


def _place(definition: Definition, step: StepDefinition) -> tuple[str, str] | None:
    connector = definition.connectors.get(getattr(step.config, "connector", ""))
    names = (getattr(step.config, name, None) for name in ("resource", "target", "path"))
    return (connector.type_name, str(next(filter(None, names), ""))) if connector else None
