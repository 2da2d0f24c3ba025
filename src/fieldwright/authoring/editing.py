"""Changes a mapping in its file's text, so that comments and layout stay as they are."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from fieldwright.authoring import drafts
from fieldwright.authoring.drafts import Draft
from fieldwright.authoring.splicing import Edit, spliced
from fieldwright.authoring.storing import StoredText
from fieldwright.authoring.trees import sound_rules
from fieldwright.mapping.tree import Tree
from fieldwright.records import yamltext
from fieldwright.records.errors import Abort, SetupError
from fieldwright.records.names import loose, suggest
from fieldwright.records.where import KeyPath


class MappingFile:
    """A pipeline file with a `map` step, or a file with just `fields`."""

    def __init__(self, file: StoredText, step: str | KeyPath | None, flow: str | None = None) -> None:
        """`step` is a label, or the place of the step's config."""
        self._file, self.name, self.text = file, file.name, file.text
        data, where = yamltext.load(self.text, self.name)
        self.path, self.label = (step, None) if isinstance(step, tuple) else _place(data, self.name, step, flow)
        for key in self.path:
            data, where = data[key], where / key
        self.where = where
        if "fields" not in data or not isinstance(data["fields"] or {}, dict):
            raise SetupError.at(where, "the mapping needs fields", "Write `fields: {}` there.")
        self.tree: Tree = sound_rules(data["fields"] or {}, where, "any")

    def add(self, new: list[Draft]) -> int:
        """Gives how many rules it added."""
        added: list[Draft] = []
        self._apply(list(self._additions(*self._fields(), new, added)))
        return len(added)

    def split(self) -> None:
        self._apply(list(self._splits(self._fields()[1])))

    def save(self) -> None:
        self._file.save(self._file.encoded(self.text))

    def _fields(self) -> tuple[Any, Any]:
        node = YAML(typ="safe", pure=True).compose(self.text)
        for key in self.path:
            node = node.value[key] if isinstance(key, int) else _entries(node).get(key, (None, None))[1]
        if (entry := _entries(node).get("fields")) is None or _is_alias(*entry):
            raise SetupError.at(self.where, "these fields come from a YAML anchor", "Change them where it stands.")
        return entry

    def _apply(self, edits: list[Edit]) -> None:
        text = spliced(self.text, edits)
        try:
            yamltext.load(text, self.name)
        except SetupError:
            remedy = "Write its fields one to a line, or copy the rules that `infer` prints without --into."
            raise SetupError.at(self.where, "the layout of this mapping cannot be changed safely", remedy) from None
        self.text = text

    def _additions(self, key: Any, node: Any, new: list[Draft], added: list[Draft]) -> Iterator[Edit]:
        entries, own = _entries(node), []
        for draft in new:
            if twin := _twin(entries, draft):
                yield from self._additions(*twin, draft.children or [], added)
            elif loose(draft.dest) not in map(loose, entries):
                own.append(draft)
        added += own
        if own:
            yield self._appended(key, node, own)

    def _appended(self, key: Any, node: Any, new: list[Draft]) -> Edit:
        starts_line = not self.text[self._line_start(key) : key.start_mark.index].strip()
        if _entries(node) and node.flow_style:
            end = _end(node.value[-1][1])
            return end, end, f", {drafts.flow(new)}"
        if _entries(node):
            end = self._line_end(_end(node))
            return end, end, _lines(new, node.value[0][0].start_mark.column)
        colon = self.text.index(":", key.end_mark.index) + 1
        end = max(colon, _end(node)) if node.value != "" else colon
        rest = self.text[end : self._line_end(end + 1)] if self.text[end : end + 1] != "\n" else ""
        if starts_line and rest.strip()[:1] in ("", "#"):
            return colon, end + len(rest), rest + _lines(new, key.start_mark.column + 2)
        return colon, end, f" {{{drafts.flow(new)}}}"

    def _splits(self, node: Any) -> Iterator[Edit]:
        entries = _entries(node)
        dotted = {name: entry for name, entry in entries.items() if drafts.splits(name, entries)}
        for name in entries.keys() - dotted.keys():
            for inner in () if _is_alias(*entries[name]) else ("fields", "items"):
                yield from self._splits(_entries(entries[name][1]).get(inner, (None, None))[1])
        if dotted and node.flow_style:
            ends = [_end(value) for _, value in entries.values()]
            every = [self._written(key, end) for (key, _), end in zip(entries.values(), ends, strict=True)]
            yield node.value[0][0].start_mark.index, ends[-1], drafts.flow(drafts.split(every))
        elif dotted:
            ends = [self._line_end(key.end_mark.index if _is_alias(key, v) else _end(v)) for key, v in dotted.values()]
            keys = [key for key, _ in dotted.values()]
            objects = {one.dest: one for one in drafts.split(list(map(self._written, keys, ends)))}
            for key, end in zip(keys, ends, strict=True):
                made = objects.pop(key.value.partition(".")[0], None)
                yield max(self._line_start(key) - 1, 0), end, _lines([made], key.start_mark.column) if made else ""

    def _written(self, key: Any, end: int) -> Draft:
        first, *more = self.text[self.text.index(":", key.end_mark.index) + 1 : end].split("\n")
        return Draft(key.value, written=[first, *(line.removeprefix(" " * key.start_mark.column) for line in more)])

    def _line_start(self, node: Any) -> int:
        return self.text.rfind("\n", 0, node.start_mark.index) + 1

    def _line_end(self, index: int) -> int:
        """The end of the line on which the text before `index` ends."""
        last = len(self.text[:index].rstrip())
        return len(self.text) if (found := self.text.find("\n", last)) < 0 else found


