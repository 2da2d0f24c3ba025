"""The `code` step: Python for each record, or for each batch."""

from __future__ import annotations

from collections.abc import Iterator, ValuesView
from functools import partial
from typing import Literal

from pydantic import Field

from fieldwright.expressions.finite import finite
from fieldwright.expressions.python import Code
from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError, SkipRecord
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.records.settings import Python, Settings
from fieldwright.records.values import Record, copied
from fieldwright.steps.base import Step, as_records


class CodeSettings(Settings):
    code: Python = Field(description="Python. It gives a record or a list of them; with no result, the record goes on.")
    per: Literal["record", "batch"] = Field("record", description="`batch` runs it once for all of `data`.")


class CodeStep(Step[CodeSettings]):
    """Runs Python."""

    Config = CodeSettings
    fans_out = splits = True

    def prepare(self) -> None:
        self.whole_batches = self.config.per == "batch"
        self.stateless = not self.whole_batches
        params = () if self.whole_batches else ("record", "index")
        self._code = self.site.attempt(partial(Code, bare=True), self.config.code, self.where / "code", params)
        self.codes += [self._code] if self._code else []
        self.effect = self._code is not None and self._code.usage.calls_through("env")

    def needs(self, later: Needs) -> Needs:
        return later.optional() | EVERYTHING

    def start(self) -> None:
        assert self._code is not None
        self._function = self._code.bind(self.run.namespace)
        self._mutates, self._may_make_nan = self._code.usage.mutates, self._code.may_make_nan
        self._data: list[Record] | None = None
        self._untouched: dict[int, Record] = {}  # by index, the records of `data` that the code has not had yet

    def process(self, batch: Batch) -> Iterator[Batch]:
        if self.whole_batches:
            return self._whole(batch)
        if self.sees_batch and (data := self.run.namespace["data"]) is not self._data:
            self._data, self._untouched = data, dict(enumerate(data))
        return self.each(batch, self._one)

    def _one(self, record: Record, index: int) -> object:
        if index in self._untouched:  # `record` is that very one; a later attempt starts afresh
            record = self._untouched.pop(index)
        elif self._mutates:
            record = copied(record)
        result = self._result(self._function(record, index), record)
        return finite(result) if self._may_make_nan else result

    def _result(self, result: object, given: object) -> object:
        """Code that ends by acting on the ERP gets some answer, such as false, which is no result."""
        if type(result) is dict:
            return result
        result = list(result) if isinstance(result, Iterator | ValuesView) else result
        records = result if isinstance(result, list | tuple) else [result]
        no_result = result is None or (self.effect and not all(isinstance(one, dict) for one in records))
        return given if no_result else result

    def _whole(self, batch: Batch) -> Iterator[Batch]:
        data = self.run.namespace["data"] = self.run.namespace["input"] = copied(batch.records())
        places = {id(record): i for i, record in enumerate(data)}
        inputs = list(data)  # keeps the records alive, and so their ids apart, whatever the code does to `data`
        try:
            result = self._result(self._function(), data)
            records = [] if result == [] else as_records(result)
        except Exception as error:
            for i in range(len(batch)):
                self.run.fail(batch, i, error)
            return
        picks = [places.get(id(record), -1) for record in records]
        if -1 in picks:  # made from the batch as a whole, so a failure keeps the record itself
            in_step = len(records) == len(inputs)
            made = batch.derive(records, [i if i >= 0 else n if in_step else 0 for n, i in enumerate(picks)])
            yield self._finite(made.rebased(self.run.label))
            return
        for i in sorted(set(places.values()) - set(picks)):
            self.run.fail(batch, i, SkipRecord("the code left it out"))
        yield self._finite(batch.derive(records, picks))

    def _finite(self, batch: Batch) -> Batch:
        if not self._may_make_nan:
            return batch
        kept = []
        for i, record in enumerate(batch.rows):
            try:
                finite(record)
            except RecordError as error:
                self.run.fail(batch, i, error)
            else:
                kept.append(i)
        return batch.take(kept)
