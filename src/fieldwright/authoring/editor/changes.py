"""The edits that an editor can make, each as a change to the text of one version of a file."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from itertools import pairwise
from typing import Any

from fieldwright.authoring.editor.mapping import DOUBT
from fieldwright.authoring.editor.opened import Opened
from fieldwright.authoring.editor.places import mapping_at
from fieldwright.authoring.editor.rows import Row, long_form, rows_of
from fieldwright.authoring.editor.secrecy import EnvFile
from fieldwright.records.errors import Abort
from fieldwright.records.settings import listed
from fieldwright.records.values import Record
from fieldwright.records.where import KeyPath


def short_form(rule: Record) -> Any:
    return rule["from"] if list(rule) == ["from"] and isinstance(rule["from"], str) and rule["from"] else rule


class Changes:
    """Its methods give the place of what they made or moved."""

    def __init__(self, opened: Opened) -> None:
        self._opened, self.document = opened, copy(opened.document)
        self.env = EnvFile(opened.folder, opened.environ)

    def _rows(self, step: KeyPath) -> dict[KeyPath, Row]:
        fields = mapping_at(self._opened.step(step), "config").get("fields")
        return {row.path: row for row in rows_of(fields, (*step, "config", "fields"))}

    def _row(self, step: KeyPath, path: KeyPath) -> Row:
        if (row := self._rows(step).get(path)) is None:
            raise Abort("there is no such row", "Load the page again.")
        return row

    def _put(self, path: KeyPath, value: Any) -> None:
        """Sets a value, and makes the mappings on the way to it."""
        holder: Any = self._opened.data
        for end, key in enumerate(path):
            if not isinstance(holder, list) and not (isinstance(holder, dict) and key in holder):
                for name in reversed(path[end + 1 :]):
                    value = {name: value}
                return self.document.update(path[:end], holder, {**(holder or {}), key: value})
            holder = holder[key]  # type: ignore[index]
        self.document.update(path, holder, value)

    def save_row(
        self, step: KeyPath, row: KeyPath, dest: Sequence[str], rule: Record, lists: Sequence[str] = ()
    ) -> KeyPath:
        """`dest` is the destination's name, after those of any objects around it; `lists` are the lists among them."""
        old = self._row(step, self.confirm_row(step, row))
        new = self._opened.veil.restored(row, rule, old.rule)
        new = new if isinstance(old.given, dict) else short_form(new)
        if old.dest is None or list(dest) == [old.dest]:
            self.document.update(row, old.given, new)
            return row
        container = row[: -2 if isinstance(row[-1], int) else -1]
        siblings = self._opened.value(container)
        if len(dest) == 1 and dest[0] not in siblings and (row[-1] == old.dest or len(siblings[old.dest]) == 1):
            self.document.update(row, old.given, new)
            self.document.rename((*container, old.dest), dest[0])
            return (*container, dest[0], *row[len(container) + 1 :])
        made = self._add(container, dest, new, lists)
        self.remove_row(step, row)
        return made

    def add_row(
        self, step: KeyPath, parent: KeyPath | None, dest: Sequence[str], rule: Record, lists: Sequence[str] = ()
    ) -> KeyPath:
        container = self._row(step, parent).container if parent else (*step, "config", "fields")
        if container is None or self._opened.step(step).get("type") != "map":
            raise Abort("only an object, a list of objects or a lookup that creates has rows below it")
        return self._add(container, dest, short_form(self._opened.veil.restored((*container, ""), rule, None)), lists)

    def _add(self, container: KeyPath, dest: Sequence[str], rule: Any, lists: Sequence[str]) -> KeyPath:
        if not all(name.strip() for name in dest or [""]):
            raise Abort("the row needs a destination", "Choose a field, or type its name.")
        name, path = dest[0], (*container, dest[0])
        try:
            old = self._opened.value(path)
        except Abort:
            old = None
        inner = (
            next((one for one in ("fields", "items") if one in long_form(old)), None) if isinstance(old, dict) else None
        )
        if dest[1:] and inner:
            return self._add((*path, inner), dest[1:], rule, lists)
        below: KeyPath = ()
        for outer, own in reversed(list(pairwise(dest))):
            nesting = "items" if outer in lists else "fields"
            rule, below = {nesting: {own: rule}}, (nesting, own, *below)
        if old is None:
            self._put(path, rule)
            return (*container, name, *below)
        comment = self.document.comment(path)
        self._put(path, [*listed(old), rule])  # a second rule for one destination
        if comment.startswith(DOUBT) and not isinstance(old, list):
            self.document.set_comment(path, "")
            self.document.set_comment((*path, 0), comment)
        return (*path, len(listed(old)), *below)

    def remove_row(self, step: KeyPath, row: KeyPath) -> None:
        if self._row(step, row).dest is None:
            raise Abort("a list needs a rule for its elements", "Change or remove the list's own row.")
        alone = isinstance(row[-1], int) and len(self._opened.value(row[:-1])) == 1
        self.document.remove(row[:-1] if alone else row)

    def move_row(self, step: KeyPath, row: KeyPath, by: int) -> KeyPath:
        self._row(step, row)
        if isinstance(row[-1], int) and 0 <= row[-1] + by < len(self._opened.value(row[:-1])):
            return self._move(row, by)
        own = row[:-1] if isinstance(row[-1], int) else row
        self._move(own, by)
        return row

    def _move(self, path: KeyPath, by: int) -> KeyPath:
        names = self.document.names(path[:-1])
        if path[-1] not in names:
            raise Abort("this comes from a YAML anchor", "Move it in the file, where that anchor stands.")
        place = names.index(path[-1])
        if by not in (-1, 1) or not 0 <= place + by < len(names):
            return path
        self.document.swap(path[:-1], min(place, place + by))
        return (*path[:-1], place + by)

    def confirm_row(self, step: KeyPath, row: KeyPath) -> KeyPath:
        """Takes the doubt off a suggested row."""
        if self.document.comment(self._row(step, row).path).startswith(DOUBT):
            self.document.set_comment(row, "")
        return row

    def save_step(self, step: KeyPath, settings: Record) -> KeyPath:
        old = self._opened.step(step)
        self.document.update(step, old, self._taken(step, settings, old, self._opened.labels(step[:-1])[int(step[-1])]))
        return step

    def add_step(self, step: KeyPath, settings: Record) -> KeyPath:
        """`step` is the place that it will have."""
        steps, kind = self._opened.steps(step[:-1]), str(settings.get("type"))
        if step[:-1] not in self._opened.lists or step[-1] not in range(len(steps) + 1):
            raise Abort("there is no such place for a step", "Load the page again.")
        labels, new = self._opened.labels(step[:-1]), self._taken(step, settings, None, kind)
        # History knows an unnamed step by its rank among those of its type, which must not shift.
        if "name" not in new and any(
            isinstance(one, dict) and one.get("type") == kind for one in steps[int(step[-1]) :]
        ):
            new = {"name": next(name for n in range(2, len(labels) + 3) if (name := f"{kind}_{n}") not in labels)} | new
        self.document.insert(step[:-1], [(None, new)], int(step[-1]))
        return step

    def remove_step(self, step: KeyPath) -> None:
        self._opened.step(step)
        if len(self._opened.steps(step[:-1])) == 1:
            raise Abort("a pipeline needs at least one step", "Add another first.")
        self.document.remove(step)

    def move_step(self, step: KeyPath, by: int) -> KeyPath:
        self._opened.step(step)
        return self._move(step, by)

    def save_connector(self, name: str, settings: Record, new: bool = False) -> KeyPath:
        if not name.strip() or new == (name in self._opened.connectors):
            raise Abort(f"there is a connector {name!r} already" if name and new else "the connector needs a name")
        path = self._opened.connectors.get(name, ("connectors", name))
        self._put(path, self._taken(path, settings, None if new else self._opened.value(path), name))
        return path

    def remove_connector(self, name: str) -> None:
        self.document.remove(self._opened.connectors.get(name, ("connectors", name)))

    def save_trigger(self, place: int, settings: Record) -> KeyPath:
        """The place after the last adds one."""
        old, path = self._opened.triggers, ("triggers", place)
        if place not in range(len(old) + 1):
            raise Abort("there is no such trigger", "Load the page again.")
        new = self._taken(path, settings, old[place] if old[place:] else None, str(settings.get("path", "trigger")))
        self._put(("triggers",), [*old[:place], new, *old[place + 1 :]])
        return path

    def remove_trigger(self, place: int) -> None:
        self.document.remove(("triggers",) if (place, len(self._opened.triggers)) == (0, 1) else ("triggers", place))

    def declare(self, step: KeyPath, side: str, schema: Any) -> KeyPath:
        """Sets a mapping's source or destination schema. With None, it follows the neighbouring step again."""
        config = mapping_at(self._opened.step(step), "config")
        if schema is not None and side in config:
            self.document.replace((*step, "config", side), schema)
        elif schema is not None:
            self._put((*step, "config", side), schema)
        elif side in config:
            self.document.remove((*step, "config", side))
        return step

    def _taken(self, path: KeyPath, given: Record, old: Any, owner: str) -> Record:
        new: Record = self.env.put_away(path, self._opened.veil.restored(path, given, old), old, owner)
        if self.env.variables:
            self._put(("variables",), mapping_at(self._opened.data, "variables") | self.env.variables)
        return new
