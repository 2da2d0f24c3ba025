"""The `tests` of a pipeline file: their declaration, and the steps that each one covers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pydantic import Field, model_validator

from fieldwright.authoring.trees import tree_of
from fieldwright.mapping.tree import Lookup, walk
from fieldwright.pipeline.definition import Definition, Flow, StepDefinition
from fieldwright.records.errors import SetupError
from fieldwright.records.findings import Findings
from fieldwright.records.names import suggest
from fieldwright.records.settings import Settings, validated
from fieldwright.records.values import Record
from fieldwright.records.where import Where

CONNECTING = ("read", "http", "sql", "call_method")
SPELLINGS = {
    **dict.fromkeys(("expect_failure", "expect_error", "failure", "error", "fail"), "fails"),
    **dict.fromkeys(("expect_skip", "skip"), "skipped"),
}


class FailureSettings(Settings):
    field: str | None = Field(None, description="The field that fails.")
    message: str = Field("", description="A part of the message.")

    @model_validator(mode="before")
    @classmethod
    def _short(cls, given: Any) -> Any:
        return {} if given is True else {"message": given} if isinstance(given, str) else given


class CaseSettings(Settings):
    name: str = Field(description="What the case shows.")
    input: Record | list[Record] = Field(description="A record or a list of them, as the source would give them.")
    flow: str | None = Field(None, description="The flow, where there are several.")
    step: str | None = Field(None, description="Test only this step.")
    arguments: Record = Field({}, description="Values for `arguments`.")
    lookups: dict[str, Record | list[Record]] = Field(
        {}, description="By resource or by destination field: each value with its answer, or the records to look in."
    )
    stubs: dict[str, Any] = Field({}, description="By step: what a step that would connect gives for each record.")
    expect: Record | list[Record] | None = Field(None, description="The records that reach the destination.")
    fails: FailureSettings | list[FailureSettings] = Field([], description="The failure, or a list of them.")
    skipped: bool | str | None = Field(None, description="Whether a record is skipped, or a part of the reason.")

    @model_validator(mode="before")
    @classmethod
    def _spelled(cls, given: Any) -> Any:
        return {SPELLINGS.get(key, key): value for key, value in given.items()} if isinstance(given, dict) else given


@dataclass
class Case:
    settings: CaseSettings
    where: Where
    flow: Flow  # just the steps under test
    names: dict[Where, list[str]]  # for each lookup, what `lookups` may call it


def read_cases(definition: Definition, broken: bool = False) -> list[Case]:
    """Raises `SetupError`. In a `broken` file some steps are missing, so only the cases' own form is checked."""
    findings, cases = Findings(), []
    for n, given in enumerate(definition.settings.tests):
        where = definition.where / "tests" / n
        if (settings := findings.attempt(validated, CaseSettings, given, where)) is None:
            continue
        if settings.expect is None and not settings.fails and not settings.skipped:
            findings.problem(where, f"the test {settings.name!r} expects nothing", "Add expect, fails or skipped.")
        if not broken and (case := findings.attempt(_case, definition, settings, where)):
            cases.append(case)
    return findings.checked(cases)


def find_flow(definition: Definition, flow: str | None, step: str | None, where: Where) -> Flow:
    flows = [one for one in definition.flows if flow in (None, one.name)]
    names = [one.name for one in definition.flows if one.name]
    if not flows:
        raise SetupError.at(where / "flow", f"there is no flow {flow!r}", suggest(str(flow), names))
    having = [one for one in flows if step is None or any(own.label == step for own in one.steps)]
    if not having:
        labels = dict.fromkeys(own.label for one in flows for own in one.steps)
        raise SetupError.at(where / "step", f"there is no step {step!r}", suggest(str(step), labels))
    if len(having) > 1:
        raise SetupError.at(where, "it is not clear which flow is meant", f"Name one of: {', '.join(names)}.")
    return having[0]


def _case(definition: Definition, settings: CaseSettings, where: Where) -> Case:
    flow, findings = find_flow(definition, settings.flow, settings.step, where), Findings()
    steps = [step for step in flow.steps if step.label == settings.step] or _covered(flow.steps, settings)
    names: dict[Where, list[str]] = {}
    for tree in filter(None, (tree_of(definition, step)[0] for step in steps)):
        names |= {rule.lookup.where: _names(rule.dest, rule.lookup) for rule in walk(tree.rules) if rule.lookup}
    known = dict.fromkeys(name for own in names.values() for name in own)
    for name in settings.lookups.keys() - known.keys():
        findings.problem(where / "lookups" / name, f"no lookup under test is named {name!r}", suggest(name, known))
    connecting = [step.label for step in steps if step.settings.type in CONNECTING]
    for name in settings.stubs.keys() - set(connecting):
        message = f"no step under test that would connect is named {name!r}"
        findings.problem(where / "stubs" / name, message, suggest(name, connecting))
    return findings.checked(Case(settings, where, Flow(flow.name, steps), names))


def _names(dest: Any, lookup: Lookup) -> list[str]:
    return [*([dest] if isinstance(dest, str) else ()), f"{lookup.connector}.{lookup.resource}", lookup.resource]


def _covered(steps: list[StepDefinition], settings: CaseSettings) -> list[StepDefinition]:
    """From after the leading source steps to the first destination."""
    covered: list[StepDefinition] = []
    for step in steps:
        enriches = step.label in settings.stubs or getattr(step.config, "into", None)
        if step.settings.type in ("const", *CONNECTING) and not covered and not enriches:
            continue
        if step.kind.destination and not covered and step.settings.type != "transform_map":
            continue  # such as a copy of the raw rows
        covered.append(step)
        if step.kind.destination:
            break
    return covered
