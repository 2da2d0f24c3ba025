"""Reads and maps the next batch while a sync is busy with this one.

That is done in the same thread, when the connector says that it is about to wait: a second thread measured slower.
Once the input has turned out to be long, a fork takes the reading over where it can, and fits the values too.
"""

from __future__ import annotations

import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from fieldwright.engine.forks import Fork, cores, is_plain
from fieldwright.engine.stage import Stage
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort, ZBSPipelineException
from fieldwright.steps.read import ReadStep
from fieldwright.steps.sync.step import SyncStep
from fieldwright.sync.prefitting import Prefitting

LONG = 5000  # rows; for fewer, a process is not worth starting
_PIPE_SIZE = 1 << 20


class Ahead(Iterator[Batch]):
    """The same batches as `batches`, and the same exception. They come from all `stages` but the last, the sync."""

    def __init__(self, batches: Iterator[Batch], stages: list[Stage]) -> None:
        self._batches, self._stages = batches, stages
        self._ready: Batch | Exception | None = None
        self._rows, self._may_fork = 0, True
        self._spent: list[Batch] = []  # freeing a batch takes time too

    def meanwhile(self) -> None:
        """The shorter task comes first, as a sync waits less for the records that it finds than for its writes."""
        if len(self._spent) > 1:
            del self._spent[:-1]
        elif self._ready is None:
            self._prepare()

    def _prepare(self) -> None:
        try:
            self._ready = next(self._batches)
        except Exception as error:
            self._ready = error

    def __next__(self) -> Batch:
        if self._ready is None:
            self._prepare()
        ready, self._ready = self._ready, None
        if isinstance(ready, Exception):
            raise ready
        assert ready is not None
        self._spent = [*self._spent[-1:], ready]
        before, self._rows = self._rows, self._rows + len(ready)
        if self._may_fork and before and self._rows > LONG:  # the sync opens its table with the first batch
            self._may_fork = False
            if prefitting := self._prefitting(ready):
                self._batches = _Reader(self._batches, self._stages[:-1], prefitting).batches()
        return ready

    def _prefitting(self, sample: Batch) -> Prefitting | None:
        first, last = self._stages[0], self._stages[-1]
        read, sync, settings = first.step, last.step, last.definition.settings
        if not (isinstance(read, ReadStep) and isinstance(sync, SyncStep)) or cores() == 1:
            return None
        # A cursor and an archive go by what this process has read, and a server's connection cannot be shared.
        remote = getattr(first.execution.connector(read.config.connector).config, "url", None)
        if remote or read.config.incremental or read.config.archive_to or read.config.min_age is not None:
            return None
        if not is_plain(last) or settings.condition or settings.on_error or sample.tags:
            return None
        reconciler = sync.reconciler_of_plain_rows()
        plain = reconciler and reconciler.shaper.plain(sample.take(range(1)))
        return Prefitting(reconciler, plain[0]) if reconciler and plain else None


class _Reader:
    """Goes on with a stream in a fork. With each batch it sends what the steps have reported up to there."""

    def __init__(self, batches: Iterator[Batch], stages: list[Stage], prefitting: Prefitting) -> None:
        import fcntl

        self._batches, self._stages, self._prefitting = batches, stages, prefitting
        self._execution, self._flow = stages[0].execution, stages[0].run.flow
        reading, writing = os.pipe()
        with suppress(OSError):
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        self._pipe = self._execution.enter_context(os.fdopen(reading, "rb"))
        with os.fdopen(writing, "wb") as out:
            self._fork = Fork(lambda: self._send(out))
        self._execution.callback(self._fork.end)

    def _send(self, out: IO[bytes]) -> bool:
        self._pipe.close()  # so that a write fails once the parent is gone
        reported: list[tuple[Any, ...]] = []
        progress: dict[str, int] = {}
        self._execution.divert(lambda *content: reported.append(content), progress.__setitem__)
        content: object = None
        while not isinstance(content, Exception):
            try:
                content = self._prefitting.pack(next(self._batches))
            except ZBSPipelineException as error:  # a subclass that a code field defines cannot be pickled
                content = ZBSPipelineException(error.message, error.remedy)
            except Exception as error:
                content = error
            self._execution.flush()
            reports = [stage.run.report for stage in self._stages]
            extent = self._flow.partly_read, self._flow.cut_short, self._execution.report.notes
            out.write(pickle.dumps((content, reported, progress, reports, extent), pickle.HIGHEST_PROTOCOL))
            out.flush()
            reported.clear()
        return True

    def batches(self) -> Iterator[Batch]:
        if not self._fork.started:
            yield from self._batches
            return
        while not isinstance(content := self._received(), Exception):
            yield self._prefitting.unpack(content)
        if not isinstance(content, StopIteration):
            raise content

    def _received(self) -> Any:
        execution = self._execution
        try:
            content, reported, progress, reports, (partly_read, cut_short, notes) = pickle.load(self._pipe)
        except (EOFError, pickle.UnpicklingError):
            raise Abort("the process that read the input has died", "Run it again to go on, or undo it.") from None
        for failures, lines in reported:
            execution.adopt(failures, lines)
        for stage, report in zip(self._stages, reports, strict=True):
            for own, theirs in ((stage.run.report.counts, report.counts), (stage.run.report.skips, report.skips)):
                own.clear()
                own.update(theirs)
        for note in notes:
            execution.note(note)
        if partly_read:
            self._stages[0].run.read_partly(partly_read, cut_short)
        if on_progress := execution.options.on_progress:
            for step, rows in progress.items():
                on_progress(step, rows)
        return content
