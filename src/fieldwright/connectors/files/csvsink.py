"""Writing delimited text, also onto the end of a file in its own layout."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from fieldwright.connectors.files import text
from fieldwright.connectors.files.csvlayout import Layout, find_layout
from fieldwright.connectors.files.csvrows import Splitter
from fieldwright.connectors.files.formulas import guarded
from fieldwright.connectors.files.settings import CsvSettings
from fieldwright.connectors.files.sink import Target
from fieldwright.connectors.files.table import Cells, TableSink, cell_text

_LINE_END = re.compile(r"\r\n|\n|\r")


class CsvSink(TableSink):
    def __init__(self, target: Target, config: CsvSettings) -> None:
        super().__init__(target)
        self._config = config

    def cells(self, rows: list[Cells], columns: list[Any]) -> list[Cells]:
        # Column by column, since most columns hold only text that needs no guard.
        texts = [guarded([v if type(v) is str else cell_text(v) for v in column]) for column in zip(*rows, strict=True)]
        text.encodable("".join(map("".join, texts)), self._config.output_encoding)
        return list(map(list, zip(*texts, strict=True))) if texts else rows

    def compose(self, file: BinaryIO, old: Path | None) -> None:
        config = self._config
        encoding, start = config.output_encoding, ""
        if old:
            start = next(text.blocks(old, self.name, config.encoding), "")
            with old.open("rb") as before:
                if encoding == "utf-8" and before.read(3) == b"\xef\xbb\xbf":
                    encoding = "utf-8-sig"
        layout = find_layout(start, config.delimiter, self.needs)
        delimiter = config.delimiter or ("\t" if self.name.lower().endswith(".tsv") else ",")
        if layout and (len(layout.header) > 1 or start.startswith("sep=")):
            delimiter = layout.delimiter
        end = found[0] if (found := _LINE_END.search(start)) else "\r\n"
        added, parts = self.arranged(layout.header if layout else [])
        with text.writing(file, encoding) as out:
            write = csv.writer(_Lines(out, end), delimiter=delimiter).writerows
            if old and layout:
                self._copy(old, out, layout._replace(delimiter=delimiter), added, end)
            elif added:
                write([guarded(added)])
            for rows in parts:
                if layout and not added and layout.width != len(layout.header):
                    rows = _resized(rows, layout.width)
                write(rows)

    def _copy(self, old: Path, out: TextIO, layout: Layout, added: list[str], end: str) -> None:
        blocks = text.blocks(old, self.name, self._config.encoding)
        if not added:
            block = ""
            for block in blocks:
                out.write(block)
            out.write("" if block.endswith(("\n", "\r")) else end)
            return
        write = csv.writer(_Lines(out, end), delimiter=layout.delimiter).writerow
        for chunk in Splitter(blocks, layout.delimiter):
            for place, row, raw in zip(*chunk, strict=True):
                raw = raw.rstrip("\r\n")
                if place == layout.line:
                    out.write(raw + layout.delimiter)
                    write(guarded(added))
                else:
                    fits = place > layout.line and len(row) == layout.width and raw
                    missing = len(layout.header) + len(added) - len(row) if fits else 0
                    out.write(raw + layout.delimiter * missing + end)


def _resized(rows: Any, width: int) -> Iterator[Cells]:
    return (row[:width] + [""] * (width - len(row)) for row in rows)


class _Lines:
    """Swaps each row's line end. `csv.writer` quotes only the line breaks that its own line end has."""

    def __init__(self, out: TextIO, end: str) -> None:
        self.write = out.write if end == "\r\n" else lambda row: out.write(row[:-2] + end)
