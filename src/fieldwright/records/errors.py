"""What can go wrong, sorted by what the engine does about it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from fieldwright.records.where import Finding


class FieldwrightError(Exception):
    """An error with a cause (`message`) and, where there is one, a `remedy`."""

    def __init__(self, message: str = "", remedy: str = "") -> None:
        self.message = str(message)  # a code field may give anything
        super().__init__(self.message)
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message.rstrip('.')}. {self.remedy}" if self.remedy else self.message


class SetupError(FieldwrightError):
    """The pipeline file has mistakes, so nothing runs."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        super().__init__("\n".join(map(str, self.findings)))

    @classmethod
    def at(cls, where: object, message: str, remedy: str = "") -> SetupError:
        return cls([Finding(str(where), message, remedy)])


class RecordError(FieldwrightError):
    """One record cannot go on. Raised by a bulk write, it means that nothing of that call was stored."""

    def __init__(
        self,
        message: str,
        remedy: str = "",
        *,
        field: str | None = None,
        where: str | None = None,
        source: str | None = None,
        code: int | str | None = None,
        details: Any = None,
        final: bool = False,
    ) -> None:
        super().__init__(message, remedy)
        self.field = field
        self.where = where  # file:line of the rule or code that failed
        self.source = source  # error_source; the step's type when unset
        self.code = code
        self.details = details
        self.final = final  # sending it again is unsafe or pointless, whatever `retry` says
        self.suspect: int | None = None  # of a bulk write's rows, the place of the one that seems to be at fault


class PartlyWritten(FieldwrightError):
    """A bulk write stored some rows only. `outcomes` has, for each row, its id or its `RecordError`."""

    def __init__(self, outcomes: list[Any]) -> None:
        super().__init__("some rows were refused")
        self.outcomes = outcomes


class NotFound(FieldwrightError):
    """The server has no such pipeline or run."""


class Abort(FieldwrightError):
    """The run cannot go on: a refused login, a source that cannot be read, a missing table."""


class NoSuchResource(Abort):
    """The connector has no such table, model or file."""


class Unreachable(Abort):
    """The system did not take the call, and stored nothing of it. Trying again later is safe."""


class InDoubt(Unreachable):
    """The connection broke after a call was sent, so a write may have been stored."""


class ZBSPipelineException(Abort):
    """Raised by a code field to abort the run."""


class SkipRun(Abort):
    """A script asked for the whole run to be skipped."""


class Cancelled(Abort):
    """Somebody has asked the run to stop."""


class StoreDown(Abort):
    """The store does not answer, or cannot write."""


class Relinquished(Abort):
    """This worker must leave its work as it stands, for another to go on with."""


class SkipRecord(Exception):
    """Raised by a code field to leave the current record out."""


class Filtered(SkipRecord):
    """A mapping's `filter` turned the record down, so it is no part of the source."""


class RetryableJobError(Exception):
    """Raised by a code field to have the record tried again after `seconds`."""

    def __init__(self, message: str = "", seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


class RetryInNextTimeframe(Exception):
    """Raised by a code field to keep the record for the next run."""


IS_IT_UP = "Check the `url`, and that the server is up."

# A worker that meets these concludes nothing: the work stays in the queue.
UNFINISHED = (Relinquished, StoreDown)

# Exceptions that steer a run, as opposed to those that say what is wrong with a record.
CONTROL = (Abort, SkipRecord, RetryableJobError, RetryInNextTimeframe)


@contextmanager
def reading(resource: str) -> Iterator[None]:
    """A read that a system refuses has no one record to fail, so it aborts the run."""
    try:
        yield
    except RecordError as error:
        raise Abort(f"cannot read {resource}: {error.message}", error.remedy) from None
