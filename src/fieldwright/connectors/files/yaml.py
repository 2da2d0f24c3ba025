"""The `yaml` connector."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

from fieldwright.connectors.files import roots, text
from fieldwright.connectors.files.base import FileConnector, Reading
from fieldwright.connectors.files.jsonrows import no_record
from fieldwright.connectors.files.settings import FORMATS, DocumentSettings
from fieldwright.connectors.files.sink import FileSink, Target
from fieldwright.connectors.files.table import cell_text
from fieldwright.records import jsontext, yamltext
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.errors import Abort, SetupError
from fieldwright.records.values import Record
from fieldwright.records.where import KeyPath, Where

LARGEST = 20 << 20

_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class YamlConnector(FileConnector[DocumentSettings]):
    """Reads and writes YAML documents that hold a list of records, or one each."""

    Config = DocumentSettings
    filters = ("root",)
    extensions = FORMATS["yaml"]

    def batches(self, file: Reading, config: DocumentSettings) -> Iterator[Batch]:
        items: list[tuple[int, Any]] = []
        for document, where in _documents(_text(file.path, file.name, config), file.name):
            found: list[tuple[KeyPath, Any]]
            if config.root:
                found = roots.at_root(document, config.root, file.name)
            else:
                found = [roots.evident_root(document, file.needs, file.name)]
            for path, value in found:
                if isinstance(value, list):
                    items += [(where.marks[(*path, n)].line, item) for n, item in enumerate(value)]
                elif value is not None:
                    items.append((where.marks[path].line, value))
        for start in range(0, len(items), CHUNK):
            part = items[start : start + CHUNK]
            good = [(line, item) for line, item in part if isinstance(item, dict)]
            bad = [(f"{file.name}:{line}", item, no_record(item)) for line, item in part if not isinstance(item, dict)]
            places, rows = [line for line, _ in good], [item for _, item in good]
            yield Batch.read(file.name, places, rows, marked=True, unreadable=bad)

    def sink_for(self, target: Target) -> FileSink[Any]:
        return _YamlSink(target, self.config)


def _text(path: Path, name: str, config: DocumentSettings) -> str:
    return "".join(text.limited(path, name, config.encoding, LARGEST))


def _documents(content: str, name: str) -> list[tuple[Any, Where]]:
    try:
        return [(document, where) for document, where in yamltext.load_all(content, name) if document is not None]
    except SetupError as error:
        first = error.findings[0]
        raise Abort(f"{first.where}: {first.message}", first.remedy) from None


class _YamlSink(FileSink[str]):
    def __init__(self, target: Target, config: DocumentSettings) -> None:
        super().__init__(target)
        self._config = config

    def part(self, records: list[Record]) -> str:
        return text.encodable("".join(f"{line}\n" for line in _lines(records)), self._config.output_encoding)

    def compose(self, file: BinaryIO, old: Path | None) -> None:
        before = _text(old, self.name, self._config) if old else ""
        documents = [document for document, _ in _documents(before, self.name)]
        steps = roots.steps(self._config.root or "")
        before += "\n" if before and not before.endswith("\n") else ""
        with text.writing(file, self._config.output_encoding) as out:
            if not documents:
                indent = "  " * len(steps)
                out.write(before)
                out.writelines(f"{'  ' * level}{_scalar(step)}:\n" for level, step in enumerate(steps))
                out.writelines(re.sub(r"(?m)^(?=.)", indent, part) for part in self.parts)
                out.write("" if len(self.parts) else f"{indent}[]\n")
            elif isinstance(documents[-1], list) and re.search(r"(?m)^- ", before) and "\n..." not in before:
                out.write(before)
                out.writelines(self.parts)
            else:
                records = roots.list_to_extend(documents[-1], self._config.root, self.name)
                records += [record for part in self.parts for record in _documents(part, self.name)[0][0]]
                out.write("---\n".join("".join(f"{line}\n" for line in _lines(each)) for each in documents))


def _lines(value: Any) -> list[str]:
    lines = []
    if isinstance(value, dict) and value:
        for key, item in value.items():
            name, inner = _scalar(cell_text(key)), _lines(item)
            if isinstance(item, dict | list | tuple) and item:
                lines += [f"{name}:", *(f"  {line}" for line in inner)]
            else:
                lines.append(f"{name}: {inner[0]}")
    elif isinstance(value, list | tuple) and value:
        for item in value:
            lines += [f"{'  ' if n else '- '}{line}" for n, line in enumerate(_lines(item))]
    return lines or [_scalar(value)]


def _scalar(value: Any) -> str:
    if isinstance(value, str) and yamltext.PLAIN.fullmatch(value):
        return value
    if isinstance(value, float | Decimal):
        return format(Decimal(str(value)), "f")
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", jsontext.dumps(value).decode())
