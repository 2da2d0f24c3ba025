"""What the engine hands to a step during a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from fieldwright.ports import Host
from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError
from fieldwright.records.paths import Needs
from fieldwright.records.values import Record

if TYPE_CHECKING:
    from fieldwright.mapping.tree import Lookup, Resolver
    from fieldwright.sync.session import Session


class State(Protocol):
    """Values that one step of one pipeline and environment keeps between runs. A plan stores none."""

    def get_many(self, keys: Sequence[str]) -> dict[str, Any]: ...

    def put_many(self, values: Mapping[str, Any], secret: bool = False) -> None:
        """Durable when it returns."""


class WorkNotes(Protocol):
    """What one step or job leaves for the worker that may take it over. Safe from any thread."""

    def get(self, name: str) -> Any:
        """What an earlier worker has put."""

    def names(self) -> list[str]:
        """Of all that earlier workers have put."""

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

    def advance(self, rows: int) -> None:
        """For the progress that is shown: that many more of the rows in hand are done. The rest count in the end."""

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
