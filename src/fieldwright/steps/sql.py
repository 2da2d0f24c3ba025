"""The `sql` step: one statement for each record."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from fieldwright.expressions.python import unreadable_source
from fieldwright.ports import Statements
from fieldwright.records import paths
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.bulk import refused
from fieldwright.records.errors import RecordError, SkipRecord
from fieldwright.records.settings import Python, Settings
from fieldwright.records.values import ABSENT, Record, show, without_bookkeeping
from fieldwright.steps.base import Step


class SqlSettings(Settings):
    connector: str = Field(description="A `sql` connector.")
    statement: str = Field(description="SQL with `:name` parameters, bound from `params` or else from the record.")
    params: dict[str, Any] | Python = Field(
        {}, description="Values for parameters, each a constant or `{code: PYTHON}`; or Python that gives them all."
    )
    into: str | None = Field(None, description="Keep the input record, and put the list of rows in this field.")


class SqlStep(Step[SqlSettings]):
    """Runs a statement. The rows that it returns go on; if it is of a kind that returns none, the input record does."""

    Config = SqlSettings
    effect = fans_out = splits = True
    lasting = CHUNK

    def prepare(self) -> None:
        self.site.connector(self.config.connector, self.where / "connector", Statements, "run SQL")
        params, at = self.config.params, self.where / "params"
        self._all = self.code(params, at) if isinstance(params, str) else None
        self._constants = {} if isinstance(params, str) else params
        coded = {
            name: value["code"]
            for name, value in self._constants.items()
            if isinstance(value, dict) and "code" in value
        }
        self._coded = {name: self.code(str(source), at / name / "code") for name, source in coded.items()}
        words = re.findall(r"[\w.]+", self.config.statement)  # among them the tables, whose writers must finish first
        self.reads |= {(self.config.connector, name) for word in words for name in (word, word.rpartition(".")[2])}

    def start(self) -> None:
        self._connector = self.run.connector(self.config.connector)
        self._names = self._connector.parameters(self.config.statement)
        self.effect = not self._connector.reads_only_statement(self.config.statement)
        self._functions = {name: code.bind(self.run.namespace) for name, code in self._coded.items() if code}
        self._everything = self.bound(self._all)
        from_record = self._all is None and not self._constants.keys() >= set(self._names)
        per_record = from_record or any("record" in code.names for code in (self._all, *self._coded.values()) if code)
        self.source = self.run.opens and not (self.effect or self.config.into or per_record)
        self._call = " ".join(self.config.statement.split())[:100]

    def _params(self, record: Record, index: int) -> Record:
        given = self._constants | {name: function(record, index) for name, function in self._functions.items()}
        if self._everything and not isinstance(given := self._everything(record, index), dict):
            raise RecordError(f"params gave {show(given, 60)}", "It must give a dict of the parameters' values.")
        given = dict(given)
        for name in self._names:
            if given.setdefault(name, paths.child(record, name)) is ABSENT:
                raise paths.missing(record, [name], f"The statement's :{name} needs it, or an entry in params.")
        return {name: without_bookkeeping(given[name]) for name in self._names}

    def process(self, batch: Batch) -> Iterator[Batch]:
        run, bound = self.run, []
        for i, record, index in batch.numbered():
            try:
                bound.append((i, self._params(record, index)))
            except Exception as error:
                run.fail(batch, i, unreadable_source(error) if self.source else error)
        results: dict[int, list[Record] | None] = {}

        def execute(part: list[tuple[int, Record]]) -> None:
            withheld = self.effect and run.host.planning
            found = (
                [None] * len(part) if withheld else self._connector.execute(self.config.statement, [p for _, p in part])
            )
            results.update(zip((i for i, _ in part), found, strict=True))
            for _ in part if self.effect else ():
                (run.host.withhold if withheld else run.host.irreversible)(self._call)

        for n, refusal in refused(execute, bound):
            run.fail(batch, bound[n][0], unreadable_source(refusal) if self.source else refusal)
        output = self._output(batch, results)
        yield from output.split(CHUNK) if self.source else [output]

    def _output(self, batch: Batch, results: dict[int, list[Record] | None]) -> Batch:
        rows: list[Record] = []
        picks: list[int] = []
        for i, found in results.items():
            if self.config.into and found is not None:
                found = [batch.record(i) | {self.config.into: found}]
            elif found is None or (self.effect and not found):
                found = [batch.record(i)]
            elif not found and not self.source:
                self.run.fail(batch, i, SkipRecord("the query gave no rows"))
            rows += found
            picks += [i] * len(found)
        return Batch.read(self.run.label, range(1, len(rows) + 1), rows) if self.source else batch.derive(rows, picks)
