"""`infer`: from a sample or a step's output to a mapping, an addition to one, or a JSON Schema."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fieldwright.authoring import drafts, previewing
from fieldwright.authoring.checking import Checker
from fieldwright.authoring.editing import MappingFile
from fieldwright.authoring.json_schema import as_schema
from fieldwright.authoring.locating import step_lists
from fieldwright.authoring.shapes import Shape, of_rules, of_values
from fieldwright.authoring.spelling import one_line
from fieldwright.authoring.storing import StoredText
from fieldwright.authoring.suggesting import Suggester
from fieldwright.authoring.survey import SAMPLED, Survey
from fieldwright.mapping.needs import needs
from fieldwright.mapping.tree import siblings
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record


@dataclass
class Request:
    sample: str
    step: str | None = None  # `sample` is a pipeline file, and this step's output is the sample
    flow: str | None = None
    into: str | Path | None = None  # a pipeline or fields file to add to
    map_step: str | None = None
    write: bool = False  # change that file in place
    split: bool = False
    schema: bool = False
    destination: str | Path | None = None  # a JSON Schema or sample file, or CONNECTOR:RESOURCE
    pipeline: str | Path | None = None  # declares that connector; by default `into`, or `sample` with `step`
    limit: int = SAMPLED
    read: Mapping[str, Any] = field(default_factory=dict)  # settings of the file's connector
    env: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Inferred:
    text: str  # YAML; with `schema`, JSON
    notes: list[str] = field(default_factory=list)


def infer(request: Request) -> Inferred:
    """Raises `FieldwrightError`."""
    notes: list[str] = []
    if request.schema and (request.into or request.write or request.destination):
        raise Abort("--schema goes with none of --into, --write and --destination")
    with Survey() as survey:
        if request.step is None and _is_mapping(survey, request):
            return _reworked(request)
        if request.write and not request.into:
            raise Abort("--write needs --into, the file to change")
        source = of_values(_records(survey, request, notes))
    if request.schema:
        return Inferred(_json(source), notes)
    file = _mapping_file(str(request.into), request) if request.into else None
    if request.destination:
        new, left_over = _suggested(request, source, file)
    else:
        new, left_over = drafts.copying(source, needs(file.tree).paths if file else ()), []
    if file is None:
        lines = ["fields:", *drafts.block(drafts.split(new) if request.split else new, "  ")] if new else ["fields: {}"]
        return Inferred("\n".join([*lines, *(f"# {one_line(line)}" for line in left_over), ""]), notes)
    count = file.add(new)
    # A mapping in braces has no room for comments.
    notes += [f"{one.dest}: {one.comment}" for one in new if one.comment and one.comment not in file.text]
    notes += [*left_over, f"{count} rule{'s' * (count != 1)} {'added to' if request.write else 'for'} {file.name}"]
    return _finished(file, request, notes)


def _mapping_file(name: str, request: Request) -> MappingFile:
    return MappingFile(StoredText(Path(name), name), request.map_step, request.flow)


def _is_mapping(survey: Survey, request: Request) -> bool:
    if Path(request.sample).suffix.lower() not in (".yaml", ".yml"):
        return False
    data = survey.document(request.sample)
    reworks = (request.schema or request.split) and not request.into
    if step_lists(data) and not reworks:
        raise Abort(f"{request.sample} is a pipeline file", "Add --step NAME to sample that step, --schema or --split.")
    return reworks and (bool(step_lists(data)) or (isinstance(data, dict) and list(data) == ["fields"]))


def _reworked(request: Request) -> Inferred:
    file = _mapping_file(request.sample, request)
    if not request.schema:
        return _finished(file, request, [])
    if file.label is None:
        return Inferred(_json(of_rules(file.tree.rules, Shape())))
    definition = previewing.unfinished(request.sample, request.env)
    for flow in definition.flows:
        if any(step.config_where.path == file.path for step in flow.steps):
            with Survey(definition) as survey:
                return Inferred(_json(Checker(survey).flow(flow.steps)[file.label]))
    return Inferred(_json(of_rules(file.tree.rules, Shape())))


def _finished(file: MappingFile, request: Request, notes: list[str]) -> Inferred:
    if request.split:
        file.split()
    if request.write:
        file.save()
    return Inferred(file.text, notes)


def _records(survey: Survey, request: Request, notes: list[str]) -> list[Record]:
    if request.step is None:
        records, problems = survey.sample(request.sample, request.limit, request.read), survey.unreadable
    else:
        definition = previewing.up_to(request.sample, request.env, request.flow, request.step)
        report = previewing.emitted(definition, request.limit, request.arguments)
        records, problems = report.records, [f"{one['position']}: {one['message']}" for one in report.failures]
        notes += [f"{call} was withheld, so what it would give is not in the sample" for call in report.withheld]
    if problems:
        notes.append(f"{len(problems):,} left out of the sample, such as {problems[0]}")
    if len(records) + len(problems) >= request.limit:
        notes.append(f"only the first {request.limit:,} records were looked at; see --limit")
    return records


def _suggested(request: Request, source: Shape, file: MappingFile | None) -> tuple[list[drafts.Draft], list[str]]:
    given = str(request.destination)
    connector, _, resource = given.partition(":")
    is_file = not resource or Path(given).is_file()
    pipeline = request.pipeline or (request.sample if request.step else request.into)
    if not is_file and pipeline is None:
        raise Abort(f"the connector {connector!r} is not known", "Pass --pipeline with the file that declares it.")
    mapped = needs(file.tree).paths if file else frozenset()
    taken = [str(rule.dest) for rule in siblings(file.tree.rules)] if file else []
    with Survey(None if is_file else previewing.unfinished(str(pipeline), request.env)) as survey:
        try:
            destination = survey.file(given) if is_file else survey.resource(connector, resource)
        except Abort as error:
            raise Abort(survey.secrets.mask(str(error))) from None
        suggester = Suggester(survey)
        return suggester.rules(source, destination, mapped, taken), suggester.left_over


def _json(shape: Shape) -> str:
    return json.dumps(as_schema(shape), indent=2, ensure_ascii=False) + "\n"
