"""`${NAME}` and `{record.x}` among any other text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldwright.connectors.http.templates import Snippets, Template
from fieldwright.expressions.python import Code
from fieldwright.pipeline.environment import filled
from fieldwright.records.errors import SetupError
from fieldwright.records.findings import Findings
from fieldwright.records.where import Where

PLAIN = {text: text for text in ("a", " ", "/", '"', "'", "\\", "%s", "\n", ":-", '{"k": 1} ', "$ ")}
VALUE = "${A}{record.a}\\1"  # it must not be filled in again


def pieces(meanings):
    return st.lists(st.sampled_from(list((PLAIN | meanings).items())), min_size=1, max_size=6).map(
        lambda pairs: ["".join(side) for side in zip(*pairs, strict=True)]
    )


def template(text):
    snippets = Snippets(Code)
    made = Template(text, Where(), snippets, ("record",))
    snippets.bind({})
    return made


@given(pieces({"${A}": VALUE, "${A:-x}": VALUE, "${B:-x:-y}": "x:-y", "${B:-}": "", "$${A}": "${A}"}))
def test_names_from_the_environment(case):
    typed, wanted = case
    assert filled(typed, Where(), {"A": VALUE}, Findings()) == wanted


@given(pieces({"{record.a}": VALUE, '{record["a"]}': VALUE, "{record.n:03}": "007", "{{record.a}}": "{record.a}"}))
def test_fields_of_the_record(case):
    typed, wanted = case
    assert template(typed).value({"a": VALUE, "n": 7}) == wanted


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"{}:!=\"'#\\\0\n(", "record.a", '"""']), max_size=5).map("".join))
def test_any_placeholder_compiles_or_is_a_clear_mistake(inside):
    try:
        assert template(f"{{record.a{inside}}}").names <= {"record"}
    except SetupError as error:
        assert error.findings[0].message
