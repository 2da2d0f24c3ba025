"""The `call_method` step: any method that a connector offers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from fieldwright.expressions.python import Code, unreadable_source
from fieldwright.ports import Methods
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.errors import InDoubt, RecordError
from fieldwright.records.settings import Settings
from fieldwright.records.values import Record, without_bookkeeping
from fieldwright.records.where import Where
from fieldwright.steps.base import Step, as_records


class CallSettings(Settings):
    connector: str = Field(description="The connector to call.")
    method: str = Field(description="The method. `read` makes this a `read` step, with `args` as its config.")
    args: dict[str, Any] = Field({}, description="The arguments. Any value in them may be `{code: PYTHON}`.")
    into: str | None = Field(None, description="Keep the input record, and put the result in this field.")


class CallMethodStep(Step[CallSettings]):
    """Calls a method for each record. Records that it returns go on; otherwise the input record does."""

    Config = CallSettings
    effect = fans_out = splits = True
    lasting = 1

    def prepare(self) -> None:
        self.site.connector(self.config.connector, self.where / "connector", Methods, "run any method but `read`")
        self._args = {name: self._compiled(arg, self.where / "args" / name) for name, arg in self.config.args.items()}
        self._per_record = any("record" in code.names for code in self.codes)

    def _compiled(self, value: Any, where: Where) -> Any:
        if isinstance(value, dict) and list(value) == ["code"]:
            return self.code(str(value["code"]), where / "code")
        if isinstance(value, dict):
            return {name: self._compiled(inner, where / name) for name, inner in value.items()}
        return [self._compiled(inner, where / n) for n, inner in enumerate(value)] if isinstance(value, list) else value

    def _filled(self, value: Any, record: Record, index: int) -> Any:
        if isinstance(value, Code):
            return without_bookkeeping(value.bind(self.run.namespace)(record, index))
        if isinstance(value, dict):
            return {name: self._filled(inner, record, index) for name, inner in value.items()}
        return [self._filled(inner, record, index) for inner in value] if isinstance(value, list) else value

    def start(self) -> None:
        self._connector = self.run.connector(self.config.connector)
        self.effect = not self._connector.reads_only(self.config.method)
        self.source = self.run.opens and not (self.effect or self.config.into or self._per_record)

    def process(self, batch: Batch) -> Iterator[Batch]:
        return self._read(batch) if self.source else self.each(batch, self._call)

    def _read(self, batch: Batch) -> Iterator[Batch]:
        for i, record, index in batch.numbered():
            try:
                result = self._call(record, index)
            except Exception as error:
                self.run.fail(batch, i, unreadable_source(error))
            else:
                rows = as_records(result) if result != [] else []
                yield from Batch.read(self.run.label, range(1, len(rows) + 1), rows, marked=True).split(CHUNK)

    def _call(self, record: Record, index: int) -> Any:
        config, host = self.config, self.run.host
        args, call = self._filled(self._args, record, index), f"{config.connector}: {config.method}"
        if self.effect and host.planning:
            host.withhold(call)
            return record
        try:
            result = self._connector.call(config.method, args)
        except InDoubt as error:
            if not self.effect:
                raise
            raise RecordError(
                f"{config.method} may have run: {error.message}", "Look before you retry.", final=True
            ) from None
        if self.effect:
            host.irreversible(call)
        if config.into:
            return record | {config.into: result}
        listed = isinstance(result, list) and all(isinstance(item, dict) for item in result)
        return result if (listed and result) or (not self.effect and (listed or isinstance(result, dict))) else record
