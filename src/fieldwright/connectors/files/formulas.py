"""Keeping text in a CSV file from running as a formula in a spreadsheet, and reading such text back."""

from __future__ import annotations

import re

_START = r"(?:[\t\r]|\s*+[-=+@＝＋－＠])"
_RISKY = re.compile("'*+" + _START)
# Numbers and phone numbers. Without letters or operators but `-` and `/`, nothing can be called or referred to.
_HARMLESS = re.compile(r" *[-+][\d \xa0\u202f().,/'’%$€£-]*(?:(?<=\d)[eE][-+]?\d+|(?<=[\d ])(?:x|ext\.? ?)\d+)? *")
_ANY_RISKY = re.compile("\0'*+" + _START)
_ANY_GUARDED = re.compile("'" + _START)
_AS_TEXT = re.compile(r' *="([^"]*)" *')  # how exports keep a spreadsheet from dropping leading zeros


def _needs_guard(cell: str) -> bool:
    return bool(_RISKY.match(cell)) and not _HARMLESS.fullmatch(cell)


def guarded(cells: list[str]) -> list[str]:
    """With an apostrophe before each cell that would run. One that only looks guarded gets another."""
    if not _ANY_RISKY.search("\0" + "\0".join(cells)):
        return cells
    return ["'" + cell if _needs_guard(cell) else cell for cell in cells]


def has_guards(text: str) -> bool:
    return ("'" in text and bool(_ANY_GUARDED.search(text))) or ("=" in text and '="' in text)


def unguarded(row: list[str]) -> list[str]:
    return [_unguarded(cell) if "'" in cell or '"' in cell else cell for cell in row]


def _unguarded(cell: str) -> str:
    if cell.startswith("'") and _RISKY.match(cell):  # Odoo guards phone numbers too
        return cell[1:]
    return text[1] if (text := _AS_TEXT.fullmatch(cell)) else cell
