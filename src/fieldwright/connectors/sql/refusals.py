"""A write whose refused rows are left out in one transaction, where splitting it would wait for a commit each time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from fieldwright.connectors.sql.database import Database
from fieldwright.connectors.sql.session import Undone
from fieldwright.records.bulk import refused
from fieldwright.records.errors import PartlyWritten, RecordError

Write = Callable[[slice], Sequence[Any] | None]  # writes these rows, and may give their ids


def written(database: Database, write: Write, count: int) -> list[Any]:
    """Gives what `write` does. Raises `PartlyWritten`, or `RecordError` if nothing was stored."""
    try:
        with database.writing():
            return list(write(slice(None)) or ())
    except RecordError as error:
        if count > 1:
            with suppress(Undone):
                return _all_but_refused(database, write, count)
        raise error


def _all_but_refused(database: Database, write: Write, count: int) -> list[Any]:
    outcomes: list[Any] = [None] * count

    def attempt(places: list[int]) -> None:
        part = slice(places[0], places[-1] + 1)
        with database.session.part():
            outcomes[part] = write(part) or outcomes[part]

    with database.writing():
        database.session.begin_parts()
        errors = dict(refused(attempt, list(range(count))))
    if errors:
        raise PartlyWritten([errors.get(n, outcome) for n, outcome in enumerate(outcomes)])
    return outcomes
