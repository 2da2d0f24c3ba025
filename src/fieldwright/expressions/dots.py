"""Dot access to plain dicts, by rewriting the syntax tree, so that no record is ever wrapped."""

from __future__ import annotations

import ast
from typing import Any, TypeVar

from fieldwright.expressions import finite
from fieldwright.expressions.usage import constant_get
from fieldwright.records import paths
from fieldwright.records.errors import RecordError
from fieldwright.records.names import match_name
from fieldwright.records.values import ABSENT, Link

N = TypeVar("N", bound=ast.AST)
_RECORDS = ("record", "value", "mapped", "existing")


class NoSuchField(RecordError, AttributeError, KeyError):
    """Code can catch it as Python's own error for a dot or for a subscript."""


def _no_field(value: Any, name: str) -> NoSuchField:
    error = paths.missing(value, [name], f"If it may be missing, use .get({name!r}).")
    return NoSuchField(error.message, error.remedy)


def _attribute(value: Any, name: str, default: Any = ABSENT) -> Any:
    if type(value) is dict and name in value:
        return value[name]
    if not isinstance(value, dict | Link):
        if value is None and default is ABSENT:  # as in a path, below null everything is null
            return None
        if type(value) is list and (not value or isinstance(value[0], Link)) and not hasattr(value, name):
            return [int(item) for item in value] if name == "ids" else [_attribute(item, name) for item in value]
        return getattr(value, name) if default is ABSENT else getattr(value, name, default)
    if (found := paths.child(value, name)) is not ABSENT:
        return found
    if default is not ABSENT:
        return default
    if name == "get" or (type(value) is not dict and hasattr(type(value), name)):
        return getattr(value, name)
    raise _no_field(value, name)


def _has(value: Any, name: str) -> bool:
    return paths.child(value, name) is not ABSENT if isinstance(value, dict | Link) else hasattr(value, name)


def _item(value: Any, name: str) -> Any:
    if type(value) is dict:
        if (found := match_name(name, value)) is None:
            raise _no_field(value, name)
        return value[found]
    return _attribute(value, name) if isinstance(value, Link) else value[name]


def _get(value: Any, name: str, default: Any = None) -> Any:
    return _attribute(value, name, default) if isinstance(value, dict | Link) else value.get(name, default)


class _Target:
    """Stands left of `=` for `x.name`: a subscript that sets a field of a dict, and an attribute of anything else."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __getitem__(self, name: str) -> Any:
        return _attribute(self.value, name)

    def __setitem__(self, name: str, item: Any) -> None:
        if isinstance(self.value, dict):
            self.value[name] = item
        else:
            setattr(self.value, name, item)

    def __delitem__(self, name: str) -> None:
        if isinstance(self.value, dict):
            del self.value[match_name(name, self.value) or name]
        else:
            delattr(self.value, name)


HELPERS: dict[str, Any] = {
    "_fw_attribute": _attribute,
    "_fw_item": _item,
    "_fw_get": _get,
    "_fw_target": _Target,
    "_fw_dict": dict,
    "_fw_type": type,
    finite.CHECK: finite.finite,
    "getattr": _attribute,
    "hasattr": _has,
    "setattr": lambda value, name, item: _Target(value).__setitem__(name, item),
}


def rewrite(node: N) -> N:
    rewritten: N = Dots().visit(node)
    return rewritten


def _load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _call(helper: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(_load(helper), list(arguments), [])


def _is_record(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in _RECORDS


class Dots(ast.NodeTransformer):
    """`x.name` reads a field where `x` is a dict. `x.name(...)` is always the method."""

    def field(self, base: ast.expr, name: str, helper: str, *rest: ast.expr) -> ast.expr:
        base, key = self.visit(base), ast.Constant(name)
        slow = _call(helper, base, key, *rest)
        if not isinstance(base, ast.Name):
            return slow
        is_dict = ast.Compare(_call("_fw_type", base), [ast.Is()], [_load("_fw_dict")])
        test = ast.BoolOp(ast.And(), [is_dict, ast.Compare(key, [ast.In()], [base])])
        return ast.IfExp(test, ast.Subscript(base, key, ast.Load()), slow)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.ctx, ast.Load):
            return ast.copy_location(self.field(node.value, node.attr, "_fw_attribute"), node)
        target = _call("_fw_target", self.visit(node.value))
        return ast.copy_location(ast.Subscript(target, ast.Constant(node.attr), node.ctx), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        key = node.slice.value if isinstance(node.slice, ast.Constant) else None
        if isinstance(key, str) and isinstance(node.ctx, ast.Load) and _is_record(node.value):
            return ast.copy_location(self.field(node.value, key, "_fw_item"), node)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (got := constant_get(node)) is not None and _is_record(got[0]):
            return ast.copy_location(self.field(*got, "_fw_get", *map(self.visit, node.args[1:])), node)
        if not isinstance(node.func, ast.Attribute):
            return self.generic_visit(node)
        node.func.value = self.visit(node.func.value)
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.guard = node.guard and self.visit(node.guard)  # a pattern must keep its dotted names
        node.body = [self.visit(statement) for statement in node.body]
        return node
