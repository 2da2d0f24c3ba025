"""`check`: the loader's findings, together with what schemas and test cases show."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from fieldwright.authoring import cases, json_schema
from fieldwright.authoring.conformance import Schema, check_destination, check_source
from fieldwright.authoring.shapes import Shape, of_rules, of_values
from fieldwright.authoring.survey import Survey
from fieldwright.authoring.trees import tree_of
from fieldwright.mapping.needs import needs
from fieldwright.mapping.tree import Lookup, Tree, siblings
from fieldwright.pipeline.definition import Definition, StepDefinition
from fieldwright.pipeline.loading import line_of, read_definition
from fieldwright.ports import ReadRequest
from fieldwright.records import paths
from fieldwright.records.errors import FieldwrightError, NoSuchResource, SetupError, Unreachable
from fieldwright.records.findings import Findings
from fieldwright.records.names import suggest
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.records.settings import listed
from fieldwright.records.values import KEYS
from fieldwright.records.where import Finding, KeyPath, Where
from fieldwright.steps.map import SchemaSettings
from fieldwright.sync.shaping import alternatives


def check_file(path: str | Path, env: str | None = None) -> list[Finding]:
    try:
        definition, findings = read_definition(path, env)
    except SetupError as error:
        return error.findings
    return check_definition(definition, findings) if definition else sorted(dict.fromkeys(findings), key=line_of)


def check_definition(definition: Definition, earlier: list[Finding]) -> list[Finding]:
    with Survey(definition) as survey:
        checker = Checker(survey, broken=bool(earlier))
        for flow in definition.flows:
            checker.flow(flow.steps)
    checker.attempt(cases.read_cases, definition, bool(earlier))
    mask = definition.secrets.mask
    own = [replace(one, message=mask(one.message), remedy=mask(one.remedy)) for one in checker.findings]
    return sorted(dict.fromkeys([*earlier, *own]), key=line_of)


class Checker(Findings):
    def __init__(self, survey: Survey, broken: bool = False) -> None:
        """In a `broken` file, steps that could not be loaded are missing from their flows."""
        super().__init__()
        self._survey, self._definition, self._broken = survey, survey.definition, broken
        self._unreachable: set[str] = set()
        self.sides: dict[KeyPath, tuple[Schema | None, Schema | None]] = {}  # each mapping step's two schemas
        steps = [step for flow in self._definition.flows for step in flow.steps]
        # What the pipeline itself makes may not be there yet, or may be left from an earlier version.
        makers = [s.config for s in steps if s.settings.type == "write" or getattr(s.config, "create_table", False)]
        self._made = {(config.connector, config.resource) for config in list[Any](makers)}

    def flow(self, steps: list[StepDefinition]) -> dict[str, Shape]:
        """Checks the steps, and gives what each mapping makes."""
        made: dict[str, Shape] = {}
        incoming: Callable[[Needs], Schema | None] = _unknown
        keyed = False
        for n, step in enumerate(steps):
            config: Any = step.config
            if n and not self._adjacent(steps[n - 1], step):
                incoming, keyed = _unknown, True
            kind, (tree, whole) = step.settings.type, tree_of(self._definition, step)
            before, keyed_before = incoming, keyed
            if tree is not None:
                made[step.label] = self._mapping(step, tree, whole, incoming, steps[n + 1 :])
                incoming = _known(made[step.label], f"the output of the step {step.label}")
                keyed = not whole or any(KEYS in rule.marks or rule.dest == KEYS for rule in siblings(tree.rules))
            elif kind == "sync_record":
                self._key(step, keyed, incoming(EVERYTHING) if config.key else None)
            elif kind != "write":
                incoming = self._output(step, incoming)
                keyed = KEYS in str(config) or not whole or (keyed and kind not in ("read", "const", "group"))
            if incoming is not before and (step.condition or any(then == "continue" for _, then in step.rules)):
                incoming, keyed = _unknown, keyed or keyed_before
        return made

    def _adjacent(self, step: StepDefinition, later: StepDefinition) -> bool:
        return not self._broken or int(later.where.path[-1]) - int(step.where.path[-1]) == 1

    def _output(
        self, step: StepDefinition, incoming: Callable[[Needs], Schema | None]
    ) -> Callable[[Needs], Schema | None]:
        config: Any = step.config
        if step.settings.type == "const":
            return _known(of_values(config.records), f"the output of the step {step.label}")
        if step.settings.type == "group":
            rows = incoming(EVERYTHING)
            fields = {name: Shape() for name in (*config.by, *config.header)}
            fields[config.into] = Shape({"array"}, item=rows.shape if rows else Shape())
            return _known(Shape({"object"}, fields), f"the output of the step {step.label}")
        if hasattr(config, "archive_to") and isinstance(config.resource, str):
            return lambda wanted: self._read(step, wanted)
        return _unknown

    def _read(self, step: StepDefinition, wanted: Needs) -> Schema | None:
        config: Any = step.config
        filters = config.model_extra or {}
        if "query" in filters or (config.connector, config.resource) in self._made:
            return None
        plain = {name: value for name, value in filters.items() if not isinstance(value, dict)}
        request = ReadRequest(config.resource, wanted, filters=plain)
        may_miss = config.if_missing in ("skip", "empty") or config.archive_to is not None
        shape = self._resource(config.connector, config.resource, step.config_where, may_miss, request)
        if shape and config.fields:
            starts = [start[0] for name in config.fields if (start := paths.head(shape.fields, paths.split(name)))]
            kept = {name: one for name, one in shape.fields.items() if name in starts or name == "id"}
            return Schema(Shape({"object"}, kept, open=shape.open), f"the output of the step {step.label}")
        return Schema(shape, config.resource) if shape else None

    def _resource(
        self, connector: str, name: str, where: Where, may_miss: bool = False, request: ReadRequest | None = None
    ) -> Shape | None:
        return self._looked_at(lambda: self._survey.resource(connector, name, request), connector, where, may_miss)

    def _looked_at(
        self, look: Callable[[], Shape], connector: str | None, where: Where, may_miss: bool, declared: bool = False
    ) -> Shape | None:
        found = self._definition.connectors.get(connector or "")
        if connector is not None and (found is None or found.config is None):
            return None  # the loader has reported it
        try:
            return look()
        except Unreachable as error:
            if found and str(connector) not in self._unreachable:
                self.problem(found.where, error.message, "Its fields were not checked.", warning=True)
                self._unreachable.add(str(connector))
        except FieldwrightError as error:
            missing = isinstance(error, NoSuchResource)
            if not (may_miss and missing):
                self.problem(where, error.message, error.remedy, not (declared and (missing or connector is None)))
        return None

    def _declared(self, step: StepDefinition, side: str, wanted: Needs) -> Schema | None:
        given: SchemaSettings = getattr(step.config, side)
        survey, file = self._survey, given.file or given.sample or given.json_schema

        def look() -> Shape:
            if given.connector and given.resource:
                return survey.resource(given.connector, given.resource, ReadRequest(given.resource, wanted))
            if isinstance(given.sample, str):
                return of_values(survey.sample(given.sample, needs=wanted))
            if given.sample:
                return of_values(listed(given.sample))
            if given.file:
                return survey.file(given.file, wanted)
            data: Any = survey.document(file) if isinstance(file, str) else file
            if not json_schema.is_schema(data):
                raise FieldwrightError(f"{side} is not the JSON Schema of a record", "It needs properties.")
            return json_schema.of_schema(data)

        may_miss = (given.connector, given.resource) in self._made
        shape = self._looked_at(look, given.connector, step.config_where / side, may_miss, declared=True)
        name = given.resource or (file if isinstance(file, str) else f"the {side} schema")
        return Schema(shape, name, declared=True) if shape else None

    def _mapping(
        self,
        step: StepDefinition,
        tree: Tree,
        whole: bool,
        incoming: Callable[[Needs], Schema | None],
        later: list[StepDefinition],
    ) -> Shape:
        config: Any = step.config
        wanted, scripted = needs(tree), getattr(config, "on_before", None) is not None
        wanted = Needs(wanted.paths, whole=True)
        source = self._declared(step, "source", wanted) if getattr(config, "source", None) else incoming(wanted)
        sync = self._receiver(step, later)
        if getattr(config, "destination", None):
            destination = self._declared(step, "destination", EVERYTHING)
        else:
            destination = self._destination(sync) if sync else None
        if destination:
            settings: Any = sync and sync.config
            inserts = getattr(settings, "insert", getattr(settings, "allow_insert", True))
            destination.creates, destination.supplied = inserts and not scripted, getattr(settings, "where", ())
        self.sides[step.where.path] = source, destination
        self.compare(tree, None if scripted else source, destination, all_optional=step.settings.type != "map")
        return of_rules(tree.rules, source.shape if source else Shape())

    def compare(self, tree: Tree, source: Schema | None, destination: Schema | None, all_optional: bool) -> None:
        if source:
            check_source(tree, source, self, all_optional)
        if destination:
            # OData writes a relation as `name@odata.bind`.
            rules = [
                replace(r, dest=r.dest.removesuffix("@odata.bind")) if type(r.dest) is str else r for r in tree.rules
            ]
            check_destination(rules, destination, tree.where / "fields", self)
        for lookup in tree.lookups:
            self._lookup(lookup)

    def _receiver(self, step: StepDefinition, later: list[StepDefinition]) -> StepDefinition | None:
        """The step that stores this mapping's records in a table. Writing a file on the way changes nothing."""
        if step.settings.type == "transform_map":
            return step
        for one in later:
            if one.settings.type not in ("write", "sync_record") or not self._adjacent(step, one):
                return None
            connector = self._definition.connectors.get(getattr(one.config, "connector", ""))
            if connector and hasattr(connector.kind, "table"):
                return one
            step = one
        return None

    def _destination(self, step: StepDefinition) -> Schema | None:
        config: Any = step.config
        name = getattr(config, "target", None) or config.resource
        shape = self._resource(config.connector, name, step.config_where, (config.connector, name) in self._made)
        return Schema(shape, name) if shape else None

    def _lookup(self, lookup: Lookup) -> None:
        made = (lookup.connector, lookup.resource) in self._made
        shape = self._resource(lookup.connector, lookup.resource, lookup.where, made) or Shape()
        for name in (*lookup.by, *lookup.constants, *([lookup.returns] if lookup.returns else ())):
            holder, lacking = shape.follow(paths.split(name))
            if lacking:
                message = f"{lookup.resource} has no field {name!r}"
                self.problem(lookup.where, message, suggest(lacking[0], holder.fields), warning=True)
        check_destination(lookup.fields, Schema(shape, lookup.resource, creates=False), lookup.where, self)

    def _key(self, step: StepDefinition, keyed: bool, incoming: Schema | None) -> None:
        config: Any = step.config
        if not (config.key or config.source_id or keyed):
            remedy = "Set key: true on a rule, or key or source_id on this step."
            self.problem(step.where, f"nothing gives the sync into {config.resource} a key", remedy, warning=True)
        for name in (name for key in alternatives(config.key) for name in key if name not in config.where):
            if incoming and incoming.shape.child(name) is None:
                message = f"{incoming.name} has no field {name!r} to serve as the key"
                self.problem(step.config_where / "key", message, suggest(name, incoming.shape.fields), warning=True)


def _unknown(wanted: Needs) -> Schema | None:
    return None


def _known(shape: Shape, name: str) -> Callable[[Needs], Schema | None]:
    return lambda wanted: Schema(shape, name)
