"""Reads a pipeline file, and reports every mistake in it with its line."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fieldwright.expressions.python import Code
from fieldwright.pipeline import environment, registry
from fieldwright.pipeline.definition import MAIN, ConnectorDefinition, Definition, Flow, StepDefinition, label_of
from fieldwright.pipeline.settings import EnvironmentSettings, MailSettings, PipelineSettings, StepSettings
from fieldwright.records import yamltext
from fieldwright.records.errors import SetupError
from fieldwright.records.findings import Findings
from fieldwright.records.names import match_name, nearest, suggest
from fieldwright.records.secrets import Secrets
from fieldwright.records.settings import validated
from fieldwright.records.where import Finding, Where
from fieldwright.steps.base import Step


def load_definition(
    path: str | Path, env: str | None = None, offline: bool = False, texts: Mapping[str, str] | None = None
) -> Definition:
    """`offline` leaves the connectors' settings unread, so their `${NAME}` need not be set. Raises `SetupError`.

    `texts`, from an earlier definition, stand in for the files as they are now.
    """
    definition, findings = read_definition(path, env, offline, texts)
    if findings or definition is None:
        raise SetupError(findings)
    return definition


def read_definition(
    path: str | Path, env: str | None = None, offline: bool = False, texts: Mapping[str, str] | None = None
) -> tuple[Definition | None, list[Finding]]:
    """As much as could be loaded, and the mistakes. Raises `SetupError` only for what is no pipeline file at all."""
    file = Path(path)
    if not texts and file.is_dir():
        raise SetupError.at(path, "this is a folder", f"Name a pipeline file, such as {file / 'pipeline.yaml'}.")
    texts = dict(texts or {MAIN: environment.read_text(file, str(path))})
    data, where = yamltext.load(texts[MAIN], str(path))
    if not isinstance(data, dict):
        raise SetupError.at(where, "this is not a pipeline file", "It needs name and steps; see: fieldwright init DIR")
    loader = _Loader(offline, texts)
    definition = loader.attempt(loader.definition, data, where, file.absolute().parent, env)
    mask = loader.secrets.mask
    findings = (Finding(one.where, mask(one.message), mask(one.remedy)) for one in loader.findings)
    return definition, sorted(dict.fromkeys(findings), key=line_of)


def line_of(finding: Finding) -> tuple[str, int]:
    found = re.fullmatch(r"(.*):(\d+)", finding.where)
    return (found[1], int(found[2])) if found else (finding.where, 0)


def cannot_queue(step: Step[Any], settings: StepSettings) -> str:
    names = {name for code in step.codes for name in code.names}
    if why := step.cannot_split():
        return why
    if step.holds_output or any(code.usage.may_change("instance_env") for code in step.codes):
        return "it writes instance_env, of which each job would have its own"
    if "errors" in names:
        return "it reads errors, which other jobs are still adding to"
    if step.sees_batch and step.has_ties():
        return "it reads data, but its jobs are made up by key"
    if step.sees_batch and not settings.batch_size:
        return "it reads data, which without a batch_size is the whole input"
    return ""


class _Loader(Findings):
    def __init__(self, offline: bool, texts: dict[str, str]) -> None:
        super().__init__()
        self.offline, self.secrets, self.texts = offline, Secrets(), texts

    def settings(self, model: Any, data: Any, where: Where) -> Any:
        """The settings, or None. An unknown key is reported, and hides no mistake beside or below it."""
        settings = self.attempt(validated, model, data, where)
        if settings is None and isinstance(data, dict):
            known = {field.alias or name for name, field in model.model_fields.items()}
            return Findings().attempt(validated, model, {key: data[key] for key in data if key in known}, where)
        return settings

    def definition(self, data: dict[str, Any], where: Where, folder: Path, env: str | None) -> Definition | None:
        data = {key: value for key, value in data.items() if not key.startswith("x-")}  # room for YAML anchors
        settings: PipelineSettings | None = self.settings(PipelineSettings, data, where)
        if settings is None:
            return None
        environments = {name: one or EnvironmentSettings() for name, one in settings.environments.items()}
        name = environment.chosen(environments, env, where / "environments")
        overlay = environments.get(name, EnvironmentSettings())
        environ = environment.process_environment(folder)
        made = Definition(where.file, folder, where, settings, name, overlay.require_plan, environ, self.secrets)
        made.texts = self.texts
        where = environment.with_overlay_marks(where, name)
        self._strays(settings, overlay, where)
        self._variables(made, overlay, where / "variables")
        for connector, given in environment.overlaid(settings.connectors, overlay.connectors).items():
            made.connectors[connector] = self.attempt(self._connector, made, given, where / "connectors" / connector)
        if settings.mail is not None and not self.offline:
            made.mail = self.settings(MailSettings, self._filled(made, settings.mail, where / "mail"), where / "mail")
        if settings.lookup_connector and settings.lookup_connector not in made.connectors:
            hint = suggest(settings.lookup_connector, made.connectors)
            self.problem(where / "lookup_connector", f"there is no connector {settings.lookup_connector!r}", hint)
        self._replaced: dict[tuple[str, str], Where] = {}
        self._flows(made, where)
        if (settings.triggers or settings.notify) and not self.offline:
            self._unattended(made, where)
        return made

    def _unattended(self, made: Definition, where: Where) -> None:
        from fieldwright.pipeline import unattended

        for section, read in (("triggers", unattended.read_triggers), ("notify", unattended.read_notices)):
            before = len(self.findings)
            given = self._filled(made, getattr(made.settings, section), where / section)
            if len(self.findings) == before:
                read(made, given, where / section, self)
        environment.gather_secrets(made.triggers, self.secrets)

    def _strays(self, settings: PipelineSettings, overlay: EnvironmentSettings, where: Where) -> None:
        """A name mistyped in an environment would leave the top level's system or value in force."""
        uses = repr((settings.steps, settings.flows, settings.lookup_connector))
        for section in ("connectors", "variables"):
            top, own = getattr(settings, section), getattr(overlay, section)
            kept = [name for name in top if name not in own]
            for name in own:
                if name in top or re.search(rf"(?<!\w){re.escape(name)}(?!\w)", uses):
                    continue
                meant = nearest(name, kept)
                if meant is None and section == "connectors":
                    meant = next((one for one in kept if top[one].get("type") == own[name].get("type")), None)
                if meant:
                    message = f"{name!r} is not among the top level's {section}, and no step uses it"
                    self.problem(where / section / name, message, f"Did you mean {meant!r}?")

    def _filled(self, made: Definition, given: Any, where: Where) -> Any:
        value = environment.filled(given, where, made.environ, Findings() if self.offline else self)
        environment.gather_secrets(value, self.secrets)
        return value

    def _variables(self, made: Definition, overlay: EnvironmentSettings, where: Where) -> None:
        given = dict(made.settings.variables)
        for name, value in overlay.variables.items():  # a plain value keeps the top level's type and secrecy
            declared = value if environment.is_declared(value) else {"value": value}
            given[name] = given[name] | declared if environment.is_declared(given.get(name)) else value
        values = environment.filled(given, where, made.environ, Findings() if self.offline else self)
        made.variables = environment.variables(values, where, self.secrets, self)

    def _connector(self, made: Definition, given: dict[str, Any], where: Where) -> ConnectorDefinition | None:
        before = len(self.findings)
        settings = self._filled(made, given, where)
        if not isinstance(name := settings.pop("type", None), str):
            raise SetupError.at(where, "the connector needs a type", suggest("", registry.CONNECTORS))
        kind = registry.connector_class(name, where / "type")
        if self.offline or len(self.findings) > before:
            return ConnectorDefinition(name, kind, None, where)
        config = self.attempt(validated, kind.Config, settings, where)
        environment.gather_secrets(config, self.secrets)
        return ConnectorDefinition(name, kind, config, where)

    def _flows(self, made: Definition, where: Where) -> None:
        settings = made.settings
        if (settings.steps is None) == (settings.flows is None):
            self.problem(where / "flows", "a pipeline needs either steps or flows")
        if settings.steps:
            made.flows.append(Flow("", self._steps(made, settings.steps, where / "steps")))
        for n, flow in enumerate(settings.flows or ()):
            if any(flow.name == earlier.name for earlier in made.flows):
                self.problem(where / "flows" / n / "name", f"two flows are named {flow.name!r}", "Rename one.")
            made.flows.append(Flow(flow.name, self._steps(made, flow.steps, where / "flows" / n / "steps")))

    def _steps(self, made: Definition, given: list[Any], where: Where) -> list[StepDefinition]:
        steps: list[StepDefinition] = []
        labels: list[str] = []
        unnamed: Counter[str] = Counter()
        for n, data in enumerate(given):
            settings: StepSettings | None = self.settings(StepSettings, data, where / n)
            if settings is None:
                continue
            label = label_of(settings.type, settings.name, unnamed)
            if label in labels:
                self.problem(where / n / "name", f"two steps are named {label!r}", "Rename one.")
            if settings.enabled and (step := self.attempt(self._step, label, settings, where / n)):
                self._check(made, built := made.build(step, self.findings), labels)
                if settings.queue and (why := cannot_queue(built, settings)):
                    self.problem(where / n / "queue", f"the step cannot be queued: {why}", "Take queue off this step.")
                steps.append(step)
            labels.append(label)
        return steps

    def _step(self, label: str, settings: StepSettings, where: Where) -> StepDefinition | None:
        name, data, at = settings.type, settings.config or {}, where / "config"
        if name == "call_method" and data.get("method") == "read" and isinstance(data.get("args"), dict):
            prefix = (*at.path, "args")
            marks = {(*at.path, *p[len(prefix) :]): m for p, m in at.marks.items() if p[: len(prefix)] == prefix}
            rest = {key: value for key, value in data.items() if key not in ("method", "args")}
            name, data, at = "read", rest | data["args"], Where(at.file, at.path, {**at.marks, **marks})
        for setting in ("resource", "target"):
            if "${" in str(data.get(setting)):
                remedy = "Write the name itself. What differs between systems belongs in the connector."
                self.problem(at / setting, "${NAME} is not filled in steps", remedy)
        condition = self._code(settings.condition, where / "if", ("record", "index"))
        rules = [
            (self._code(rule.when, where / "on_error" / n / "when", ("record", "index", "error")), str(rule.then))
            for n, rule in enumerate(settings.on_error)
        ]
        kind = registry.step_class(name, where / "type")
        config = self.settings(kind.Config, data, at)
        return config and StepDefinition(label, settings, kind, config, where, at, condition, rules)

    def _code(self, source: str | None, where: Where, params: tuple[str, ...]) -> Code | None:
        return None if source is None else self.attempt(Code, source, where, params)

    def _check(self, made: Definition, step: Step[Any], earlier: list[str]) -> None:
        for file in step.writes if step.replaces else ():
            if (first := self._replaced.setdefault(file, step.where)) != step.where:
                self.problem(step.where, f"the step at {first} also replaces {file[1]}", "Write to two files.")
        for name in step.earlier_steps - {"*", *earlier}:
            self.problem(step.where, f"steps.{name} names no earlier step", suggest(name, earlier))
        for code in step.codes:
            if "env" in code.names and "env" not in code.usage.stored and made.browsable() is None:
                self.problem(code.where, "env needs an Odoo connector", "Add one; with several, set lookup_connector.")
            for path in code.usage.paths("vars") if "vars" not in code.usage.stored else ():
                if path and match_name(path[0], made.variables) is None and ".get(" not in code.source:
                    hint = suggest(path[0], made.variables) or "Declare it under variables."
                    self.problem(
                        code.where, f"there is no variable {path[0]!r} in the environment {made.environment}", hint
                    )
