"""What a step is, and what the engine hands to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from fieldwright.expressions.python import Code
from fieldwright.ports import Connector, Host
from fieldwright.records.batch import KEPT, Batch
from fieldwright.records.errors import RecordError, SkipRecord
from fieldwright.records.findings import Findings
from fieldwright.records.names import suggest
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.records.settings import Settings
from fieldwright.records.values import Record, show
from fieldwright.records.where import Finding, Where
from fieldwright.steps.splitting import Splitting

if TYPE_CHECKING:
    from fieldwright.mapping.tree import Lookup, Resolver
    from fieldwright.sync.session import Session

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


class State(Protocol):
    """Values that one step of one pipeline and environment keeps between runs. A plan stores none."""

    def get_many(self, keys: Sequence[str]) -> dict[str, Any]: ...

    def put_many(self, values: Mapping[str, Any]) -> None:
        """Durable when it returns."""


class WorkNotes(Protocol):
    """What one step or job leaves for the worker that may take it over. Safe from any thread."""

    def get(self, name: str) -> Any:
        """What an earlier worker has put."""

    def put(self, name: str, value: Any) -> None: ...

    def forget(self, name: str) -> None: ...


class StepContext(Protocol):
    """The run, as one step sees it. Call it from the engine's thread only."""

    label: str  # the step's name, else its type
    path: str  # its flow and label, which no other step shares
    namespace: dict[str, Any]  # the globals of this step's code fields
    needs: Needs  # what later steps read of this step's output
    opens: bool  # it is the first step of its flow
    retrying: bool  # the run is a `retry`
    repeating: bool  # the job holds rows that failed in an earlier one
    since: str | None  # --since
    rows_at_once: int  # the size of batch that suits the later steps
    rows_welcome: bool  # the next step `takes_rows`
    heard: bool  # a later step wants to hear of dropped rows
    consumed: bool  # something uses this step's output
    wanted_key: Sequence[str] | None  # the next step wants to hear these fields, and marked keys, of dropped rows
    input_rows: int  # with `holds_input`: how many rows it is about to get
    counts: Mapping[str, int]
    extras: Mapping[str, Any]  # JSONata's arguments, variables and job_config

    @property
    def host(self) -> Host: ...

    @property
    def state(self) -> State: ...

    @property
    def notes(self) -> WorkNotes | None:
        """None where nobody would take the run over."""

    @property
    def import_batch(self) -> Record | None: ...

    @property
    def failed_earlier(self) -> int:
        """How many records this flow has set aside before this step."""

    @property
    def session(self) -> Session: ...

    def connector(self, name: str) -> Any: ...

    def resolver(self, lookup: Lookup) -> Resolver: ...

    def fail(self, batch: Batch, i: int, error: Exception, key: Record | None = None) -> None:
        """Hands over whatever stopped row `i`, `SkipRecord` included; the engine applies `on_error` and `retry`.

        It raises again what must abort the run. `key` holds the row's key fields, where they are known.
        """

    def rule_for(self, batch: Batch, i: int, error: Exception) -> str | None:
        """What `on_error` says of this error, without acting on it."""

    def fail_at(self, position: str, error: RecordError) -> None:
        """A failure that belongs to no input row, so that there is nothing to replay."""

    def skip(self, batch: Batch, places: Sequence[int], reason: str) -> None:
        """Skips many rows at once. Later steps do not hear of them, so they count as no part of the source."""

    def count(self, name: str, n: int = 1) -> None: ...

    def note(self, message: str) -> None:
        """Adds a line to the report."""

    def read_partly(self, why: str, cut_short: bool = False) -> None:
        """Says that the flow does not see its whole source, which rules out `prune`.

        A read that was `cut_short` also leaves `last_execution_date` alone.
        """

    def event(self, position: str, message: str) -> None:
        """Adds what became of one row to the run's log."""

    def summarise(self, summary: str) -> None: ...

    def send_mail(self, recipients: Sequence[str], subject: str, message: str) -> None: ...

    @property
    def withholds(self) -> bool:
        """Whether the plan has withheld a call so far."""

    @property
    def partly_read(self) -> str | None: ...

    @property
    def roster(self) -> str:
        """Names this step and the run's arguments, which together decide what its source is."""


class Step(Splitting, Generic[C]):
    """Built once to check the file, and afresh for each run. `prepare` touches nothing outside."""

    Config: ClassVar[type[Settings]]

    source = False  # its output is new input: counted as read, and kept by a later failure
    effect = False  # it changes something outside, so `retry` resumes after it
    repeatable = False  # its effect can be repeated without harm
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
        kept = {name.removeprefix(KEPT): values for name, values in batch.tags.items() if name.startswith(KEPT)}
        return [
            {name: values[i] for name, values in kept.items()} for i in range(len(batch) if self.earlier_steps else 0)
        ]

    def each(self, batch: Batch, function: Callable[[Record, int], Any]) -> Iterator[Batch]:
        """Processes record by record. `function(record, index)` gives a record, or a list of them."""
        rows: list[Record] = []
        picks: list[int] = []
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
