"""Turning a value into a declared type, without guessing and without rounding."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Final

from fieldwright.records import dates, jsontext
from fieldwright.records.errors import RecordError
from fieldwright.records.jsontext import exact_number, plain
from fieldwright.records.locales import find_locale, find_zone, in_zone, number_reader
from fieldwright.records.values import ABSENT, MOST_DIGITS, as_text, show

Convert = Callable[[Any], Any]

_REMEMBERED: Final = 40_000  # every day of a century
_NUMBER_CHARACTERS: Final = "0123456789.-"
_PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_NUMBER_IN_SOME_LOCALE = re.compile(r"[-+\u2212()0-9.,'’\s]+")
_SERIAL_DATE = re.compile(r"[1-7][0-9]{4}([.,][0-9]+)?")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.000")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_ORDINARY = frozenset({str, int, float, bool, Decimal, date, datetime, time, timedelta, bytes, dict, list})
_OPTIONS = {
    **dict.fromkeys(("string", "date", "datetime"), ("format", "locale", "timezone")),
    **dict.fromkeys(("integer", "number", "decimal"), ("locale",)),
    **dict.fromkeys(("boolean", "binary", "json", "any"), ()),
    "time": ("format", "locale"),
}


def converter(type: str, format: str | None = None, locale: str | None = None, timezone: str | None = None) -> Convert:
    """A function that converts one value, or raises `RecordError`. Senseless options raise `ValueError` here."""
    if type not in _OPTIONS:
        raise ValueError(f"there is no type {type!r}; choose from {', '.join(sorted(_OPTIONS))}")
    for option, given in (("format", format), ("locale", locale), ("timezone", timezone)):
        if given is not None and option not in _OPTIONS[type]:
            hint = "; for separators, set locale, such as de_DE" if _OPTIONS[type] == ("locale",) else ""
            raise ValueError(f"{option} does not apply to type {type}{hint}")
    if type in ("integer", "number", "decimal"):
        return _numeric(type, locale)
    if locale is not None:
        find_locale(locale)
    if format is None and (locale is not None or (type == "string" and timezone is not None)):
        raise ValueError(f"for type {type}, {'locale' if locale else 'timezone'} needs a format, such as dd.MM.yyyy")
    if type in ("date", "datetime") or (type == "string" and format is not None):
        return _dated(type, format, locale, timezone)
    if type == "time":
        return _time(format, locale)
    return {"string": _string, "boolean": _remembering(_boolean), "binary": _binary, "json": _document}.get(
        type, _as_it_comes
    )


def _ordinary(value: Any) -> Any:
    if type(value) not in _ORDINARY:
        with suppress(TypeError):
            return plain(value)
    return value


def _careful(wanted: str, convert: Convert) -> Convert:
    """`convert` for any value: blanks are null, text is stripped, and a `ValueError` is the record's failure."""

    def careful(value: Any) -> Any:
        if value is None or value is ABSENT:
            return value
        bare = _ordinary(value)
        if type(bare) is str and not (bare := bare.strip()):
            return None
        try:
            return convert(bare)
        except (ValueError, OverflowError) as error:
            cause = f": {error}" if str(error) else ""
            raise RecordError(f"{show(value)} is not {wanted}{cause}") from None

    return careful


class ByText(dict[str, Any]):
    """`by_text[text]` is `convert(text)`, worked out once. For text only, since 1, 1.0 and True are one key."""

    def __init__(self, convert: Convert) -> None:
        self._convert = convert

    def __missing__(self, text: str) -> Any:
        if len(self) >= _REMEMBERED:
            self.clear()
        result = self[text] = self._convert(text)
        return result


def _remembering(convert: Convert) -> Convert:
    known = ByText(convert)
    return lambda value: known[value] if type(value) is str else convert(value)


def _document(value: Any) -> Any:
    """As it comes back from being stored as JSON, so that the two compare equal."""
    if value is None or value is ABSENT or type(value) in (str, int, bool):
        return _as_it_comes(value)
    try:
        return jsontext.loads(jsontext.dumps(value))
    except (TypeError, ValueError):
        raise RecordError(f"{show(value)} is not a value that JSON can hold") from None


def _as_it_comes(value: Any) -> Any:
    return None if type(value) is str and not value else _ordinary(value)


def _string(value: Any) -> Any:
    if type(value) is str or value is None or value is ABSENT:
        return value
    value = _ordinary(value)
    if isinstance(value, dict | list | tuple | set | bytes | Iterator) or callable(value):
        raise RecordError(f"{show(value)} is not text", "Map one of its parts, or turn it into text with code.")
    if isinstance(value, float | Decimal) and not Decimal(value).is_finite():
        raise RecordError(f"{show(value)} is not text, nor a number that can be written as text")
    return as_text(value)


def _read_boolean(value: Any) -> bool:
    if isinstance(value, int | float | Decimal) and Decimal(value).is_finite() and value in (0, 1):
        return bool(value)
    if type(value) is str and (word := value.lower()) in _BOOLEANS:
        return _BOOLEANS[word]
    raise ValueError("only true/false, yes/no and 1/0 are read; map other words with values")


def _read_binary(value: Any) -> bytes:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if type(value) is str:
        with suppress(ValueError):
            return base64.b64decode("".join(value.split()), validate=True)
    raise ValueError("give bytes or base64 text")


_boolean = _careful("a boolean", _read_boolean)
_binary = _careful("binary data", _read_binary)


