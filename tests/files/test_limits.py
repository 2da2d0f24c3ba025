"""Files past the limits are refused before they take much time or memory."""

import zipfile

import pytest

from fieldwright.connectors.files import workbook, xmltree
from fieldwright.records.convert import converter
from fieldwright.records.errors import Abort, RecordError


def doubling(first, each, levels):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {each.replace('X', f'*a{n}')}\n" for n in range(levels))


def with_cells(files, cells):
    clean = files.write("excel", [{"a": 1}], resource="clean")
    with zipfile.ZipFile(clean) as old, zipfile.ZipFile(files.path("excel"), "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", cells.encode() + b"</sheetData>"))


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("csv", "a," * 30_000 + "\n", "in.csv:1 has more than 20,000 columns"),
        ("yaml", doubling("[x, x]", "[X, X]", 60), "aliases repeat more than 1,000,000"),
        ("yaml", doubling("{x: 1}", "{<<: [X, X]}", 60), "aliases repeat"),
        ("yaml", doubling("x" * 50_000, "[X, X]", 15), "aliases repeat"),
        ("yaml", "&a [*a]", "100 levels"),
        ("yaml", "[" * 100_000, "100 levels"),
        ("yaml", "- " * 150 + "x", "100 levels"),
        ("xml", "<a>" * 100_000, "100 levels"),
    ],
    ids=lambda value: value[:20],
)
def test_the_file_is_refused(files, kind, content, message):
    with pytest.raises(Abort, match=message):
        files.read(kind, content)


def test_aliases_are_counted_over_all_documents(files, monkeypatch):
    monkeypatch.setattr("fieldwright.records.yamltext.MOST_ALIASED", 100)
    document = "---\n" + doubling("[x, x]", "[X, X]", 3)
    assert len(files.read("yaml", document).records) == 1
    with pytest.raises(Abort, match="aliases repeat"):
        files.read("yaml", document * 3)


@pytest.mark.parametrize("kind", ["json", "jsonl"])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("[[]," * 100 + "1" + "]" * 100, "100 levels"),
        ("1e999999999", "too large"),
        ("1.00000000000000000001e" + "9" * 30, "too large"),
        ("9" * 5000, "too large"),
    ],
    ids=lambda value: value[:12],
)
def test_the_record_fails_alone(files, kind, value, message):
    lines = [f'{{"a": {value}}}', '{"a": 1}']
    result = files.read(kind, "\n".join(lines) if kind == "jsonl" else f"[{','.join(lines)}]")
    assert result.records == [{"a": 1}] and message in result.failures[f"in.{kind}:1"]


def test_a_huge_exponent_is_never_written_out(files):
    [record] = files.read("jsonl", '{"a": 1.00000000000000000001e999999999}').records
    assert converter("string")(record["a"]) == "1.00000000000000000001E+999999999"
    with pytest.raises(RecordError, match="more than 1,000 digits"):
        converter("integer")(record["a"])
    assert files.read("yaml", "a: 1.5e+999999999").records == [{"a": "1.5e+999999999"}]


def test_an_endless_tag(files, monkeypatch):
    monkeypatch.setattr(xmltree, "LONGEST_TAG", 1 << 19)
    assert len(files.read("xml", f"<r><c><a>{'x' * 2_000_000}</a></c><c/></r>").records) == 2
    with pytest.raises(Abort, match=r"in\.xml:2 has a tag or a comment of more than"):
        files.read("xml", f'<r>\n<c a="{"x" * 2_000_000}"/></r>')


def test_a_stray_cell_far_from_the_table(files):
    with_cells(files, '<row r="1000000"><c r="CK1000000" s="0"/></row>')
    assert files.read("excel").records == [{"a": 1}]
    with_cells(files, '<row r="1000000"><c r="CK1000000"><v>1</v></c></row>')
    with pytest.raises(Abort, match=r"as far as column CK and row 1,000,000.*Delete stray cells"):
        files.read("excel")


def test_a_workbook_that_is_packed_too_well(files, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_PACKED", 2)
    with_cells(files, " " * (3 << 20))
    with pytest.raises(Abort, match="times its size"):
        files.read("excel")


def test_numbers_that_no_cell_can_show(files):
    with_cells(files, '<row r="3"><c r="A3"><v>NaN</v></c></row><row r="4"><c r="A4"><v>1e999</v></c></row>')
    result = files.read("excel")
    assert result.records == [{"a": 1}] and ["#NUM!" in why for why in result.failures.values()] == [True, True]
