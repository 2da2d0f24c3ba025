"""A new pipeline from a source and a destination: a look at each, a suggested mapping, and the file."""

from __future__ import annotations

import os
import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from fieldwright.authoring import drafts, spelling
from fieldwright.authoring.drafts import Draft
from fieldwright.authoring.editor import designing, picking, places, showing
from fieldwright.authoring.editor.opened import Opened
from fieldwright.authoring.editor.sampling import PATIENCE
from fieldwright.authoring.editor.secrecy import EnvFile, Veil
from fieldwright.authoring.shapes import Shape, of_values
from fieldwright.authoring.storing import StoredText
from fieldwright.authoring.suggesting import Suggester
from fieldwright.authoring.survey import SAMPLED, Survey, bare_definition, format_of
from fieldwright.connectors.files.excel import ExcelConnector
from fieldwright.connectors.files.settings import FORMATS
from fieldwright.connectors.files.sheets import choose_sheet
from fieldwright.connectors.files.workbook import Workbook
from fieldwright.pipeline import environment, registry
from fieldwright.pipeline.definition import ConnectorDefinition
from fieldwright.ports import CreatesTables, ReadRequest, Tables
from fieldwright.records.errors import Abort, FieldwrightError, NoSuchResource, SetupError
from fieldwright.records.findings import Findings
from fieldwright.records.paths import EVERYTHING
from fieldwright.records.settings import validated
from fieldwright.records.values import Record
from fieldwright.records.where import Where

SOURCE, DESTINATION = "source", "destination"


@dataclass
class End:
    """A source or a destination: a `file` in the folder, a connector `like` another pipeline's, or a new one."""

    resource: str = ""
    settings: Record = field(default_factory=dict)
    file: str | None = None
    like: tuple[str, str] | None = None  # a pipeline file, and the name of its connector


def known_connectors(root: Path) -> list[Record]:
    """Those of the pipelines at the top of the folder, whose paths and `.env` a new one shares."""
    found: dict[str, Record] = {}
    for opened in _neighbours(root):
        for name, settings in _connectors(opened).items():
            if isinstance(settings, dict) and settings.get("url"):
                about = {"file": opened.file.name, "name": name, "type": str(settings.get("type"))}
                found.setdefault(repr(settings), about)
    return list(found.values())


def _neighbours(root: Path) -> Iterator[Opened]:
    for file in sorted(path.name for path in root.iterdir() if path.suffix in (".yaml", ".yml")):
        with suppress(FieldwrightError):
            yield _opened(root, file)


def _opened(root: Path, file: str) -> Opened:
    places.require_inside({file}, root, root)
    return Opened(StoredText(root / Path(file).name, file), None)


def _connectors(opened: Opened) -> Record:
    return environment.overlaid(places.mapping_at(opened.data, "connectors"), opened.overlay)


def _name_for(settings: Record) -> str:
    """A folder on a server goes by its protocol, so that its password is not called CSV_PASSWORD."""
    kind, protocol = str(settings.get("type")), re.match(r"\w+(?=://)", str(settings.get("url")))
    return protocol[0] if protocol and kind in FORMATS else kind


