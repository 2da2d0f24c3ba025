"""A pipeline file that has been read and checked, for one environment."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fieldwright.expressions.python import Code
from fieldwright.pipeline.environment import read_text
from fieldwright.pipeline.settings import MailSettings, PipelineSettings, StepSettings
from fieldwright.ports import Connector
from fieldwright.records.secrets import Secrets
from fieldwright.records.settings import Settings
from fieldwright.records.where import Finding, Where
from fieldwright.steps.base import Site, Step

if TYPE_CHECKING:
    from fieldwright.pipeline.triggers import MailNotice, Trigger, WebhookNotice

MAIN = ""  # in `Definition.texts`, the pipeline file itself


def step_path(flow: str, step: str) -> str:
    return f"{flow}/{step}" if flow else step


@dataclass
class ConnectorDefinition:
    type_name: str
    kind: type[Connector[Any]]
    config: Settings | None  # None where it was left unchecked, for work that needs no connection
    where: Where


@dataclass
class StepDefinition:
    label: str
    settings: StepSettings
    kind: type[Step[Any]]
    config: Settings
    where: Where
    config_where: Where
    condition: Code | None
    rules: list[tuple[Code | None, str]]


@dataclass
class Flow:
    name: str  # empty for a pipeline with just `steps`
    steps: list[StepDefinition]


@dataclass
class Definition:
    file: str  # as the user named it
    folder: Path
    where: Where
    settings: PipelineSettings
    environment: str
    require_plan: bool
    environ: dict[str, str] = field(repr=False)
    secrets: Secrets
    variables: dict[str, Any] = field(default_factory=dict, repr=False)
    connectors: dict[str, ConnectorDefinition | None] = field(default_factory=dict)
    mail: MailSettings | None = None
    flows: list[Flow] = field(default_factory=list)
    triggers: list[Trigger] = field(default_factory=list)
    notices: list[MailNotice | WebhookNotice] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict, repr=False)  # the files that it was made of, as they were

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def scope(self) -> str:
        """Whose history and cursors these are."""
        return f"{self.name}\n{self.environment}"

    def text(self, name: str) -> str:
        if name not in self.texts:
            self.texts[name] = read_text(self.folder / name, name)
        return self.texts[name]

    def build(self, step: StepDefinition, findings: list[Finding] | None = None) -> Step[Any]:
        kinds = {name: connector.kind if connector else None for name, connector in self.connectors.items()}
        configs = {name: connector.config if connector else None for name, connector in self.connectors.items()}
        noted = [] if findings is None else findings
        site = Site(step.config_where, self.folder, kinds, self.settings.lookup_connector, noted, configs, self.text)
        built = step.kind(step.config, site)
        built.codes += [code for code in (step.condition, *(when for when, _ in step.rules)) if code]
        built.retry_pattern = step.settings.retry
        return built

    def browsable(self) -> str | None:
        """The connector that code fields see as `env`."""
        names = [name for name, one in self.connectors.items() if one and hasattr(one.kind, "environment")]
        if self.settings.lookup_connector in names:
            return self.settings.lookup_connector
        return names[0] if len(names) == 1 else None


def label_of(kind: str, name: str | None, unnamed: Counter[str]) -> str:
    """Without a name, a step goes by its type: `map`, then `map-2`. `unnamed` counts such steps of its flow so far."""
    unnamed[kind] += name is None
    return name or (kind if unnamed[kind] < 2 else f"{kind}-{unnamed[kind]}")
