"""What a connector offers, and what the engine hands to it.

A connector subclasses `Connector` and implements whichever of `Source`, `Writable`, `Tables`, `Methods`,
`Statements`, `Inbox` and `Browsable` it can. It raises only the errors of `fieldwright.records.errors`:

- `RecordError`: the system refused this call because of its data, and stored none of it.
- `PartlyWritten`: a bulk write that is not atomic stored some rows.
- `Unreachable`: nothing was stored, and the same call may work later. `InDoubt`: it may have been stored.
- `Abort`: no record can succeed (a refused login, a missing table, a broken file).

It never sends a write twice. The reconciler splits refused batches, waits, and looks before it repeats.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar, runtime_checkable

from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.records.schema import Resource
from fieldwright.records.secrets import Secrets
from fieldwright.records.settings import Settings
from fieldwright.records.values import Record
from fieldwright.records.where import Where

C = TypeVar("C", bound=Settings)
Row = tuple[Any, ...]
# Added to a connector's name, these name its `bypassing` view, by `update_modified`. The journal keeps such names.
BYPASS = {False: " (direct)", True: " (direct, stamped)"}
Operator = Literal["=", "like", "ilike"]


class TokenStore(Protocol):
    """Tokens that outlive a run, encrypted. `put` is durable when it returns. Safe from any thread."""

    def get(self, name: str) -> Record | None: ...
    def put(self, name: str, token: Record) -> None: ...

    def locked(self, name: str) -> AbstractContextManager[None]:
        """Keeps other processes from renewing this token meanwhile."""


class Pace(Protocol):
    def reserve(self, gap: float) -> float:
        """Takes the next turn, of which there is one in `gap` seconds. Gives the seconds until it."""

    def pause(self, seconds: float) -> None: ...

    def paused(self) -> float:
        """The seconds that are left of a pause."""


class Host(Protocol):
    """The run, as a connector sees it."""

    folder: Path  # relative paths start here
    secrets: Secrets
    planning: bool  # true in a plan: make no writing call

    @property
    def tokens(self) -> TokenStore: ...

    def namespace(self, names: Iterable[str]) -> dict[str, Any]:
        """Globals for code fields that use these names."""

    def withhold(self, call: str) -> None:
        """Lists a call that the plan did not make, such as `res.partner.action_archive`."""

    def irreversible(self, call: str) -> None:
        """Notes a call that the run made and that `undo` cannot take back."""

    def log(self, level: str, message: str) -> None: ...

    def meanwhile(self) -> None:
        """Call it between sending a long call and waiting for its answer: the run may have other work to do."""

    def checkpoint(self, writing: bool = False) -> None:
        """Raises an `Abort` if the run has been cancelled, or has passed to another worker. Safe from any thread."""

    def pace(self, system: str) -> Pace | None:
        """The pace of requests to a system, where other jobs or workers may be calling it too."""

    def scratch(self) -> Path:
        """A private folder that is removed when the run ends."""


class Connector(Generic[C]):
    """Creating one touches nothing outside: connect on first use."""

    Config: ClassVar[type[Settings]]
    # Keys of a `read` step's config that this connector takes as its filter.
    filters: ClassVar[tuple[str, ...]] = ()
    # Those of them whose value, when it is text, is a Python code field.
    code_filters: ClassVar[tuple[str, ...]] = ()

    def __init__(self, name: str, config: C, where: Where, host: Host) -> None:
        self.name = name
        self.config = config
        self.where = where
        self.host = host

    @property
    def identity(self) -> str:
        """Names the system, without credentials. Sync state belongs to it, so it must not hold `host.folder`."""
        raise NotImplementedError

    @property
    def scans(self) -> int:
        """How many of its searches have read a whole table. While that rises, batches are made larger."""
        return 0

    def close(self) -> None:
        """Releases connections."""


def view_of(connector: str) -> str:
    """The suffix from `BYPASS` that a connector's name has, if any."""
    return next((suffix for suffix in BYPASS.values() if connector.endswith(suffix)), "")


