"""Converting values to a declared type."""

import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import arrow
import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from fieldwright.records.convert import converter
from fieldwright.records.errors import RecordError
from fieldwright.records.values import ABSENT, Link, show

TYPES = ["string", "integer", "number", "decimal", "boolean", "date", "datetime", "time", "binary", "json", "any"]
DAY_FIRST, BERLIN, GERMAN = {"format": "dd.MM.yyyy"}, {"timezone": "Europe/Berlin"}, {"locale": "de_DE"}
TEN_UTC = datetime(2026, 7, 1, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("kind", "options", "value", "result"),
    [
        ("string", {}, "00420", "00420"),
        ("string", {}, " a ", " a "),
        ("string", {}, 7310.0, "7310"),
        ("string", {}, 90071992547409931, "90071992547409931"),
        ("string", {}, Link(7), "7"),
        ("string", {}, False, "false"),
        ("string", DAY_FIRST, date(2026, 5, 4), "04.05.2026"),
        ("string", DAY_FIRST, "2026-05-04", "04.05.2026"),
        ("string", DAY_FIRST, "", ""),
        ("string", {**DAY_FIRST, "timezone": "America/Denver"}, date(2026, 5, 4), "04.05.2026"),
        ("string", {"format": "HH:mm", **BERLIN}, TEN_UTC, "12:00"),
        ("integer", {}, "7.0", 7),
        ("integer", {}, " +7 ", 7),
        ("integer", {}, 7310.0, 7310),
        ("integer", {}, "90071992547409931", 90071992547409931),
        ("integer", {}, Link(7), 7),
        ("integer", {}, True, 1),
        ("integer", GERMAN, "1.250", 1250),
        ("number", {}, "0", 0.0),
        ("number", {}, "-1.5e3", -1500.0),
        ("number", {}, "9007199254740993", Decimal("9007199254740993")),
        ("number", {}, 9007199254740993, Decimal("9007199254740993")),
        ("number", {}, "0.12345678901234567890", Decimal("0.12345678901234567890")),
        ("number", GERMAN, "1.250,75", 1250.75),
        ("number", GERMAN, 1.25, 1.25),
        ("decimal", {}, "0.004275", Decimal("0.004275")),
        ("decimal", {}, 0.1, Decimal("0.1")),
        ("decimal", {"locale": "de-DE"}, "-1250,50", Decimal("-1250.50")),
        *[("decimal", {"locale": "fr_FR"}, f"1{gap}250,75", Decimal("1250.75")) for gap in " \xa0\u202f\u2009"],
        *[("decimal", {"locale": "de_CH"}, f"1{mark}250.75", Decimal("1250.75")) for mark in "'’"],
        ("decimal", {"locale": "de_AT"}, "1.250,75", Decimal("1250.75")),
        ("decimal", {"locale": "en_IN"}, "12,34,567.5", Decimal("1234567.5")),
        ("decimal", GERMAN, "1.250,75-", Decimal("-1250.75")),
        ("number", {"locale": "en_US"}, "(1,250.75)", -1250.75),
        ("integer", GERMAN, "99.000", 99000),
        ("integer", {"locale": "en_US"}, "99.000", 99),
        ("boolean", {}, "YES", True),
        ("boolean", {}, "0", False),
        ("boolean", {}, 1.0, True),
        ("date", DAY_FIRST, "04.05.2026", date(2026, 5, 4)),
        ("date", DAY_FIRST, datetime(2026, 5, 4), date(2026, 5, 4)),
        ("date", {"format": "yyyyMMdd"}, 20260504.0, date(2026, 5, 4)),
        ("date", {}, "2026-05-04T23:30:00-05:00", date(2026, 5, 4)),
        ("date", {"timezone": "Pacific/Auckland"}, "2026-05-04", date(2026, 5, 4)),
        ("date", BERLIN, "2026-05-04T23:30:00Z", date(2026, 5, 5)),
        ("datetime", {}, "2026-07-01 10:00", TEN_UTC),
        ("datetime", BERLIN, "2026-07-01T12:00:00", TEN_UTC),
        ("datetime", BERLIN, "2026-07-01T10:00Z", TEN_UTC),
        ("datetime", BERLIN, datetime(2026, 7, 1, 12), TEN_UTC),
        ("datetime", {}, "2026-07-01T12:00:00.0000000+02:00", TEN_UTC),
        ("datetime", DAY_FIRST, arrow.get("2026-07-01T12:00+02:00"), TEN_UTC),
        ("time", {}, "14:30", time(14, 30)),
        ("time", {}, timedelta(hours=14), time(14)),
        ("time", {"format": "h:mm a"}, "2:30 pm", time(14, 30)),
        ("binary", {}, "aGk=\n", b"hi"),
        ("json", {}, {"a": 1}, {"a": 1}),
    ],
)
def test_converts(kind, options, value, result):
    convert = converter(kind, **options)
    assert repr(convert(value)) == repr(convert(value)) == repr(result)


