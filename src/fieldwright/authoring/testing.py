"""`test`: runs a file's cases, and says how each result differs from what it expects."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from typing import Any

from fieldwright.authoring.cases import CONNECTING, Case, FailureSettings, read_cases
from fieldwright.authoring.offline import run_case
from fieldwright.authoring.stubs import NeedsStub
from fieldwright.engine.report import Report
from fieldwright.pipeline.definition import Definition
from fieldwright.pipeline.loading import load_definition
from fieldwright.records.errors import SetupError
from fieldwright.records.settings import listed
from fieldwright.records.values import ABSENT, Record, as_text, show


@dataclass
class Result:
    name: str
    where: str
    passed: bool
    diff: list[str]  # `-` is what the case expects, and `+` what happened

    def __str__(self) -> str:
        head = f"{'ok    ' if self.passed else 'FAILED'}  {self.where}  {self.name}"
        return "\n".join([head, *(f"  {line}" for line in self.diff)])


def run_tests(path: str | Path, env: str | None = None) -> list[Result]:
    definition = load_definition(path, env, offline=True)
    if not (cases := read_cases(definition)):
        raise SetupError.at(path, "this file has no tests", "Add tests, each with a name, an input and expect.")
    return [_result(definition, case) for case in cases]


def _result(definition: Definition, case: Case) -> Result:
    try:
        report = run_case(definition, case)
    except NeedsStub as error:
        diff = [str(error)]
    else:
        diff = list(_misses(case, report))
        withheld = [s.label for s in case.flow.steps if s.settings.type in CONNECTING and s.label in report.withheld]
        if diff and withheld:
            diff.append(f"Withheld: {', '.join(withheld)}. To give such a step a result, add it to stubs.")
    return Result(case.settings.name, str(case.where), not diff, list(map(definition.secrets.mask, diff)))


def _misses(case: Case, report: Report) -> Iterator[str]:
    settings = case.settings
    failures = [*report.failures, *([{"position": "the run", "message": report.error}] if report.error else ())]
    for wanted in listed(settings.fails):
        if found := next((failure for failure in failures if _is(failure, wanted)), None):
            failures.remove(found)
        else:
            yield f"- fails{_about(wanted.field, wanted.message)}"
    for failure in failures:
        yield f"+ {failure['position']} fails{_about(failure.get('field'), failure['message'])}"
    reasons = [reason for step in report.steps for reason in step.skips]
    reasons += [str(report.summary)] if report.status == "skipped" else []
    part = settings.skipped if isinstance(settings.skipped, str) else ""
    unmet = bool(settings.skipped) and not any(part in reason for reason in reasons)
    if unmet:
        yield f"- skipped{_about(None, part)}"
    differences = []
    if settings.expect is not None or len(listed(settings.input)) == 1:
        expected = [] if settings.expect is None else listed(settings.expect)
        pairs = list(zip_longest(expected, report.records, fillvalue=ABSENT))
        for n, pair in enumerate(pairs, 1):
            lines = list(_differences(*pair, ""))
            differences += [f"record {n}", *lines] if lines and len(pairs) > 1 else lines
    yield from differences
    if unmet or differences or settings.skipped is False:
        yield from (f"+ skipped: {reason}" for reason in reasons)


def _about(field: str | None, message: str) -> str:
    return (f" in {field}" if field else "") + (f": {message}" if message else "")


def _is(failure: Record, wanted: FailureSettings) -> bool:
    text = f"{failure['message']}. {failure.get('remedy') or ''}"
    return wanted.field in (None, failure.get("field")) and wanted.message in text


def _differences(expected: Any, actual: Any, path: str) -> Iterator[str]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        actual = {as_text(name): value for name, value in actual.items()}
        for name in expected | actual:
            yield from _differences(expected.get(name, ABSENT), actual.get(name, ABSENT), f"{path}{name}.")
    elif isinstance(expected, list) and isinstance(actual, list):
        for n, (one, other) in enumerate(zip_longest(expected, actual, fillvalue=ABSENT)):
            yield from _differences(one, other, f"{path}{n}.")
    elif not _same(expected, actual):
        label = f"{path[:-1]}: " if path else ""
        for sign, value in (("-", expected), ("+", actual)):
            if value is not ABSENT:
                yield f"{sign} {label}{show(value, 2000)}"


def _same(expected: Any, actual: Any) -> bool:
    """A case is YAML, which has neither dates nor decimals. Text, numbers and booleans stay apart."""
    if isinstance(actual, date | time) and isinstance(expected, str):
        with suppress(ValueError):
            return type(actual).fromisoformat(expected) == actual
    if isinstance(expected, bool) or isinstance(actual, bool):
        return expected is actual
    if all(isinstance(value, int | float | Decimal) for value in (expected, actual)):
        return Decimal(as_text(expected)) == Decimal(as_text(actual))
    return bool(expected == actual)
