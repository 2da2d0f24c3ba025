"""Finds the steps in the data of a pipeline file, which need not be sound."""

from __future__ import annotations

from collections import Counter
from typing import Any

from fieldwright.pipeline.definition import label_of
from fieldwright.records.errors import Abort
from fieldwright.records.names import suggest
from fieldwright.records.where import KeyPath


def map_step(data: Any, name: str, step: str | None, flow: str | None) -> tuple[KeyPath, str | None]:
    """Where the config with `fields` stands, and its step's label."""
    if isinstance(data, dict) and "fields" in data:
        return (), None
    found: list[tuple[KeyPath, str]] = []
    for path, steps in step_lists(data, flow):
        unnamed: Counter[str] = Counter()
        for n, one in enumerate(steps):
            if isinstance(one, dict) and one.get("type") == "map" and isinstance(one.get("config"), dict):
                found.append(((*path, n, "config"), label_of("map", one.get("name"), unnamed)))
    labels = [label for _, label in found]
    chosen = [one for one in found if step in (None, one[1])]
    if len(chosen) > 1:
        raise Abort(f"{name} has several map steps: {', '.join(labels)}", "Choose one with --map, and --flow.")
    if not chosen:
        raise Abort(f"{name} has no map step{f' {step!r}' if step else ''}", suggest(step or "", labels))
    return chosen[0]


def step_lists(data: Any, flow: str | None = None) -> list[tuple[KeyPath, list[Any]]]:
    """The lists of steps in a document; none if it is no pipeline."""
    if not isinstance(data, dict):
        return []
    lists: list[tuple[KeyPath, Any]] = [(("steps",), data.get("steps"))]
    for n, one in enumerate(data["flows"] if isinstance(data.get("flows"), list) else ()):
        if isinstance(one, dict) and flow in (None, one.get("name")):
            lists.append((("flows", n, "steps"), one.get("steps")))
    return [
        (path, steps)
        for path, steps in lists
        if isinstance(steps, list) and any(isinstance(one, dict) and {"type", "config"} <= one.keys() for one in steps)
    ]
