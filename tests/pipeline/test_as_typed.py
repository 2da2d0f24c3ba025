"""The pipeline file and `.env` as people type them."""

import pytest
from support.project import step

from fieldwright.cli.flags import input_data
from fieldwright.records.errors import SetupError


def with_env(project, text):
    project.file(".env", text)
    return project.pipeline(step("code", code="{'a': vars.a}"), variables={"a": "${FW_A:-live}"})


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("\ufeffFW_A = x \r\n", "x"),
        ("set -a\nexport FW_A=p#1$x # note\nFW_B\n", "p#1$x"),
        ("FW_A='C:\\temp\\new'", "C:\\temp\\new"),
        ("FW_A=C:\\temp\\new", "C:\\temp\\new"),
        ('FW_A="one\\ntwo"', "one\ntwo"),
        ('FW_A="“x”"', "“x”"),
    ],
)
def test_lines_of_an_env_file(project, text, value):
    assert with_env(project, text).run().records == [{"a": value}]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        *[(line, "not NAME=value") for line in ("FW_A: hunter2", "FW_A:hunter2", "set FW_A=hunter2", 'FW_A="hunter2')],
        ('$env:FW_A="hunter2"', "not NAME=value"),
        ('FW_A="C:\\new\\hunter2"', "single quotes"),
        ('FW_A="hunter2\\tom"', "single quotes"),
        ("FW_A=“hunter2”", "curly quotes"),
    ],
)
def test_a_line_that_would_leave_the_fallback_or_another_value_in_force(project, line, said):
    mistakes = with_env(project, f"FW_B=1\n\n{line}\n").mistakes()
    assert mistakes.startswith(".env:3") and said in mistakes and "hunter2" not in mistakes


def test_a_name_that_looks_like_a_number_keeps_its_digits(project):
    for month in ("2026.1", "2026.10"):
        (project.folder / month).mkdir()
        project.file(f"{month}/1.50.csv", f"month,1.20\n{month},x\n")
    project.yaml("""
        name: x
        variables: {rate: 1.50}
        connectors: {in: {type: csv, path: 2026.10}}
        steps:
          - {type: read, config: {connector: in, resource: 1.50, fields: [month, 1.20]}}
          - {type: code, config: {code: "record.rate = vars.rate"}}
    """)
    assert project.run().records == [{"month": "2026.10", "1.20": "x", "rate": 1.5}]


def test_a_rule_keeps_the_digits_of_a_column_and_of_a_text(project):
    project.yaml("""
        name: x
        steps:
          - {type: const, config: {records: [{"2026.1": jan, "2026.10": oct}]}}
          - type: map
            config:
              fields:
                short: 2026.10
                listed: [2026.10]
                fixed: {value: 1.10, type: string}
                unset: {from: other, default: 1.20, type: string}
                mapped: {from: 2026.10, values: {oct: 1.30}, type: string}
                number: {value: 1.10}
    """)
    texts = {"short": "oct", "listed": "oct", "fixed": "1.10", "unset": "1.20", "mapped": "1.30"}
    assert project.run().records == [texts | {"number": 1.1}]


def test_curly_quotes_are_not_taken_into_a_value(project):
    project.yaml("name: x\nsteps:\n  - type: map\n    config: {fields: {a: {value: “NO”}, b: {value: '“ok”'}}}\n")
    assert project.mistakes().count("pipeline.yaml:4  curly quotes") == 1


def test_a_data_file_in_place_of_the_pipeline(project):
    project.yaml("a,b\n" * 2_000_000)
    assert "larger than 5 MB" in project.mistakes()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{\n"a": NaN}', r"in\.json:2 .*\n.*no NaN"),
        ("", "is empty"),
        ("[" * 150 + "]" * 150, "100 levels"),
        ("[" * 100_000, "100 levels"),
        ("1.00000000000000000001e" + "9" * 30, "too large"),
    ],
    ids=lambda value: value[:10],
)
def test_a_slip_in_the_input_of_a_run(tmp_path, text, said):
    (tmp_path / "in.json").write_text(text)
    with pytest.raises(SetupError, match=said):
        input_data(tmp_path / "in.json")


def test_empty_values_between_braces(project):
    project.yaml("name: x\nsteps:\n  - {type: const, config: {records: [{a: 1, b: , c: '', d: !!null , e: }]}}\n")
    assert project.run().records == [{"a": 1, "b": None, "c": "", "d": None, "e": None}]


def test_a_resource_of_empty_braces(project):
    assert "resource" in project.pipeline(step("read", connector="csv", resource={})).mistakes()


def test_a_source_value_is_the_one_value_typed(project):
    project.sql("create table t (code text primary key, kind text)")
    text = """
        name: x
        connectors: {db: {type: sql, url: "sqlite:///target.db"}}
        steps:
          - {type: const, config: {records: [{code: "1.1"}, {code: "1.10"}]}}
          - type: transform_map
            config:
              connector: db
              target: t
              allow_insert: true
              field_map: [{source_path: code, target_field: code, coalesce: true}]
              value_map:
                - {source_field: code, source_value: 1.1, target_field: kind, target_value: first}
                - {source_field: code, source_value: 1.10, target_field: kind, target_value: tenth}
    """
    project.yaml(text)
    project.run()
    assert project.sql("select * from t order by code") == [("1.1", "first"), ("1.10", "tenth")]
    project.yaml(text.replace("value: 1.10", "value: [a, b]"))
    assert "pipeline.yaml:13  source_value is one value" in project.mistakes()