class Cut(NamedTuple):
    """The start of a line in a file."""

    offset: int
    line: int


@dataclass(frozen=True)
class ReadRequest:
    resource: str
    needs: Needs = EVERYTHING  # what later steps read: fetch no more than this where fields cost
    fields: Sequence[str] | None = None  # the user's own choice, which wins over `needs`
    limit: int | None = None
    order: str | None = None  # "name desc, id"
    filters: Mapping[str, Any] = field(default_factory=dict)  # by the names in `Connector.filters`, code evaluated
    params: Mapping[str, Any] = field(default_factory=dict)  # values for `:name` in a filter
    since: tuple[str, Any] | None = None  # only records whose field is at or past this value
    rows_at_once: int = CHUNK  # the size of batch that suits the later steps, for a source to which it is all one
    start: Cut | None = None  # one of `Divisible.cuts`, from which to read


@runtime_checkable
class Source(Protocol):
    def read(self, request: ReadRequest) -> Iterator[Batch]:
        """Streams `Batch.read(...)` batches. A source that cannot be read to its end raises `Abort`."""


@runtime_checkable
class Divisible(Protocol):
    """A source whose positions are lines, and which can be read from the middle."""

    def cuts(self, resource: str, parts: int) -> list[Cut]:
        """Where the second and later parts would start; none if it is not worth it."""


@runtime_checkable
class Inbox(Protocol):
    """A source of dropped files."""

    def waiting(self, resource: str, min_age: float) -> list[str]:
        """The files that match and have been still for `min_age` seconds, oldest first, each a `resource`."""

    def version(self, file: str) -> str:
        """Tells a file, as it was read or else as it is, from another of its name."""

    def archive(self, file: str, folder: str) -> None:
        """Moves a file that was read, and never overwrites another."""


class Sink(Protocol):
    def write(self, records: list[Record]) -> None:
        """Takes all of these records, which hold no bookkeeping, or raises `RecordError` or `PartlyWritten`."""

    def prepare(self) -> None:
        """Does everything that can still fail, short of showing the result. Called on all sinks before `commit`."""

    def commit(self) -> None: ...

    def close(self) -> None:
        """Always called. Without a `commit` before it, a file or a replaced table stays as it was."""


@runtime_checkable
class TakesRows(Protocol):
    """A sink that is quicker with positional rows than with dicts."""

    def write_rows(self, columns: tuple[str, ...], rows: list[Any]) -> None:
        """As `Sink.write`."""


@runtime_checkable
class Branches(Protocol):
    """A sink whose output is the outputs of its parts, end to end."""

    @property
    def can_branch(self) -> bool: ...

    def branch(self, file: IO[bytes]) -> None:
        """From now on, writes to `file` instead."""

    def join(self, file: IO[bytes]) -> None:
        """Adds what a branch wrote."""


@runtime_checkable
class Rehearses(Protocol):
    def rehearsal(self, resource: str, mode: Literal["replace", "append"]) -> Callable[[list[Record]], object]:
        """For a plan: raises `RecordError` where `Sink.write` is known to, and touches nothing."""


@runtime_checkable
class Writable(Protocol):
    default_mode: Literal["replace", "append"]

    def sink(self, resource: str, mode: Literal["replace", "append"]) -> Sink: ...


@dataclass
class ChildEdits:
    """The value of a `to_many` field in a write. It is stored with its parent, or not at all.

    Children are dicts of converted values without the inverse field, and may hold `ChildEdits` of their own.
    Apply `delete`, then `update`, then `create` in order.
    """

    create: list[Record] = field(default_factory=list)
    update: list[tuple[Any, Record]] = field(default_factory=list)
    delete: list[Any] = field(default_factory=list)
    owned: list[Sequence[str]] = field(default_factory=list)  # see `Cascades`: what goes with a deleted child
    keyless: bool = False  # the reconciler remembers which children it made; of no concern to a connector

    def __bool__(self) -> bool:
        return bool(self.create or self.update or self.delete)


