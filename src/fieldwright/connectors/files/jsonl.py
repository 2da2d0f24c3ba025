"""The `jsonl` connector."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, BinaryIO

from fieldwright.connectors.files import jsonrows, text
from fieldwright.connectors.files.base import FileConnector, Reading
from fieldwright.connectors.files.settings import FORMATS, TextSettings
from fieldwright.connectors.files.sink import FileSink, Target
from fieldwright.ports import Cut
from fieldwright.records import jsontext
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record


class JsonlConnector(FileConnector[TextSettings]):
    """Reads and writes JSON Lines: one object on each line."""

    Config = TextSettings
    extensions = FORMATS["jsonl"]

    def batches(self, file: Reading, config: TextSettings) -> Iterator[Batch]:
        offset, line = file.start or (0, 1)
        for block in text.blocks(file.path, file.name, config.encoding, rows=file.rows_at_once, offset=offset):
            if line == 1:
                _refuse_document(file.name, block)
            data = block.encode()
            ends = data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)
            places = range(line, line + ends + (not data.endswith((b"\n", b"\r"))))
            line = places.stop
            if data:
                batch = jsonrows.at_once(file.name, places, data)
                yield batch or jsonrows.one_by_one(file.name, places, data.splitlines())

    def cuts(self, resource: str, parts: int) -> list[Cut]:
        return self.cuts_of_lines(resource, parts, self.config.encoding)

    def sink_for(self, target: Target) -> FileSink[Any]:
        return _JsonlSink(target, self.config)


def _refuse_document(name: str, start: str) -> None:
    """Read line by line, a JSON document would give some of its inner objects as records."""
    first, _, rest = start.strip().partition("\n")
    if first.strip() in ("[", "{", "[{") or (first.startswith("[{") and (not rest or not first.rstrip().endswith("]"))):
        remedy = "Read it with a connector of `type: json`."
        raise Abort(f"{name}:1 starts a JSON document, but JSON Lines has one record a line", remedy)


class _JsonlSink(FileSink[bytes]):
    def __init__(self, target: Target, config: TextSettings) -> None:
        super().__init__(target)
        self._config = config
        self.can_branch = self._direct = config.output_encoding == "utf-8" and not target.append
        self._file: IO[bytes] = self.draft.file

    def branch(self, file: IO[bytes]) -> None:
        self._file = file

    def join(self, file: IO[bytes]) -> None:
        with self._writing():
            self._file.flush()
            done = 0
            while sent := os.sendfile(self._file.fileno(), file.fileno(), done, 1 << 30):
                done += sent
            self._file.seek(0, os.SEEK_END)

    def part(self, records: list[Record]) -> bytes:
        data = jsontext.dump_lines(records)
        if self._config.output_encoding != "utf-8":
            text.encodable(data.decode(), self._config.output_encoding)
        return data

    def write_rows(self, columns: tuple[str, ...], rows: list[Any]) -> None:
        self.write(jsontext.objects(columns, rows))

    def keep(self, part: bytes) -> None:
        if self._direct:
            self._file.write(part)
        else:
            super().keep(part)

    def compose(self, file: BinaryIO, old: Path | None) -> None:
        if self._direct:
            return
        with text.writing(file, self._config.output_encoding) as out:
            block = ""
            for block in text.blocks(old, self.name, self._config.encoding) if old else ():
                out.write(block)
            out.write("\n" if block and not block.endswith("\n") else "")
            out.writelines(map(codecs.decode, self.parts))
