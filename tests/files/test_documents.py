"""JSON, JSON Lines and YAML files."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldwright.records.errors import Abort

ROWS = [{"no": "A"}, {"no": "B"}]
ORDER = {"id": 1, "lines": [{"id": 7, "sku": "a"}]}
either = pytest.mark.parametrize("kind", ["json", "yaml"])


@either
@pytest.mark.parametrize(
    ("document", "how", "records"),
    [
        (ROWS, {}, ROWS),
        ({"count": 2, "data": {"customers": ROWS}}, {}, ROWS),
        ({"company": "X", "customers": ROWS, "errors": []}, {"needs": ["no"]}, ROWS),
        ({"company": "X", "customers": []}, {"needs": ["no"]}, []),
        (ORDER, {}, [ORDER]),
        (ORDER, {"needs": ["id", "lines.sku"]}, [ORDER]),
        (ORDER, {"root": "$.lines[*]"}, ORDER["lines"]),
        ({"orders": [ORDER, {"id": 2}, ORDER]}, {"request": {"filters": {"root": "orders.lines"}}}, ORDER["lines"] * 2),
        ({"customers": ROWS}, {"root": "."}, [{"customers": ROWS}]),
    ],
)
def test_finding_the_records(files, kind, document, how, records):
    assert files.read(kind, "\ufeff" + json.dumps(document, indent=1), **how).records == records


@either
def test_a_root_is_never_guessed(files, kind):
    with pytest.raises(Abort, match=r"`root: \.` or `root: lines`"):
        files.read(kind, json.dumps(ORDER), needs=["id"])
    with pytest.raises(Abort, match=r"no 'line' .*'lines'"):
        files.read(kind, root="line")


@pytest.mark.parametrize("kind", ["json", "jsonl", "yaml"])
def test_numbers_keep_every_digit(files, kind):
    [record] = files.read(kind, '{"id": 90071992547409931, "rate": 0.12345678901234567891}').records
    assert record == {"id": 90071992547409931, "rate": Decimal("0.12345678901234567891")}


def test_a_bad_json_line_fails_alone(files):
    deep = '{"a":' * 150 + "1" + "}" * 150
    lines = [
        '{"n": 1}',
        "",
        '{"n": ',
        "[1]",
        deep,
        "[" * 100_000,
        json.dumps({"n": "[" * 200 + "\u2028"}, ensure_ascii=False),
    ]
    result = files.read("jsonl", "\ufeff" + "\r\n".join(lines))
    assert result.positions == ["in.jsonl:1", "in.jsonl:7"]
    for line, cause in {3: "ends too early", 4: "not [1]", 5: "100 levels", 6: "100 levels"}.items():
        assert cause in result.failures[f"in.jsonl:{line}"]


def test_json_lines_are_counted_across_batches(files):
    result = files.read("jsonl", '{"n": "some text"}\n' * 20_000 + "oops\n")
    assert (result.positions[-1], list(result.failures)) == ("in.jsonl:20000", ["in.jsonl:20001"])
    assert len(result.batches) > 2


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("json", '[\n{"a": 1},\n]', r"in\.json:3 is not valid JSON: trailing comma"),
        ("json", '[\n{"a": 1},\n{"a"', r"in\.json:3 .*ends too early"),
        ("json", '{"a": 1}\n{"a": 2}\n', r"in\.json:2 .*type: jsonl"),
        ("json", "[" * 100_000, "100 levels"),
        ("json", "", "is empty"),
        ("jsonl", '[\n{"a": 1},\n{"a": 2}\n]', "type: json`"),
        ("yaml", "- a: 1\n  a: 2\n", r"in\.yaml:2: the key 'a' is repeated"),
    ],
    ids=lambda value: value[:12],
)
def test_a_broken_file_names_its_cause(files, kind, content, message):
    with pytest.raises(Abort, match=message):
        files.read(kind, content)


def test_positions_and_items_that_are_no_records(files):
    result = files.read("json", '[{"a": 1}, 5, {"a": 2}]')
    assert (result.positions, list(result.failures)) == (["in.json:1", "in.json:3"], ["in.json:2"])
    result = files.read("yaml", "# list\n- a: NO\n  b: 00420\n- 5\n---\na: 2\n")
    assert (result.positions, list(result.failures)) == (["in.yaml:2", "in.yaml:6"], ["in.yaml:4"])
    assert result.records == [{"a": "NO", "b": "00420"}, {"a": 2}]


@either
def test_append_keeps_what_is_around_the_records(files, kind):
    files.path(kind).write_text(json.dumps({"version": 3, "customers": ROWS[:1]}))
    files.write(kind, ROWS[1:], mode="append")
    assert files.read(kind, root=".").records == [{"version": 3, "customers": ROWS}]


scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(max_size=5)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner), max_leaves=5
)


@pytest.mark.parametrize("kind", ["json", "jsonl", "yaml"])
@given(value=values | st.sampled_from(["no", "007", "1e3", "a: b", "- x", "~", "<<"]))
def test_read_back_the_same(shared_files, kind, value):
    shared_files.write(kind, [{"value": value}])
    assert shared_files.read(kind).records == [{"value": value}]


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("json", '[\n{"a": NaN}]', r"in\.json:2 .*no NaN or Infinity"),
        ("json", '[{"a": -Infinity}]', "no NaN or Infinity"),
        ("json", '[{"a": None}]', "lower case"),
        ("json", '[{"a": "x\ny"}]', "write a line break as"),
        ("json", '[{"a": "C:\\data"}]', "Write a backslash as"),
        ("json", "[{“a”: 1}]", "curly quotes"),
        ("json", "<html>", "web page"),
        ("jsonl", '[{"a": 1}, {"a": 2}]\n', "type: json`"),
        ("yaml", "a:\n\xa0\xa0b: 1\n", r"in\.yaml:2: .*no-break spaces"),
        ("yaml", "- {a: 1}\n- {price: 1,5}\n", r"in\.yaml:2: a comma cuts a value"),
        ("yaml", "- {name: Smith, John , a: 1}\n", "a comma cuts a value"),
        ("yaml", "- {a:1}\n", "space after the colon"),
        ("yaml", "a:\xa01\nb: 2\n", "no-break space"),
        ("yaml", "a:\n\tb: 1\n", r"in\.yaml:2: .*not tabs"),
        ("yaml", "a: 1\nb: \x92\n", r"in\.yaml:2: .*U\+0092"),
        ("yaml", 'a: "C:\\Users"\n', "single quotes"),
        ("yaml", "```yaml\na: 1\n```\n", "backticks"),
        ("yaml", "%YAML 1.3\n---\na: 1\n", "not valid YAML"),
        ("yaml", 'a: "\\UFFFFFFFF"', "not valid YAML"),
        ("xml", '<?xml version="1.0" encoding="utf-16"?><r/>', "such as utf-8"),
        ("xml", "<c/>\n<c/>", r"in\.xml:2 .*one element around"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_slip_gets_its_own_remedy(files, kind, content, message):
    with pytest.raises(Abort, match=message):
        files.read(kind, content)


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("json", json.dumps({"totalSize": 2, "done": True, "records": ROWS})),
        ("yaml", "- no:\tA\t# first\n\t\n\t# a note\n- no: B\t\n"),
        ("yaml", "- &x {no: A}\n- &x {no: B}\n"),
        ("xml", '\n<?xml version="1.0"?><r><c><no>A</no></c><c><no>B</no></c></r>'),
        ("xml", '<Set><xs:schema xmlns:xs="x" id="Set"/><T><no>A</no></T><T><no>B</no></T></Set>'),
    ],
)
def test_ordinary_oddities(files, kind, content, recwarn):
    assert (files.read(kind, content).records, list(recwarn)) == (ROWS, [])
