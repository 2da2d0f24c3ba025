"""Making values fit a destination field's type and limits, one at a time or by the column."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import MAX_PREC, Context, Decimal, Inexact, InvalidOperation
from itertools import repeat
from operator import attrgetter
from types import NoneType
from typing import Any

from fieldwright.records.convert import Convert, converter
from fieldwright.records.errors import RecordError
from fieldwright.records.jsontext import dumps, exact_number
from fieldwright.records.names import loose
from fieldwright.records.schema import Field
from fieldwright.records.values import ABSENT, as_text, show

Column = Sequence[Any]
Bulk = Callable[[Column, type], Column | None]  # for values of one type; gives None when each needs its own look

_FLOAT_DIGITS = 15
_MOST_CHOICES_SHOWN = 30
_AS_THEY_COME = frozenset({int, float, bool, Decimal, date, datetime, bytes, dict, list})


def fitter(field: Field) -> Convert:
    """A function that gives the value as the field holds it, or raises `RecordError`."""
    convert = _limited(field)
    if field.choices is not None:
        convert = _choosing(field.choices, converter(field.type))

    def fit(value: Any) -> Any:
        try:
            fitted = value if value is None or value is ABSENT else convert(value)
            if field.relation and fitted == "":  # no record has an empty id
                fitted = None
            if field.respelled and fitted is not None and fitted is not ABSENT:
                fitted = field.respelled(fitted)
            if fitted is None and field.required:
                raise RecordError("a value is required, and this one is empty", "Fill it in, or set a default.")
        except RecordError as error:
            error.field = field.name
            raise
        return field.null if fitted is None else fitted

    return fit


def column_fitter(field: Field) -> Callable[[Column], tuple[Column, dict[int, RecordError]]]:
    """`fitter` for a column: the very same sequence if nothing changes, and the errors by place.

    A value that fails stays as it came.
    """
    fit, bulk, convert = fitter(field), _bulk(field), converter(field.type)
    parses = field.choices is None and field.type not in ("string", "json", "any")
    keeps_null = not field.required and field.null is None

    def fit_column(column: Column) -> tuple[Column, dict[int, RecordError]]:
        if field.respelled:
            return _one_by_one(fit, column)
        types = list(map(type, column))
        kinds = set(types[:1] if types and types.count(types[0]) == len(types) else types)
        present = column
        if keeps_null and NoneType in kinds:
            kinds.remove(NoneType)
            present = [value for value in column if value is not None]
        if not kinds:
            return column, {}
        if parses and kinds == {str}:
            with suppress(RecordError):
                parsed, errors = fit_column(list(map(convert, column)))
                if not errors:
                    return parsed, errors
        fitted = bulk(present, kinds.pop()) if len(kinds) == 1 else None
        if fitted is None:
            return _one_by_one(fit, column)
        if fitted is present:
            return column, {}
        if present is column:
            return fitted, {}
        rest = iter(fitted)
        return [None if value is None else next(rest) for value in column], {}

    return fit_column


def _one_by_one(fit: Convert, column: Column) -> tuple[Column, dict[int, RecordError]]:
    fitted, errors, changed = list(column), {}, False
    for place, value in enumerate(column):
        try:
            result = fit(value)
        except RecordError as error:
            errors[place] = error
            continue
        if result is not value and (type(result) is not type(value) or repr(result) != repr(value)):
            fitted[place], changed = result, True
    return fitted if changed else column, errors


def _choosing(choices: Mapping[str, str], convert: Convert) -> Convert:
    by_value: dict[str, list[str]] = {}
    by_label: dict[str, list[str]] = {}
    for choice, label in choices.items():
        by_value.setdefault(loose(choice), []).append(choice)
        by_label.setdefault(loose(label), []).append(choice)
    names = [f"{c!r} ({label})" if label and label != c else repr(c) for c, label in choices.items()]
    listed = ", ".join(names[:_MOST_CHOICES_SHOWN]) + (", ..." if len(names) > _MOST_CHOICES_SHOWN else "")

    def choose(value: Any) -> Any:
        text = as_text(value)
        if text in choices:
            return convert(text)
        if not text.strip():
            return None
        found = by_value.get(loose(text)) or by_label.get(loose(text), [])
        if len(found) == 1:
            return convert(found[0])
        fault = "fits more than one" if found else "is not one"
        raise RecordError(f"{show(value)} {fault} of the choices: {listed}", "Correct it, or map it with values.")

    return choose


def _limited(field: Field) -> Convert:
    convert = converter(field.type)
    if field.type in ("integer", "number", "decimal"):
        return _numeric(field, convert)
    if field.type in ("string", "binary") and field.length is not None:
        return _within_length(field.length, "characters" if field.type == "string" else "bytes", convert)
    if field.type in ("datetime", "time") and (step := _microsecond_step(field)) > 1:

        def truncated(value: Any) -> Any:
            at = convert(value)
            return at if at is None else at.replace(microsecond=at.microsecond // step * step)

        return truncated
    return convert


def _microsecond_step(field: Field) -> int:
    return 1 if field.scale is None or field.scale >= 6 else int(10 ** (6 - field.scale))


def _within_length(most: int, unit: str, convert: Convert) -> Convert:
    def within(value: Any) -> Any:
        text = convert(value)
        if text is not None and len(text) > most:
            raise RecordError(f"{show(text, 80)} is too long: {len(text):,} {unit}, and the field holds {most:,}")
        return text

    return within


def _denoised(value: Any, scale: int) -> Any:
    """A float less the binary noise past its 15th digit, provided that all of it lies beyond `scale`."""
    if isinstance(value, float) and abs(value) < 10 ** (_FLOAT_DIGITS - scale):
        return float(f"{value:.{_FLOAT_DIGITS}g}")
    return value


def _exact_context(field: Field) -> Context:
    return Context(prec=field.precision or MAX_PREC, traps=[Inexact, InvalidOperation])


def _numeric(field: Field, convert: Convert) -> Convert:
    scale = 0 if field.type == "integer" else field.scale
    context, to_decimal = _exact_context(field), converter("decimal")
    quantum = Decimal(1).scaleb(-(scale or 0))

    def limited(number: Decimal) -> Decimal:
        try:
            return context.create_decimal(number) if scale is None else context.quantize(number, quantum)
        except ArithmeticError:
            if scale is None:
                fault = f"has more than the {field.precision} digits that the field holds"
            elif number != Context(prec=MAX_PREC).quantize(number, quantum):
                fault = f"has more than the {scale} decimal places that the field holds, and would be rounded"
                raise RecordError(f"{show(number)} {fault}", "Correct it, or round it in the mapping.") from None
            else:
                fault = f"is too large: the field holds {(field.precision or 0) - scale} digits before the point"
            raise RecordError(f"{show(number)} {fault}") from None

    def numeric(value: Any) -> Any:
        number = convert(value if scale is None else _denoised(value, scale))
        if number is None:
            return None
        if field.type == "decimal":
            return limited(number)
        if field.type == "integer":
            return number if field.precision is None else int(limited(Decimal(number)))
        if scale is not None:
            number = exact_number(str(limited(to_decimal(number))))
        if type(number) is not float:
            fault = "has more digits than this floating-point field holds, and would be rounded"
            raise RecordError(f"{show(number)} {fault}", "Round it in the mapping, or use a decimal or text field.")
        return number

    return numeric


def _bulk(field: Field) -> Bulk:
    if field.choices is not None:
        allowed = set(field.choices) if field.type == "string" else set()
        return lambda values, kind: values if kind is str and allowed.issuperset(values) else None
    if field.type == "decimal" or (field.type == "number" and field.scale is not None):
        return _bulk_decimals(field)
    if field.type == "any":
        return lambda values, kind: values if kind in _AS_THEY_COME or (kind is str and all(values)) else None
    own, fits = _already_fitting(field)
    return lambda values, kind: values if kind is own and fits(values) else None


def _already_fitting(field: Field) -> tuple[type | None, Callable[[Column], bool]]:
    """The field's Python type, and a test that no value of that type needs changing."""
    length, precision, step = field.length, field.precision, _microsecond_step(field)

    def texts(values: Column) -> bool:
        return (length is None or max(map(len, values)) <= length) and (field.relation is None or all(values))

    def instants(values: Column) -> bool:
        in_utc = set(map(attrgetter("tzinfo"), values)) == {UTC}
        return in_utc and (step == 1 or not any(n % step for n in set(map(attrgetter("microsecond"), values))))

    tests: dict[str, tuple[type | None, Callable[[Column], bool]]] = {
        "string": (str, texts),
        "integer": (int, lambda values: precision is None or max(map(abs, values)) < 10**precision),
        "number": (float, lambda values: math.isfinite(sum(values))),
        "boolean": (bool, bool),
        "date": (date, bool),
        "datetime": (datetime, instants),
    }
    return tests.get(field.type, (None, bool))


def _bulk_decimals(field: Field) -> Bulk:
    context = _exact_context(field)
    quantum = None if field.scale is None else Decimal(1).scaleb(-field.scale)

    def bulk(values: Column, kind: type) -> Column | None:
        if kind is float and math.isfinite(sum(values)):  # JSON has the digits of `repr`, in a third of the time
            numbers: Column = list(map(Decimal, dumps(values)[1:-1].decode().split(",")))
        elif field.type == "decimal" and kind in (int, Decimal):
            numbers = values if kind is Decimal else list(map(Decimal, values))
        else:
            return None
        if kind is Decimal and not all(map(Decimal.is_finite, numbers)):
            return None
        if quantum is None:
            return numbers if field.precision is None else None
        try:
            fitted = list(map(context.quantize, numbers, repeat(quantum)))
        except ArithmeticError:
            return None
        unchanged = field.type == "number" or (kind is Decimal and all(map(quantum.same_quantum, values)))
        return values if unchanged else fitted

    return bulk
