"""Rules that are yet to be written down: those that copy a sample, and their YAML."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from fieldwright.authoring.shapes import Shape
from fieldwright.authoring.spelling import inline, one_line
from fieldwright.records.names import loose
from fieldwright.records.paths import Path
from fieldwright.records.values import Record, is_bookkeeping

DEEPEST = 6  # levels of rules; what lies deeper is copied whole


@dataclass
class Draft:
    dest: str
    options: Record = field(default_factory=dict)
    nesting: str = "fields"  # or items
    children: list[Draft] | None = None
    comment: str = ""
    written: list[str] | None = None  # a rule as its author typed it, from after the key's colon


def copying(shape: Shape, mapped: Collection[Path] = (), depth: int = 0) -> list[Draft]:
    """Rules that reproduce records of this shape, but for the paths that are `mapped` already."""
    drafts, namesakes = [], Counter(map(loose, shape.fields))
    for name, member in shape.fields.items():
        rests = below(mapped, name)
        if is_bookkeeping(name) or rests == {()}:
            continue
        draft = Draft(name, _source(name, member.always, namesakes))
        inner = member.item if member.types == {"array"} else member
        # A null list, or a list with gaps, would come out changed from a rule that maps its items.
        is_object = inner is not None and inner.types - ({"null"} if inner is member else set()) == {"object"}
        if inner and is_object and inner.fields and depth < DEEPEST and "from" in draft.options:
            draft.nesting = "fields" if inner is member else "items"
            draft.children = copying(inner, rests - {()}, depth + 1)
        elif inner and inner is not member and inner.types and "from" in draft.options:
            draft.options["each"] = "."
        if draft.children or not rests:
            drafts.append(draft)
    return drafts


def below(mapped: Collection[Path], name: str) -> set[Path]:
    """What is left of the paths that go through the field `name`."""
    wanted = loose(name)
    return {p[end:] for p in mapped for end in range(1, len(p) + 1) if loose(".".join(p[:end])) == wanted}


def _source(name: str, always: bool, namesakes: Counter[str]) -> Record:
    """The options by which a rule reads this field."""
    if always:
        return {"from": path_to(name)}
    # Where the field is missing, a path would fall back on its namesake: `ID` on `id`, `a.b` on the object `a`.
    if namesakes[loose(name)] > 1 or any(namesakes[loose(name[:n])] for n, c in enumerate(name) if c == "."):
        return {"jsonata": f"$lookup($, {json.dumps(name, ensure_ascii=False)})"}
    return {"from": path_to(name), "optional": True}


def path_to(name: str) -> str:
    return f"$[{json.dumps(name, ensure_ascii=False)}]" if name in ("", ".") or name.startswith("$") else name


def split(drafts: list[Draft]) -> list[Draft]:
    """Turns the destinations `a.b` and `a.c` into an object `a`, unless `a` is taken."""
    made: list[Draft] = []
    objects: dict[str, list[Draft]] = {}
    taken = {draft.dest for draft in drafts}
    for draft in drafts:
        if not splits(draft.dest, taken):
            made.append(draft)
            continue
        outer, _, draft.dest = draft.dest.partition(".")
        if outer not in objects:
            made.append(Draft(outer, children=objects.setdefault(outer, [])))
        objects[outer].append(draft)
    for draft in made:
        draft.children = draft.children and split(draft.children)
    return made


def splits(dest: str, taken: Collection[str]) -> bool:
    parts = dest.split(".")
    return len(parts) > 1 and all(part and part == part.strip() for part in parts) and parts[0] not in taken


def block(drafts: list[Draft], indent: str) -> Iterator[str]:
    for draft in drafts:
        head, comment = f"{indent}{inline(draft.dest)}:", f"  # {one_line(draft.comment)}" if draft.comment else ""
        if draft.written is not None:
            yield head + draft.written[0]
            yield from (indent + line if line.strip() else line for line in draft.written[1:])
        elif draft.children:
            yield head + comment
            yield from (f"{indent}  {name}: {inline(value)}" for name, value in draft.options.items())
            yield f"{indent}  {draft.nesting}:"
            yield from block(draft.children, indent + "    ")
        else:
            yield f"{head} {_rule(draft)}{comment}"


def flow(drafts: list[Draft]) -> str:
    """The entries of a mapping in braces."""
    return ", ".join(f"{inline(draft.dest)}: {_rule(draft)}" for draft in drafts)


def as_data(draft: Draft) -> Any:
    if draft.children:
        return draft.options | {draft.nesting: {child.dest: as_data(child) for child in draft.children}}
    return draft.options["from"] if list(draft.options) == ["from"] else draft.options


def _rule(draft: Draft) -> str:
    if draft.written is not None:
        return "\n".join(draft.written).strip()
    if not draft.children:
        return inline(as_data(draft))
    options = "".join(f"{name}: {inline(value)}, " for name, value in draft.options.items())
    return f"{{{options}{draft.nesting}: {{{flow(draft.children)}}}}}"
