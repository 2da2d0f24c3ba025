"""What names and sample values say about a field: which other it resembles, and how it converts."""

from __future__ import annotations

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from fieldwright.records.convert import converter
from fieldwright.records.errors import RecordError
from fieldwright.records.values import Record, as_text, show

SURE = 0.9
_SYNONYMS = {
    word: words[0]
    for words in map(
        str.split,
        (
            "no nr num number code ref reference",
            "zip postcode postalcode zipcode plz",
            "phone tel telephone",
            "email mail",
            "city town",
            "quantity qty",
            "description desc",
            "website url homepage",
        ),
    )
    for word in words
}
_YES, _NO = "y yes true t 1 ja j oui si sí wahr", "n no false f 0 nein nei nee nej non falsch"
_TRUTHS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_DAYS = ["d.M.yyyy", "d/M/yyyy", "M/d/yyyy", "d-M-yyyy", "M-d-yyyy", "yyyy/M/d", "yyyyMMdd", "d MMM yyyy"]
_WAYS: dict[str, list[Record]] = {
    "date": [{"format": day} for day in _DAYS],
    "datetime": [{"format": f"{day} {clock}"} for day in _DAYS for clock in ("H:mm", "H:mm:ss", "h:mm a")],
    **{kind: [{"locale": name} for name in ("en", "de", "fr", "de_CH")] for kind in ("integer", "number", "decimal")},
}


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).casefold()
    found = re.findall(r"[^\W_]+", re.sub(r"^x_|_ids?$", "", spaced))
    return (joined,) if (joined := "".join(found)) in _SYNONYMS else tuple(found)


def likeness(one: str, other: str) -> float:
    """From 0 to 1; below `SURE`, a person must judge."""
    own, theirs = words(one), words(other)
    if not own or not theirs:
        return float(one == other)
    if "".join(own) == "".join(theirs):
        return 1.0
    meant, their_meant = ({_SYNONYMS.get(word, word) for word in side} for side in (own, theirs))
    if meant == their_meant:
        return SURE
    if meant < their_meant or their_meant < meant:
        generic = meant & their_meant <= {"no", "id", "name", "date"}  # `Phone No` is a phone before it is a number
        return (0.5 if generic else 0.6) + 0.2 * len(meant & their_meant) / len(meant | their_meant)
    matcher = SequenceMatcher(None, "".join(own), "".join(theirs))
    return 0.85 * matcher.ratio() if matcher.quick_ratio() >= 0.8 and matcher.ratio() >= 0.8 else 0.0


def _truths(values: list[Any]) -> dict[str, bool] | None:
    """A value map, if all are words for yes and no."""
    texts = list(map(as_text, values))
    if all(text.casefold() in _TRUTHS for text in texts):
        return {text: _TRUTHS[text.casefold()] for text in texts}
    return None


def conversion(values: list[Any], kind: str) -> tuple[Record, str]:
    """The options that convert all these values, and a doubt. A format is given only if no other could be meant."""
    distinct = list({(type(value), value): value for value in values}.values())
    readings: list[tuple[Record, list[Any]]] = []
    refusal = ""
    ways: list[Record] = [{}, *_WAYS.get(kind, ())]
    for way in ways:
        convert = converter(kind, **way)
        try:
            readings.append((way, list(map(convert, distinct))))
        except RecordError as error:
            refusal = refusal or error.message
    if not readings and kind == "boolean" and (table := _truths(distinct)):
        return {"values": table}, ""
    if not readings:
        return {"type": kind}, refusal
    way, first = readings[0]
    for other, results in readings:
        if results != first:
            value = next(v for v, a, b in zip(distinct, first, results, strict=True) if a != b)
            choices = [f"{name} {option}" for one, _ in readings for name, option in one.items()]
            return {"type": kind}, f"{show(value)} can be read in several ways; set {' or '.join(choices or other)}"
    return {"type": kind, **way}, ""
