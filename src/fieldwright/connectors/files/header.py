"""Finding the header of a table among title rows, and naming its columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from fieldwright.connectors.files import frappe_export
from fieldwright.connectors.files.text import ENCODING_REMEDY
from fieldwright.records import paths
from fieldwright.records.errors import Abort
from fieldwright.records.names import loose
from fieldwright.records.paths import Needs
from fieldwright.records.values import as_text

SAMPLE = 100  # rows in which the header is looked for
MOST_COLUMNS = 20_000
Rows = Sequence[Sequence[Any]]

_VALUE = re.compile(r"[-+(]?\d[\d\s.,:/()TZ+%-]*|[^\s@]++@\S+")
_YEAR = re.compile(r"\b(19|20)\d\d\b")
_RULE = re.compile(r"[-=+:|\s]*+")
_BREAK = re.compile(r"(?<!\s)[ \t]*+[\r\n\xa0]\s*")


def label(cell: Any) -> str:
    """A header cell as it looks on the screen."""
    return _BREAK.sub(" ", as_text(cell).replace("\ufeff", "").replace("\u200b", "")).strip()


def filled(row: Sequence[Any]) -> list[str]:
    return [text for cell in row if (text := label(cell))]


def is_rule(row: Sequence[Any]) -> bool:
    """A line of dashes, as reports and database shells draw around a header."""
    drawn = "".join(map(str, row))
    return "--" in drawn and bool(_RULE.fullmatch(drawn))


def fit(names: Collection[str], needs: Needs) -> tuple[int, int]:
    """How many of the required paths, and of all the paths, these names serve."""
    known = {loose(name): None for name in names}
    served = {path for path in needs.paths | needs.required if _starts(known, path)}
    return len(served & needs.required), len(served)


def _starts(known: Collection[str], path: paths.Path) -> bool:
    return any(loose(".".join(path[:end])) in known for end in range(1, len(path) + 1))


def find_header(rows: Rows, needs: Needs) -> int | None:
    """The row that names most of what is needed; among equals, the one that looks like a header."""
    cells = [[] if is_rule(row) else filled(row[: MOST_COLUMNS + 1]) for row in rows]
    used = [n for n, row in enumerate(cells) if row]
    if not used:
        return None
    known = [n for first in frappe_export.HEADERS for n in used if cells[n][0] == first]
    likely = _by_looks(rows, cells, used)
    if _has_value(cells[likely]):
        likely = _below_wide_title(rows, cells, [n for n in used if n > likely], rows[likely]) or likely
    # An earlier table with some of the same columns is no title.
    earlier = (n for n in used if n < likely - 2 and len(cells[n]) > 1 and set(cells[n]) <= set(cells[likely]))
    likely = next(earlier, likely)
    return max((*known, likely, *used), key=lambda n: fit(cells[n], needs))


def _by_looks(rows: Rows, cells: list[list[str]], used: list[int]) -> int:
    """The first row, unless all above a row of names is plainly a title. Taking a header for a title loses a row."""
    if _heads_columns(cells[used[0] : used[-1] + 1]):
        return used[0]
    lone_titles, top_width = None, len(rows[used[0]])
    # Below a line without separators, a row that has some is part of a table even if its cells are mostly empty.
    wide = [len(rows[n] if top_width == 1 else cells[n]) > 1 for n in used]
    for count, n in enumerate(used[1:], 1):
        row, above, below = cells[n], [cells[i] for i in used[:count]], [cells[i] for i in used[count + 1 :]]
        gap = not cells[n - 1] and (not below or bool(cells[n + 1]))
        if len(row) < 2:
            continue
        if (2 * sum(wide[count + 1 :]) < len(below)) if below else not (gap or top_width > 1):
            continue
        if not _has_value(row):
            # A few captions over groups of columns, where only the rows further down hold numbers or dates.
            captions = 2 * len(above[-1]) - 1 <= len(row) <= top_width and below and all(map(_has_value, below))
            if all(_is_title(title, len(row), gap or bool(captions and len(title) < len(row))) for title in above):
                return n
        elif not _VALUE.fullmatch(row[0]) and all(len(title) == 1 for title in above):
            # Other numbers, right below a row as wide, make a record under a nameless column.
            lone_titles = n if _names_periods(row) or gap or top_width == 1 else lone_titles
        if not _is_title(row, max(map(len, below), default=0), gap=True):
            break
    return used[0] if lone_titles is None else lone_titles


def _heads_columns(cells: list[list[str]]) -> bool:
    """`Name:` starts a fact about the export, or a header. A fact is narrower, stands apart, or has a header below."""
    first, *rest = cells
    if not (first[0].endswith(":") and rest and all(rest)) or _has_value(first):
        return False
    header_below = not _has_value(rest[0]) and any(map(_has_value, rest))
    return len(first) >= max(map(len, rest)) and not header_below and not rest[0][0].endswith(":")


def _below_wide_title(rows: Rows, cells: list[list[str]], below: list[int], title: Sequence[Any]) -> int | None:
    """A line of facts about the export may have more cells than the table, whose rows all hold numbers or dates."""
    width = Counter(len(rows[n]) for n in below).most_common(1)[0][0] if below else len(title)
    first, *rest = [n for n in below if len(rows[n]) == width] or [0]
    if width > 1 and any(title[width:]) and rest and not _has_value(cells[first]):
        return first if all(_has_value(cells[n]) for n in rest) else None
    return None


def _has_value(row: list[str]) -> bool:
    return any(map(_VALUE.fullmatch, row))


def _names_periods(row: list[str]) -> bool:
    """Its numbers are years or dates, or count months or weeks."""
    values = list(filter(_VALUE.fullmatch, row))
    counts = len(values) > 1 and all(value.lstrip("0") == str(n) for n, value in enumerate(values, 1))
    return counts or all(map(_YEAR.search, values))


def _is_title(row: list[str], width: int, gap: bool) -> bool:
    if len(row) == 1 or row[0].startswith(("# ", "#TYPE ")) or (row[0].endswith(":") and not row[-1].endswith(":")):
        return True
    has_value = _has_value(row) or any(": " in cell for cell in row)
    return (gap or has_value) if len(row) < width else (gap and has_value and len(row) == 2)


def column_names(header: Sequence[Any], needs: Needs, position: str) -> list[str]:
    """A repeated name is numbered (`Phone_1`, `Phone_2`), and a blank one is `column_3`."""
    if len(header) > MOST_COLUMNS:
        remedy = "Check that its lines end where its rows do."
        raise Abort(f"{position} has more than {MOST_COLUMNS:,} columns, which is the limit", remedy)
    labels = [label(cell) for cell in header]
    if "\0" in "".join(labels):
        raise Abort(f"{position} has a null character in the name of a column", ENCODING_REMEDY)
    counts, seen = Counter(labels), Counter[str]()
    taken = set(labels)
    needed = set(map(loose, needs.names))
    names = []
    for n, name in enumerate(labels, 1):
        if not name or counts[name] > 1:
            if name and loose(name) in needed:
                remedy = f"Rename one in the file, or say which you mean: {name}_1 or {name}_2."
                raise Abort(f"{position} has {counts[name]} columns named {name!r}", remedy)
            seen[name] += 1
            name = f"{name}_{seen[name]}" if name else f"column_{n}"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names