class Table(Protocol):
    """A resource that can be synced. Values in and out have the types of `resource.fields`.

    One that remembers what it has read also has `refresh()`, which forgets that.
    Reads see archived records, take any number of values, and give rows of `(*fields, id)`.
    A write gets at most `resource.write_size` rows, is committed when it returns, and is atomic unless it raises
    `PartlyWritten`.
    A `many_to_many` value in a write is the whole new list of ids.
    """

    @property
    def resource(self) -> Resource: ...

    def find(
        self, by: Sequence[str], values: Sequence[Row], fields: Sequence[str], operator: Operator = "="
    ) -> list[Row]:
        """The records whose `by` fields equal one of `values`, each once. Further records do no harm.

        `values` hold no null. `like` and `ilike` mean that the first field contains the value, taken literally.
        """

    def get(self, ids: Sequence[Any], fields: Sequence[str]) -> list[Row]:
        """The records with these ids that still exist."""

    def create(self, fields: Sequence[str], rows: Sequence[Row]) -> list[Any]:
        """The new ids, in order."""

    def update(self, fields: Sequence[str], ids: Sequence[Any], rows: Sequence[Row]) -> None: ...

    def delete(self, ids: Sequence[Any]) -> None: ...


@runtime_checkable
class Commits(Protocol):
    """A table that can see whether a write whose sender is gone may still be under way."""

    def committing(self) -> bool: ...


@runtime_checkable
class AsksDefaults(Protocol):
    """A table whose description does not say which required fields the system fills by itself."""

    def without_default(self) -> list[str]:
        """The required fields that it has no default for. It may still fill one as it creates a record."""


@runtime_checkable
class Cascades(Protocol):
    """A table whose system does not delete a record's children by itself."""

    def delete_with(self, ids: Sequence[Any], owned: Sequence[Sequence[str]]) -> None:
        """Deletes records and, in the same transaction, the children at these paths of `to_many` fields."""


@runtime_checkable
class Tables(Protocol):
    def table(self, resource: str, key: Sequence[str] = ()) -> Table:
        """`key` serves as the id of a table that has none. Raises `NoSuchResource`."""


@runtime_checkable
class CreatesTables(Protocol):
    def design_table(self, resource: str, records: Iterable[Record], key: Sequence[str]) -> Resource:
        """The table that would hold all these records exactly, with a unique key. Writes nothing."""

    def create_table(self, design: Resource, key: Sequence[str]) -> None: ...


@runtime_checkable
class Methods(Protocol):
    def call(self, method: str, args: Mapping[str, Any]) -> Any:
        """Runs a `call_method` step. In a plan it is asked only if `reads_only(method)`."""

    def call_on(self, resource: str, ids: Sequence[Any], method: str) -> None:
        """Calls a method on records, for `sync_record.after`."""

    def reads_only(self, method: str) -> bool: ...


@runtime_checkable
class Statements(Protocol):
    def parameters(self, statement: str) -> list[str]:
        """The `:name` parameters that a statement has."""

    def reads_only_statement(self, statement: str) -> bool:
        """True for a plain query, which `execute` then runs where it cannot write."""

    def execute(self, statement: str, params: Sequence[Mapping[str, Any]]) -> list[list[Record] | None]:
        """Runs the statement once for each of `params`, in one transaction; gives each one's rows, if it has any."""


@runtime_checkable
class Bypasses(Protocol):
    """A system whose business logic a transform map can skip."""

    @classmethod
    def cannot_bypass(cls, config: Any) -> str:
        """Why these settings do not allow it; empty if they do."""

    def bypassing(self, update_modified: bool) -> Connector[Any]:
        """The same system, with tables that are written around its logic."""


@runtime_checkable
class Browsable(Protocol):
    def environment(self) -> Any:
        """What code fields see as `env`."""
