"""The table that Frappe's Data Export writes, in which the first column labels several rows about the columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

HEADERS = ("Column Name:", "Column Labels:")  # the better one first
_ID = re.compile(r"(name|ID)(_\d+)?")
_FEWEST_NOTES = 3  # Mandatory:, Type: and Info:, in the user's language


def rows_of_header(rows: Sequence[Sequence[Any]]) -> int:
    """How many of these rows, from the header on, stand above the records. 0 for any other table."""
    firsts = [str(row[0]).strip() if row else "" for row in rows]
    count = next((n for n, first in enumerate(firsts) if not first.endswith(":")), len(rows))
    if firsts[0] not in HEADERS and not _FEWEST_NOTES < count < len(rows):
        return 0
    if count < len(rows) and firsts[count] and not any(rows[count][1:]):  # "Start entering data below this line"
        count += 1
    return 0 if any(firsts[count:]) else count


def with_bare_ids(rows: list[list[Any]], names: Sequence[str]) -> list[list[Any]]:
    """It puts quotes around each document's name, so that a spreadsheet keeps it as text."""
    ids = {i for i, name in enumerate(names) if _ID.fullmatch(name)}
    return [[_bare(cell) if i in ids else cell for i, cell in enumerate(row)] for row in rows]


def _bare(cell: Any) -> Any:
    return cell[1:-1] if type(cell) is str and len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
