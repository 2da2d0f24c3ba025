"""Tables as ERPs, report writers and database shells export them."""

import csv
import io

import pytest

from fieldwright.records.errors import Abort

RECORDS = [{"no": "01", "name": "Acme"}, {"no": "02", "name": "Birch"}]
PAGE = "04.01.2027     List Display     {}\n------------\n|no|name |\n|--------|\n|{}|\n------------\n"
EXPORTS = {
    "SAP list of two pages": PAGE.format(9, "01|Acme ") + "\f" + PAGE.format(10, "02|Birch"),
    "SAP spreadsheet": "04.01.2027\t\tList\t\t1\n\nTable:\tKNA1\n\n\tno\tname\n\n\t01\tAcme\n\t02\tBirch\n",
    "facts wider than the table": '"EXTF";700;21;"Debtors";12\nno;name\n01;"Acme"\n02;"Birch"\n',
    "sqlcmd": "no,name\n--,----\n01,Acme\n02,Birch\n\n(2 rows affected)\n",
    "psql": " no | name\n----+-------\n 01 | Acme\n 02 | Birch\n(2 rows)\n",
    "mysql": "+----+-------+\n| no | name  |\n+----+-------+\n| 01 | Acme  |\n| 02 | Birch |\n+----+-------+\n",
    "markdown": "| no | name |\n|---|:---:|\n| 01 | Acme |\n| 02 | Birch |\n",
    "fenced": "```csv\nno,name\n01,Acme\n02,Birch\n```\n",
    "PowerShell": '#TYPE Selected.Row\n"no","name"\n"01","Acme"\n"02","Birch"\n',
    "joined by DOS's copy": "no,name\r\n01,Acme\r\n02,Birch\r\n\x1a",
    "empty rows first": ",\n" * 150 + "no,name\n01,Acme\n02,Birch\n",
    "empty blocks first": "\r\n" * 200_000 + "no,name\n01,Acme\n02,Birch\n",
}
FRAPPE = '''"Data Import Template"
"Table:","Customer"
""
"Notes:"
"Leave the first column empty."
""
"DocType:","Customer",""
"Column Labels:","ID","Full Name"
"Column Name:","name","customer_name"
"Mandatory:","Yes","Yes"
"Type:","Data","Data"
"Info:","",""
"Start entering data below this line"
"","""C-1""","""A"""
'''
tables = pytest.mark.parametrize("kind", ["csv", "excel"])


def read(files, kind, content, **how):
    if kind == "excel":
        import xlsxwriter

        with xlsxwriter.Workbook(files.path(kind)) as book:
            sheet = book.add_worksheet()
            for n, row in enumerate(csv.reader(io.StringIO(content))):
                sheet.write_row(n, 0, row)
    return files.read(kind, content if kind == "csv" else None, **how)


def left_out(result):
    return {int(at.partition(":")[2]): why.partition(".")[0][16:] for at, why in result.failures.items()}


@pytest.mark.parametrize("needs", [None, ["no", "name"]])
@pytest.mark.parametrize("form", EXPORTS)
def test_gives_only_the_records(files, form, needs):
    result = files.read("csv", EXPORTS[form], needs=needs)
    assert (result.records, result.failures) == (RECORDS, {})


def test_lines_are_counted_through_an_empty_start(files):
    assert files.read("csv", EXPORTS["empty blocks first"]).positions == ["in.csv:200002", "in.csv:200003"]


@pytest.mark.parametrize("rows", ["-,-\n--,x\n", "-,-\n1,2\n", "A,x\n--,\n", "A,x\n---,---\n"])
def test_a_dash_is_a_value(files, rows):
    assert len(files.read("csv", f"a,b\n{rows}").records) == 2


def test_a_form_of_labels_is_no_export_of_frappe(files):
    assert files.read("csv", "Field:,Value\nName:,Ida\nStreet:,A 1\nCity:,Oslo\nZip:,0150\n").records


def test_the_apostrophe_that_odoo_puts_before_a_phone_number(files):
    result = files.read("csv", '"name","phone"\n"\'t Hoekje","\'+31 20 123 4567"\n')
    assert result.records == [{"name": "'t Hoekje", "phone": "+31 20 123 4567"}]


@tables
@pytest.mark.parametrize(
    ("needs", "record"),
    [
        (None, {"name": "C-1", "customer_name": '"A"'}),
        (["customer_name"], {"name": "C-1", "customer_name": '"A"'}),
        (["Full Name"], {"ID": "C-1", "Full Name": '"A"'}),
    ],
)
def test_a_data_export_of_frappe(files, kind, needs, record):
    result = read(files, kind, FRAPPE, needs=needs)
    assert (result.records, result.positions[0][-3:], result.failures) == ([record], ":14", {})


def test_a_column_of_labels_is_data(files):
    assert len(files.read("csv", "Label:,Value\nA:,1\nB:,2\nC:,3\nD:,4\nE,5\nF,6\n").records) == 6


@tables
@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (
            "Oslo Total,,5\nRome,C,1\nTotal for Rome,,1\nGrand Total,,6\n",
            {4: "a subtotal", 6: "a subtotal", 7: "a row of totals"},
        ),
        (",Subtotal,5\nRome,C,1\n", {4: "a subtotal"}),
        ("Total,,5\n,,\nPrinted on Monday,,\n", {4: "a row of totals", 6: "a note below the table"}),
        ("Only a name,,\n,,\nApplied filters: none,,\n", {6: "a note below the table"}),
        (",,5\n", {4: "a row of totals"}),
        ("*,,5\n", {4: "a row of totals"}),
        (",,6\n", {}),
        ("Total Energies,,5\nRome,C,1\n", {}),
        ('Rome,"C\nD",1\nOnly a name,,\n', {}),
    ],
)
def test_sums_and_notes_are_no_records(files, kind, rest, expected):
    content = "city,name,sum\nOslo,A,2\nOslo,B,3\n" + rest
    result = read(files, kind, content)
    skipped, all_read = (files.read(kind, totals=choice) for choice in ("skip", "read"))
    assert left_out(result) == expected
    assert (skipped.records, skipped.failures) == (result.records, {})
    assert (len(all_read.records), all_read.failures) == (len(result.records) + len(expected), {})


def test_a_sum_in_another_locale(files):
    assert left_out(files.read("csv", "no;sum\nA;1.250,75-\nB;2.000\n;749,25\n")) == {4: "a row of totals"}


@pytest.mark.parametrize("rows", [1997, 1998, 1999, 2000, 2001, 4500])
def test_the_foot_is_found_wherever_a_batch_ends(files, rows):
    result = read(files, "excel", "name,sum\n" + "A,1\n" * rows + f"Total,{rows}\n,\nPrinted today,\nPage 1,\n")
    assert (len(result.records), list(left_out(result))) == (rows, [rows + 2, rows + 4, rows + 5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n<!DOCTYPE html>\n<html>Log in, please</html>", "in.csv:2 starts a web page"),
        ('<?xml version="1.0"?>\n<a/>', "type: xml"),
        ('[\n {"a": 1, "b": 2}\n]', "type: json"),
        (b"\x1f\x8b\x08\x00\x00\x00", "must be unpacked"),
        (b"\0" * 100, "null character"),
    ],
)
def test_another_kind_of_file_is_named(files, content, message):
    with pytest.raises(Abort, match=message):
        files.read("csv", content)


def test_a_header_with_its_accents_apart(files):
    assert files.read("csv", "Gro\u0308ße\n1\n", request={"fields": ["Größe"]}).records == [{"Größe": "1"}]
