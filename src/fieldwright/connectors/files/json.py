"""The `json` connector."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from fieldwright.connectors.files import jsonrows, roots, text
from fieldwright.connectors.files.base import FileConnector, Reading
from fieldwright.connectors.files.settings import FORMATS, DocumentSettings
from fieldwright.connectors.files.sink import FileSink, Target
from fieldwright.records import jsonfaults, jsontext
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record

LARGEST = 2 << 30

# One level at a time, so that only a batch of records is ever decoded at once.
_outer = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw] | str | float | bool | None)


class JsonConnector(FileConnector[DocumentSettings]):
    """Reads and writes a JSON document that holds a list of records, or one."""

    Config = DocumentSettings
    filters = ("root",)
    extensions = FORMATS["json"]

    def batches(self, file: Reading, config: DocumentSettings) -> Iterator[Batch]:
        document = _document(file.path, file.name, config.encoding, _outer)
        if config.root:
            found = [value for _, value in roots.at_root(document, config.root, file.name, _opened)]
        else:
            found = [roots.evident_root(document, file.needs, file.name, _opened)[1]]
        items: list[Any] = []
        for value in found:
            if value is not None:
                items += value if isinstance(value, list) else [jsontext.dumps(value)]
        del document, found
        for start in range(0, len(items), CHUNK):
            part = items[start : start + CHUNK]
            places = range(start + 1, start + len(part) + 1)
            batch = jsonrows.at_once(file.name, places, b"\n".join(part))
            yield batch or jsonrows.one_by_one(file.name, places, list(map(bytes, part)))

    def sink_for(self, target: Target) -> FileSink[Any]:
        return _JsonSink(target, self.config)


def _opened(value: Any) -> Any:
    if isinstance(value, msgspec.Raw) and memoryview(value)[0] in b"[{n":
        return _outer.decode(value)
    return value


def _document(path: Path, name: str, encoding: str, decoder: msgspec.json.Decoder[Any] | None = None) -> Any:
    data = bytearray()
    for block in text.limited(path, name, encoding, LARGEST):
        data += block.encode()
    try:
        return decoder.decode(data) if decoder else jsontext.loads(bytes(data))
    except jsonfaults.UNREADABLE as error:
        place, wrong, remedy = jsonfaults.in_document(error, data, name)
        raise Abort(f"{place} {wrong}", remedy) from None


class _JsonSink(FileSink[str]):
    def __init__(self, target: Target, config: DocumentSettings) -> None:
        super().__init__(target)
        self._config = config

    def part(self, records: list[Record]) -> str:
        return text.encodable(b",\n".join(map(jsontext.dumps, records)).decode(), self._config.output_encoding)

    def compose(self, file: BinaryIO, old: Path | None) -> None:
        root = self._config.root
        records: list[Any] = []
        document: Any = records
        if old:
            document = _document(old, self.name, self._config.encoding)
            records = roots.list_to_extend(document, root, self.name)
        else:
            for step in reversed(roots.steps(root or "")):
                document = {step: document}
        earlier = [jsontext.dumps(record).decode() for record in records]
        records[:] = [msgspec.Raw(b"\0")]  # no JSON holds this byte, so it marks where the records go
        head, _, tail = jsontext.dumps(document).decode().partition("\0")
        with text.writing(file, self._config.output_encoding) as out:
            out.write(head)
            for n, part in enumerate(chain(earlier, self.parts)):
                out.write(f"{',' if n else ''}\n{part}")
            out.write(f"\n{tail}\n")