class Start:
    """Only `create` writes. Methods raise `FieldwrightError`, with secrets masked."""

    def __init__(self, root: Path, source: End | None = None, destination: End | None = None) -> None:
        self._root = root.resolve()
        self._definition = bare_definition(self._root)
        self._definition.environ = environment.process_environment(self._root)
        self._settings: dict[str, Record] = {}
        self._resources: dict[str, str] = {}
        self._names: dict[str, str] = {}
        environment.gather_secrets(self._definition.environ, self._definition.secrets)
        for side, end in ((SOURCE, source), (DESTINATION, destination)):
            if end is not None:
                self._declare(side, end)
        self._veil = Veil({"connectors": self._settings})

    def _declare(self, side: str, end: End) -> None:
        settings, resource, given = end.settings, end.resource, {}
        if end.file:
            folder, resource = posixpath.split(end.file)
            settings = {"type": format_of(resource)} | settings | ({"path": folder} if folder else {})
        elif end.like:
            settings = given = places.mapping_at(_connectors(_opened(self._root, end.like[0])), end.like[1])
        name = end.like[1] if end.like else _name_for(settings)
        name = side if self._settings.get(name, settings) != settings else name
        self._settings[name], self._names[side], self._resources[side] = settings, name, resource
        environ, steps = self._definition.environ, [{"connector": name, "resource": resource}]
        named = places.places({"connectors": {name: settings}, "steps": steps}, environ)
        places.require_inside(named - places.places({"connectors": {name: given}}, environ), self._root, self._root)

    def _mask(self, text: str) -> str:
        return self._veil.secrets.mask(self._definition.secrets.mask(text))

    def _require(self, *sides: str) -> None:
        if missing := [side for side in sides if side not in self._names]:
            raise Abort(f"choose a {missing[0]} first")

    @contextmanager
    def _survey(self) -> Iterator[Survey]:
        definition = self._definition
        try:
            for name, settings in self._settings.items():
                findings, where = Findings(), Where(name, (name,))
                given = findings.checked(environment.filled(settings, where, definition.environ, findings))
                environment.gather_secrets(given, definition.secrets)
                kind = registry.connector_class(type_name := str(given.pop("type", "")), where)
                config = validated(kind.Config, given, where)
                environment.gather_secrets(config, definition.secrets)
                definition.connectors[name] = ConnectorDefinition(type_name, kind, config, where)
            with Survey(definition, PATIENCE) as survey:
                yield survey
        except SetupError as error:
            raise Abort(self._mask("; ".join(one.message for one in error.findings))) from None
        except FieldwrightError as error:
            raise Abort(self._mask(error.message), self._mask(error.remedy)) from None

    def resources(self, side: str) -> list[Record]:
        self._require(side)
        with self._survey() as survey:
            return picking.resources(survey, self._names[side])

    def sample(self) -> Record:
        """The source's first records, or the `error` that other settings may cure."""
        self._require(SOURCE)
        about: Record = {"type": self._settings[self._names[SOURCE]].get("type"), "sheets": []}
        try:
            with self._survey() as survey:
                about |= survey.ask(self._names[SOURCE], self._sheets)
                records, unreadable = self._records(survey), survey.unreadable
                notes = [self._mask(f"{len(unreadable):,} cannot be read, such as {one}") for one in unreadable[:1]]
                more = len(records) + len(unreadable) >= self._limit(survey)
        except Abort as error:
            return about | {"error": {"message": error.message, "remedy": error.remedy}}
        return about | showing.table(records, self._mask) | {"notes": notes, "more": more}

    def _sheets(self, system: object) -> Record:
        """Of a workbook: its `sheets`, and the `sheet` that is read unless another is named."""
        if isinstance(system, ExcelConnector):
            name = self._resources[SOURCE]
            with suppress(FieldwrightError, OSError), system.folder.fetched(name) as path:
                book = Workbook(path, name)
                sheet = choose_sheet(book, None, EVERYTHING)
                return {"sheets": book.visible, "sheet": sheet and sheet.name}
        return {}

    def _limit(self, survey: Survey) -> int:
        return SAMPLED if survey.is_local(self._names[SOURCE]) else 200

    def _records(self, survey: Survey) -> list[Record]:
        request = ReadRequest(self._resources[SOURCE], limit=self._limit(survey))
        if not hasattr(survey.connector(self._names[SOURCE]), "read"):
            raise Abort("this connector has no resources to read", "Start from a sample, then add an http step.")
        if not (records := survey.ask(self._names[SOURCE], lambda system: survey.records(system, request))):
            why = f" that can be read: {survey.unreadable[-1]}" if survey.unreadable else ""
            raise Abort(f"{request.resource} has no records{why}", "A sample needs at least one.")
        return records

    def _suggested(self, survey: Survey) -> tuple[Shape, list[Draft], list[str], Record]:
        """The source, the rules, what is left over, and the step that stores the records."""
        self._require(SOURCE, DESTINATION)
        source, name, resource = (
            of_values(self._records(survey)),
            self._names[DESTINATION],
            self._resources[DESTINATION],
        )
        if not resource.strip():
            raise Abort("the destination needs a name", "Choose a table, or type a new one's name.")
        config: Record = {"connector": name, "resource": resource}
        if not isinstance(system := survey.connector(name), Tables):
            if name == self._names[SOURCE] and Path(resource).stem == Path(self._resources[SOURCE]).stem:
                raise Abort("the destination would replace the source", "Give it another name.")
            return source, drafts.copying(source), [], {"type": "write", "config": config}
        try:
            destination = survey.resource(name, resource)
        except NoSuchResource:
            if not isinstance(system, CreatesTables):
                raise
            return (
                source,
                designing.new_table(source),
                [],
                {"type": "sync_record", "config": config | {"create_table": True}},
            )
        suggester = Suggester(survey)
        rules = suggester.rules(source, destination) if destination.fields else drafts.copying(source)
        return source, rules, suggester.left_over, {"type": "sync_record", "config": config}

    def suggestion(self) -> Record:
        with self._survey() as survey:
            source, rules, left_over, step = self._suggested(survey)
        return {
            "rows": list(self._rows(rules, source, 0)),
            "notes": list(map(self._mask, left_over)),
            "syncs": step["type"] == "sync_record",
            "creates": "create_table" in step["config"],
        }

    def _rows(self, rules: list[Draft], source: Shape, depth: int) -> Iterator[Record]:
        for draft in rules:
            found, lacking = source.follow(tuple(str(draft.options.get("from", "")).split(".")))
            example = None if lacking or not found.filled else showing.cell(found.filled[0], self._mask)
            rule = self._veil.secrets.masked(draft.options) | ({draft.nesting: {}} if draft.children else {})
            doubt = self._mask(draft.comment.partition(": ")[2])
            yield {"dest": draft.dest, "rule": rule, "depth": depth, "doubt": doubt, "read": example}
            yield from self._rows(draft.children or [], source if lacking else found, depth + 1)

    def create(self, name: str, keys: list[str] | None = None, left_out: list[str] | None = None) -> str:
        """Writes the pipeline, and gives its file's name. `keys` and `left_out` are destinations of suggested rows."""
        stem = re.sub(r"[^\w-]+", "-", name).strip("-_").lower()[:80]
        if not stem:
            raise Abort("the pipeline needs a name", "Use letters or digits.")
        if any((self._root / f"{stem}{ending}").exists() for ending in (".yaml", ".yml")):
            raise Abort(f"there is a pipeline file {stem} already", "Choose another name.")
        for other in _neighbours(self._root):
            if str(other.data.get("name")) == name.strip():  # the two would share their history
                raise Abort(f"{other.file.name} has the name {name.strip()} already", "Choose another name.")
        with self._survey() as survey:
            _, rules, _, last = self._suggested(survey)
        rules = [draft for draft in rules if draft.dest not in (left_out or ())]
        for draft in rules if keys is not None else ():
            if draft.options.pop("key", False) and draft.dest not in (keys or ()):
                doubts = [one for one in draft.comment.partition(": ")[2].split("; ") if one and "the key" not in one]
                draft.comment = f"check: {'; '.join(doubts)}" if doubts else ""
            draft.options |= {"key": True} if draft.dest in (keys or ()) else {}
        env = EnvFile(self._root, self._definition.environ)
        connectors = {own: env.put_away(("connectors", own), one, None, own) for own, one in self._settings.items()}
        read = {"type": "read", "config": {"connector": self._names[SOURCE], "resource": self._resources[SOURCE]}}
        lines = [
            *spelling.entry("name", name.strip(), 0),
            *spelling.entry("connectors", connectors, 0),
            *spelling.entry("steps", [read], 0),
            *("  - type: map", "    config:", f"      fields:{'' if rules else ' {}'}", *drafts.block(rules, " " * 8)),
            *spelling.entry(None, last, 2),
        ]
        env.save()
        try:
            with tempfile.TemporaryDirectory(prefix=".", dir=self._root) as scratch:
                (new := Path(scratch, "new")).write_text("\n".join([*lines, ""]), "utf-8")
                os.replace(new, self._root / f"{stem}.yaml")
        except OSError as error:
            raise Abort(f"cannot write {stem}.yaml: {error.strerror}") from None
        return f"{stem}.yaml"