def _lines(new: list[Draft], column: int) -> str:
    return "".join(f"\n{line}" for line in drafts.block(new, " " * column))


def _entries(node: Any) -> dict[str, tuple[Any, Any]]:
    return {key.value: (key, value) for key, value in node.value} if isinstance(node, MappingNode) else {}


def _is_alias(key: Any, value: Any) -> bool:
    return bool(value.start_mark.index < key.start_mark.index)


def _end(node: Any) -> int:
    """Where a node's own text ends. The mark of a block stands after the comments that follow it."""
    if isinstance(node, ScalarNode) or node.flow_style or not node.value:
        return int(node.end_mark.index)
    if isinstance(node, SequenceNode):
        return max(map(_end, node.value))
    return max(max(key.end_mark.index, _end(value)) for key, value in node.value)


def _twin(entries: dict[str, tuple[Any, Any]], draft: Draft) -> tuple[Any, Any] | None:
    """The children of an existing rule that maps the same object or list."""
    for key, rule in entries.values() if draft.children else ():
        own = _entries(rule)
        if draft.nesting in own and not _is_alias(key, rule) and own.keys().isdisjoint(("code", "jsonata")):
            source, wanted = own["from"][1].value if "from" in own else None, draft.options.get("from")
            if loose(source) == loose(wanted) and (wanted is not None or key.value == draft.dest):
                return own[draft.nesting]
    return None


def _place(data: Any, name: str, step: str | None, flow: str | None) -> tuple[KeyPath, str | None]:
    """Where the config with `fields` stands, and its step's label."""
    if isinstance(data, dict) and "fields" in data:
        return (), None
    found: list[tuple[KeyPath, str]] = []
    for path, steps in step_lists(data, flow):
        unnamed = 0
        for n, one in enumerate(steps):
            if isinstance(one, dict) and one.get("type") == "map" and isinstance(one.get("config"), dict):
                unnamed += "name" not in one
                found.append(((*path, n, "config"), one.get("name", "map" if unnamed == 1 else f"map-{unnamed}")))
    labels = [label for _, label in found]
    chosen = [one for one in found if step in (None, one[1])]
    if len(chosen) > 1:
        raise Abort(f"{name} has several map steps: {', '.join(labels)}", "Choose one with --map, and --flow.")
    if not chosen:
        raise Abort(f"{name} has no map step{f' {step!r}' if step else ''}", suggest(step or "", labels))
    return chosen[0]


def step_lists(data: Any, flow: str | None = None) -> list[tuple[KeyPath, list[Any]]]:
    """The lists of steps in a document; none if it is no pipeline."""
    if not isinstance(data, dict):
        return []
    lists: list[tuple[KeyPath, Any]] = [(("steps",), data.get("steps"))]
    for n, one in enumerate(data["flows"] if isinstance(data.get("flows"), list) else ()):
        if isinstance(one, dict) and flow in (None, one.get("name")):
            lists.append((("flows", n, "steps"), one.get("steps")))
    return [
        (path, steps)
        for path, steps in lists
        if isinstance(steps, list) and any(isinstance(one, dict) and {"type", "config"} <= one.keys() for one in steps)
    ]
