"""What is wrong with a piece of JSON, in the words of the one who has to mend it."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from fieldwright.records import jsontext
from fieldwright.records.errors import SetupError
from fieldwright.records.values import DEEPEST, MOST_DIGITS, TOO_DEEP

# What decoding may raise. `Decimal` raises an `ArithmeticError` for an exponent that it cannot hold.
UNREADABLE = (ValueError, RecursionError, ArithmeticError)

_ONE_KIND = bytes.maketrans(b"{}", b"[]")
_NO_BRACKET = bytes(set(range(256)) - set(b"[]{}"))
_OFFSET = re.compile(r" \(byte (\d+)\)")
_SLIPS = (
    (r"-?(NaN|Infinity)", "JSON has no NaN or Infinity. Export null in their place."),
    (r"True|False|None", "Write true, false and null, in lower case."),
    (r"[\t\r\n]", r"Inside quotes, write a line break as \n and a tab as \t."),
    (r"```", "Remove the lines of backticks around it."),
    (r"<", "It looks like a web page or XML. A download that fails often saves the login page."),
    ("\ufeff", "Remove the byte-order mark, which files that are joined each bring along."),
    ("[“”„\xa0]", "Replace curly quotes and no-break spaces with plain ones."),
)


class Fault(NamedTuple):
    cause: str
    offset: int | None  # in bytes
    remedy: str  # empty where there is nothing particular to say


def fault(error: Exception, data: bytes | bytearray) -> Fault:
    if isinstance(error, RecursionError):
        return Fault(TOO_DEEP, 0, "Flatten it.")
    if isinstance(error, ArithmeticError) or "out of range" in str(error):
        return Fault("a number is too large", None, f"Put quotes around one of more than {MOST_DIGITS:,} digits.")
    found = _OFFSET.search(str(error))
    cause = _OFFSET.sub("", str(error)).removeprefix("JSON is malformed: ")
    if not found:
        return Fault(cause.replace("Input data was truncated", "it ends too early"), None, "")
    if "escape" in cause or "surrogate" in cause:
        return Fault(cause, int(found[1]), r"Write a backslash as \\, and both halves of an emoji's \u pair.")
    offset = int(found[1])
    there = bytes(data[offset : offset + 12]).decode(errors="ignore")
    return Fault(cause, offset, next((remedy for slip, remedy in _SLIPS if re.match(slip, there)), ""))


def in_document(error: Exception, data: bytes | bytearray, name: str) -> tuple[str, str, str]:
    """For a whole file: the place, what is wrong there, and the remedy."""
    if not data.strip():
        return name, "is empty", "A JSON file with no records holds `[]`."
    cause, offset, remedy = fault(error, data)
    if cause == "trailing characters" and not remedy:
        remedy = "If each line is a record, read it with a connector of `type: jsonl`."
    elif offset is None and not remedy:
        remedy = "Check that the whole file has arrived."
    line = data.count(b"\n", 0, len(data.rstrip()) if offset is None else offset) + 1
    remedy = remedy or "JSON has double quotes, no comments, and no comma before a closing bracket."
    return f"{name}:{line}", f"is not valid JSON: {cause}", remedy


def load(text: str, name: str) -> Any:
    """A file that is used whole, such as a run's input. Raises `SetupError`."""
    data = text.encode()
    try:
        value = jsontext.loads(data)
    except UNREADABLE as error:
        place, wrong, remedy = in_document(error, data, name)
        raise SetupError.at(place, f"this {wrong}", remedy) from None
    if is_too_deep(value, data):
        raise SetupError.at(name, TOO_DEEP, "Flatten it.")
    return value


def may_be_deep(data: bytes) -> bool:
    """Each round takes off the innermost pairs of brackets."""
    brackets = data.translate(_ONE_KIND, _NO_BRACKET)
    for _ in range(DEEPEST):
        if b"[]" not in brackets:
            return False
        brackets = brackets.replace(b"[]", b"")
    return True


def is_too_deep(value: Any, data: bytes) -> bool:
    """`value` is what `data` decodes to."""
    if not may_be_deep(data):
        return False
    level = [value]
    for _ in range(DEEPEST):
        inner = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [item for items in inner for item in items]
    return any(isinstance(item, dict | list) for item in level)
