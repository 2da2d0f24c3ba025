"""CSV files as people save them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldwright.connectors.files import text
from fieldwright.ports import ReadRequest
from fieldwright.records.errors import Abort

CLEAN = "ref,name,city\n00420,Acme,Oslo\n90071992547409931,Birch,\n"
RECORDS = [{"ref": "00420", "name": "Acme", "city": "Oslo"}, {"ref": "90071992547409931", "name": "Birch", "city": ""}]
SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled ends": CLEAN.replace("\n", "\r\r\n"),
    "no last end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=~\n" + CLEAN.replace(",", "~"),
    "title": "Customers\n" + CLEAN,
    "padded title": "Customers,,\n,,\n" + CLEAN + ",,\n , ,\n\n",
    "title with a comma": "Customers, by city\n\n" + CLEAN.replace(",", ";"),
    "title with a value": "Customers\nExported,2026-03-01\n" + CLEAN,
    "comment": "# made by hand, with care, today\n" + CLEAN,
    "captions": "Who,,Where\n" + CLEAN,
    "spaces": ' ref , name,city\xa0\n00420 , "Acme" ,Oslo\n90071992547409931, "Birch", \n',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing in rows": CLEAN.replace("\n", ",\n").replace("city,", "city"),
    "trailing in header": CLEAN.replace("city", "city,,"),
    "empty columns": "".join(f",{line.replace(',', ',,', 1)}\n" for line in CLEAN.split()),
    "header again": CLEAN.replace("Oslo\n", "Oslo\nref,name,city\n"),
    "zeros kept for excel": CLEAN.replace("00420", '="00420"'),
}


@pytest.mark.parametrize("needs", [None, ["Ref", "name"]])
@pytest.mark.parametrize("form", SAVED)
def test_gives_the_clean_result(files, form, needs):
    result = files.read("csv", SAVED[form], needs=needs)
    assert (result.records, result.failures) == (RECORDS, {})


def test_needed_names_find_a_header_below_anything(files):
    result = files.read("csv", "Report,Sales,North\n" + CLEAN, needs=["ref"])
    assert (result.records, result.positions) == (RECORDS, ["in.csv:3", "in.csv:4"])


@pytest.mark.parametrize(
    ("content", "records"),
    [
        ("sku;price\nA;1,5\nB;2,5\n", [{"sku": "A", "price": "1,5"}, {"sku": "B", "price": "2,5"}]),
        ("sku,tags\nA,x;y;z\nB,u;v;w\n", [{"sku": "A", "tags": "x;y;z"}, {"sku": "B", "tags": "u;v;w"}]),
        ("name\nAcme\nBirch, Ltd\nCedar\n", [{"name": "Acme"}, {"name": "Birch, Ltd"}, {"name": "Cedar"}]),
        ("price\n1,5\n2,5\n", [{"price": "1,5"}, {"price": "2,5"}]),
        ("Sales\nsku,2025\nA,1\n", [{"sku": "A", "2025": "1"}]),
        ("sku,2025\nA,none\nB,few\n", [{"sku": "A", "2025": "none"}, {"sku": "B", "2025": "few"}]),
        (",price\n0,1.5\n", [{"column_1": "0", "price": "1.5"}]),
        ("a,a,,b\n1,2,3,4\n", [{"a_1": "1", "a_2": "2", "column_3": "3", "b": "4"}]),
        ("", []),
        ("\n,,\n", []),
    ],
)
def test_headers_and_separators_that_could_mislead(files, content, records):
    assert files.read("csv", content).records == records


def test_a_needed_column_that_is_repeated_is_not_guessed(files):
    with pytest.raises(Abort, match=r"in\.csv:1 has 2 columns named 'Phone'.*Phone_2"):
        files.read("csv", "Phone,Phone\n1,2\n", needs=["phone"])


def test_a_header_alone_still_shows_its_columns(files):
    assert [batch.columns for batch in files.read("csv", "a,b\n").batches] == [("a", "b")]


def test_a_late_value_under_a_blank_header_is_kept(files):
    assert files.read("csv", "a,b,\n" + "1,2,\n" * 40_000 + "1,2,x\n").records[-1]["column_3"] == "x"


def test_ragged_rows_fail_alone_at_their_lines(files):
    result = files.read("csv", 'ref,name,city\nC0,"two\nlines",X\nC1,Acme, Ltd,Oslo\nC2,B\nC3,Cedar, Ltd,\nC4,D,Y\n')
    assert result.positions == ["in.csv:2", "in.csv:7"]
    assert {position: why.partition(".")[0] for position, why in result.failures.items()} == {
        "in.csv:4": "3 cells expected, 4 found",
        "in.csv:5": "3 cells expected, 2 found",
        "in.csv:6": "3 cells expected, 4 found",
    }


def test_a_header_is_no_title_when_every_row_is_ragged(files):
    result = files.read("csv", "ref,name,city\nC1,Acme, Ltd,Oslo\nC2,Birch, Ltd,Bergen\n")
    assert (result.records, list(result.failures)) == ([], ["in.csv:2", "in.csv:3"])


@pytest.mark.parametrize("last", ["4,D", '4,"D"'])
def test_an_unclosed_quote_fails_only_its_line(files, last):
    result = files.read("csv", f'n,name\n1,A\n2,"B\n3,C\n{last}\n')
    assert [record["name"] for record in result.records] == ["A", "C", "D"]
    assert "quote is not closed" in result.failures["in.csv:3"]


def test_an_unclosed_quote_in_the_header_aborts(files):
    with pytest.raises(Abort, match=r"in\.csv:1 has a quote"):
        files.read("csv", 'n,"name\nx,A\ny,B\n')


def test_cells_are_left_to_the_mapper_to_strip(files):
    [batch] = files.read("csv", "a,b\n1 ,2\n").batches
    assert (batch.rows, batch.padded) == ([["1 ", "2"]], True)
    assert files.read("csv", 'a,b\n 1 ,"2"\n', trim=False).records == [{"a": " 1 ", "b": "2"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            ("a,b\n" + "1,2\n" * 50_000 + "3,Å\n").encode("cp1252"),
            r"in\.csv:50002 is not UTF-8.*encoding: cp1252",
        ),
        (CLEAN.encode("utf-16"), r"in\.csv:1 is not UTF-8.*`utf-16`"),
        (CLEAN.encode("utf-16-le"), r"in\.csv:1 has a null character.*`encoding`"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\xff", r"in\.csv:1 is not UTF-8.*type: excel"),
    ],
    ids=["cp1252", "utf-16", "utf-16 without a mark", "workbook"],
)
def test_a_wrong_encoding_names_its_cause(files, content, message):
    with pytest.raises(Abort, match=message):
        files.read("csv", content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_setting(files, encoding):
    assert files.read("csv", "by\nÅs\n".encode(encoding), encoding=encoding).records == [{"by": "Ås"}]


@given(
    st.lists(st.lists(st.text('ab ,;"\n\r\x0b\u2028', max_size=5), min_size=2, max_size=2), max_size=12),
    st.sampled_from(",;\t"),
    st.integers(14, 40),
)
def test_any_valid_file_in_any_blocks(shared_files, rows, delimiter, block):
    out, lines = io.StringIO(newline=""), []
    writer = csv.writer(out, delimiter=delimiter)
    writer.writerow(["n", "one", "two"])
    for n, row in enumerate(rows):
        lines.append(f"in.csv:{len(text.lines_of(out.getvalue())) + 1}")
        writer.writerow([n, *row])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "FIRST_BLOCK", block)
        patch.setattr(text, "LARGEST_BLOCK", block)
        result = shared_files.read("csv", out.getvalue(), trim=False)
    assert [[record["one"], record["two"]] for record in result.records] == rows
    assert result.positions == lines


def test_units_below_the_header_are_left_out(files):
    assert files.read("csv", "sku,price,weight\n,$,(kg)\nA,5,1\n").positions == ["in.csv:3"]
    assert len(files.read("csv", "sku,unit\n,kg\nA,m\n").records) == 2


@pytest.mark.parametrize("content", ["no,name,sum\n1,A,2\n2,B,3\nTotal,,9\n,,\n", "name,sum\nA,2.5\nB,3\nSum:,5.50\n"])
def test_a_row_of_totals_is_neither_a_record_nor_dropped_unasked(files, content):
    result = files.read("csv", content)
    assert (len(result.records), list(result.failures)) == (2, ["in.csv:4"])
    assert [len(files.read("csv", totals=choice).records) for choice in ("skip", "read")] == [2, 3]
    assert not files.read("csv", totals="skip").failures


def test_a_customer_called_total_is_a_record(files):
    assert len(files.read("csv", "name,credit\nA,2\nTotal,7\n").records) == 2
    assert len(files.read("csv", "name,city,credit\nA,X,2\nTotal,,2\nB,Y,1\n").records) == 3


def test_rows_between_two_stray_quotes_are_pointed_out(files):
    files.path("csv").write_text('n,name,city\n1,"A,X\n2,B,Y\n3,5",Z\n')
    connector = files.connector("csv")
    list(connector.read(ReadRequest("in")))
    assert connector.host.logged == [
        ("warning", "in.csv:2: lines 2 to 4 each look like a row, but quotes make them one")
    ]


def test_a_stray_quote_on_every_line(files):
    assert len(files.read("csv", "a,b,c\n" + '1",x,"y\n' * 2000).failures) == 2000


@pytest.mark.parametrize("header", ["ref,name", '"ref","name"'])
def test_exports_that_were_joined_with_their_byte_order_marks(files, header):
    records = files.read("csv", f"\ufeff{header}\nC1,A\n\ufeff{header}\nC2,B\n").records
    assert records == [{"ref": "C1", "name": "A"}, {"ref": "C2", "name": "B"}]
