"""The `xml` connector."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from fieldwright.connectors.files import roots, text, xmltree
from fieldwright.connectors.files.base import FileConnector, Reading
from fieldwright.connectors.files.settings import FORMATS, DocumentSettings, Trim
from fieldwright.connectors.files.sink import FileSink, Target
from fieldwright.connectors.files.table import cell_text
from fieldwright.connectors.files.xmltree import Document, Shape
from fieldwright.records.batch import CHUNK, Batch
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.names import match_name, suggest
from fieldwright.records.paths import Needs
from fieldwright.records.values import NOT_IN_XML, Record

_NIL = ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"'
_NOT_IN_NAME = re.compile(r"^[-.0-9]|[^-.0-9A-Za-z_À-ÖØ-öø-ıΑ-ΡΣ-ώА-я一-龥]|_(?=x[0-9A-F]{4})")
_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_IN_ATTRIBUTE = _IN_TEXT | str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})


class XmlSettings(DocumentSettings):
    trim: Trim = True


class XmlConnector(FileConnector[XmlSettings]):
    """Reads and writes XML. An attribute is the field `@name`, and text beside attributes is `#text`."""

    Config = XmlSettings
    filters = ("root",)
    extensions = FORMATS["xml"]

    def batches(self, file: Reading, config: XmlSettings) -> Iterator[Batch]:
        document = _document(file.path, file.name, config)
        top = xmltree.survey(document)
        *_, record = _way_to_records(top, config.root, file.needs, file.name)
        if record is None:
            return
        found: list[tuple[int, Any]] = []
        for more in xmltree.records(document, top, record, trim=config.trim):
            found += more
            while len(found) >= CHUNK:
                yield _batch(file.name, found[:CHUNK])
                del found[:CHUNK]
        if found:
            yield _batch(file.name, found)

    def sink_for(self, target: Target) -> FileSink[Any]:
        return _XmlSink(target, self.config)


def _document(path: Path, name: str, config: XmlSettings) -> Document:
    return Document(path, name, config.encoding if "encoding" in config.model_fields_set else None)


def _batch(name: str, found: list[tuple[int, Any]]) -> Batch:
    return Batch.read(name, [line for line, _ in found], [record for _, record in found], marked=True)


def _way_to_records(top: Shape, root: str | None, needs: Needs, name: str) -> list[Shape | None]:
    """The shapes from the outermost element to the record's. The last is None in a file that has no records."""
    if root:
        steps = roots.steps(root)
        if steps and match_name(steps[0], [xmltree.field_name(top.tag)]) and steps[0] not in top.children:
            steps = steps[1:]
    else:
        steps, _ = roots.evident_root(top.outline(), needs, name, unwrap=True)
    way = [top]
    for step in steps:
        if (found := match_name(xmltree.field_name(step), way[-1].children)) is None:
            if not way[-1].children:
                return [*way, None]
            raise Abort(f"{name} has no <{step}> on the way to `root: {root}`", suggest(step, way[-1].children))
        way.append(way[-1].children[found])
    last = way[-1]
    if len(last.children) == 1 and not last.repeats:  # `root` may name the list instead of its items
        [only] = last.children.values()
        if only.repeats and (root or last is top) and root != "." and not needs.names & last.children.keys():
            return [*way, only]
    if not last.children and not last.repeats and (not last.attributes or (last is top and root != ".")):
        return [*way, None]
    return [*way]


class _XmlSink(FileSink[list[tuple[str, str]]]):
    """A part has the attributes and the content of each record, as its tag may come from the file appended to."""

    def __init__(self, target: Target, config: XmlSettings) -> None:
        super().__init__(target)
        self._config = config

    def part(self, records: list[Record]) -> list[tuple[str, str]]:
        part = list(map(_inside, records))
        whole = text.encodable("".join(map("".join, part)), self._config.output_encoding)
        if illegal := NOT_IN_XML.search(whole):
            raise RecordError(f"XML cannot hold the character {illegal[0]!r}", "Remove it from the value.", final=True)
        return part

    def compose(self, file: BinaryIO, old: Path | None) -> None:
        encoding = self._config.output_encoding
        names = list(map(_tag, roots.steps(self._config.root or "")))
        *outer, tag = names if len(names) > 1 else [*(names or ["records"]), "record"]
        declared = encoding.removesuffix("-sig").replace("cp125", "windows-125").replace("iso8859", "iso-8859").upper()
        head = f'<?xml version="1.0" encoding="{declared}"?>\n' + "".join(f"<{name}>\n" for name in outer)
        tail = "".join(f"</{name}>\n" for name in reversed(outer))
        if old:
            head, tag, tail = self._around_new_records(old, tag)
        with text.writing(file, encoding) as out:
            out.write(head)
            for part in self.parts:
                out.writelines(f"  <{tag}{attributes}>{content}</{tag}>\n" for attributes, content in part)
            out.write(tail)

    def _around_new_records(self, old: Path, tag: str) -> tuple[str, str, str]:
        config = self._config
        *way, record = _way_to_records(
            xmltree.survey(_document(old, self.name, config)), config.root, Needs(), self.name
        )
        before = "".join(text.limited(old, self.name, config.encoding, 2 << 30))
        declared = re.match(r"\s*<\?xml[^>]*encoding=.([\w-]+)", before)
        if declared and "encoding" not in config.model_fields_set and codecs.lookup(declared[1]).name != "utf-8":
            raise Abort(f"cannot append to {self.name}, which is in {declared[1]}", f"Set `encoding: {declared[1]}`.")
        if not way or way[-1] is None:
            raise Abort(
                f"cannot append to {self.name}: it has no list of records", "Set `root`, or write another file."
            )
        parent = re.escape(way[-1].tag)
        before = re.sub(rf"<({parent})(\s[^<>]*)?/>", r"<\1\2></\1>", before) if record is None else before
        end = [found.start() for found in re.finditer(rf"</{parent}\s*>", before)][-1]
        return before[:end], record.tag if record else tag, before[end:]


@lru_cache(4096)
def _tag(name: str) -> str:
    """`First Name` is `First_x0020_Name`, as in SQL/XML."""
    return _NOT_IN_NAME.sub(lambda found: f"_x{ord(found[0]):0{4 if found[0] <= chr(0xFFFF) else 8}X}_", name) or "_"


def _inside(value: Any) -> tuple[str, str]:
    """The attributes and the content of the element for a value."""
    if value is None:
        return _NIL, ""
    if isinstance(value, list | tuple):
        value = {"item": value}
    if not isinstance(value, dict):
        return "", cell_text(value).translate(_IN_TEXT)
    attributes, content = [], []
    for key, item in value.items():
        name = cell_text(key)
        if name == xmltree.TEXT:
            content.append(cell_text(item).translate(_IN_TEXT))
        elif name.startswith("@"):
            attribute = name[1:] if name in ("@xml:lang", "@xml:space") else _tag(name[1:])
            attributes.append(f' {attribute}="{cell_text(item).translate(_IN_ATTRIBUTE)}"')
        else:
            for each in item if isinstance(item, list | tuple) else [item]:
                content.append("<{0}{1}>{2}</{0}>".format(_tag(name), *_inside(each)))
    return "".join(attributes), "".join(content)
