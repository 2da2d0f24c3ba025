"""The values of a `.env` file. A line that would be lost or changed in reading is a mistake."""

from __future__ import annotations

import io
import re

from dotenv.parser import Binding, parse_stream

from fieldwright.records.errors import SetupError
from fieldwright.records.where import Finding

_ESCAPED_PATH = re.compile(r"[\a\b\f\t\v]|^[A-Za-z]:.*[\r\n]")
_CURLY = re.compile("[“„‘].*[”“’]")


def values(text: str) -> dict[str, str]:
    """Raises `SetupError`, which never shows a value: it may be a password."""
    bindings = list(parse_stream(io.StringIO(text)))
    if findings := [Finding(f".env:{_line(one)}", *slip) for one in bindings if (slip := _slip(one))]:
        raise SetupError(findings)
    return {one.key: one.value for one in bindings if one.key and one.value is not None}


def _line(binding: Binding) -> int:
    typed, line = binding.original
    return line + typed[: len(typed) - len(typed.lstrip())].count("\n")


def _slip(binding: Binding) -> tuple[str, str] | None:
    typed, name, value = binding.original.string, binding.key or "", binding.value
    if ":" in name or (binding.error and re.search("[=:]", typed)):  # a shell's `set -a` sets nothing, and may stay
        return "this line is not NAME=value", "Write it so, and close each quote, with nothing after it but a comment."
    if value and "\\" in typed and _ESCAPED_PATH.search(value) and "\t" not in typed:
        return f"between double quotes, a backslash in {name} is an escape such as \\t", "Use single quotes."
    if value and _CURLY.fullmatch(value) and not re.search("=\\s*['\"]", typed):
        return f"{name} stands in curly quotes, which would be part of it", "Use straight quotes."
    return None
