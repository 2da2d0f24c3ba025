"""Python code fields: compiled once, run per record, and blamed by their line in the pipeline file."""

from __future__ import annotations

import ast
import builtins
import sys
import textwrap
import types
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fieldwright.expressions import dots, finite
from fieldwright.expressions.usage import Usage
from fieldwright.records.errors import CONTROL, Abort, FieldwrightError, RecordError, SetupError
from fieldwright.records.names import suggest
from fieldwright.records.paths import Needs
from fieldwright.records.values import copied
from fieldwright.records.where import Finding, Where

# The names that every code field has; `Host.namespace` supplies them.
GLOBALS = frozenset(
    """data input errors env instance instance_env instance_line initial_data vars environment arguments logger cursor
    arrow datetime date timedelta Decimal base64 Path last_execution_date
    SkipRecord ZBSPipelineException RetryableJobError RetryInNextTimeframe""".split()  # noqa: SIM905
)
_ONLY_IN = {
    "record": "code that runs for each record; a batch is `data`",
    "value": "a rule of a map step",
    "mapped": "a rule of a map step",
    "response": "an http step, after its request",
    "error": "on_error",
}
_IMPURE = frozenset(
    """data input index errors env instance instance_env instance_line initial_data Path
    open eval exec compile globals __import__""".split()  # noqa: SIM905
)
_CONDITIONS = ("if", "when", "filter", "skip_record", "update_if")
_FUNCTION = "code_field"


class Code:
    """One code field. Its last expression is its result, and a top-level `return` works too."""

    def __init__(
        self, source: str, where: Where, params: Sequence[str] = ("record", "index"), bare: bool = False
    ) -> None:
        """Code that changes things works on a copy of `record` and `value`, and a result of NaN fails.

        With `bare`, the caller sees to both.
        """
        self._bare = bare
        self.source = source
        self.where = where
        self.params = tuple(params)
        with valid_python(where):
            body = parsed(source, where).body
            self.usage = Usage(body)
            self.may_make_nan = finite.may_make(body)
            self._code = self._compile(self.parse())
        self._check_names()
        if (
            where.path
            and where.path[-1] in _CONDITIONS
            and (last := self.parse()[-1:])
            and isinstance(last[0], ast.Assign)
        ):
            raise SetupError.at(
                where, f"{where.path[-1]} assigns a value, and so is never true", "To compare, write ==."
            )

    @property
    def names(self) -> frozenset[str]:
        """The names that it may read before it has set them itself.

        A global that a parameter hides is not among them: `data` may be an answer, and not the whole input.
        """
        return frozenset(self.usage.loaded) - GLOBALS.intersection(self.params)

    @property
    def needs(self) -> Needs:
        return self.usage.needs("record") | Needs(whole=not self.names.isdisjoint(("data", "input")))

    @property
    def is_pure(self) -> bool:
        """Whether it surely depends on nothing but its record and constants, and leaves no trace but in the log."""
        imports = any(
            isinstance(node, ast.Import | ast.ImportFrom | ast.Global) for one in self.parse() for node in ast.walk(one)
        )
        changes = any(self.usage.may_change(name) for name in ("vars", "environment", "arguments"))
        return not imports and not changes and self.names.isdisjoint(_IMPURE)

    def parse(self) -> list[ast.stmt]:
        body = parsed(self.source, self.where).body
        if self.may_make_nan and not self._bare:
            for statement in (body := _returning(body)):
                finite.check_returns(statement)
        return body

    def bind(self, namespace: dict[str, Any]) -> Callable[..., Any]:
        """A function of `params`, with `namespace` as its globals."""
        namespace.setdefault("__builtins__", builtins)
        namespace.update(dots.HELPERS, _fw_copied=copied, _fw_globals=namespace)
        return types.FunctionType(self._code, namespace)

    def _compile(self, body: list[ast.stmt]) -> types.CodeType:
        declared = {name for s in body for n in ast.walk(s) if isinstance(n, ast.Global) for name in n.names}
        prologue = [f"global {name}" for name in sorted(declared - set(self.params))]  # its top level is a function
        if self.usage.mutates and not self._bare:  # the row as it was read must survive, for `retry`
            prologue += [f"{name} = _fw_copied({name})" for name in ("record", "value") if name in self.params]
        # Assigning to a global would hide it from the lines above, as in `data = data[:5]`.
        for name in sorted(self.usage.stored & self.usage.loaded & GLOBALS - set(self.params) - declared):
            prologue.append(f"{name} = _fw_globals.get({name!r})")
        module = ast.parse(f"def {_FUNCTION}({', '.join(self.params)}): {'; '.join([*prologue, 'pass'])}")
        function = ast.increment_lineno(module, max(self.where.mark.text_line - 1, 0)).body[0]
        assert isinstance(function, ast.FunctionDef)
        function.body += [dots.rewrite(statement) for statement in _returning(body)]
        compiled = compile(ast.fix_missing_locations(module), self.where.file, "exec")
        return next(constant for constant in compiled.co_consts if isinstance(constant, types.CodeType))

    def _check_names(self) -> None:
        known = GLOBALS | set(self.params)
        findings = [
            Finding(f"{self.where.file}:{line}", f"the code uses {name!r}, which is not defined", _hint(name, known))
            for name, line in self.usage.first_lines.items()
            if name not in known and name not in self.usage.stored and not hasattr(builtins, name)
        ]
        if findings:
            raise SetupError(findings)


