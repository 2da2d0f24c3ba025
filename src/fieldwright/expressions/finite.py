"""Failing a record for which code makes NaN or infinity, which JSON would silently turn into null.

Only code that has the means to make one is checked, so other code pays nothing.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator, ValuesView
from decimal import Decimal
from typing import Any

from fieldwright.records.errors import RecordError

CHECK = "_fw_finite"
_MEANS = frozenset({"float", "Decimal", "instance_env", "eval", "__import__"})
_HUGE = 1e100
_SURE = frozenset({str, int, bool, type(None)})
_OWN_RETURNS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def may_make(body: list[ast.stmt]) -> bool:
    return any(
        isinstance(node, ast.Import | ast.ImportFrom | ast.Pow)
        or (isinstance(node, ast.Name) and node.id in _MEANS)
        or (isinstance(node, ast.Constant) and type(node.value) is float and node.value > _HUGE)
        for statement in body
        for node in ast.walk(statement)
    )


def check_returns(node: ast.AST) -> None:
    """Wraps the value of each `return` that ends the code."""
    if isinstance(node, ast.Return) and node.value is not None:
        call = ast.Call(ast.Name(CHECK, ast.Load()), [node.value], [])
        node.value = ast.fix_missing_locations(ast.copy_location(call, node.value))
    elif not isinstance(node, _OWN_RETURNS):
        for inner in ast.iter_child_nodes(node):
            check_returns(inner)


def finite(result: Any) -> Any:
    """`result`, unless it holds such a number."""
    if type(result) in _SURE or (type(result) is float and not result - result):
        return result
    if isinstance(result, Iterator):
        return map(finite, result)
    _search(result, None, set())
    return result


def _search(value: Any, field: str | None, seen: set[int]) -> None:
    if isinstance(value, float | Decimal):
        if not (math.isfinite(value) if isinstance(value, float) else value.is_finite()):
            kind = "NaN" if Decimal(value).is_nan() else "infinity"
            remedy = "Correct the row, or give None where there is no number."
            raise RecordError(f"the code gave {kind}, which no record can hold", remedy, field=field, final=True)
    elif isinstance(value, dict | list | tuple | set | ValuesView) and id(value) not in seen:
        seen.add(id(value))
        for name, item in value.items() if isinstance(value, dict) else ((None, item) for item in value):
            if type(item) not in _SURE and (type(item) is not float or item - item):
                _search(item, field if name is None else f"{field}.{name}" if field else str(name), seen)
