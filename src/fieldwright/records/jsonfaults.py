"""What is wrong with a piece of JSON, in the words of the one who has to mend it."""

from __future__ import annotations

import re
from typing import NamedTuple

from fieldwright.records.values import MOST_DIGITS, TOO_DEEP

# What decoding may raise. `Decimal` raises an `ArithmeticError` for an exponent that it cannot hold.
UNREADABLE = (ValueError, RecursionError, ArithmeticError)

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


def in_document(error: Exception, data: bytes | bytearray) -> tuple[int, str, str]:
    """For a whole file: the line, the cause and the remedy."""
    cause, offset, remedy = fault(error, data)
    if cause == "trailing characters" and not remedy:
        remedy = "If each line is a record, read it with a connector of `type: jsonl`."
    elif offset is None and not remedy:
        remedy = "Check that the whole file has arrived."
    line = data.count(b"\n", 0, len(data.rstrip()) if offset is None else offset) + 1
    return line, cause, remedy or "JSON has double quotes, no comments, and no comma before a closing bracket."
