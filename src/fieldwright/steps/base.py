"""What a step is, and what it may know before a run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from fieldwright.expressions.python import Code
from fieldwright.ports import Connector
from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError, SkipRecord
from fieldwright.records.findings import Findings
from fieldwright.records.names import suggest
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.records.settings import Settings
from fieldwright.records.values import Record, show
from fieldwright.records.where import Finding, Where
from fieldwright.steps.context import StepContext
from fieldwright.steps.splitting import Splitting

C = TypeVar("C", bound=Settings)


@dataclass
class Site(Findings):
    """What a step may know before a run: where its config stands, and the pipeline's connectors."""

    where: Where
    folder: Path
    connectors: Mapping[str, type[Connector[Any]] | None]  # None for one whose own settings are wrong
    lookup_connector: str | None
    findings: list[Finding]
    settings: Mapping[str, Settings | None]  # of each connector, where they have been read
    text: Callable[[str], str]  # of a file in the folder, as it was when the pipeline was loaded

    def connector(
        self,
        name: str,
        where: Where,
        can: type | None = None,
        verb: str = "",
        remedy: str = "Choose a connector of another type.",
    ) -> type[Any] | None:
        """The connector's class, after checking that it exists and is a `can`; `verb` says what that is for."""
        if name not in self.connectors:
            self.problem(where, f"there is no connector {name!r}", suggest(name, self.connectors) or "Declare it.")
            return None
        kind = self.connectors[name]
        if kind is None or can is None:
            return kind
        members = [member for member, value in vars(can).items() if callable(value) and not member.startswith("_")]
        if can in kind.__mro__ or (can.__module__ == Connector.__module__ and all(hasattr(kind, m) for m in members)):
            return kind
        self.problem(where, f"the connector {name!r} cannot {verb}", remedy)
        return None


class Dropped(NamedTuple):
    position: str
    key: Record | None
    row: Any  # as it was read
    failed: bool  # else skipped


class Step(Splitting, Generic[C]):
    """Built once to check the file, and afresh for each run. `prepare` touches nothing outside."""

    Config: ClassVar[type[Settings]]

    source = False  # its output is new input: counted as read, and kept by a later failure
    effect = False  # it changes something outside, so `retry` resumes after it
    repeatable = False  # its effect can be repeated without harm
    lasting = 0  # its effect stands once `process` ends, and must not be repeated: the most rows to risk at once
    destination = False  # with one such step in a flow, the flow prints no records
    whole_batches = False  # it needs each batch of `batch_size` in one piece, as code that names `data` does
    replaces = False  # what it `writes` loses its earlier content
    takes_rows = False  # it is quicker with positional rows than with dicts
    stateless = False  # what it makes of a row depends on that row alone, if its `codes` are pure
    syncs = False  # it settles pending references
    fans_out = False  # one input row may become several records
    holds_input = False  # it starts only when the earlier steps have finished
    holds_output = False  # it finishes before the later steps start
    run: StepContext

    def __init__(self, config: C, site: Site) -> None:
        self.config = config
        self.site = site
        self.where = site.where
        self.codes: list[Code] = []
        self.retry_pattern: Sequence[float] = ()
        self.reads: set[tuple[str, str]] = set()  # (connector, resource) that it looks up or reads
        self.writes: set[tuple[str, str]] = set()
        self.earlier_steps: set[str] = set()  # named steps whose output it reads
        self.prepare()

    def prepare(self) -> None:
        """Compiles the config, reporting mistakes to `site`."""

    def code(self, source: str | None, where: Where, params: Sequence[str] = ("record", "index")) -> Code | None:
        """Compiles a code field and registers it, so that the engine supplies the names it uses."""
        code = None if source is None else self.site.attempt(Code, source, where, params)
        if code is not None:
            self.codes.append(code)
        return code

    @property
    def sees_batch(self) -> bool:
        return self.whole_batches or any(not code.names.isdisjoint(("data", "input")) for code in self.codes)

    def bound(self, code: Code | None) -> Callable[..., Any] | None:
        return None if code is None else code.bind(self.run.namespace)

    def code_needs(self) -> Needs:
        """What the code fields read of the input record."""
        return reduce(or_, (code.needs for code in self.codes if "value" not in code.params), Needs())

    def needs(self, later: Needs) -> Needs:
        """What this step and the later ones read of its input, beside what its `codes` read."""
        return EVERYTHING

    def wants_keys(self) -> Sequence[str] | None:
        """Asked after `start`. Unless None, `dropped_earlier` is called, with these fields where they are known."""
        return None

    def dropped_earlier(self, dropped: Dropped) -> bool:
        """A row that will not reach this step. True if a later run has superseded it."""
        return False

    def start(self) -> None:
        """Called once `run` is set, before the first batch."""

    def process(self, batch: Batch) -> Iterable[Batch]:
        """Gives `batch.derive(...)`, or batches of its own reading. Every input row goes on or to `run.fail`."""
        raise NotImplementedError

    @property
    def is_holding(self) -> bool:
        """Its work on the rows so far is left for `finish`."""
        return False

    def finish(self) -> Iterable[Batch]:
        """Gives what it held back. A `retry` may send more batches afterwards."""
        return ()

    def released(self) -> Iterable[Batch]:
        """Gives the records that had to wait for later flows."""
        return ()

    def settle(self) -> None:
        """Every flow has run. Does what can still fail."""

    def commit(self) -> None:
        """The run has ended well: shows output files, moves cursors. In a plan it is called on sources only."""

    def abandon(self) -> None:
        """The run was aborted."""

    def close(self) -> None:
        """Always called, if `start` was."""

    def made_earlier(self, batch: Batch) -> list[Record]:
        """For each row, what the steps in `earlier_steps` made of it."""
        return batch.made_earlier() if self.earlier_steps else []

    def each(self, batch: Batch, function: Callable[[Record, int], Any]) -> Iterator[Batch]:
        """Processes record by record. `function(record, index)` gives a record, or a list of them."""
        rows: list[Record] = []
        picks: list[int] = []
        stride = 1 if self.effect else 20  # a call for each record would show in the time of a quick function
        for i, record, index in batch.numbered():
            if self.effect:
                self.run.host.checkpoint()
            try:
                made = as_records(function(record, index))
            except Exception as error:
                self.run.fail(batch, i, error)
            else:
                rows += made
                picks += [i] * len(made)
            if not (i + 1) % stride:
                self.run.advance(stride)
        yield batch.derive(rows, picks)


def as_records(result: Any) -> list[Record]:
    """A step's result as records. An empty list skips the record."""
    records = list(result) if isinstance(result, list | tuple) else [result]
    if not records:
        raise SkipRecord("the step gave an empty list")
    for record in records:
        if not isinstance(record, dict):
            remedy = "End with a record or a list of records. To leave the record out, raise SkipRecord."
            raise RecordError(f"the step gave {show(record, 60)}, which is not a record", remedy)
    return records
