"""Looks at systems and files to learn their shapes. It only reads, and waits for no system for long."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from fieldwright.authoring import json_schema
from fieldwright.authoring.shapes import Shape, of_resource, of_values
from fieldwright.authoring.waiting import started
from fieldwright.connectors.files.settings import FORMATS
from fieldwright.engine.host import Host
from fieldwright.pipeline import registry
from fieldwright.pipeline.definition import Definition
from fieldwright.pipeline.environment import read_text
from fieldwright.pipeline.settings import PipelineSettings
from fieldwright.ports import AsksDefaults, ReadRequest, Table, Tables, TokenStore
from fieldwright.records import jsonfaults, yamltext
from fieldwright.records.errors import IS_IT_UP, Abort, FieldwrightError, NoSuchResource, Unreachable
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.records.secrets import Secrets
from fieldwright.records.settings import validated
from fieldwright.records.values import Record
from fieldwright.records.where import Where

T = TypeVar("T")
PATIENCE = 5.0  # seconds for one answer of a system
SAMPLED = 10_000  # records


def format_of(name: str) -> str:
    """The type of connector that reads a file of this name."""
    for kind, endings in FORMATS.items():
        if Path(name).suffix.lower() in endings:
            return kind
    known = ", ".join(ending for endings in FORMATS.values() for ending in endings)
    raise Abort(f"the format of {name} is not known", f"Its name must end in one of {known}.")


def bare_definition(folder: Path) -> Definition:
    """Of no file: it has no connectors and no steps yet."""
    return Definition("", folder, Where(), PipelineSettings(name="infer"), "", False, {}, Secrets())


class Survey(Host):
    """Its methods raise `Abort` for what cannot be looked at."""

    def __init__(self, definition: Definition | None = None, patience: float | None = None) -> None:
        super().__init__(definition or bare_definition(Path()), planning=True)
        self._patience = patience or PATIENCE
        self.unreadable: list[str] = []
        self._down: dict[str, Abort] = {}
        self._tables: dict[tuple[str, str], Shape] = {}

    @cached_property
    def tokens(self) -> TokenStore:  # type: ignore[override]
        return _Tokens(self.definition)

    def ask(self, connector: str, question: Callable[[Any], T]) -> T:
        if connector in self._down:
            raise self._down[connector]
        system = self.connector(connector)
        _, answer = started(lambda: question(system))
        try:
            return answer.result(None if self.is_local(connector) else self._patience)
        except (TimeoutError, Unreachable) as error:
            why = error.message if isinstance(error, Abort) else f"no answer in {self._patience:g} s"
            down = Unreachable(f"{connector} is unreachable: {why}", IS_IT_UP)
            raise self._down.setdefault(connector, down) from None

    def is_local(self, connector: str) -> bool:
        return getattr(self.connector(connector).config, "url", "") is None

    def resource(self, connector: str, name: str, request: ReadRequest | None = None) -> Shape:
        """A table as its system describes it, or a file by its first records."""
        if not isinstance(self.connector(connector), Tables):
            limited = replace(request or ReadRequest(name), limit=SAMPLED)
            return of_values(self.ask(connector, lambda system: self.records(system, limited)))
        if (connector, name) not in self._tables:
            self._tables[connector, name] = self.ask(
                connector, lambda system: self._shape(connector, system.table(name))
            )
        return self._tables[connector, name]

    def _shape(self, connector: str, table: Table) -> Shape:
        shape = of_resource(table.resource, connector, lambda name: self._related(connector, name))
        for name in table.without_default() if isinstance(table, AsksDefaults) else ():
            member = shape.fields[name]
            member.described, member.perhaps_filled = replace(table.resource.fields[name], has_default=False), True
        return shape

    def _related(self, connector: str, name: str) -> Shape:
        try:
            return self.resource(connector, name)
        except FieldwrightError:  # such as a model that this user may not read
            return Shape()

    def records(self, system: Any, request: ReadRequest) -> list[Record]:
        records: list[Record] = []
        for batch in system.read(request):
            records += batch.records()
            self.unreadable += [f"{position}: {error.message}" for position, _, error in batch.unreadable]
        return records

    def sample(
        self, name: str, limit: int = SAMPLED, settings: Mapping[str, Any] | None = None, needs: Needs = EVERYTHING
    ) -> list[Record]:
        """The first records of a file, as a `read` step would give them."""
        file = self._file(name)
        kind, where = format_of(name), Where("--read")
        reader = registry.connector_class(kind, where)
        config = validated(reader.Config, {**(settings or {}), "path": str(file.parent.absolute())}, where)
        system = reader("sample", config, where, self)
        self.callback(system.close)
        if not (records := self.records(system, ReadRequest(file.name, needs, limit=limit))):
            why = f" that can be read: {self.unreadable[-1]}" if self.unreadable else ""
            raise Abort(f"{name} has no records{why}", "A sample needs at least one.")
        return records

    def _file(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise NoSuchResource(f"there is no file {name}")
        return self.folder / name

    def document(self, name: str) -> Any:
        """The content of a JSON or YAML file; None for any other."""
        file = self._file(name)
        if file.suffix.lower() not in (".json", ".yaml", ".yml"):
            return None
        text = read_text(file, name)
        if file.suffix.lower() != ".json":
            return next((data for data, _ in yamltext.load_all(text, name)), None)
        return jsonfaults.load(text, name)

    def file(self, name: str, needs: Needs = EVERYTHING) -> Shape:
        """A JSON Schema or a sample, whichever the file holds."""
        data = self.document(name)
        return json_schema.of_schema(data) if json_schema.is_schema(data) else of_values(self.sample(name, needs=needs))


class _Tokens:
    """The port `TokenStore`. Each call opens the store anew: a token may arrive after the survey has given up on it."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition

    def get(self, name: str) -> Record | None:
        with Host(self._definition) as host:
            token: Record | None = host.tokens.get(name)
            return token

    def put(self, name: str, token: Record) -> None:
        with Host(self._definition) as host:
            host.tokens.put(name, token)

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        with Host(self._definition) as host, host.tokens.locked(name):
            yield