def _numeric(kind: str, locale: str | None) -> Convert:
    localized = None if locale is None else number_reader(locale)

    def digits(value: Any) -> str:
        """The value as a plain number in text."""
        if type(value) is not str:
            if type(value) is Decimal and abs(value.adjusted()) > MOST_DIGITS:
                raise ValueError(f"it has more than {MOST_DIGITS:,} digits")
            if type(value) is int or (type(value) in (float, Decimal) and Decimal(value).is_finite()):
                return str(value)
            raise ValueError
        if len(value) > MOST_DIGITS:
            raise ValueError(f"it is longer than {MOST_DIGITS:,} characters")
        if localized is None:
            if _PLAIN_NUMBER.fullmatch(value := value.replace("\N{MINUS SIGN}", "-")):
                return str(value)
        elif (text := localized(value)) is not None:
            return text
        if not _NUMBER_IN_SOME_LOCALE.fullmatch(value):
            raise ValueError("a plain number has no words, units or symbols; correct it, or take them off with code")
        if localized is None:
            raise ValueError("only plain numbers such as 1250.75 are read; for other forms, set locale, such as de_DE")
        raise ValueError(f"the locale {locale} does not write numbers that way; correct the value or the locale")

    def integer(value: Any) -> int:
        if isinstance(value, int):
            return int(value)
        number = Decimal(text := digits(value))
        if type(value) is str and "e" in text.lower():  # how a spreadsheet saves a long id, less its last digits
            raise ValueError("it has an exponent, so digits may have been lost")
        if type(value) is str and not locale and _MAY_BE_THOUSANDS.fullmatch(text):
            raise ValueError("the point may group thousands or start a fraction; set locale, such as de_DE or en_US")
        if number != number.to_integral_value():
            hint = "; if the point groups thousands, set locale" if type(value) is str and not locale else ""
            raise ValueError(f"it has a fraction, and nothing is rounded{hint}")
        return int(number)

    if kind == "integer":
        careful = _careful("an integer", integer)
    elif kind == "number":
        careful = _careful("a number", lambda value: exact_number(digits(value)))
    else:
        careful = _careful("a decimal number", lambda value: Decimal(digits(value)))
    return _quick(kind, careful, localized)


def _quick(kind: str, careful: Convert, localized: Callable[[str], str | None] | None) -> Convert:
    """A short cut for the usual values. Text of up to 15 characters has no digit that a double would lose."""
    make: Any = {"integer": int, "number": float, "decimal": Decimal}[kind]
    is_finite: Any = {"integer": lambda _: True, "number": math.isfinite, "decimal": Decimal.is_finite}[kind]

    def quick(value: Any) -> Any:
        if type(value) is str:
            if len(value) < 16 and not value.strip(_NUMBER_CHARACTERS):
                try:
                    return make(value)
                except (ValueError, ArithmeticError):
                    return careful(value) if value else None
        elif type(value) is make and is_finite(value):
            return value
        return careful(value)

    def quick_localized(value: Any) -> Any:
        if type(value) is str and len(value) < 16 and localized and (text := localized(value)):
            try:
                return make(text)
            except ValueError:
                pass
        return careful(value)

    return quick if localized is None else quick_localized


def _reader(parse: Callable[[str], Any], advice: str, dated: bool = True) -> Convert:
    def read(value: Any) -> Any:
        if type(value) not in (str, int, float, Decimal):
            raise ValueError
        try:
            return parse(as_text(value))
        except ValueError as error:
            if dated and _SERIAL_DATE.fullmatch(as_text(value)):
                raise ValueError(f"{error}; if it is a spreadsheet's day number, format its column as dates") from None
            raise ValueError(f"{error}{advice}") from None

    return read


def _format_advice(format: str | None, example: str) -> str:
    return f"; to read another form, set format, such as {example}" if format is None else "; check value and format"


def _dated(kind: str, format: str | None, locale: str | None, timezone: str | None) -> Convert:
    zone = None if timezone is None else find_zone(timezone)
    if kind == "string" or format is None:
        advice = "; give it a date, or ISO text" if format else _format_advice(None, "dd.MM.yyyy")
        read = _reader(dates.parse_iso, advice)
    else:
        read = _reader(dates.parser(format, locale), _format_advice(format, ""))

    def moment(value: Any) -> datetime:
        if type(value) is datetime:
            return value
        found: datetime = datetime.combine(value, time()) if type(value) is date else read(value)
        return found

    def day(value: Any) -> date:
        if type(value) is date:
            return value
        at = moment(value)
        return (at.astimezone(zone) if zone and at.tzinfo else at).date()

    def instant(value: Any) -> datetime:
        at = moment(value)
        if at.tzinfo is None:
            at = in_zone(at, zone) if zone else at.replace(tzinfo=UTC)
        return at.astimezone(UTC)

    if kind == "date":
        return _remembering(_careful("a date", day))
    if kind == "datetime":
        return _remembering(_careful("a date and time", instant))
    write = dates.formatter(format or "", locale)

    def printed(value: Any) -> str:
        at = datetime.combine(date(1970, 1, 1), value) if type(value) is time else moment(value)
        if zone is not None:
            at = at.astimezone(zone) if at.tzinfo else at.replace(tzinfo=zone)
        return write(at)

    careful = _careful("a date to print", printed)
    return _remembering(lambda value: value if value == "" else careful(value))


def _time(format: str | None, locale: str | None) -> Convert:
    parse = dates.parse_iso_time if format is None else dates.parser(format, locale, dated=False)
    read = _reader(parse, _format_advice(format, "h:mm a"), dated=False)

    def clock(value: Any) -> Any:
        if type(value) is timedelta and value.days == 0:  # MariaDB's TIME, and a workbook's
            value = datetime.min + value
        found = value if type(value) in (time, datetime) else read(value)
        return found.timetz() if type(found) is datetime else found

    return _remembering(_careful("a time of day", clock))
