"""XML elements as records that all have one shape, however many children each happens to have."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from xml.parsers import expat

from fieldwright.connectors.files import text
from fieldwright.records.errors import Abort
from fieldwright.records.values import DEEPEST, TOO_DEEP

TEXT = "#text"
LONGEST_TAG = 16 << 20  # until a tag or a comment ends, the parser starts it again with each block
_MISENCODED = "Write & as &amp; and < as &lt;. If the file does not declare its encoding, set `encoding`."
_REMEDIES = {
    expat.errors.XML_ERROR_INVALID_TOKEN: _MISENCODED,
    expat.errors.XML_ERROR_UNDEFINED_ENTITY: "XML knows only &amp; &lt; &gt; &quot; and &apos;. Write the character.",
    expat.errors.XML_ERROR_INCORRECT_ENCODING: "Set `encoding` to the one that it was saved in, such as utf-8.",
    expat.errors.XML_ERROR_BAD_CHAR_REF: "XML cannot hold control characters. Remove this one.",
    expat.errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT: "Put one element around all the records.",
}
_BLOCK = 1 << 18
_ESCAPED = re.compile(r"_x([0-9A-F]{4}|000[0-9A-F]{5}|0010[0-9A-F]{4})_")
_SCHEMA_HINT = re.compile(r"xmlns(:.*)?|.*:(nil|schemaLocation|noNamespaceSchemaLocation)")


@dataclass(eq=False)
class Shape:
    """What the elements at one path have between them, anywhere in the file."""

    tag: str = ""
    repeats: bool = False
    attributes: set[str] = field(default_factory=set)
    children: dict[str, Shape] = field(default_factory=dict)
    last_parent: int = -1
    has_text: bool = False

    def outline(self) -> Any:
        """A record of this shape."""
        if not self.children and not self.attributes:
            is_empty_list = not self.has_text and self.tag.lower().endswith(("s", "list"))
            return [] if is_empty_list else ""
        inner = {name: [child.outline()] if child.repeats else child.outline() for name, child in self.children.items()}
        return {**dict.fromkeys(self.attributes, ""), **inner}


@dataclass(frozen=True)
class Document:
    path: Path
    name: str
    encoding: str | None  # None leaves it to the XML declaration

    def parse(self, prepare: Callable[[expat.XMLParserType], None]) -> Iterator[None]:
        """Pauses after each block."""
        parser = expat.ParserCreate()
        parser.buffer_text = True

        def refuse(entity: str, *_: object) -> None:
            place = f"{self.name}:{parser.CurrentLineNumber}"
            raise Abort(f"{place} has the entity {entity!r}; entities are refused", "Write the text itself there.")

        parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
        prepare(parser)
        try:
            done = waiting = 0
            for block in self._blocks():
                parser.Parse(block)
                done, waiting = parser.CurrentByteIndex, (waiting + len(block)) * (parser.CurrentByteIndex == done)
                if waiting > LONGEST_TAG:
                    cause = f"has a tag or a comment of more than {LONGEST_TAG >> 20} MB, which is the limit"
                    raise Abort(
                        f"{self.name}:{parser.CurrentLineNumber} {cause}", "Look for a quote that is not closed."
                    )
                yield
            parser.Parse(b"", True)
            yield
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            remedy = _REMEDIES.get(cause, "Check that the whole file has arrived, and that its tags match.")
            raise Abort(f"{self.name}:{error.lineno} is not valid XML: {cause}", remedy) from None
        except (LookupError, ValueError) as error:
            raise Abort(f"{self.name}:1 cannot be decoded: {error}", "Set the connector's `encoding`.") from None

    def _blocks(self) -> Iterator[str | bytes]:
        if self.encoding:
            for n, block in enumerate(text.blocks(self.path, self.name, self.encoding, 2 << 30)):
                block = block if n else block.lstrip()
                yield from (block[at : at + _BLOCK] for at in range(0, len(block), _BLOCK))
        else:
            with self.path.open("rb") as file:
                yield file.read(1024).lstrip(b" \t\r\n")
                yield from iter(partial(file.read, _BLOCK), b"")


@lru_cache(4096)
def field_name(tag: str) -> str:
    """Without the namespace's prefix, which each file is free to choose."""
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), tag.rpartition(":")[2])