def parsed(source: str, where: Where) -> ast.Module:
    """The syntax tree of code in a pipeline file, with the file's line numbers."""
    mark = where.mark
    inline = 0 < mark.line == mark.text_line  # beside its key, a line break of the text is none of the file
    text = textwrap.dedent(source)
    while True:
        try:
            module = ast.parse("\n" * max(mark.text_line - 1, 0) + text)
            break
        except SyntaxError as error:
            if "U+00A0" not in error.msg:
                error.lineno = mark.line if inline else error.lineno
                raise
            # Code pasted from a web page holds no-break spaces. Those in string literals are meant.
            lines, row = text.split("\n"), (error.lineno or 1) - max(mark.text_line, 1)
            start = max((error.offset or 1) - 1, 0)
            before, line = lines[row][:start], lines[row][start:]
            lines[row] = before + line.replace("\xa0", " ", 1) if "\xa0" in line else before.replace("\xa0", " ") + line
            if text == (text := textwrap.dedent("\n".join(lines))):
                raise
    for node in ast.walk(module) if inline else ():
        if hasattr(node, "lineno"):
            vars(node).update(lineno=mark.line, end_lineno=mark.line, col_offset=0, end_col_offset=0)
    return module


@contextmanager
def valid_python(where: Where) -> Iterator[None]:
    """Reports what Python cannot compile as a mistake at its line."""
    try:
        yield
    except SyntaxError as error:
        place = f"{where.file}:{error.lineno}" if error.lineno else where
        raise SetupError.at(place, f"this is not valid Python: {error.msg}") from None
    except (RecursionError, MemoryError, ValueError) as error:
        raise SetupError.at(where, f"this is not valid Python: {error}") from None


def _hint(name: str, known: frozenset[str]) -> str:
    if name in _ONLY_IN:
        return f"It exists only in {_ONLY_IN[name]}."
    if name in sys.stdlib_module_names:
        return f"For the module, begin with `import {name}`; for a field, write record.{name}."
    guess = suggest(name, sorted(known))
    return guess if guess.startswith("Did") else f"For a field, write record.{name}; for text, put it in quotes."


def _returning(body: list[ast.stmt]) -> list[ast.stmt]:
    """`body` with its last expression returned, also from the branches of a final `if`, `try` or `with`."""
    last = body[-1] if body else None
    if isinstance(last, ast.Expr):
        return [*body[:-1], ast.copy_location(ast.Return(last.value), last)]
    if isinstance(last, ast.If):
        last.body, last.orelse = _returning(last.body), _returning(last.orelse)
    elif isinstance(last, ast.With):
        last.body = _returning(last.body)
    elif isinstance(last, ast.Try):
        if last.orelse:
            last.orelse = _returning(last.orelse)
        else:
            last.body = _returning(last.body)
        for handler in last.handlers:
            handler.body = _returning(handler.body)
    elif isinstance(last, ast.Match):
        for case in last.cases:
            case.body = _returning(case.body)
    return body


def explained(error: BaseException) -> RecordError:
    """Any exception as a record's failure, placed at the line of the user's code that raised it."""
    if isinstance(error, RecordError):
        failure = error
    elif isinstance(error, FieldwrightError):
        failure = RecordError(error.message, error.remedy)
    else:
        failure = RecordError(f"{type(error).__name__}: {error}" if str(error) else type(error).__name__)
    trace, file = error.__traceback__, None
    while trace is not None:
        code = trace.tb_frame.f_code
        if code.co_name == _FUNCTION or code.co_filename == file:
            file = code.co_filename
            failure.where = f"{file}:{trace.tb_lineno}"
        trace = trace.tb_next
    return failure


def unreadable_source(error: Exception) -> Exception:
    """In a step that gives the pipeline its input, a failure aborts the run: the output must not look complete."""
    if isinstance(error, CONTROL):
        return error
    failure = explained(error)
    return Abort(f"{failure.where}: {failure.message}" if failure.where else failure.message, failure.remedy)
