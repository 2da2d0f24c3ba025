"""Working out the separator, the header and the width of a CSV file from its first lines."""

from __future__ import annotations

import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from fieldwright.connectors.files import frappe_export
from fieldwright.connectors.files.csvrows import Chunk, Splitter
from fieldwright.connectors.files.header import MOST_COLUMNS, SAMPLE, filled, find_header, fit, is_rule
from fieldwright.connectors.files.text import lines_of
from fieldwright.records.paths import Needs

SEPARATORS = ",;\t|"
_ENOUGH = 200 * MOST_COLUMNS  # characters to judge by
_BLANK = re.compile(r'(?:(?:[,;\t| ]|""(?!"))*+(?:[\r\n]++|\Z))*+')
_DECLARED = re.compile(r'"?sep=([^\r\n"])"?[,;\t ]*(\r|\n|$)', re.IGNORECASE)


class Layout(NamedTuple):
    delimiter: str
    line: int  # where the header starts
    header: list[str]
    width: int  # cells in a row, which differs from the header's where only one of them ends in a separator
    last_line: int  # where the last row above the records starts
    frappe: bool  # it is Frappe's Data Export


def blank_start(text: str) -> str:
    """The lines at the start that have nothing but separators."""
    found = _BLANK.match(text)
    return found[0] if found else ""


def find_layout(start: str, delimiter: str | None, needs: Needs, line: int = 1) -> Layout | None:
    """None for a file with nothing in it. `start` begins at `line`."""
    blank = blank_start(start)
    start, line = start[len(blank) :], line + len(lines_of(blank))
    lines = list(islice(io.StringIO(start[:_ENOUGH], newline=""), 5 * SAMPLE))
    if declared := _DECLARED.match(start):
        lines[0], delimiter = "\n", delimiter or declared[1]
    text = "".join(lines)
    if not delimiter and not text.strip(SEPARATORS + ' "\r\n'):
        return None
    # One separator that the text lacks stands for a file of a single column.
    absent = [mark for mark in SEPARATORS if mark not in text][:1]
    marks = [delimiter] if delimiter else [mark for mark in SEPARATORS if mark in text or mark in absent]
    rated = [found for mark in marks if (found := _rated(text, mark, needs, line))]
    return max(rated, key=lambda found: found[0])[1] if rated else None


def _rated(text: str, delimiter: str, needs: Needs, line: int) -> tuple[tuple[object, ...], Layout] | None:
    chunk = next(iter(Splitter(iter([text]), delimiter, line=line)), None)
    if chunk is None or (at := find_header(chunk.rows[:SAMPLE], needs)) is None:
        return None
    header = chunk.rows[at][: MOST_COLUMNS + 1]
    frappe = frappe_export.rows_of_header(chunk.rows[at:])
    names = filled(header)
    below = [row for row in chunk.rows[at + 1 :] if not row or ("".join(row).strip() and not is_rule(row))]
    named = extent(header)
    widths = Counter(len(row) for row in below if named <= len(row) <= MOST_COLUMNS and extent(row) <= len(header))
    width = max((len(header), *widths), key=lambda width: widths[width])
    if width > len(header) and widths[len(header)]:  # a stray separator in a row whose last cell is empty
        width = len(header)
    share = widths[width] / len(below) if below else 1
    # A header that this separator splits beats one found only by taking the lines above it for titles.
    splits = len(names) > 1
    streak = _streak(chunk) if splits and share >= 0.5 else 0
    # Commas also stand in names and numbers, as in `Price, net;Qty` over `1,5;2`.
    rare = streak > 0 and delimiter in ";\t"
    rating = (fit(names, needs), streak, splits and not at, rare, share, -at, len(names))
    return rating, Layout(delimiter, chunk.places[at], header, width, chunk.places[at + (frappe or 1) - 1], frappe > 0)


def _streak(chunk: Chunk) -> int:
    """The most lines in succession that belong to split rows. A comma in every record still misses the header."""
    most = streak = 0
    for row, text in zip(chunk.rows, chunk.texts, strict=True):
        if len(row) > 1:
            streak += len(lines_of(text))
        elif text.strip() and not is_rule(row):
            streak = 0
        most = max(most, streak)
    return most


def extent(row: list[str]) -> int:
    """The number of cells without the empty ones at the end."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)