@pytest.mark.parametrize(
    ("kind", "options", "value", "word"),
    [
        *[(kind, {}, "1.250,75", "locale") for kind in ("integer", "number", "decimal")],
        *[(kind, {}, text, "plain") for kind in ("integer", "number", "decimal") for text in ("nan", "1_0", "١٢", "-")],
        *[("number", GERMAN, text, "locale") for text in ("1.25", "1,250.75", "0.750", "1250.000", "1.2.3", ",")],
        *[("number", GERMAN, text, "locale") for text in ("-1-", "(-1)", "(1", "()", "+1-")],
        ("integer", {}, "99.000", "may group thousands"),
        *[("number", how, text, "no words, units or symbols") for how in ({}, GERMAN) for text in ("n/a", "12 €")],
        *[("date", {}, serial, "spreadsheet's day number") for serial in (46146, "46146", 46146.5)],
        ("number", {}, float("inf"), "number"),
        ("number", {}, True, "number"),
        ("decimal", {}, Decimal("NaN"), "number"),
        ("decimal", {}, "1e999999", "plain"),
        ("integer", {}, "7.5", "rounded"),
        ("integer", {}, 7.5, "rounded"),
        ("integer", {}, "1.23457E+15", "lost"),
        ("integer", {}, "9" * 5000, "longer"),
        ("boolean", {}, "ja", "values"),
        ("boolean", {}, 2, "values"),
        ("string", {}, ["a"], "not text"),
        ("date", {}, "04.05.2026", "format"),
        ("date", {}, "20260504", "format"),
        ("date", {}, 46146, "format"),
        ("date", {}, ["2026-05-04"], "date"),
        ("date", DAY_FIRST, "2026-05-04", "format"),
        ("datetime", BERLIN, "2026-03-29 02:30", "does not exist"),
        ("datetime", BERLIN, "2026-10-25 02:30", "ambiguous"),
        ("datetime", BERLIN, "0001-01-01", "range"),
        ("binary", {}, "not base64!", "base64"),
    ],
)
def test_refuses_and_shows_the_value(kind, options, value, word):
    with pytest.raises(RecordError) as caught:
        converter(kind, **options)(value)
    assert word in caught.value.message and show(value) in caught.value.message


@pytest.mark.parametrize("kind", TYPES)
def test_blanks(kind):
    convert = converter(kind)
    assert convert(None) is None and convert(ABSENT) is ABSENT
    assert convert("") == ("" if kind == "string" else None)


@pytest.mark.parametrize(
    ("kind", "options", "word"),
    [
        ("money", {}, "no type"),
        ("number", {"format": "#,##0.00"}, "locale"),
        ("number", {"locale": "german"}, "no locale"),
        ("number", {"locale": "../de"}, "no locale"),
        ("boolean", GERMAN, "does not apply"),
        ("date", GERMAN, "needs a format"),
        ("string", BERLIN, "needs a format"),
        ("date", {"format": "%d.%m.%Y"}, "dd.MM.yyyy"),
        *[("datetime", {"timezone": zone}, "no timezone") for zone in ("Berlin", "Europe", "../x", "")],
    ],
)
def test_senseless_options(kind, options, word):
    with pytest.raises(ValueError, match=word):
        converter(kind, **options)


def test_equal_values_of_other_types_are_not_mixed_up():
    convert = converter("datetime", "X")
    assert convert("1") == convert(1) == convert(1.0) == datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)
    with pytest.raises(RecordError):
        convert(True)


def test_plain_conversions_import_no_locale_data():
    code = "import sys, fieldwright.records.convert as c; c.converter('date', 'dd.MM.yyyy'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "babel" not in modules


@given(st.decimals(allow_nan=False, allow_infinity=False, min_value=-(10**25), max_value=10**25, places=6))
def test_no_digit_is_lost(number):
    for text in (format(number, "f"), format(number, "f").rstrip("0").rstrip(".")):
        assert Decimal(str(converter("number")(text))) == converter("decimal")(text) == number


@given(st.integers(-(10**18), 10**18), st.sampled_from(["de_DE", "nb_NO", "fr_FR", "en_US", "en_IN", "sv_SE", "es"]))
def test_what_a_locale_prints_reads_back(cents, locale):
    amount = Decimal(cents) / 100
    assert converter("decimal", locale=locale)(format_decimal(amount, locale=locale)) == amount


@given(
    st.sampled_from(TYPES),
    st.text("0123456789.,-+eT:Z _") | st.text() | st.floats() | st.decimals() | st.integers() | st.datetimes(),
)
def test_any_value_fails_cleanly_or_converts_for_good(kind, value):
    convert = converter(kind)
    try:
        result = convert(value)
    except RecordError as error:
        assert "is not" in error.message
    else:
        assert convert(result) is result or convert(result) == result
