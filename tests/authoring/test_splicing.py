"""An edit changes only its own lines, keeps comments and line ends, and never lands on a file that has changed."""

import random
import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldwright.authoring.editor.editor import Editor
from fieldwright.authoring.splicing import Document, same
from fieldwright.authoring.storing import Changed
from fieldwright.records import yamltext
from fieldwright.records.errors import Abort

STEP = ("steps", 1)
FIELDS = (*STEP, "config", "fields")
HEAD = ["# What it is for", "name:   case", "", "steps:", "  - {type: const, config: {records: [{a: 1}]}}  # input"]
HEAD += ["  - type: map", "    config:", "      fields:"]
TAIL = ["", "  # the end", "  - type: code", "    config: {code: 'record'}"]
LAYOUTS = [
    ["{n}: a"],
    ["{n}:    'a'   # note {n}"],
    ['"{n}": {{from: a, key: true}}  # note {n}'],
    ["{n}:  # note {n}", "  from: a", "  optional: true"],
    ["{n}: {{", "  from: a,", "  values: {{A: 1.50, NO: x}} }}"],
    ["{n}:", "  code: |", "    x = 1", "", "    x"],
    ["{n}:", "    fields:", "        inner: a"],
]
TEXTS = [
    "a",
    "Postal Code",
    "00420",
    "NO",
    "null",
    "a: b",
    "x #y",
    "it's",
    'say "x"',
    "- é",
    " x",
    "${A}",
    "*z",
    "[",
    "1e3",
]


def loaded(text):
    return yamltext.load(text, "case.yaml")[0]


def rule_of(dice):
    rule = dice.choice([{"from": dice.choice(TEXTS)}, {"code": "x = 2\nx"}, {"value": dice.choice([*TEXTS, 0, False])}])
    return rule | dice.choice([{}, {"key": True}, {"comment": dice.choice(TEXTS)}, {"values": {dice.choice(TEXTS): 1}}])


@pytest.mark.parametrize("seed", range(30))
def test_an_edit_of_a_row_leaves_every_other_byte(project, seed):
    dice = random.Random(seed)
    end, mark = dice.choice(["\n", "\r\n"]), dice.choice(["", "\ufeff"])
    own = {f"f{n}": [" " * 8 * bool(line) + line.format(n=f"f{n}") for line in dice.choice(LAYOUTS)] for n in range(4)}
    gaps = {name: dice.choice([[], [""], [f"        # above {name}"], [f"# far left {name}"]]) for name in own}

    def text(names, *more):
        return end.join([*(line for name in names for line in gaps[name] + own[name]), *more])

    original = (mark + end.join([*HEAD, text(own), *TAIL]) + dice.choice(["", end])).encode()
    project.file("pipeline.yaml", original)
    editor, names = Editor(project.folder, project.path), list(own)
    for kind in ("save", "rename", "remove", "add"):
        place, rule = dice.randrange(4), rule_of(dice)
        name, fresh, row = names[place], dice.choice(TEXTS), (*FIELDS, names[place])
        expected = loaded(original.decode("utf-8-sig"))
        fields = expected["steps"][1]["config"]["fields"]
        was_long = isinstance(fields[name], dict) and kind != "add"
        if kind != "add":
            del fields[name]
        if kind != "remove":
            fields[name if kind == "save" else fresh] = rule if was_long or list(rule) != ["from"] else rule["from"]
        method, *arguments = {
            "save": ("save_row", row, [name], rule),
            "rename": ("save_row", row, [fresh], rule),
            "remove": ("remove_row", row),
            "add": ("add_row", None, [fresh], rule),
        }[kind]
        editor.edit(editor.outline()["version"], lambda changes: getattr(changes, method)(STEP, *arguments))  # noqa: B023

        after = project.path.read_bytes().decode()
        assert same(loaded(after.removeprefix(mark)), expected)
        before = text(names) if kind == "add" else text(names[:place], *gaps[name])
        behind = text([] if kind == "add" else names[place + 1 :], *TAIL)
        assert after.startswith(mark + end.join(HEAD) + end + before)
        assert after.removesuffix(end).endswith(behind)
        assert after.count("\n") == after.count(end)
        lost = set(re.findall(r"# [\w ]+", original.decode())) - set(re.findall(r"# [\w ]+", after))
        assert lost <= ({f"# note {name}"} if kind == "remove" else set())

        editor.undo(editor.outline()["version"])
        assert project.path.read_bytes() == original


@pytest.mark.parametrize("seed", range(10))
def test_any_change_meanwhile_refuses_the_edit(project, seed):
    dice, content = random.Random(seed), "\n".join([*HEAD, "        f: a", *TAIL]).encode()
    project.file("pipeline.yaml", content)
    editor = Editor(project.folder, project.path)
    version, at = editor.outline()["version"], dice.randrange(len(content))
    theirs = content[:at] + dice.choice([b" ", b"\n", b"#", b"x"]) + content[at:]

    def change(changes):
        project.file("pipeline.yaml", theirs)  # as late as can be: after the version was compared
        return changes.add_row(STEP, None, ["g"], {"from": "a"})

    for _ in ("during the edit", "before it"):
        with pytest.raises(Changed):
            editor.edit(version, change)
        assert project.path.read_bytes() == theirs


_texts = st.sampled_from(TEXTS) | st.text("ab :#-'\"\n\t\\{,\x85\u2028é", max_size=6)
_scalars = _texts | st.sampled_from([None, True, False, 0, 1, 2**70, Decimal("1.50")])
_values = st.recursive(
    _scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_texts, inner, max_size=3), max_leaves=8
)


@settings(max_examples=120)
@given(st.lists(_values, min_size=2, max_size=3), st.sampled_from(["x", "\n    a: 1\n    b:\n      - 2", "{a: [1]}"]))
def test_any_value_reads_back_as_it_was_given(values, start):
    document = Document(f"first: 1  # one\nown:\n  value: {start}\n# two\nlast: 2\n")
    for value in values:
        document.update(("own", "value"), loaded(document.text)["own"]["value"], value)
        assert same(loaded(document.text), {"first": 1, "own": {"value": value}, "last": 2})
        assert document.text.startswith("first: 1  # one\nown:\n") and document.text.endswith("\n# two\nlast: 2\n")


def test_a_moved_row_takes_its_comments_along():
    document = Document("fields:\n  # about a\n  a: x  # beside\n  b:\n    from: y\n")
    document.swap(("fields",), 0)
    assert document.text == "fields:\n  b:\n    from: y\n  # about a\n  a: x  # beside\n"


def test_what_an_anchor_shares_is_not_edited_from_afar():
    document = Document(text := "one: &shared {a: 1}\ntwo: *shared\n")
    with pytest.raises(Abort, match="comes from the YAML anchor &shared"):
        document.replace(("two", "a"), 2)
    with pytest.raises(Abort, match=r"refers to this one, as \*shared"):
        document.remove(("one",))
    assert document.text == text
