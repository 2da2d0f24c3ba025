"""The `read` step: records from a file, a table or a model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from fieldwright.expressions.python import Code
from fieldwright.ports import Cut, Divisible, Inbox, ReadRequest, Source
from fieldwright.records import paths
from fieldwright.records.batch import Batch, line_in
from fieldwright.records.errors import Abort, NoSuchResource, SkipRun
from fieldwright.records.names import match_name, suggest
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.records.settings import Names, Settings
from fieldwright.records.values import Record, is_bookkeeping
from fieldwright.steps.base import Step
from fieldwright.steps.incremental import Incremental, IncrementalSettings


class ReadSettings(Settings):
    model_config = ConfigDict(extra="allow")  # the connector's own filters, which the step checks

    connector: str = Field(description="The connector to read from.")
    resource: str | Annotated[dict[Literal["code"], str], Field(min_length=1)] = Field(
        description="A file name or glob, a table or a model."
    )
    fields: Names | None = Field(None, description="The fields to read; by default those that later steps use.")
    limit: int | None = Field(None, ge=0, description="Read at most this many records.")
    order: str | None = Field(None, description="Such as `name desc, id`.")
    incremental: IncrementalSettings | None = Field(None, description="Read only what changed since the last run.")
    archive_to: str | None = Field(None, description="After the run, move the files that were read to this folder.")
    min_age: float | None = Field(
        None,
        ge=0,
        description="Leave a file until it has been still for this many seconds; 60 with `archive_to` on a server.",
    )
    if_missing: Literal["fail", "abort", "skip", "empty"] | None = Field(
        None,
        description="With no file to read: abort (also `fail`), `skip` the run, or go on with no records (`empty`).",
    )


class ReadStep(Step[ReadSettings]):
    """Reads a resource. After another step, it reads once for each record, and its filter can use that record."""

    Config = ReadSettings
    source = True

    def prepare(self) -> None:
        config, site = self.config, self.site
        kind = site.connector(config.connector, self.where / "connector", Source, "be read")
        self._filters: dict[str, Any] = dict(config.model_extra or {})
        for name, value in self._filters.items():
            if kind and name not in kind.filters:
                site.problem(
                    self.where / name,
                    f"unknown key {name!r}",
                    suggest(name, [*ReadSettings.model_fields, *kind.filters]),
                )
            elif isinstance(value, dict) and list(value) == ["code"] and isinstance(value["code"], str):
                self._filters[name] = self.code(value["code"], self.where / name / "code")
            elif kind and name in kind.code_filters and isinstance(value, str):
                self._filters[name] = self.code(value, self.where / name)
        self._resource: Any = config.resource
        if isinstance(config.resource, str):
            self.reads.add((config.connector, config.resource))
        else:
            self._resource = self.code(config.resource["code"], self.where / "resource" / "code")
        self._drops = config.archive_to is not None or config.min_age is not None
        if self._drops:
            site.connector(config.connector, self.where / "connector", Inbox, "watch for dropped files")

    def needs(self, later: Needs) -> Needs:
        return EVERYTHING if any(isinstance(value, str) for value in self._filters.values()) else Needs()

    def start(self) -> None:
        self._connector = self.run.connector(self.config.connector)
        self._incremental = self.config.incremental and Incremental(self.config.incremental, self.run)
        self._needs = self.run.needs
        if self.config.incremental:
            self._needs |= Needs(frozenset({paths.split(self.config.incremental.field)}))
        self._read: list[str] = []
        self._columns = cache(self._spelled)
        # Where to start, where to stop, and whether others have dealt with the rest.
        self.part: tuple[Cut | None, Cut | None, Callable[[], bool]] | None = None
        self.handed_over = False

    def cuts(self, parts: int) -> list[Cut]:
        """Where the source could be cut, if this is a plain read of known fields."""
        config = self.config
        plain = not (config.limit is not None or config.incremental or self._drops or self.codes or self._needs.whole)
        divisible = plain and isinstance(self._connector, Divisible) and isinstance(config.resource, str)
        return self._connector.cuts(config.resource, parts) if divisible else []

    def _batches(self, request: ReadRequest) -> Iterator[Batch]:
        start, end, others_succeeded = self.part or (None, None, bool)
        for batch in self._connector.read(replace(request, start=start)):
            places = batch.origin.places
            if end and batch.unreadable and line_in(batch.unreadable[-1][0]) >= end.line:
                end = None
            if end and places and places[-1] >= end.line:
                # Only a row that starts on that very line shows that the cut is not inside a quoted cell.
                if end.line in places and others_succeeded():
                    self.handed_over = True
                    yield replace(batch.take(range(places.index(end.line))), unreadable=batch.unreadable)
                    return
                end = None
            yield batch

    def process(self, batch: Batch) -> Iterator[Batch]:
        for i, record, index in batch.numbered():
            try:
                resource = str(self._evaluated(self._resource, record, index))
                filters = {name: self._evaluated(value, record, index) for name, value in self._filters.items()}
            except Exception as error:
                self.run.fail(batch, i, error)
                continue
            config, cursor = self.config, self._incremental and self._incremental.cursor
            since = (config.incremental.field, cursor) if config.incremental and cursor is not None else None
            watched = [config.incremental.field] if config.incremental else []
            params = {"cursor": cursor} | record
            yield from self._all(
                ReadRequest(
                    resource,
                    self._needs,
                    config.fields and list(dict.fromkeys([*config.fields, *watched])),
                    config.limit,
                    config.order,
                    filters,
                    params,
                    since,
                    self.run.rows_at_once,
                )
            )

    def _evaluated(self, value: Any, record: Record, index: int) -> Any:
        if not isinstance(value, Code):
            return value
        if (result := value.bind(self.run.namespace)(record, index)) is None:  # which would read everything
            raise Abort(
                f"{value.where}: this is Python, and it gives nothing", "End it with the value, such as a list."
            )
        return result

    def _all(self, request: ReadRequest) -> Iterator[Batch]:
        left = request.limit
        try:
            for resource in self._waiting(request.resource) if self._drops else [request.resource]:
                for batch in self._batches(replace(request, resource=resource, limit=left)):
                    left = left and left - len(batch) - len(batch.unreadable)
                    yield self._checked(batch)
                if left == 0:
                    self._incremental = None  # the cursor must not pass what was not read
                    self.run.read_partly("the read reached its limit", cut_short=True)
                    return
                self._read.append(resource)
        except NoSuchResource as error:
            if self.config.if_missing == "skip" and self.run.opens:
                raise SkipRun(error.message) from None
            if self.config.if_missing not in ("skip", "empty"):
                raise
            self.run.read_partly(error.message)

    def _waiting(self, resource: str) -> list[str]:
        """On a server, a file may be an upload under way, so by default it must lie still for a minute."""
        remote = getattr(self._connector.config, "url", None)
        min_age = (60 if remote else 0) if self.config.min_age is None else self.config.min_age
        files: list[str] = self._connector.waiting(resource, min_age)
        young = len(self._connector.waiting(resource, 0)) - len(files) if min_age else 0
        if young > 0:
            self.run.note(f"{young} matching file{'s' * (young > 1)} changed in the last {min_age:g} s, and must wait")
            self.run.read_partly("a file is still being written", cut_short=True)
        elif not files:
            raise NoSuchResource(f"no file matches {resource!r}", "If there may be none, set if_missing: skip.")
        return files

    def _checked(self, batch: Batch) -> Batch:
        if batch.columns is not None:
            batch.columns = batch.origin.columns = self._columns(batch.columns, batch.origin.source)
        if batch.rows and any(map(is_bookkeeping, batch.columns or batch.rows[0])):
            batch.marked = True
        if self._incremental:
            batch = self._incremental.due(batch) if isinstance(self._connector, Inbox) else batch
            self._incremental.observe(batch)
        return batch

    def _spelled(self, columns: tuple[str, ...], source: str) -> tuple[str, ...]:
        """The header, spelled as the pipeline spells it."""
        for path in sorted(self._needs.required):
            if paths.head(columns, path) is None:
                remedy = f"{suggest(path[0], columns)} If a map rule can do without it, set optional: true."
                raise Abort(f"{source} has no column {'.'.join(path)!r}", remedy.strip())
        spelled = {match_name(name, columns): name for name in sorted(self._needs.names)}
        return tuple(name if name in self._needs.names else spelled.get(name, name) for name in columns)

    def commit(self) -> None:
        if self._incremental:
            self._incremental.commit()
        for file in dict.fromkeys(self._read) if self.config.archive_to else ():
            if not self.run.host.planning:
                self._connector.archive(file, self.config.archive_to)
            elif recorder := self.run.session.recorder:
                recorder.archive(
                    self.config.connector, file, self._connector.version(file), self.config.archive_to or ""
                )