@lru_cache(4096)
def _attribute_name(name: str) -> str | None:
    return None if _SCHEMA_HINT.fullmatch(name) else f"@{name}"


def survey(document: Document) -> Shape:
    """The shape of the outermost element."""
    top = Shape()
    stack, elements = [(top, 0)], 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements
        parent, number = stack[-1]
        name = field_name(tag)
        if (shape := parent.children.get(name)) is None:
            if len(stack) > DEEPEST:
                raise Abort(f"{document.name} cannot be read: {TOO_DEEP}")
            shape = parent.children[name] = Shape(tag, _is_plural(field_name(parent.tag), name))
        elif shape.last_parent == number:
            shape.repeats = True
        shape.last_parent = number
        if attributes:
            shape.attributes.update(filter(None, map(_attribute_name, attributes)))
        elements += 1
        stack.append((shape, elements))

    def characters(data: str) -> None:
        if not data.isspace():
            stack[-1][0].has_text = True

    def prepare(parser: expat.XMLParserType) -> None:
        parser.StartElementHandler, parser.EndElementHandler = start, lambda tag: stack.pop()
        parser.CharacterDataHandler = characters

    for _ in document.parse(prepare):
        pass
    return next(iter(top.children.values()))


def _is_plural(parent: str, child: str) -> bool:
    """`<lines>` holds a list of `<line>`, also in a file where none has more than one."""
    parent, child = (re.sub(r"[-_.]", "", name.lower()) for name in (parent, child))
    plurals = (f"{child}s", f"{child}es", f"{child}list", f"arrayof{child}", f"{child.removesuffix('y')}ies")
    return parent.endswith(plurals)


def records(document: Document, top: Shape, record: Shape, *, trim: bool) -> Iterator[list[tuple[int, Any]]]:
    """Some lines and records at a time."""
    found: list[tuple[int, Any]] = []
    stack: list[tuple[Shape, dict[str, Any] | None, list[str], bool]] = [
        (Shape(children={field_name(top.tag): top}), None, [], False)
    ]
    line = 0

    def prepare(parser: expat.XMLParserType) -> None:
        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal line
            parent, outer, _, _ = stack[-1]
            shape = parent.children[field_name(tag)]
            if shape is record:
                line = parser.CurrentLineNumber
            elif outer is None:
                stack.append((shape, None, [], False))
                return
            fields, nil = {}, False
            for name, value in attributes.items():
                if key := _attribute_name(name):
                    fields[key] = value.strip() if trim else value
                elif name.endswith(":nil"):
                    nil = value in ("true", "1")
            stack.append((shape, fields, [], nil))

        def characters(data: str) -> None:
            if stack[-1][1] is not None:
                stack[-1][2].append(data)

        def end(tag: str) -> None:
            shape, fields, texts, nil = stack.pop()
            if fields is None:
                return
            value: Any = "".join(texts).strip() if trim else "".join(texts)
            if shape.children or shape.attributes or shape is record:
                if value.strip():
                    fields[TEXT] = value
                elif len(shape.children) == 1 and (only := next(iter(shape.children.items())))[1].repeats:
                    fields.setdefault(only[0], [])
                value = fields
            if shape is record:
                found.append((line, value))
            elif (outer := stack[-1][1]) is not None:
                if shape.repeats:
                    outer.setdefault(field_name(tag), []).append(None if nil else value)
                else:
                    outer[field_name(tag)] = None if nil else value

        parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters

    for _ in document.parse(prepare):
        yield found
        found = []
