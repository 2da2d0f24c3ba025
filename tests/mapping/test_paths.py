"""Source paths: dots, positions, loose names and JSONPath."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldwright import Mapper, RecordError, SetupError
from fieldwright.records import paths
from fieldwright.records.values import ABSENT

RECORD = {
    " Post Code ": "0420",
    "size.cm": 4,
    "size": {"cm": 9, "box": {"w.h": "dotted", "w": {"h": "nested"}}},
    "rows": [{"sku": "A", "qty": 1}, {"sku": "B", "qty": 5}],
    "owner": None,
    "id": 1,
    "ID": 2,
}


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("post code", "0420"),
        ("size.cm", 4),
        ("size.box.w.h", "dotted"),
        ("rows.1.sku", "B"),
        ("rows.-1.qty", 5),
        ("rows.sku", ["A", "B"]),
        ("owner.address.city", None),
        ("ID", 2),
        ("$.rows[0].sku", "A"),
        ("$['size']['box']['w']", {"h": "nested"}),
        ("$.rows[?@.qty > 2].sku", ["B"]),
        ("$.rows[*].qty", [1, 5]),
    ],
)
def test_what_a_path_finds(path, value):
    assert Mapper({"x": path}).map(RECORD) == {"x": value}


@pytest.mark.parametrize(("path", "hint"), [("rows.2.sku", "optional"), ("size.bx", "'box'"), ("Id", "Did you mean")])
def test_a_missing_field_is_named(path, hint):
    with pytest.raises(RecordError, match=hint) as raised:
        Mapper({"x": path}).map(RECORD)
    assert path in raised.value.message and raised.value.field == "x"


parts = st.sampled_from(["a", "A", "b", "0", "-1", "", " ", "²"])
dotted = st.lists(parts, min_size=1, max_size=4).map(".".join)
values = st.recursive(
    st.sampled_from([None, 1, "a.b", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(parts | dotted, inner, max_size=4),
)


@given(st.dictionaries(parts | dotted, values, max_size=4), dotted.filter(bool))
def test_the_compiled_path_finds_what_the_plain_one_does(record, path):
    found = paths.get(record, paths.split(path))
    assert Mapper({"x": {"from": path, "optional": True}}).map(record) == ({} if found is ABSENT else {"x": found})
    if found is ABSENT:
        with pytest.raises(RecordError, match="has no field"):
            Mapper({"x": path}).map(record)


@pytest.mark.parametrize("path", ["$[1e999]", "$.rows[:1e999]", "$.rows[?@.qty > 1e999]"])
def test_a_number_that_no_path_can_hold(path):
    with pytest.raises(SetupError, match="not valid JSONPath"):
        Mapper({"x": path})


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*"$.[]'*?@()-0 ,:\\²", "rows", "==", "[?", "length(", "1e999"]), max_size=7))
def test_any_text_is_a_path_or_a_clear_mistake(pieces):
    try:
        Mapper({"x": "$.rows" + "".join(pieces)}).map(RECORD)
    except (SetupError, RecordError) as error:
        assert "Error:" not in error.message
