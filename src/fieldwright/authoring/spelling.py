"""Writes a value as YAML that a person would have written: short things on one line, code as a block."""

from __future__ import annotations

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from fieldwright.records import yamltext
from fieldwright.records.values import as_text

WIDTH = 100
_ROOMY = ("fields", "items", "steps", "connectors", "field_map", "value_map")  # they grow, an entry to a line


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(name)}: {inline(inner)}" for name, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    if isinstance(value, float | Decimal):
        return as_text(value) if "." in as_text(value) else f"{as_text(value)}.0"
    if not isinstance(value, str):
        return json.dumps(value)
    if yamltext.PLAIN.fullmatch(value):
        return value
    if '"' in value and "'" not in value and value.isprintable():  # code reads better without backslashes
        return f"'{value}'"
    return one_line(json.dumps(value, ensure_ascii=False))


def one_line(text: str) -> str:
    """Escapes what YAML would refuse, or take for the end of a line."""
    return "".join(c if c.isprintable() else f"\\u{ord(c):04x}" if c <= "\uffff" else f"\\U{ord(c):08x}" for c in text)


def after_colon(value: Any, column: int, name: Any = None, indent: int = 2) -> tuple[str, list[str]]:
    """What follows the colon or dash of an entry that starts at `column`: on its own line, and below it."""
    pad = " " * (column + indent)
    if is_block_text(value):
        lines = value.removesuffix("\n").split("\n")
        return " |" if value.endswith("\n") else " |-", [pad + line if line else "" for line in lines]
    if not _needs_lines(value, name) and (column + len(inline(value)) < WIDTH or not isinstance(value, dict | list)):
        return f" {inline(value)}", []
    pairs = value.items() if isinstance(value, dict) else ((None, item) for item in value)
    below = [line for key, inner in pairs for line in entry(key, inner, column + indent)]
    return ("", below) if below else (f" {inline(value)}", [])


def entry(key: str | None, value: Any, column: int, comment: str = "") -> Iterator[str]:
    """The lines of a mapping's entry; without a key, of a list's."""
    head, below = after_colon(value, column, key)
    if key is None and not head and not comment:
        head, below = f" {below[0].lstrip()}", below[1:]
    yield f"{' ' * column}{'-' if key is None else f'{inline(key)}:'}{head}{comment}"
    yield from below


def is_block_text(value: Any) -> bool:
    """Whether a `|` block holds it exactly."""
    if not isinstance(value, str) or "\n" not in value or value[0].isspace() or value.endswith("\n\n"):
        return False
    return value.replace("\n", "").isprintable() and not any(line.isspace() for line in value.split("\n"))


def has_block_text(value: Any) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return is_block_text(value) or any(map(has_block_text, inner))


def _needs_lines(value: Any, name: Any) -> bool:
    if not isinstance(value, dict | list):
        return is_block_text(value)
    pairs = list(value.items() if isinstance(value, dict) else enumerate(value))
    if name in _ROOMY and (isinstance(value, dict) or any(isinstance(item, dict) for item in value)):
        return True
    return any(key == "config" or _needs_lines(inner, key) for key, inner in pairs)
