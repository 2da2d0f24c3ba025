"""JSONPath (RFC 9535). A path to a single value becomes an ordinary one, which is many times quicker."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

from fieldwright.records.errors import RecordError, SetupError
from fieldwright.records.paths import Path
from fieldwright.records.where import Where

# Names after a dot may also hold a hyphen or be digits, as people write them, though the standard says no.
_STEP = re.compile(r"""\.([\w-]+)|\[\s*(?:'([^'\\]*)'|"([^"\\]*)"|(0|-?[1-9][0-9]*))\s*\]""")
_SINGULAR = re.compile(rf"\$(?:{_STEP.pattern})*")


def _comparable(value: object) -> object:
    """In a filter, the decimal 19.99 equals the literal 19.99, and a date its ISO text."""
    if isinstance(value, float) and math.isfinite(value):
        return Decimal(repr(value))
    return value.isoformat() if isinstance(value, date) else value


def compile_path(text: str, where: Where) -> Path | Callable[[Any], Any]:
    """A `Path` if it names one value, else a function that gives the list of matches."""
    if _SINGULAR.fullmatch(text):
        return tuple("".join(step) for step in _STEP.findall(text))
    import jsonpath

    class Environment(jsonpath.JSONPathEnvironment):
        def compare(self, left: object, operator: str, right: object) -> bool:
            return super().compare(_comparable(left), operator, _comparable(right))

    try:
        query = Environment(strict=True).compile(text)
    except (jsonpath.JSONPathError, RecursionError, ValueError, OverflowError) as error:  # as for $[1e999]
        cause = error.args[0] if error.args else error
        remedy = "Put a name with spaces or symbols in brackets, as in $['Order No']."
        raise SetupError.at(where, f"{text!r} is not valid JSONPath: {cause}", remedy) from None
    if isinstance(query, jsonpath.JSONPath) and query.singular_query():
        selectors: list[Any] = [segment.selectors[0] for segment in query.segments]
        return tuple(selector.name if hasattr(selector, "name") else str(selector.index) for selector in selectors)

    def matches(value: Any) -> list[Any]:
        if not isinstance(value, dict | list | tuple):  # the library would parse text as JSON
            return []
        try:
            return query.findall(value)
        except (jsonpath.JSONPathError, RecursionError, ArithmeticError) as error:
            raise RecordError(f"{text!r} cannot be applied: {error}", where=str(where)) from None

    return matches
