"""The `write` step: records into a file or a table, with no matching."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import IO, Any, Literal, cast

from pydantic import Field

from fieldwright.ports import Branches, Divisible, Rehearses, Sink, TakesRows, Writable
from fieldwright.records.bare import bare
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.bulk import refused
from fieldwright.records.errors import NoSuchResource, RecordError
from fieldwright.records.settings import Settings
from fieldwright.records.values import Record
from fieldwright.steps.base import Site, Step


class WriteSettings(Settings):
    connector: str = Field(description="The connector to write to.")
    resource: str = Field(description="The file, table, model, DocType or entity set.")
    mode: Literal["replace", "append"] | None = Field(
        None, description="By default files are replaced, tables added to."
    )


class WriteStep(Step[WriteSettings]):
    """Writes every record, and passes it on. What is replaced changes only when the run ends well."""

    Config = WriteSettings
    effect = destination = takes_rows = True

    def __new__(cls, config: WriteSettings, site: Site) -> Any:
        kind = site.connectors.get(config.connector)
        if hasattr(kind, "table") and not hasattr(kind, "sink"):
            from fieldwright.steps.adding import AddingStep

            return AddingStep(config, site)
        return super().__new__(cls)

    def prepare(self) -> None:
        kind = self.site.connector(self.config.connector, self.where / "connector", Writable, "be written to")
        self.replaces = (self.config.mode or getattr(kind, "default_mode", None)) == "replace"
        self.writes.add((self.config.connector, self.config.resource))
        self._sink: Sink | None = None
        self._written = 0

    def start(self) -> None:
        connector = self.run.connector(self.config.connector)
        self._mode: Any = "append" if self.run.retrying else self.config.mode or connector.default_mode
        self._stored = self._mode == connector.default_mode == "append"  # a table keeps each write, a file none yet
        self.lasting = CHUNK * self._stored

    @cached_property
    def _rehearsal(self) -> Callable[[list[Record]], object]:
        connector = self.run.connector(self.config.connector)
        try:
            return connector.rehearsal(self.config.resource, self._mode) if isinstance(connector, Rehearses) else len
        except NoSuchResource:
            if self.run.session.exists(self.config.connector, self.config.resource) or self.run.withholds:
                return len  # an earlier step would create the table, or may
            raise

    def _opened(self) -> Sink:
        if self._sink is None:
            self._sink = self.run.connector(self.config.connector).sink(self.config.resource, self._mode)
        return self._sink

    def process(self, batch: Batch) -> Iterator[Batch]:
        failed = dict(self._write(batch))
        for i, error in failed.items():
            self.run.fail(batch, i, error)
        self.run.count("written", len(batch) - len(failed))
        self._written += len(batch) - len(failed)
        if self.run.consumed:
            yield batch.take([i for i in range(len(batch)) if i not in failed]) if failed else batch

    def _write(self, batch: Batch) -> Iterator[tuple[int, RecordError]]:
        sink = None if self.run.host.planning else self._opened()
        batch = bare(batch)
        if batch.columns and not batch.padded and hasattr(sink, "write_rows"):
            return refused(partial(cast(TakesRows, sink).write_rows, batch.columns), batch.rows)
        return refused(sink.write if sink else self._rehearsal, batch.records())

    def can_branch(self) -> bool:
        """For sharing the work among processes: `branch` and `join` are those of the port `Branches`."""
        files = isinstance(self.run.connector(self.config.connector), Divisible)
        return files and isinstance(sink := self._opened(), Branches) and sink.can_branch

    def branch(self, file: IO[bytes]) -> None:
        cast(Branches, self._sink).branch(file)

    def join(self, file: IO[bytes], records: int) -> None:
        cast(Branches, self._sink).join(file)
        self._written += records

    def settle(self) -> None:
        if not self.run.host.planning and (self._sink or self._mode == "replace"):
            self._opened().prepare()

    def commit(self) -> None:
        if self._sink:
            self._sink.commit()
            self._stored = True
            self._note_written()

    def abandon(self) -> None:
        if not self._stored:
            self.run.count("written", -self._written)
        elif self._sink and self._written:
            self._note_written()

    def _note_written(self) -> None:
        records = f"{self._written:,} record{'s' * (self._written != 1)}"
        self.run.host.irreversible(f"{self._mode} {self.config.resource} ({records})")
        self._written = 0

    def close(self) -> None:
        if self._sink:
            self._sink.close()
