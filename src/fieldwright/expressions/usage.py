"""What a code field reads and changes, found without running it."""

from __future__ import annotations

import ast

from fieldwright.records.paths import Needs, Path

_CHANGING_METHODS = frozenset(
    """add append appendleft clear difference_update discard extend extendleft insert intersection_update move_to_end
    pop popitem popleft remove reverse setdefault sort subtract symmetric_difference_update update
    __setitem__ __delitem__ __iadd__ __imul__ __ior__""".split()  # noqa: SIM905
)
_CHANGING_FUNCTIONS = frozenset(  # they change their first argument
    """setattr delattr shuffle heapify heappop heappush heappushpop heapreplace insort insort_left insort_right
    setitem delitem iadd iconcat""".split()  # noqa: SIM905
)
_READING_METHODS = frozenset(
    """browse exists filtered mapped read ref search search_count search_read sorted with_company with_context
    debug info warning error strftime isoformat""".split()  # noqa: SIM905
) | {name for kind in (str, dict, list, set) for name in dir(kind)} - {"copy"}


class Usage(ast.NodeVisitor):
    def __init__(self, body: list[ast.stmt]) -> None:
        self.first_lines: dict[str, int] = {}
        self.stored: set[str] = set()
        self.mutates = False
        self._methods: set[str] = set()
        self._paths: dict[str, set[Path]] = {}
        self._changed: set[str] = set()
        self._aliases: dict[str, tuple[str, Path]] = {}
        self._parts: dict[str, set[str]] = {}  # for a variable, the variables that it may be a part of
        self._augmented: set[str] = set()
        self._own: set[str] = set()  # set before any use
        for statement in body:
            self.visit(statement)
            if isinstance(statement, ast.Assign):
                self._own |= {t.id for t in statement.targets if isinstance(t, ast.Name)} - self.first_lines.keys()

    @property
    def loaded(self) -> set[str]:
        return set(self.first_lines) - self._own

    def paths(self, name: str) -> set[Path]:
        """The paths read below a variable. The empty path means that it is used as a whole."""
        return self._paths.get(name, set())

    def needs(self, name: str) -> Needs:
        paths = self.paths(name)
        return Needs(frozenset(paths - {()}), whole=() in paths)

    def may_change(self, name: str) -> bool:
        """Whether it may change a variable's value in place, also through another name for a part of it."""
        changed = self._changed | self._augmented
        through = any(name in self._parts.get(other, ()) for other in changed)
        return name in changed or through or (self.mutates and () in self.paths(name))

    def calls_through(self, name: str) -> bool:
        """Whether it names a variable and also calls a method, or assigns a field, that may not be a mere read."""
        return name in self.loaded and (
            bool(self._changed - {"record", "instance_env"}) or not self._methods <= _READING_METHODS
        )

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._chain(node)
        else:
            self.stored.add(node.id)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        if isinstance(node.ctx, ast.Load):
            self._chain(node)
            # A method may be kept for later, as in `add = record.lines.append`.
            is_field = isinstance(node.value, ast.Name) and node.value.id == "record"
            self.mutates |= not is_field and getattr(node, "attr", "") in _CHANGING_METHODS
        else:
            self._change(node.value)
            if isinstance(node, ast.Subscript):
                self.visit(node.slice)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        self.visit_Attribute(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.mutates = True  # `lines += [...]` changes a list in place
            self._augmented.add(node.target.id)
            self._chain(node.target)
        self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.generic_visit(node)
        for target in node.targets:
            self._take_part(target, node.value)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.generic_visit(node)
        self._take_part(node.target, node.value)

    def _take_part(self, target: ast.expr, value: ast.expr) -> None:
        wholes = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
        wholes = wholes.union(*(self._parts.get(name, ()) for name in wholes))
        for node in target.elts if isinstance(target, ast.Tuple | ast.List) else [target]:
            if isinstance(node, ast.Name):
                self._parts.setdefault(node.id, set()).update(wholes)

    def visit_Call(self, node: ast.Call) -> None:
        function = node.func
        if node.args and getattr(function, "attr", getattr(function, "id", "")) in _CHANGING_FUNCTIONS:
            self._change(node.args[0])
        if not isinstance(function, ast.Attribute):
            self.generic_visit(node)
            return
        if constant_get(node) is not None:
            self._chain(node)
            return
        self._methods.add(function.attr)
        if function.attr in _CHANGING_METHODS:
            self._change(function.value)
        else:
            self.visit(function.value)
        for argument in (*node.args, *node.keywords):
            self.visit(argument)

    def visit_For(self, node: ast.For) -> None:
        self._alias(node.target, node.iter)
        self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> None:
        for loop in getattr(node, "generators", ()):
            self._alias(loop.target, loop.iter)
        if isinstance(node, ast.arg):
            self.stored.add(node.arg)
        elif isinstance(node, ast.alias):
            self.stored.add(node.asname or node.name.partition(".")[0])
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            self.stored.add(name)  # def, class, `except ... as`, and the captures of `match`
        super().generic_visit(node)

    def _alias(self, target: ast.expr, items: ast.expr) -> None:
        """In `for line in record.lines`, what is read of `line` is read of `record.lines`."""
        self._take_part(target, items)
        if isinstance(target, ast.Name) and (found := self._chain(items)) and found[1]:
            self._aliases[target.id] = found

    def _change(self, node: ast.expr) -> None:
        self.mutates = True
        found = self._chain(node)
        self._changed.add(found[0] if found else "")
        if not found:  # as in `instance_env.get(name).append(x)`
            self._take_part(ast.Name(""), node)

    def _chain(self, node: ast.expr) -> tuple[str, Path] | None:
        path: list[str] = []
        while not isinstance(node, ast.Name):
            if isinstance(node, ast.Attribute):
                path.append(node.attr)
                node = node.value
            elif isinstance(node, ast.Subscript):
                key = node.slice.value if isinstance(node.slice, ast.Constant) else None
                if isinstance(key, str):
                    path.append(key)
                elif key is None:
                    path.clear()
                    self.visit(node.slice)
                node = node.value
            elif isinstance(node, ast.Call) and (got := constant_get(node)) is not None:
                path.append(got[1])
                for default in node.args[1:]:
                    self.visit(default)
                node = got[0]
            else:
                self.visit(node)
                return None
        self.first_lines.setdefault(node.id, node.lineno)
        found = tuple(reversed(path))
        self._paths.setdefault(node.id, set()).add(found)
        if alias := self._aliases.get(node.id):
            self._paths[alias[0]].add(alias[1] + found)
            return alias[0], alias[1] + found
        return node.id, found


def constant_get(node: ast.Call) -> tuple[ast.expr, str] | None:
    """For `x.get("name")`, with or without a default: `x` and the name."""
    if isinstance(node.func, ast.Attribute) and node.func.attr == "get" and node.args and not node.keywords:
        key = node.args[0]
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            return node.func.value, key.value
    return None
