"""The `csv` connector."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain
from typing import Any

from fieldwright.connectors.files import text
from fieldwright.connectors.files.base import FileConnector, Reading
from fieldwright.connectors.files.csvlayout import Layout, blank_start, extent, find_layout
from fieldwright.connectors.files.csvrows import LONGEST_CELL, Chunk, Splitter
from fieldwright.connectors.files.csvsink import CsvSink
from fieldwright.connectors.files.header import is_rule
from fieldwright.connectors.files.margins import Unreadable, without_margins
from fieldwright.connectors.files.settings import FORMATS, CsvSettings
from fieldwright.connectors.files.sink import FileSink, Target
from fieldwright.connectors.files.table import Cells, Table
from fieldwright.ports import Cut
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort, RecordError

_SIGN_OFF = re.compile(r"(\(\d+ rows?( affected)?\)|```|\x1a)\s*")  # by database shells, Markdown and DOS's `copy`
_NUMBERS = re.compile(r"\d+")
_OTHER_FORMAT = re.compile(
    r'\s*+(?:(?P<page><(?i:!doctype html|html))|(?P<xml><\?xml )|(?P<json>\[?\s*+\{\s*+"[^"]*+" ?:))'
)
_OTHER_FORMATS = {
    "page": ("a web page", "Export it again: a download that fails often saves the login page."),
    "xml": ("an XML document", "Read it with a connector of `type: xml`."),
    "json": ("a JSON document", "Read it with a connector of `type: json` or `type: jsonl`."),
}


class CsvConnector(FileConnector[CsvSettings]):
    """Reads and writes delimited text. Every cell is read as text."""

    Config = CsvSettings
    extensions = FORMATS["csv"]

    def batches(self, file: Reading, config: CsvSettings) -> Iterator[Batch]:
        return without_margins(self._rows(file, config), file, config.totals)

    def _rows(self, file: Reading, config: CsvSettings) -> Iterator[Batch]:
        blocks = text.blocks(file.path, file.name, config.encoding, rows=file.rows_at_once)
        start, line = _start(blocks)
        if other := _OTHER_FORMAT.match(start):
            kind, remedy = _OTHER_FORMATS[other.lastgroup or ""]
            raise Abort(f"{file.name}:{line} starts {kind}, not a table", remedy)
        if (layout := find_layout(start, config.delimiter, file.needs, line)) is None:
            if start.count('"') % 2:
                raise Abort(f"{file.name}:1 has a quote that is not closed", "Correct the header.")
            file.log("warning", f"{file.name} is empty: it has not even a header")
            return
        header = (layout.header + [""] * layout.width)[: layout.width]
        table = Table(file, header, layout.line, config.totals, padded=config.trim, frappe=layout.frappe)
        blocks, titles = chain([start], blocks), _titles(start, layout.line - line)
        if file.start:
            offset, line = file.start
            blocks = text.blocks(file.path, file.name, config.encoding, rows=file.rows_at_once, offset=offset)
        for chunk in Splitter(blocks, layout.delimiter, skip_spaces=config.trim, line=line):
            if chunk.places[0] <= layout.last_line:
                below = bisect_right(chunk.places, layout.last_line)
                if [] in chunk.rows[:below]:
                    _check_titles(file, chunk, below, layout)
                chunk = Chunk(chunk.places[below:], chunk.rows[below:], chunk.texts[below:])
            if not isinstance(chunk.places, range):
                _warn_of_paired_quotes(file, chunk, layout)
            if set(map(len, chunk.rows)) <= {layout.width}:
                yield table.batch(chunk.places, chunk.rows, [])
            else:
                yield table.batch(*_sorted_out(file, chunk, layout, titles))

    def cuts(self, resource: str, parts: int) -> list[Cut]:
        return self.cuts_of_lines(resource, parts, self.config.encoding)

    def sink_for(self, target: Target) -> FileSink[Any]:
        return CsvSink(target, self.config)


def _start(blocks: Iterator[str]) -> tuple[str, int]:
    """The text to find the header in, from the first line that is not empty, and the number of that line."""
    line = 1
    for block in blocks:
        blank = blank_start(block)
        line += len(text.lines_of(blank))
        if blank != block:
            return block[len(blank) :] + (next(blocks, "") if 2 * len(blank) > len(block) else ""), line
    return "", line


def _titles(start: str, count: int) -> set[str]:
    """The titles with a number in them, such as a date, which a report prints again on each page."""
    lines = text.lines_of(start)[:count] if count else []
    return {_unnumbered(line) for line in lines if _NUMBERS.search(line) and any(map(str.isalpha, line))}


def _unnumbered(line: str) -> str:
    return " ".join(_NUMBERS.sub("0", line).split())


def _check_titles(file: Reading, chunk: Chunk, below: int, layout: Layout) -> None:
    """A header with a stray quote must not pass for a title, which would make the first record the header."""
    for place, row, raw in zip(*(part[:below] for part in chunk), strict=True):
        if not row and layout.width > 1 and raw.count(layout.delimiter) + 1 >= len(layout.header):
            raise Abort(
                f"{file.name}:{place} has a quote that is not closed where its cell ends", "Correct the header."
            )


def _warn_of_paired_quotes(file: Reading, chunk: Chunk, layout: Layout) -> None:
    """Two stray quotes in one column make a valid cell of the rows between them, and an address can look the same."""
    for place, row, raw in zip(*chunk, strict=True):
        lines = text.lines_of(raw) if '"' in raw else ()
        if len(lines) > 1 and {line.count(layout.delimiter) + 1 for line in lines} == {len(row)} != {1}:
            message = f"lines {place} to {place + len(lines) - 1} each look like a row, but quotes make them one"
            file.log("warning", f"{file.name}:{place}: {message}")
            return


def _sorted_out(
    file: Reading, chunk: Chunk, layout: Layout, titles: set[str]
) -> tuple[list[int], list[Cells], Unreadable]:
    places, rows, unreadable = [], [], []
    width, named = layout.width, extent(layout.header)
    for place, row, raw in zip(*chunk, strict=True):
        if len(row) != width:
            if row and (not "".join(row).strip() or is_rule(row)):
                continue
            if (titles and _unnumbered(raw) in titles) or _SIGN_OFF.fullmatch(raw):
                file.log("info", f"{file.name}:{place} is a title or a closing line, and is left out")
                continue
            # A row may lack the separator that the others end in. Any other count may mean shifted cells.
            if not named == len(row) == extent(row):
                unreadable.append((f"{file.name}:{place}", raw.rstrip("\r\n"), _problem(row, raw, place, layout)))
                continue
            row = row + [""] * (width - len(row))
        places.append(place)
        rows.append(row)
    return places, rows, unreadable


def _problem(row: list[str], raw: str, place: int, layout: Layout) -> RecordError:
    if not row and len(raw) > LONGEST_CELL:
        return RecordError(f"a quoted cell is longer than {LONGEST_CELL:,} characters, which is the limit")
    if not row:
        remedy = 'Put quotes around the whole cell, and double each quote inside it: "5"" nail".'
        return RecordError("a quote is not closed where its cell ends", remedy)
    message = f"{layout.width} cell{'s' * (layout.width > 1)} expected, {len(row)} found"
    if more := len(text.lines_of(raw)) - 1:
        return RecordError(f"{message} in lines {place} to {place + more}", "Look for a quote that is not closed.")
    if len(row) > layout.width:
        return RecordError(message, f"Put quotes around a cell that holds {layout.delimiter!r}.")
    return RecordError(message, "Add the missing cells, or remove the line.")
