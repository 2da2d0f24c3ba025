"""Changes a mapping in its file's text, so that comments and layout stay as they are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from fieldwright.authoring import drafts, layout
from fieldwright.authoring.drafts import Draft
from fieldwright.authoring.layout import Entry, Node, column_of, line_end, line_start, starts_line
from fieldwright.authoring.locating import map_step
from fieldwright.authoring.splicing import Edit, spliced
from fieldwright.authoring.storing import StoredText
from fieldwright.authoring.trees import sound_rules
from fieldwright.mapping.tree import Tree
from fieldwright.records import yamltext
from fieldwright.records.errors import SetupError
from fieldwright.records.names import loose
from fieldwright.records.where import KeyPath


class MappingFile:
    """A pipeline file with a `map` step, or a file with just `fields`."""

    def __init__(self, file: StoredText, step: str | KeyPath | None, flow: str | None = None) -> None:
        """`step` is a label, or the place of the step's config."""
        self._file, self.name, self.text = file, file.name, file.text
        data, where = yamltext.load(self.text, self.name)
        self.path, self.label = (step, None) if isinstance(step, tuple) else map_step(data, self.name, step, flow)
        for key in self.path:
            data, where = data[key], where / key
        self.where = where
        if "fields" not in data or not isinstance(data["fields"] or {}, dict):
            raise SetupError.at(where, "the mapping needs fields", "Write `fields: {}` there.")
        self.tree: Tree = sound_rules(data["fields"] or {}, where, "any")

    def add(self, new: list[Draft]) -> int:
        """Gives how many rules it added."""
        added: list[Draft] = []
        self._apply(list(self._additions(self._fields(), new, added)))
        return len(added)

    def split(self) -> None:
        self._apply(list(self._splits(self._fields().value)))

    def save(self) -> None:
        self._file.save(self._file.encoded(self.text))

    def _fields(self) -> Entry:
        node = root = layout.parse(self.text)
        for key in self.path:
            node = root.meant_by(node.named[key].value) if key in node.named else Node(0, 0)
        if (entry := node.named.get("fields")) is None or entry.value.alias:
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

    def _additions(self, fields: Entry, new: list[Draft], added: list[Draft]) -> Iterator[Edit]:
        rules, own = fields.value.named, []
        for draft in new:
            if twin := _twin(rules.values(), draft):
                yield from self._additions(twin, draft.children or [], added)
            elif loose(draft.dest) not in map(loose, rules):
                own.append(draft)
        added += own
        if own:
            yield self._appended(fields, own)

    def _appended(self, fields: Entry, new: list[Draft]) -> Edit:
        text, node = self.text, fields.value
        if node.entries and node.flow:
            end = node.entries[-1].value.end
            return end, end, f", {drafts.flow(new)}"
        end = line_end(text, node.end)
        if node.entries:
            return end, end, _lines(new, column_of(text, node.entries[0].start))
        rest = text[node.end : end]
        if starts_line(text, fields.start) and rest.strip()[:1] in ("", "#"):
            return fields.opened, end, rest + _lines(new, column_of(text, fields.start) + 2)
        return fields.opened, node.end, f" {{{drafts.flow(new)}}}"

    def _splits(self, node: Node) -> Iterator[Edit]:
        text, rules = self.text, node.named
        dotted = [rule for name, rule in rules.items() if not node.is_list and drafts.splits(name, rules)]
        for rule in (rule for rule in rules.values() if rule not in dotted):
            for nesting in rule.value.named.keys() & {"fields", "items"}:
                yield from self._splits(rule.value.named[nesting].value)
        if dotted and node.flow and node.entries:
            every = [self._written(rule, rule.value.end) for rule in node.entries]
            yield node.entries[0].start, node.entries[-1].value.end, drafts.flow(drafts.split(every))
        elif dotted:
            ends = [line_end(text, rule.value.end) for rule in dotted]
            objects = {one.dest: one for one in drafts.split(list(map(self._written, dotted, ends)))}
            for rule, end in zip(dotted, ends, strict=True):
                made = objects.pop(rule.name.partition(".")[0], None)
                lines = _lines([made], column_of(text, rule.start)) if made else ""
                yield max(line_start(text, rule.start) - 1, 0), end, lines

    def _written(self, rule: Entry, end: int) -> Draft:
        first, *more = self.text[rule.opened : end].split("\n")
        indent = " " * column_of(self.text, rule.start)
        return Draft(rule.name, written=[first, *(line.removeprefix(indent) for line in more)])


def _lines(new: list[Draft], column: int) -> str:
    return "".join(f"\n{line}" for line in drafts.block(new, " " * column))


def _twin(rules: Iterable[Entry], draft: Draft) -> Entry | None:
    """The children of an existing rule that maps the same object or list, unless they are an alias."""
    for rule in rules if draft.children else ():
        own = rule.value.named
        if draft.nesting in own and not own[draft.nesting].value.alias and own.keys().isdisjoint(("code", "jsonata")):
            source, wanted = own["from"].value.text if "from" in own else None, draft.options.get("from")
            if loose(source) == loose(wanted) and (wanted is not None or rule.name == draft.dest):
                return own[draft.nesting]
    return None
