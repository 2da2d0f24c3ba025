"""`infer`: copying a sample, adding to a mapping, and suggesting rules for a destination."""

import json
import textwrap

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from support.project import const, mapping, read, step, sync

import fieldwright
from fieldwright.authoring import drafts
from fieldwright.authoring.shapes import of_values
from fieldwright.records import yamltext

AWKWARD = ["a", "A", "a.b", "b", "$", "$.x", "$[0]", ".", "", " a", "NO", "null", "1", "it's", 'q"', "a: b", "#", "No."]
names = st.sampled_from(AWKWARD) | st.text(max_size=4).filter(lambda name: not name.startswith("___"))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=8,
)


def fields_of(text):
    return yamltext.load(text, "inferred")[0]["fields"]


@pytest.fixture
def infer(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return lambda *sample, **options: fieldwright.infer(*sample, **options).text


@given(st.lists(st.dictionaries(names, values, min_size=1, max_size=4), min_size=1, max_size=3))
def test_any_sample_is_reproduced(records):
    rules = drafts.copying(of_values(records))
    text = "\n".join(["fields:", *drafts.block(rules, "  ")])
    assert fields_of(text) == fields_of(f"fields: {{{drafts.flow(rules)}}}")
    assert list(map(fieldwright.Mapper(fields_of(text)).map, records)) == records


@pytest.mark.parametrize(
    ("name", "kind", "content"),
    [
        ("s[1].csv", "csv", 'NO;a.b;$;"say ""hi"""\n00420;1;2;3\n'),
        ("s.jsonl", "jsonl", '{"a": 1}\n{"a": 2, "b": {"c": [1]}}\n'),
        ("s.yaml", "yaml", "- {NO: no, lines: [{n: 1}, {n: 2, m: 3}]}\n"),
        ("s.xml", "xml", '<all><o id="1"><l>a</l><l>b</l></o><o id="2"><l>c</l><n x="1">t</n></o></all>'),
        ("s.xlsx", "excel", None),
    ],
)
def test_every_format_runs_as_inferred(project, infer, name, kind, content):
    if content:
        project.file(name, content)
    else:
        with xlsxwriter.Workbook(project.folder / name) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["Item No.", "Price $"])
            sheet.write_row(1, 0, ["007", 1.5])
    project.connectors[kind] = {"type": kind}
    source = read(name, kind)
    assert project.records(source, mapping(**fields_of(infer(name)))) == project.records(source) != []


def test_a_step_is_sampled_without_a_trace(project, infer):
    project.file("in.csv", "a\n" + "1\n" * 5 + "boom\n")
    code = step("code", code="{'n': int(record.a), 'o': {'p': 1}}")
    project.pipeline(read("in"), code, step("write", connector="csv", resource="out"), mapping(unfinished={}))
    result = fieldwright.infer("pipeline.yaml", step="write", limit=5)
    assert fields_of(result.text) == {"n": "n", "o": {"from": "o", "fields": {"p": "p"}}}
    assert result.notes == ["only the first 5 records were looked at; see --limit"]
    assert sorted(path.name for path in project.folder.iterdir()) == ["in.csv", "pipeline.yaml"]
    assert "Did you mean 'code'" in project.cli("infer", "pipeline.yaml", "--step", "cod", status=1).stderr


def test_adding_in_place_keeps_every_line(project):
    project.file("s.json", '{"No": 1, "Name": "a", "zip": 1, "lines": [{"sku": "a", "qty": 1}], "extra": 1}')
    before = """\
        # Orders
        name: x
        steps:
          - type: map
            config:
              fields:
                code: {from: No, key: true}  # agreed with sales
                zip: {value: 00420}
                title:
                  code: |
                    record.Name
                rows:
                  from: lines
                  items:
                    item: sku  # theirs
        {added}
          # The end
          - {type: code, config: {code: record}}
    """
    before = textwrap.dedent(before)
    project.file("pipeline.yaml", before.replace("{added}", ""))
    for _ in range(2):
        project.cli("infer", "s.json", "--into", "pipeline.yaml", "--write")
        assert project.path.read_text() == before.replace("{added}", "            qty: qty\n        extra: extra\n")


@pytest.mark.parametrize(
    "fields", ["fields:", "fields:\n", "fields: {}  # to do\n", "fields: {x: a}", "{fields: {}}", "fields:\n    x: a"]
)
def test_adding_to_any_layout(project, infer, fields):
    project.file("s.csv", "a,b\n1,2\n")
    project.file("m.yaml", fields)
    text = infer("s.csv", into="m.yaml")
    assert fields_of(text) == {"x" if "x:" in fields else "a": "a", "b": "b"}
    assert text.count("#") == fields.count("#")


def test_dotted_destinations_are_split(project, infer):
    project.file("s.csv", "a.b,n,a.c.d,No.\n1,2,3,4\n")
    record = {"a.b": 1, "n": 2, "a.c.d": 3, "No.": 4}
    expected = {"a": {"b": 1, "c": {"d": 3}}, "n": 2, "No.": 4}
    assert fieldwright.Mapper(fields_of(infer("s.csv", split=True))).map(record) == expected
    project.file("m.yaml", "fields:\n  a.b: a.b  # kept\n  n: n\n  a.c.d:\n    code: |\n      3\n  No.: No.\n")
    assert "# kept" in (text := infer("m.yaml", split=True))
    assert fieldwright.Mapper(fields_of(text)).map(record) == expected
    project.file("m.yaml", "fields: {a.b: a.b, n: n, a.c.d: {value: 3}, No.: No.}")
    assert fieldwright.Mapper(fields_of(infer("m.yaml", split=True))).map(record) == expected


