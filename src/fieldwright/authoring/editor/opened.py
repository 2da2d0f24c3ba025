"""One version of a pipeline file, as an editor sees it: its data, its steps and connectors, and its mistakes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from fieldwright.authoring.editor.places import mapping_at
from fieldwright.authoring.editor.secrecy import Veil
from fieldwright.authoring.splicing import Document, at
from fieldwright.authoring.storing import StoredText
from fieldwright.pipeline.definition import Definition, Flow, label_of
from fieldwright.pipeline.environment import gather_secrets, process_environment
from fieldwright.pipeline.loading import line_of, read_definition
from fieldwright.records import yamltext
from fieldwright.records.errors import Abort, SetupError
from fieldwright.records.secrets import Secrets
from fieldwright.records.values import Record
from fieldwright.records.where import Finding, KeyPath


class Opened:
    """Raises `SetupError` for a file that is not YAML, or no pipeline at all."""

    def __init__(self, file: StoredText, env: str | None) -> None:
        self.file, self.folder = file, file.path.parent
        data, self.where = yamltext.load(file.text, file.name)
        if not isinstance(data, dict) or data.keys().isdisjoint(("steps", "flows")):
            raise SetupError.at(file.name, "this is not a pipeline file", "It needs a name and steps.")
        self.data: Record = data
        self.veil, self.environ = Veil(data), process_environment(self.folder)
        self._from_outside = Secrets()
        gather_secrets(self.environ, self._from_outside)
        self.definition: Definition | None = None
        try:
            self.definition, self.findings = read_definition(file.path, env)
        except SetupError as error:
            self.findings = error.findings

    @cached_property
    def document(self) -> Document:
        """For reading comments and anchors. An edit takes a copy."""
        return Document(self.file.text)

    def mask(self, text: str) -> str:
        """For a message or a sample's value."""
        text = text.replace(str(self.file.path), self.file.name)
        text = self.definition.secrets.mask(text) if self.definition else text
        return self._from_outside.mask(self.veil.secrets.mask(text))

    def value(self, path: KeyPath) -> Any:
        try:
            return at(self.data, path)
        except (LookupError, TypeError):
            raise Abort(f"{self.file.name} has no {'.'.join(map(str, path))}", "Load the page again.") from None

    @cached_property
    def lists(self) -> dict[KeyPath, str]:
        """Where each list of steps stands, with its flow's name."""
        flows = self.data["flows"] if isinstance(self.data.get("flows"), list) else []
        named: dict[KeyPath, str] = {
            ("flows", n, "steps"): str(flow.get("name", "")) for n, flow in enumerate(flows) if isinstance(flow, dict)
        }
        return named or {("steps",): ""}

    def steps(self, path: KeyPath) -> list[Any]:
        with suppress(Abort):
            return steps if isinstance(steps := self.value(path), list) else []
        return []

    def step(self, path: KeyPath) -> Record:
        if path[:-1] not in self.lists or not isinstance(step := self.value(path), dict):
            raise Abort("there is no such step", "Load the page again.")
        return step

    def flow_to(self, path: KeyPath, own: bool) -> Flow:
        """The steps before this one and, with `own`, itself. Raises `Abort` if one of them has a mistake."""
        if self.definition is None:
            raise Abort("there is no sample while the file has mistakes")
        loaded = {step.where.path: step for flow in self.definition.flows for step in flow.steps}
        steps = []
        for n, given in enumerate(self.steps(path[:-1])[: int(path[-1]) + own]):
            if not (isinstance(given, dict) and given.get("enabled") is False):
                connector = str(mapping_at(given, "config").get("connector"))
                if any(self.owner(one) == self.connectors.get(connector) for one in self.findings):
                    raise Abort(f"there is no sample while the connector {connector} has a mistake")
                if (*path[:-1], n) not in loaded or any(self.owner(one) == (*path[:-1], n) for one in self.findings):
                    raise Abort(f"there is no sample while the step {self.labels(path[:-1])[n]} has a mistake")
                steps.append(loaded[(*path[:-1], n)])
        return Flow(self.lists[path[:-1]], steps)

    def labels(self, path: KeyPath) -> list[str]:
        labels, unnamed = [], Counter[str]()
        for step in (one if isinstance(one, dict) else {} for one in self.steps(path)):
            kind = str(step.get("type", "step"))
            labels.append(str(label_of(kind, step.get("name"), unnamed)))
        return labels

    @property
    def environment(self) -> str:
        return self.definition.environment if self.definition else ""

    @property
    def overlay(self) -> Record:
        """The connectors' settings that the environment lays over the top level's."""
        return mapping_at(mapping_at(mapping_at(self.data, "environments"), self.environment), "connectors")

    @cached_property
    def connectors(self) -> dict[str, KeyPath]:
        """Where each is declared: at the top, else in the environment."""
        found: dict[str, KeyPath] = {
            name: ("environments", self.environment, "connectors", name) for name in self.overlay
        }
        return found | {name: ("connectors", name) for name in mapping_at(self.data, "connectors")}

    @property
    def triggers(self) -> list[Any]:
        return self.steps(("triggers",))

    @cached_property
    def _starts(self) -> list[tuple[int, KeyPath]]:
        steps = [(*path, n) for path in self.lists for n in range(len(self.steps(path)))]
        owners = {*steps, *self.connectors.values(), *(("triggers", n) for n in range(len(self.triggers)))}
        marks = self.where.marks.items()
        return sorted(((mark.line, path) for path, mark in marks if path in owners or len(path) == 1), key=_first)

    def owner(self, finding: Finding) -> KeyPath:
        """The step, connector or top-level key on whose lines a finding stands."""
        return next((path for line, path in reversed(self._starts) if line <= line_of(finding)[1]), ())

    def problem(self, finding: Finding) -> Record:
        line = re.search(r":(\d+)$", finding.where)
        texts = {"message": self.mask(finding.message), "remedy": self.mask(finding.remedy)}
        return texts | {"line": line and int(line[1]), "level": "warn" if finding.warning else "bad"}

    def outline(self, more: Iterable[Finding] = ()) -> Record:
        problems: dict[KeyPath, list[Record]] = {}
        for finding in dict.fromkeys([*self.findings, *more]):
            problems.setdefault(self.owner(finding), []).append(self.problem(finding))

        def part(path: KeyPath, label: str) -> Record:
            given = self.value(path)
            settings = self.veil.shown(path, given) if isinstance(given, dict) else {}
            own = {"path": path, "label": label, "type": str(settings.get("type", "")), "settings": settings}
            return own | {"problems": problems.pop(path, []), "line": self.where.marks[path].line}

        flows = [
            {"name": name, "path": path, "steps": [part((*path, n), one) for n, one in enumerate(self.labels(path))]}
            for path, name in self.lists.items()
        ]
        connectors = [part(path, name) for name, path in self.connectors.items()]
        for one in connectors:
            one["overridden"] = list(mapping_at(self.overlay, one["label"])) if one["path"][0] == "connectors" else []
        return {
            "version": self.file.version,
            "environment": self.environment,
            "lookup_connector": self.definition and self.definition.settings.lookup_connector,
            "flows": flows,
            "connectors": connectors,
            "triggers": [part(("triggers", n), "") for n in range(len(self.triggers))],
            "problems": [one for own in problems.values() for one in own],
        }


def _first(pair: tuple[int, KeyPath]) -> tuple[int, int]:
    return pair[0], len(pair[1])
