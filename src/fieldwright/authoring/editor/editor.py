"""One pipeline file in an editor. The file is the only state: what is kept here merely spares reading it again."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from fieldwright.authoring import drafts
from fieldwright.authoring.checking import Checker
from fieldwright.authoring.editing import MappingFile
from fieldwright.authoring.editor import picking, places, schemas, showing
from fieldwright.authoring.editor.changes import Changes
from fieldwright.authoring.editor.mapping import MappingView, Sides
from fieldwright.authoring.editor.opened import Opened
from fieldwright.authoring.editor.places import mapping_at
from fieldwright.authoring.editor.sampling import Bench, TooSlow, patiently
from fieldwright.authoring.shapes import Shape, of_values
from fieldwright.authoring.splicing import at
from fieldwright.authoring.storing import Changed, StoredText, version_of
from fieldwright.authoring.suggesting import Suggester
from fieldwright.authoring.survey import bare_definition, format_of
from fieldwright.mapping.needs import needs
from fieldwright.mapping.tree import siblings
from fieldwright.pipeline.definition import Flow
from fieldwright.pipeline.environment import process_environment
from fieldwright.records import paths, yamltext
from fieldwright.records.errors import Abort, FieldwrightError, SetupError
from fieldwright.records.paths import EVERYTHING
from fieldwright.records.values import ACTION, Record, as_text
from fieldwright.records.where import KeyPath

T = TypeVar("T")
Change = Callable[[Changes], KeyPath | None]
Side = Literal["source", "destination"]
IDLE = 300  # seconds after which the connections and samples are let go


class Editor:
    """`root` is the folder that no edit may point out of. Methods raise `FieldwrightError`, with secrets masked."""

    def __init__(self, root: Path, path: Path, env: str | None = None) -> None:
        self._root, self._path, self._env = root.resolve(), path.resolve(), env
        self._name = self._path.relative_to(self._root).as_posix()
        self._lock = threading.RLock()
        self._opened: Opened | None = None
        self._bench: Bench | None = None
        self._checked: tuple[Opened, Bench, dict[KeyPath, Checker]] | None = None
        self._history: deque[tuple[bytes, str]] = deque(maxlen=50)  # a file's content, and the version made of it
        self._too_slow: dict[KeyPath, Abort] = {}
        self._timer: threading.Timer | None = None

    def close(self) -> None:
        """Forgets the samples, so that they are read anew."""
        with self._lock:
            bench, self._bench, self._too_slow = self._bench, None, {}
            if bench is not None:
                bench.close()

    def outline(self) -> Record:
        """The steps and connectors, with the mistakes that show without connecting."""
        with self._open() as opened:
            return opened.outline() | {"can_undo": self._can_undo(opened)}

    def step(self, step: KeyPath, record: int = 0) -> Record:
        """The `outline`, and a map step's `mapping` or any other's `output`."""

        def work(opened: Opened) -> Record:
            is_map = opened.step(step).get("type") == "map"
            own = {"mapping": self._view(opened, step).shown(record)} if is_map else self._output(opened, step)
            outline = opened.outline(self._checker(opened, step).findings)
            return own | {"outline": outline | {"can_undo": self._can_undo(opened)}}

        try:
            return self._looking(work)
        except TooSlow as error:  # its rows must stay editable
            self._too_slow[step] = Abort(error.message, f"{error.remedy} Then read the sample again.")
            return self._looking(work)

    def draft(self, version: str, step: KeyPath, change: Change, record: int = 0) -> Record:
        """The `mapping` as it would be after a change, which is not saved."""

        def work(opened: Opened) -> Record:
            changes = Changes(opened)
            place = change(changes)
            data = at(self._confined(opened, changes.document.text), step)
            view = self._view(opened, step, mapping_at(data, "config"))
            view.document = changes.document
            return {"mapping": view.shown(record), "place": place}

        return self._looking(work, version)

    def edit(self, version: str, change: Change) -> KeyPath | None:
        """Saves a change, unless the file is no longer that version. Gives the place of what it made."""
        with self._open(version) as opened:
            changes = Changes(opened)
            place = change(changes)
            self._save(opened, changes.document.text, changes.env.save)
            return place

    def undo(self, version: str) -> None:
        with self._open(version) as opened:
            if not self._can_undo(opened):
                raise Abort("there is no edit to undo")
            opened.file.save(self._history[-1][0])
            self._history.pop()

    def fields(self, step: KeyPath, side: Side, parent: KeyPath | None, trail: Sequence[str]) -> list[Record]:
        """For a picker: the source or destination fields of the rows below `parent`."""
        return self._looking(
            lambda opened: picking.fields(self._scope(opened, step, parent)[side == "destination"], trail, opened.mask)
        )

    def resource_fields(self, connector: str, resource: str, trail: Sequence[str]) -> list[Record]:
        def work(opened: Opened) -> list[Record]:
            asked = {"steps": [{"connector": connector, "resource": resource}]}
            self._require_inside(opened, opened.data | asked)
            return picking.fields(self._benched(opened).survey.resource(connector, resource), trail, opened.mask)

        return self._looking(work)

    def resources(self, connector: str) -> list[Record]:
        return self._looking(lambda opened: picking.resources(self._benched(opened).survey, connector))

    def resource_of(self, connector: str, file: str) -> str:
        """The name by which a file connector reads this file of the served folder."""
        with self._open() as opened:
            declared = opened.definition.connectors.get(connector) if opened.definition else None
            if not declared or declared.type_name != format_of(file):
                remedy = f"Add a connector of the type {format_of(file)}, and choose that."
                raise Abort(f"the connector {connector} does not read files like {file}", remedy)
            folder = opened.folder / str(getattr(declared.config, "path", "."))
            return Path(os.path.relpath(self._sample_file(file), folder)).as_posix()

    def values(self, step: KeyPath, parent: KeyPath | None, source: str) -> list[str]:
        """The different values of a source field, to start a value table from."""

        def work(opened: Opened) -> list[str]:
            view = self._view(opened, step)
            found, lacking = view.scope(parent)[0].follow(paths.split(source))
            seen = [] if lacking else found.filled or found.record.filled
            seen = seen or [paths.get(record, paths.split(source)) for record in view.records if parent is None]
            texts = (as_text(value) for value in seen if isinstance(value, str | int | float))
            return [text for text in dict.fromkeys(texts) if text and opened.mask(text) == text][:200]

        return self._looking(work)

    def suggest(self, step: KeyPath, parent: KeyPath | None, source: str, dest: Sequence[str]) -> Record:
        """The rule between two fields, with the type, value table or lookup that it needs."""

        def work(opened: Opened) -> Record:
            below, destination = self._scope(opened, step, parent)
            (own, lacking), (target, unknown) = below.follow(paths.split(source)), destination.follow(tuple(dest))
            if lacking or unknown or not dest or not (own.sampled or own.types):
                return {"from": source}
            draft = Suggester(self._benched(opened).survey).pair(source, own, dest[-1], target)
            rule = drafts.as_data(draft)
            if draft.comment and (target.types == {"boolean"} or (target.described and target.described.choices)):
                return {"from": source, "values": draft.options.get("values", {})}  # the user fills in the rest
            return rule if isinstance(rule, dict) else {"from": rule}

        return self._looking(work)

    def import_rows(self, version: str, step: KeyPath, sample: str | None = None) -> Record:
        """Adds a row for each field that none reads yet: of a sample file, else of the step's source."""

        def work(opened: Opened) -> Record:
            view, survey = self._view(opened, step), self._benched(opened).survey
            source = of_values(survey.sample(self._sample_file(sample))) if sample else view.scope(None)[0]
            if not source.fields:
                raise Abort("the step before gives no records to import rows from", "Paste or upload a sample.")
            read, suggester = needs(view.tree).paths, Suggester(survey)
            if view.destination and view.destination.shape.fields:
                taken = [str(rule.dest) for rule in siblings(view.tree.rules)]
                new = suggester.rules(source, view.destination.shape, read, taken)
            else:
                new = drafts.copying(source, read)
            file = MappingFile(opened.file, (*step, "config"))
            added = file.add(new)
            self._save(opened, file.text)
            return {"added": added, "notes": list(map(opened.mask, suggester.left_over))}

        return self._looking(work, version)

    def set_schema(
        self,
        version: str,
        step: KeyPath,
        side: Side,
        how: Literal["detect", "sample", "rows"],
        sample: str | None = None,
    ) -> None:
        """`how` is `detect` (from the neighbouring step), `sample` (a file) or `rows`."""
        schema: Any = None
        if how == "rows":
            schema = {"json_schema": self._looking(lambda opened: schemas.rebuilt(self._view(opened, step), side))}
        elif sample:
            self._looking(lambda opened: self._benched(opened).survey.file(self._sample_file(sample)))
            schema = {"file": ("../" * self._name.count("/")) + sample}
        self.edit(version, lambda changes: changes.declare(step, side, schema))
        self.close()

    def _sample_file(self, name: str) -> str:
        places.require_inside({name}, self._root, self._root)
        return str(self._root / name)

    @contextmanager
    def _open(self, version: str | None = None) -> Iterator[Opened]:
        with self._lock:
            file, known = StoredText(self._path, self._name), self._opened
            if version not in (None, file.version):
                raise Changed(self._name)
            if not known or known.file.version != file.version or known.environ != process_environment(known.folder):
                known = self._opened = Opened(file, self._env)
            try:
                yield known
            except SetupError as error:
                first = known.problem(error.findings[0])
                raise Abort(first["message"], first["remedy"]) from None
            except FieldwrightError as error:
                error.message, error.remedy = known.mask(error.message), known.mask(error.remedy)
                raise

    def _looking(self, work: Callable[[Opened], T], version: str | None = None) -> T:
        """Does work that runs the file's code, or asks its systems."""
        with self._open(version) as opened:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(IDLE, self.close)
            self._timer.daemon = True
            self._timer.start()
            try:
                return patiently(lambda: work(opened))
            except TooSlow:
                self._bench = None  # it may be in use still
                raise

    def _benched(self, opened: Opened) -> Bench:
        definition = opened.definition or bare_definition(opened.folder)
        settings = {name: value for name, value in opened.data.items() if name not in ("steps", "flows", "tests")}
        key = settings, opened.environ, places.stamps(places.places(opened.data, opened.environ), opened.folder)
        if self._bench is None or self._bench.key != key:
            if self._bench is not None:
                self._bench.close()
            self._bench = Bench(definition, key)
        definition.secrets = self._bench.definition.secrets  # connectors add the tokens that they obtain to these
        self._bench.definition = self._bench.survey.definition = definition
        return self._bench

    def _checker(self, opened: Opened, step: KeyPath) -> Checker:
        bench = self._benched(opened)
        if self._checked is None or self._checked[:2] != (opened, bench):
            self._checked = opened, bench, {}
        if step[:-1] not in self._checked[2]:
            checker = self._checked[2][step[:-1]] = Checker(bench.survey, broken=bool(opened.findings))
            for flow in bench.definition.flows:
                if flow.steps and flow.steps[0].where.path[:-1] == step[:-1]:
                    checker.flow(flow.steps)
        return self._checked[2][step[:-1]]

    def _view(self, opened: Opened, step: KeyPath, config: Record | None = None) -> MappingView:
        config = mapping_at(opened.step(step), "config") if config is None else config
        sides = Sides(*self._checker(opened, step).sides.get(step, ()))
        view = MappingView(opened, self._benched(opened), step, config, sides)
        view.without_sample = self._too_slow.get(step)
        return view

    def _scope(self, opened: Opened, step: KeyPath, parent: KeyPath | None) -> tuple[Shape, Shape]:
        exists = step[-1] in range(len(opened.steps(step[:-1])))
        return self._view(opened, step, None if exists else {}).scope(parent)

    def _output(self, opened: Opened, step: KeyPath) -> Record:
        error: FieldwrightError | None = self._too_slow.get(step)
        try:
            flow = Flow("", []) if error else opened.flow_to(step, own=True)
        except Abort as refusal:
            flow, error = Flow("", []), refusal
        sample = self._benched(opened).sample(flow, EVERYTHING)
        error = error or sample.error
        told = {"error": error and opened.mask(str(error)), "notes": list(map(opened.mask, sample.notes()))}
        return {"output": showing.table(sample.records, opened.mask, [ACTION]) | told}

    def _confined(self, opened: Opened, text: str) -> Any:
        data, _ = yamltext.load(text, self._name)
        self._require_inside(opened, data)
        return data

    def _require_inside(self, opened: Opened, data: Record) -> None:
        """What the file's author wrote by hand stays allowed."""
        named = places.places(data, opened.environ) - places.places(opened.data, opened.environ)
        places.require_inside(named, opened.folder, self._root)

    def _save(self, opened: Opened, text: str, before: Callable[[], None] = lambda: None) -> None:
        if text != opened.file.text:
            self._confined(opened, text)
            before()
            opened.file.save(content := opened.file.encoded(text))
            self._history.append((opened.file.content, version_of(content)))

    def _can_undo(self, opened: Opened) -> bool:
        with suppress(IndexError):
            return self._history[-1][1] == opened.file.version
        return False