def test_a_rule_that_is_an_alias_survives_a_change_between_braces(project, infer):
    text = "x-rule: &rule {from: q}\nfields: {h: *rule, a.b: *rule}\n"
    project.file("s.csv", "q,w\n1,2\n")
    project.file("m.yaml", text)
    assert infer("s.csv", into="m.yaml") == text.replace("*rule}", "*rule, w: w}")
    assert infer("s.csv", into="m.yaml", split=True).endswith("{h: *rule, a: {fields: {b: *rule}}, w: w}\n")


def test_the_schema_of_a_mapping(project, infer):
    day = {"from": "d", "type": "date", "optional": True}
    project.pipeline(const({"a": "x"}), mapping(name="a", day=day, lines={"items": {"n": {"value": 1}}}))
    schema = json.loads(infer("pipeline.yaml", schema=True))
    line = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    assert schema["required"] == ["name", "lines"]
    assert schema["properties"] == {
        "name": {"type": "string"},
        "day": {"type": "string", "format": "date"},
        "lines": {"type": "array", "items": line},
    }


def test_suggestions_for_a_table_run(project, infer):
    project.sql("CREATE TABLE country (id INTEGER PRIMARY KEY, name TEXT, code TEXT)")
    project.sql("INSERT INTO country VALUES (7, 'Norway', 'NO')")
    project.sql(
        "CREATE TABLE customer (id INTEGER PRIMARY KEY, code TEXT UNIQUE, email TEXT, zip TEXT, since DATE,"
        " credit_limit DECIMAL(12, 2), country_id INTEGER REFERENCES country)"
    )
    project.file(
        "in.csv",
        "Customer No;E-Mail;Postcode;Since;CreditLimit;Country;Shoe\n"
        "007;a@b.example;0150;25.05.2026;1.250,75;NO;44\n008;;0151;04.05.2026;3;NO;45\n",
    )
    project.pipeline(read("in"))
    text = infer("in.csv", destination="db:customer", pipeline="pipeline.yaml")
    assert [line.split(":")[0].strip() for line in text.splitlines() if "# check" in line] == ["code"]
    assert text.endswith("# No match for: Shoe\n")
    assert project.pipeline(read("in"), mapping(**fields_of(text)), sync("customer")).run().counts["created"] == 2
    assert project.sql("SELECT * FROM customer")[0] == (1, "007", "a@b.example", "0150", "2026-05-25", 1250.75, 7)


def test_words_for_yes_and_no_get_a_value_map(project, infer):
    project.file("in.csv", "a;b;c\nY;Ja;Y\nN;nein;maybe\n")
    project.file("to.json", json.dumps({"properties": {name: {"type": "boolean"} for name in "abc"}}))
    assert fields_of(infer("in.csv", destination="to.json")) == {
        "a": {"from": "a", "values": {"Y": True, "N": False}},
        "b": {"from": "b", "values": {"Ja": True, "nein": False}},
        "c": {"from": "c", "type": "boolean"},
    }


def test_what_the_sample_does_not_prove_is_not_guessed(project, infer):
    project.file("in.csv", "Day;Total;State;Ship To\n04/05/2026;1.250;OPEN;Oslo\n")
    properties = {
        "day": {"type": "string", "format": "date"},
        "total": {"type": "number"},
        "state": {"enum": ["open", "done"]},
        "address": {"properties": {"x1": {"title": "Ship to"}}},
    }
    project.file("to.json", json.dumps({"properties": properties}))
    text = infer("in.csv", destination="to.json")
    assert fields_of(text) == {
        "day": {"from": "Day", "type": "date"},
        "total": {"from": "Total", "type": "number"},
        "state": {"from": "State", "values": {"OPEN": "open"}},
        "address": {"fields": {"x1": "Ship To"}},
    }
    assert text.count("can be read in several ways") == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.pdf", "x", "format of s.pdf"),
        ("s.json", "[]", "no records"),
        ("s.json", "{", "s.json"),
        ("s.csv", "", "s.csv"),
    ],
)
def test_a_bad_sample(project, infer, name, content, message):
    project.file(name, content)
    with pytest.raises(fieldwright.FieldwrightError, match=message):
        infer(name)


@pytest.mark.parametrize(
    "id_",
    [
        "id uuid PRIMARY KEY DEFAULT gen_random_uuid()",
        "id text PRIMARY KEY DEFAULT gen_random_uuid()::text",
        "id bigserial, PRIMARY KEY (id, code)",
    ],
)
def test_an_id_that_the_database_makes_is_left_to_it(project, infer, postgresql, id_):
    project.connectors["db"]["url"] = postgresql.url
    postgresql.sql(f"CREATE TABLE t ({id_}, code text UNIQUE)")
    project.file("in.csv", "ID,Code\n1,A\n2,B\n")
    project.pipeline(const({}))
    fields = fields_of(infer("in.csv", destination="db:t", pipeline="pipeline.yaml"))
    assert fields == {"code": {"from": "Code", "key": True}}
