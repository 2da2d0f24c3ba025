"""Edits of a YAML text that touch only their own lines. Each is read back, and refused if it came out otherwise."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from ruamel.yaml.error import YAMLError

from fieldwright.authoring import layout, spelling
from fieldwright.authoring.layout import Entry, Node, column_of, line_end, line_start, next_token, starts_line
from fieldwright.authoring.spelling import inline, one_line
from fieldwright.records.errors import Abort
from fieldwright.records.where import KeyPath

Edit = tuple[int, int, str]  # from, to, and what goes between
_COMMENT = re.compile(r"\s+#.*")


def at(data: Any, path: KeyPath) -> Any:
    """Raises `LookupError` or `TypeError` where there is nothing."""
    for key in path:
        data = data[key]
    return data


def same(one: Any, other: Any) -> bool:
    """Python takes 1 for true, and a file does not."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[name], other[name]) for name in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def spliced(text: str, edits: list[Edit]) -> str:
    for start, end, new in sorted(edits, key=lambda edit: edit[0])[::-1]:
        text = text[:start] + new + text[end:]
    return text


class Document:
    """Valid YAML with `\\n` line ends. Its methods raise `Abort`, and then leave `text` as it was."""

    def __init__(self, text: str) -> None:
        self.text, self._root = text, layout.parse(text)

    def update(self, path: KeyPath, old: Any, new: Any) -> None:
        """Makes `new` of the value `old`, changing only the entries that differ."""
        if same(old, new):
            return
        node = self._entry(path)[1].value if path else self._root
        if not self._changes_by_entry(path, node, old, new):
            self.replace(path, new)
        elif isinstance(new, dict):
            self._update_mapping(path, node, old, new)
        else:
            self._update_list(path, old, new)

    def _changes_by_entry(self, path: KeyPath, node: Node, old: Any, new: Any) -> bool:
        if not (node.entries and new and type(old) is type(new)):
            return False
        # Code of several lines is unreadable between braces.
        if node.flow and path and not self._entry(path)[0].flow and spelling.has_block_text(new):
            return "\n" in self.text[node.start : node.end] or any(one.anchor for one in node.walk())
        return True

    def _update_mapping(self, path: KeyPath, node: Node, old: dict[str, Any], new: dict[str, Any]) -> None:
        own = {entry.name for entry in node.entries or ()}
        gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
        if len(gone) == len(added) == 1:
            self.rename((*path, gone[0]), added[0])
            self.update((*path, added.pop()), old[gone.pop()], new[next(name for name in new if name not in old)])
        for name in (name for name in new if name in old and not same(old[name], new[name])):
            if name in own:
                self.update((*path, name), old[name], new[name])
            else:  # it is merged in, so this one overrides it
                added.append(name)
        if added:
            self.insert(path, [(name, new[name]) for name in added])
        for name in gone:
            self.remove((*path, name))

    def _update_list(self, path: KeyPath, old: list[Any], new: list[Any]) -> None:
        while old and new and same(old[-1], new[-1]):
            old, new = old[:-1], new[:-1]
        first = next((n for n, pair in enumerate(zip(old, new, strict=False)) if not same(*pair)), None)
        first = min(len(old), len(new)) if first is None else first
        if (
            len(old) == len(new)
            and first + 1 < len(old)
            and same(old[first:], new[first:][::-1])
            and len(old) < first + 3
        ):
            return self.swap(path, first)
        shared = min(len(old), len(new))
        for n in range(first, shared):
            self.update((*path, n), old[n], new[n])
        if new[shared:]:
            self.insert(path, [(None, value) for value in new[shared:]], shared)
        for _ in old[shared:]:
            self.remove((*path, shared))

    def replace(self, path: KeyPath, value: Any) -> None:
        holder, entry = self._entry(path)
        self._apply(self._replacements(holder, entry, value), path[:-1], lambda data: data.__setitem__(path[-1], value))

    def insert(self, path: KeyPath, pairs: list[tuple[Any, Any]], place: int | None = None) -> None:
        """Adds entries to a mapping or, with None for their keys, to a list; by default at the end."""
        node = self._entry(path)[1].value if path else self._root
        if node.alias:
            raise _borrowed(node.anchor)
        is_list = pairs[0][0] is None
        if not node.entries:
            return self.replace(path, [value for _, value in pairs] if is_list else dict(pairs))
        place = len(node.entries) if place is None else place

        def expect(data: Any) -> None:
            if is_list:
                data[place:place] = [value for _, value in pairs]
            else:
                data.update(pairs)

        self._apply(self._insertions(node, pairs, place), path, expect)

    def remove(self, path: KeyPath) -> None:
        holder, entry = self._entry(path)
        edits = self._cut_from_flow(holder, entry) if holder.flow else self._cut_from_block(path, holder, entry)
        self._apply(iter([edits]), path[:-1], lambda data: data.pop(path[-1]))

    def rename(self, path: KeyPath, name: str) -> None:
        key = self._entry(path)[1].key
        assert key is not None
        edits = [(key.start, key.end, inline(name))]
        self._apply(iter([edits]), path[:-1], lambda data: data.__setitem__(name, data.pop(path[-1])))

    def swap(self, path: KeyPath, place: int) -> None:
        """An entry changes places with the next. Comments above and beside each go with it."""
        node = self._entry(path)[1].value
        if node.alias:
            raise _borrowed(node.anchor)
        one, other = (node.entries or [])[place : place + 2]
        whole = not node.flow and starts_line(self.text, one.start)
        (a, b), (c, d) = (
            (self._with_comments(entry) if whole else entry.start, self._end(node, entry)) for entry in (one, other)
        )
        edits = [(a, b, self.text[c:d]), (c, d, self.text[a:b])]
        self._apply(iter([edits]), path, lambda data: node.is_list and data.insert(place, data.pop(place + 1)))

    def names(self, path: KeyPath) -> list[Any]:
        """The keys or positions that are written there, in order."""
        return [entry.name for entry in self._entry(path)[1].value.entries or ()]

    def comment(self, path: KeyPath) -> str:
        """What follows the `#` on the entry's first line."""
        with suppress(Abort):
            start, end = self._comment(*self._entry(path))
            return self.text[start:end].strip().removeprefix("#").strip()
        return ""

    def set_comment(self, path: KeyPath, text: str) -> None:
        holder, entry = self._entry(path)
        if not holder.flow:
            new = f"  # {one_line(text)}" if text else ""
            self._apply(iter([[(*self._comment(holder, entry), new)]]), (), lambda data: None)

    def anchor_around(self, path: KeyPath) -> str | None:
        """The anchor through which other places share this entry."""
        node, found = self._root, None
        for key in path:
            if (place := node.place(key)) is None or node.entries is None:
                break
            node = node.entries[place].value
            found = node.anchor or found
        return found

    def _entry(self, path: KeyPath) -> tuple[Node, Entry]:
        holder = node = self._root
        for key in path:
            if (place := node.place(key)) is None or node.entries is None:
                merged = (one.anchor for e in node.entries or () if e.name == "<<" for one in e.value.walk())
                if anchor := node.anchor if node.alias else next(filter(None, merged), None):
                    raise _borrowed(anchor)
                raise Abort(f"the file has no {'.'.join(map(str, path))}", "Load the page again.")
            holder, entry = node, node.entries[place]
            node = entry.value
        return holder, entry

    def _apply(self, ways: Iterator[list[Edit]], path: KeyPath, change: Callable[[Any], object]) -> None:
        """Takes the first way that reads back as the data would be after `change` at `path`."""
        expected = self._root.plain()
        change(at(expected, path))
        for edits in ways:
            with suppress(YAMLError):
                root = layout.parse(text := spliced(self.text, edits))
                if same(root.plain(), expected):
                    _require_anchors(root)
                    self.text, self._root = text, root
                    return
        raise Abort("this part of the file is laid out in a way that cannot be changed safely", "Edit it by hand.")

    def _replacements(self, holder: Node, entry: Entry, value: Any) -> Iterator[list[Edit]]:
        node = entry.value
        anchor = f" &{node.anchor}" if node.anchor and not node.alias else ""
        if holder.flow:
            lead = "" if node.start < node.end else " " if self.text[entry.opened - 1] == ":" else ": "
            yield [(node.start, node.end, lead + f"{anchor} {inline(value)}".lstrip())]
            return
        column, end = column_of(self.text, entry.start), self._end(holder, entry)
        comment = self.text[slice(*self._comment(holder, entry))]
        lines = self.text[entry.opened : end].split("\n")[1:] if node.style in ("|", ">") else []
        indent = next((len(line) - len(line.lstrip()) - column for line in lines if line.strip()), 2)
        head, below = spelling.after_colon(value, column, entry.name, indent)
        if holder.is_list and not (head or anchor or comment):
            head, below = f" {below[0].lstrip()}", below[1:]
        gap = self.text[entry.opened : node.start]
        lead = gap[1:] if gap and not gap.strip(" ") and head else ""  # keeps values that are lined up
        yield [(entry.opened, end, "\n".join([lead + anchor + head + comment, *below]))]
        yield [(entry.opened, end, f"{anchor} {inline(value)}{comment}")]  # a block would take in the comments below

    def _insertions(self, node: Node, pairs: list[tuple[Any, Any]], place: int) -> Iterator[list[Edit]]:
        entries = node.entries or []
        flat = [inline(value) if key is None else f"{inline(key)}: {inline(value)}" for key, value in pairs]
        near = entries[max(place - 1, 0)]
        if node.flow:
            text = ", ".join(flat)
            yield [(near.value.end, near.value.end, f", {text}") if place else (near.start, near.start, f"{text}, ")]
            return
        column = column_of(self.text, near.start)
        roomy = [line for key, value in pairs for line in spelling.entry(key, value, column)]
        for lines in (roomy, [f"{' ' * column}{'- ' * node.is_list}{line}" for line in flat]):
            if place:
                yield [(end := self._end(node, near), end, "\n" + "\n".join(lines))]
            else:
                start = self._with_comments(near) if starts_line(self.text, near.start) else near.start
                yield [(start, start, "\n".join(lines)[column:] + "\n" + " " * column)]

    def _cut_from_block(self, path: KeyPath, holder: Node, entry: Entry) -> list[Edit]:
        end, entries = self._end(holder, entry), holder.entries or []
        empty = "[]" if holder.is_list else "{}"
        if starts_line(self.text, entry.start):
            cut = (max(line_start(self.text, entry.start) - 1, 0), end, "")
            if len(entries) > 1:
                return [cut]
            opened = self._entry(path[:-1])[1].opened
            opened = self.text.index(holder.anchor, holder.start) + len(holder.anchor) if holder.anchor else opened
            return [(opened, opened, f" {empty}"), cut]
        if len(entries) == 1:
            return [(entry.start, end, empty)]
        return [
            (entry.start - 1, end, "")
            if self.text[end : entries[1].start].strip()
            else (entry.start, entries[1].start, "")
        ]

    def _cut_from_flow(self, holder: Node, entry: Entry) -> list[Edit]:
        text, entries, start, end = self.text, holder.entries or [], entry.start, entry.value.end
        commas: list[Edit] = []
        if text[after := next_token(text, end)] == ",":
            if text[end:after].strip():
                commas = [(after, after + 1, "")]
            else:
                end = len(text) - len(text[after + 1 :].lstrip(" "))
        elif place := entries.index(entry):
            before = next_token(text, entries[place - 1].value.end)
            if text[before + 1 : start].strip(" "):
                commas = [(before, before + 1, "")]
            else:
                start = before
        rest = text[end : line_end(text, end)].strip()
        if starts_line(self.text, start) and rest[:1] in ("", "#"):
            start, end = line_start(text, start) - 1, line_end(text, end)
        return [(start, end, " " if text[end] == "#" else ""), *commas]

    def _comment(self, holder: Node, entry: Entry) -> tuple[int, int]:
        node = entry.value
        below = node.style in ("|", ">") or (node.entries is not None and not node.flow)
        start = entry.opened if below else node.end
        end = line_end(self.text, start)
        compact = below and bool(node.entries) and (node.entries or [])[0].start < end
        found = None if holder.flow or compact else _COMMENT.search(self.text, start, end)
        return found.start() if found else end, end

    def _end(self, holder: Node, entry: Entry) -> int:
        return entry.value.end if holder.flow else line_end(self.text, entry.value.end)

    def _with_comments(self, entry: Entry) -> int:
        start, column = entry.start, column_of(self.text, entry.start)
        while (above := line_start(self.text, start - column - 1)) < start - column and start > column:
            if not self.text.startswith(" " * column + "#", above):
                break
            start = above + column
        return start


def _borrowed(anchor: str | None) -> Abort:
    return Abort(f"this comes from the YAML anchor &{anchor}", "Change it in the file, where that anchor stands.")


def _require_anchors(root: Node) -> None:
    known = set()
    for node in root.walk():
        if node.alias and node.anchor not in known:
            message = f"a later part of the file refers to this one, as *{node.anchor}"
            raise Abort(message, "Change that part first.")
        known.add(node.anchor)
