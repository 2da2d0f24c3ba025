"""Locales and time zones by name, and numbers as a locale writes them."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

SPACES = " \xa0\u202f\u2009"
_APOSTROPHES = "'\u2019"
_NEGATIVE = re.compile(r"(.+)-|\((.+)\)")  # as SAP and as accountants write it
_OFFSET = re.compile(r"(?:UTC|GMT)?([-+])([01]?[0-9]|2[0-3])(?::?([0-5][0-9]))?", re.IGNORECASE)


@lru_cache(maxsize=64)
def find_locale(name: str) -> Locale:
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(name.replace("-", "_"))
    except (UnknownLocaleError, ValueError, OSError):
        raise ValueError(f"there is no locale {name!r}; write one like de_DE, en_US or fr_CH") from None


@lru_cache(maxsize=256)
def find_zone(name: str) -> tzinfo:
    """The zone for an IANA name, `UTC`, `Z` or an offset."""
    if name.upper() in ("UTC", "Z", "GMT"):
        return UTC
    if offset := _OFFSET.fullmatch(name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"there is no timezone {name!r}; write one like Europe/Oslo, UTC or +02:00") from None


def in_zone(local: datetime, zone: tzinfo) -> datetime:
    """A wall-clock time as an instant. Raises `ValueError` where the clocks skip it or show it twice."""
    first = local.replace(tzinfo=zone, fold=0)
    before, after = first.utcoffset() or timedelta(), first.replace(fold=1).utcoffset() or timedelta()
    if before < after:
        raise ValueError(f"that time does not exist in the timezone {zone}, as the clocks go forward")
    if before > after:
        raise ValueError(f"that time is ambiguous in the timezone {zone}, as the clocks go back")
    return first


def number_reader(name: str) -> Callable[[str], str | None]:
    """Turns a number as the locale writes it into a plain one. Gives `None` for other text, or a misplaced group."""
    locale = find_locale(name)
    symbols = locale.number_symbols["latn"]
    point, marks = symbols["decimal"], symbols["group"] + symbols.get("currencyGroup", "")
    for family in (SPACES, _APOSTROPHES):
        if any(mark in family for mark in marks):
            marks += family
    last, earlier = locale.decimal_formats[None].grouping
    mark = f"[{re.escape(marks)}]"
    grouped = f"[1-9][0-9]{{0,{earlier - 1}}}(?:{mark}[0-9]{{{earlier}}})*{mark}[0-9]{{{last}}}"
    point_and_digits = f"{re.escape(point)}[0-9]+"
    match = re.compile(f"[-+\u2212]?(?:(?:[0-9]+|{grouped})(?:{point_and_digits})?|{point_and_digits})").fullmatch
    plain = str.maketrans({**dict.fromkeys(marks), point: ".", "\u2212": "-"})

    def read(text: str) -> str | None:
        if match(text):
            return text.translate(plain)
        negative = _NEGATIVE.fullmatch(text)
        return text.translate(plain) if negative and match(text := f"-{negative[1] or negative[2]}") else None

    return read
