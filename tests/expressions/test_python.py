"""Python code fields: results, dot access, and what is known of them without running them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldwright import Mapper, RecordError, SetupError
from fieldwright.expressions.python import Code
from fieldwright.expressions.scope import Logger
from fieldwright.records.where import Where

RECORD = {"Name": "Ulla\xa0Aho", "items": [{"qty": 2}, {"qty": 3}], "keys": 4, "boss": None, "home": {"town": "Turku"}}


def run(source, record=RECORD):
    return Mapper({"x": {"code": source}}).map(record)["x"]


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("sum(line.qty for line in record.items)", 5),
        ("[record.keys, len(record.keys())]", [4, 5]),
        ("record.boss.home.town", None),
        ("record.name == record['NAME'] == record.get('name') == getattr(record, 'name')", True),
        ("hasattr(record, 'home'), hasattr(record, 'away')", [True, False]),
        ("if record.keys > 9:\n    'many'\nelif record.keys:\n    'some'", "some"),
        ("try:\n    record.away\nexcept AttributeError:\n    'caught'", "caught"),
        ("try:\n    record['away']\nexcept KeyError:\n    'caught'", "caught"),
        ("match record.home:\n    case {'town': town}:\n        town", "Turku"),
        ("for line in record.items:\n    if line.qty > 2:\n        return line.qty\n0", 3),
        ("n = 0\ndef count():\n    global n\n    n += 1\ncount()\ncount()\nn", 2),
        ("import re\nre.sub('[aeiou]', '', record.home.town)", "Trk"),
        ("import datetime\ndatetime.date(2030, 1, 2).year", 2030),
        ("date = date(2030, 1, 2)\ndate.day", 2),
        ("class Box:\n    def __init__(self):\n        self.n = 1\nbox = Box()\nbox.n += 2\nbox.n", 3),
        ("record.home.town += '!'\ndel record.name\nrecord.home.town, 'Name' in record", ["Turku!", False]),
        ("(n := record.keys) + n", 8),
        ("[value for value in 'ab']", ["a", "b"]),
        ("f\"{record.home['town']!r:>{record.keys * 2}}\"", " 'Turku'"),
        ("  x = 1\n  x + 1", 2),
        ("record.name.replace('\xa0', '_')", "Ulla_Aho"),
        ("if\xa0True:\n\xa0\xa0'é\xa0'\xa0+\xa0'\xa0'", "é\xa0\xa0"),
        ("# nothing", None),
    ],
)
def test_results(source, result):
    found = run(source)
    assert (list(found) if isinstance(found, tuple) else found) == result
    assert RECORD["home"] == {"town": "Turku"} and "Name" in RECORD


@pytest.mark.parametrize("source", ["record.hom", "record['hom']"])
def test_a_missing_field_gets_the_nearest_name(source):
    with pytest.raises(RecordError, match=r"no field 'hom'. Did you mean 'home'\?.*\.get\('hom'\)"):
        run(source)


def test_data_never_becomes_code():
    assert run("f'{record.a}'", {"a": "{1 / 0}"}) == "{1 / 0}"


@pytest.mark.parametrize(
    ("source", "changes"),
    [
        ("instance_env['n'] = 1", True),
        ("instance_env.seen.add(record.id)", True),
        ("seen = instance_env['seen']\nseen.add(record.id)", True),
        ("seen = instance_env.get('seen', [])\nalso = seen\nalso += [1]", True),
        ("instance_env.get(record.kind).append(1)", True),
        ("for group in instance_env.groups:\n    group.clear()", True),
        ("record.token = instance_env['token']", False),
        ("parts = []\nparts.append(instance_env.token)", False),
    ],
)
def test_a_change_to_instance_env_is_noticed(source, changes):
    assert Code(source, Where()).usage.may_change("instance_env") is changes


def test_a_variable_of_ones_own_is_not_the_batch():
    assert "data" not in Code("data = record.body\ndata.total", Where()).names
    assert "data" in Code("data = data[:5]\ndata", Where()).names


def test_the_logger_formats_as_the_standard_one_and_never_fails():
    lines = []
    logger = Logger(lambda *line: lines.append(line))
    logger.info("%s of %d", "two", 3)
    logger.warning("%(a)s", {"a": 1})
    logger.error("50%")
    logger.log(30, "forgot the placeholder", 7)
    assert lines == [("info", "two of 3"), ("warning", "1"), ("error", "50%"), ("warning", "forgot the placeholder 7")]


class Dotted(dict):
    __getattr__ = dict.__getitem__


FORMS = [
    "({} + {})",
    "({} if {} else 'no')",
    "[{}, {}][1]",
    "({} or {})",
    "str({}).join([str({}), 'x'])",
    "[{} for line in record.lines if {}]",
    "(lambda record, other={}: [record.n, other, {}])(record)",
    "{{'k': {}, **{{'l': {}}}}}['k']",
    "sorted([{}, {}], key=repr)",
    "record.get('away', {}) == {}",
    "[(value, {}) for value in [{}]]",
]
LEAVES = [
    "record.n",
    "record['s']",
    "record.get('s')",
    "record.lines[0].n",
    "value",
    "1",
    "'\\''",
    "f'{record.s:>3}{{'",
]
expressions = st.recursive(
    st.sampled_from(LEAVES), lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=8
)


@settings(max_examples=300)
@given(expressions, st.sampled_from(["{}", "result = {}\nresult", "return {}"]))
def test_rewritten_code_means_what_python_says(expression, form):
    record = {"n": 2, "s": "a", "lines": [{"n": 0}, {"n": 5}]}
    dotted = Dotted(record, lines=[Dotted(line) for line in record["lines"]])
    mapper = Mapper({"x": {"from": "n", "code": form.format(expression)}})
    try:
        wanted = eval(expression, {"record": dotted, "value": 2})
    except TypeError:
        with pytest.raises(RecordError, match="TypeError"):
            mapper.map(record)
    else:
        assert mapper.map(record) == {"x": wanted}


TOKENS = "record value . a = += ( ) [ ] { } : , ' f' \" \\ # if else for in lambda del global return yield await * @ 1"


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*TOKENS.split(), " ", "\n", "\n  ", "\xa0", "\0", "\r"]), max_size=8).map("".join))
def test_any_text_is_code_or_a_clear_mistake(source):
    try:
        Mapper({"x": {"code": source}}).map({"a": 1})
    except (SetupError, RecordError) as error:
        assert error.message


def test_a_parameter_called_data_is_not_the_whole_input():
    answer, batch = (Code("data[record.n]", Where(), params) for params in (("record", "data"), ("record",)))
    assert (answer.names, answer.needs.whole) == ({"record"}, False)
    assert (batch.names, batch.needs.whole) == ({"record", "data"}, True)


CHANGES = [
    "record.n = 3",
    "record.inner.n += 1",
    "for record.n in (7,): pass",
    "part = record.inner; part |= {'n': 8}",
    "part = record.sizes; part *= 2",
    "record.inner.__setitem__('n', 4)",
    "list.reverse(record.sizes)",
    "add = record.sizes.append; add(record.n)",
    "import bisect; bisect.insort(record.sizes, 3)",
    "from heapq import heappop; heappop(record.sizes)",
    "import random; random.Random(1).shuffle(record.sizes)",
]


class Settable(Dotted):
    __setattr__ = dict.__setitem__


@given(st.lists(st.sampled_from(CHANGES), min_size=1, max_size=2))
def test_code_changes_only_its_own_copy_of_the_record(changes):
    record, wanted = (kind(n=2, inner=kind(n=1), sizes=[1, 5, 9]) for kind in (dict, Settable))
    exec("\n".join(changes), {"record": wanted})
    code = "\n".join([*changes, "[record.n, record.inner.n, record.sizes]"])
    assert Mapper({"x": {"code": code}}).map(record) == {"x": [wanted.n, wanted.inner.n, wanted.sizes]}
    assert record == {"n": 2, "inner": {"n": 1}, "sizes": [1, 5, 9]}
