"""Whatever a table's separator, quoting and titles, it gives its records; whatever a file's damage, a clear end."""

import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldwright.records.errors import Abort

NAMES = ["no", "Name", "Unit price", "Größe", "Qty (kg)", "Price, net", "a;b", "id|x", "Total", "Note:", "#", "2024"]
COLUMNS = [
    ["7", "420", "00420"],
    ["1,50", "22,75"],
    ["Acme", "Smith, John", "a;b;c", "x|y", '5" nail', "two\nlines", "Total Oil"],
    ["2026-01-02", "04.05.2026"],
    ["", "x", "on hold"],
]
TITLES = [[], [["Customer list"]], [["Export of 2026-01-02"], []], [["Report", ""], ["", ""]]]


@st.composite
def tables(draw, names, columns):
    header = draw(st.lists(st.sampled_from(names), min_size=2, max_size=5, unique=True))
    cells = [st.sampled_from(draw(st.sampled_from(columns))) for _ in header]
    rows = draw(st.lists(st.tuples(*cells).filter(any), min_size=1, max_size=5))
    dialect = {
        "delimiter": draw(st.sampled_from(",;\t|")),
        "lineterminator": draw(st.sampled_from(["\n", "\r\n"])),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    }
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([*draw(st.sampled_from(TITLES)), header, *rows])
    return text.getvalue(), [dict(zip(header, row, strict=True)) for row in rows]


@settings(max_examples=300)
@given(tables(NAMES, COLUMNS))
def test_a_table_whose_columns_are_known(shared_files, table):
    text, records = table
    result = shared_files.read("csv", text, needs=list(records[0]))
    assert (result.records, result.failures) == (records, {})


@settings(max_examples=300)
@given(tables(NAMES[:5], COLUMNS[:-1]))
def test_a_full_table_with_plain_names_needs_no_help(shared_files, table):
    text, records = table
    result = shared_files.read("csv", text)
    assert (result.records, result.failures) == (records, {})


@pytest.mark.parametrize(
    ("text", "records"),
    [
        ("Name:,City\nAcme,Oslo\nBirch,\n", [{"Name:": "Acme", "City": "Oslo"}, {"Name:": "Birch", "City": ""}]),
        ("Table:,Items\nno,name\n1,Bolt\n", [{"no": "1", "name": "Bolt"}]),
        ("Price, net;Qty\n1,5;2\n", [{"Price, net": "1,5", "Qty": "2"}]),
        ("Stock, March\nno;kg\nA;1,5\nB;2,5\n", [{"no": "A", "kg": "1,5"}, {"no": "B", "kg": "2,5"}]),
        ('no,note\nA,"w;x\nx;y\ny;z"\n', [{"no": "A", "note": "w;x\nx;y\ny;z"}]),
        ("Tags\nblue;red;7\n7;blue\n", [{"Tags": "blue;red;7"}, {"Tags": "7;blue"}]),
        ("Stock\nnote;qty\n;8\n;7\n", [{"note": "", "qty": "8"}, {"note": "", "qty": "7"}]),
        ("Name,\nAcme,5\nBirch,6\n", [{"Name": "Acme", "column_2": "5"}, {"Name": "Birch", "column_2": "6"}]),
        ("Sales,\nName,2025\nAcme,6\n", [{"Name": "Acme", "2025": "6"}]),
        ("Sales,,\nName,1,2\nAcme,6,7\n", [{"Name": "Acme", "1": "6", "2": "7"}]),
        ("no,kg,share\n,kg,-\n1,2,3\n", [{"no": "1", "kg": "2", "share": "3"}]),
    ],
)
def test_layouts_that_look_like_others(files, text, records):
    assert files.read("csv", text).records == records


@pytest.mark.parametrize("needs", [None, ["a", "b"]])
def test_a_table_above_a_wider_one_is_no_title(files, needs):
    result = files.read("csv", "a;b\n1;2\n\na;b;c\n3;4;5\n", needs=needs)
    assert (result.records, list(result.failures)) == ([{"a": "1", "b": "2"}], ["in.csv:4", "in.csv:5"])


@pytest.mark.parametrize("mark", ";\t|")
@pytest.mark.parametrize("title", ["", "Report\n", "Report\n\n", "Report, March\n"])
def test_a_ragged_row_among_decimal_commas_fails_alone(files, title, mark):
    result = files.read("csv", title + "no;kg\nA;0,35\nB;12,90;x\nC;1,00\n".replace(";", mark))
    assert result.records == [{"no": "A", "kg": "0,35"}, {"no": "C", "kg": "1,00"}]
    assert list(result.failures) == [f"in.csv:{len(title.splitlines()) + 3}"]


def test_a_comma_in_a_footer_is_no_separator(files):
    result = files.read("csv", "Report\nno;kg\nA;0,35\nB;1,15\nWeighed 1,5\n")
    assert result.records == [{"no": "A", "kg": "0,35"}, {"no": "B", "kg": "1,15"}]


CLEAN = {
    "csv": 'no,name\n1,"A, B"\n2,C\n',
    "json": '{"rows": [{"no": 1, "name": "A"}, {"no": 2.5}]}',
    "jsonl": '{"no": 1, "name": "A"}\n{"no": 2.5}\n',
    "xml": '<rows><row no="1"><name>A</name></row><row/></rows>',
    "yaml": "- no: 1\n  name: A\n- {no: 2.5}\n",
}
DAMAGE = [
    *",;\t|\"'\n\r {}[]:-<>&*!#%\\\0\x85\ufeff",
    "Total",
    "sep=",
    "<<: ",
    "&a ",
    "*a",
    "1e9",
    "\\ud800",
    "_xD800_",
]


@settings(max_examples=400)
@given(st.sampled_from(list(CLEAN)), st.lists(st.tuples(st.integers(0, 50), st.sampled_from(DAMAGE)), max_size=6))
def test_a_damaged_file_gives_records_or_an_abort(shared_files, kind, damage):
    text = CLEAN[kind]
    for at, piece in damage:
        text = text[:at] + piece + text[at + len(piece) % 2 :]
    with suppress(Abort):
        result = shared_files.read(kind, text)
        assert all(type(record) is dict for record in result.records)
        assert all(place.startswith(f"in.{kind}:") for place in (*result.positions, *result.failures))
