"""Values, times and differences as the pages word them. All of it is plain text, which the templates escape."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import Any

from fieldwright.engine.exports import field_changes, key_text
from fieldwright.records.values import as_text, show

LONGEST = 1000  # characters of one value
_CONTEXT = 60  # characters that are kept on either side of a difference


def text(value: Any) -> str:
    whole = show(value, LONGEST) if isinstance(value, dict | list | tuple | bytes) else as_text(value)
    return whole if len(whole) <= LONGEST else f"{whole[:LONGEST]}… ({len(whole):,} characters)"


def difference(value: Any, other: Any) -> tuple[str, str, str] | None:
    """Where two texts are mostly alike: what comes before the part of `value` that differs, that part, and the rest."""
    if not (isinstance(value, str) and isinstance(other, str)):
        return None
    head = _alike(value, other)
    tail = _alike(value[head:][::-1], other[head:][::-1])
    if 2 * (head + tail) < max(len(value), len(other), 6) and value.strip() != other.strip():
        return None
    before, after = value[:head], value[len(value) - tail :]
    before = "…" + before[-_CONTEXT:] if head > 2 * _CONTEXT else before
    after = after[:_CONTEXT] + "…" if tail > 2 * _CONTEXT else after
    return before, "".join(map(_visible, text(value[head : len(value) - tail]))), after


def _visible(character: str) -> str:
    """Two texts may differ only in a line ending or a no-break space."""
    return character if character.isprintable() else repr(character)[1:-1]


def _alike(one: str, other: str) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


FILTERS: dict[str, Callable[..., Any]] = {
    "number": "{:,}".format,
    "counted": counted,
    "text": text,
    "difference": difference,
    "duration": duration,
    "utc": lambda moment: f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M:%S} UTC",
    "key_text": lambda key: text(key_text(key)),
    "field_changes": lambda fields, only="": list(field_changes({only: fields[only]} if only else fields)),
}
