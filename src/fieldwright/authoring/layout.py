"""Where each value of a YAML document stands in its text. An alias is a node of its own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events

from fieldwright.records import yamltext

_BETWEEN = re.compile(r"(?:\s|#.*)*")


@dataclass(eq=False)
class Node:
    start: int  # its anchor is part of it
    end: int  # comments that follow it are not
    value: Any = None  # of a scalar
    text: str = ""  # of a scalar, as a key reads
    anchor: str | None = None
    alias: bool = False
    style: str | None = None
    entries: list[Entry] | None = None  # None for a scalar or an alias
    is_list: bool = False
    flow: bool = False

    def plain(self) -> Any:
        """Its data, with aliases and merges left as they are written."""
        if self.entries is None:
            return ("alias", self.anchor) if self.alias else self.value
        if self.is_list:
            return [entry.value.plain() for entry in self.entries]
        return {entry.name: entry.value.plain() for entry in self.entries}

    @property
    def named(self) -> dict[Any, Entry]:
        return {entry.name: entry for entry in self.entries or ()}

    def meant_by(self, node: Node) -> Node:
        """The node itself or, for an alias, the latest one in here with its anchor."""
        if not node.alias:
            return node
        return [one for one in self.walk() if one.anchor == node.anchor and not one.alias and one.start < node.start][
            -1
        ]

    def place(self, name: str | int) -> int | None:
        return next((n for n, entry in enumerate(self.entries or ()) if entry.name == name), None)

    def walk(self) -> Iterator[Node]:
        yield self
        for entry in self.entries or ():
            yield from entry.value.walk()


@dataclass(eq=False)
class Entry:
    name: Any  # a key's text, or a position
    start: int  # at its key, or its dash
    opened: int  # after its colon, or its dash
    value: Node
    key: Node | None = field(default=None, repr=False)


def parse(text: str) -> Node:
    """`text` must be valid YAML, or ruamel's error is raised."""
    stream = iter(YAML(typ="safe", pure=True).parse(text))
    return _node(next(event for event in stream if isinstance(event, events.NodeEvent)), stream, text)


def next_token(text: str, index: int) -> int:
    """Past white space and comments."""
    found = _BETWEEN.match(text, index)
    return found.end() if found else index


def line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def line_end(text: str, index: int) -> int:
    return len(text) if (found := text.find("\n", index)) < 0 else found


def column_of(text: str, index: int) -> int:
    return index - line_start(text, index)


def starts_line(text: str, index: int) -> bool:
    return not text[line_start(text, index) : index].strip()


def _node(event: Any, stream: Iterator[Any], text: str) -> Node:
    node = Node(event.start_mark.index, event.end_mark.index, anchor=event.anchor)
    if isinstance(event, events.AliasEvent):
        node.alias = True
    elif isinstance(event, events.ScalarEvent):
        node.style, node.text = event.style, event.value
        node.value = event.value if event.style or event.tag else yamltext.scalar(event.value)
        node.end = node.start + len(text[node.start : node.end].rstrip("\n"))
    else:
        node.is_list, node.flow = isinstance(event, events.SequenceStartEvent), bool(event.flow_style)
        node.entries = []
        last = text.index(event.anchor, node.start) + len(event.anchor) if event.anchor else node.start
        while not isinstance(event := next(stream), events.CollectionEndEvent):
            node.entries.append(_entry(node, _node(event, stream, text), stream, text, last))
            last = node.entries[-1].value.end
        node.end = event.end_mark.index if node.flow else last
    return node


def _entry(holder: Node, first: Node, stream: Iterator[Any], text: str, last: int) -> Entry:
    if not holder.is_list:
        colon = next_token(text, first.end)
        opened = colon + 1 if text[colon : colon + 1] == ":" else first.end
        entry = Entry(first.text, first.start, opened, _node(next(stream), stream, text), first)
    elif holder.flow:
        entry = Entry(len(holder.entries or ()), first.start, first.start, first)
    else:
        dash = next_token(text, last)
        entry = Entry(len(holder.entries or ()), dash, dash + 1, first)
    if entry.value.start == entry.value.end:  # the parser marks an empty value at whatever follows it
        entry.value.start = entry.value.end = entry.opened
    return entry
