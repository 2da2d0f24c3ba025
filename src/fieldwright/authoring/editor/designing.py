"""Suggests the rules for a table that does not exist yet: plain column names, the evident types, and a key."""

from __future__ import annotations

from fieldwright.authoring.drafts import Draft
from fieldwright.authoring.evidence import conversion, words
from fieldwright.authoring.shapes import Shape
from fieldwright.authoring.suggesting import KEY_WORDS, Column, columns_of

# Digits alone prove nothing: a postcode or an article number must stay text.
_AMOUNTS = {
    *[
        "amount",
        "balance",
        "cost",
        "credit",
        "discount",
        "fee",
        "limit",
        "price",
        "qty",
        "quantity",
        "rate",
        "stock",
        "total",
        "weight",
    ]
}


def new_table(source: Shape) -> list[Draft]:
    made: dict[str, tuple[Draft, Column]] = {}
    for column in columns_of(source):
        own = [word for name in column.path for word in words(f"{name} ")]
        name = stem = "_".join(own) or "column"
        while name in made:
            name = f"{stem}_{len(made) + 1}"
        made[name] = _typed(Draft(name, dict(column.options)), column, own), column
    distinct = [draft for draft, column in made.values() if is_distinct(column) and "type" not in draft.options]
    named = [draft for draft in distinct if KEY_WORDS.intersection(draft.dest.split("_"))]
    for draft in (named or distinct)[:1]:
        draft.options["key"] = True
        draft.comment = "" if named else "check: it is the key only because it is distinct in the sample"
    return [draft for draft, _ in made.values()]


def is_distinct(column: Column) -> bool:
    return "optional" not in column.options and 0 < len(set(column.texts)) == len(column.shape.values)


def _typed(draft: Draft, column: Column, own: list[str]) -> Draft:
    values = column.shape.filled
    if not values or column.shape.types - {"null"} != {"string"}:
        return draft
    kinds = ["decimal"] if _AMOUNTS.intersection(own) and KEY_WORDS.isdisjoint(own) else []
    kinds += [] if any(value.isdecimal() for value in values) else ["date", "datetime"]
    for kind in kinds:
        options, doubt = conversion(values, kind)
        if not doubt:
            draft.options |= options
            break
        if "several ways" in doubt:
            draft.comment = f"check: kept as text, since as a {kind} {doubt}"
            break
    return draft
