"""The editor's view of a pipeline: previews, warnings, pickers and schemas, and what it keeps to itself."""

import json
import stat

import pytest
from support.api import http
from support.project import const, counts, key, lookup, mapping, read, step, sync

from fieldwright.authoring.editor import sampling
from fieldwright.authoring.editor.editor import Editor
from fieldwright.authoring.editor.forms import forms
from fieldwright.pipeline import registry
from fieldwright.records.errors import Abort

STEP = ("steps", 1)
FIELDS = (*STEP, "config", "fields")
ORDER = {"id": "S1", "buyer": {"name": "Ada", "address": {"city": "Oslo"}}, "lines": [{"qty": "2"}, {"qty": "3"}]}


@pytest.fixture
def editor(project):
    made = Editor(project.folder, project.path)
    yield made
    made.close()


def rows(editor, record=0):
    return {row["dest"]: row for row in editor.step(STEP, record)["mapping"]["rows"]}


def made(row):
    return row["made"] and row["made"]["text"]


def kinds(row):
    return [problem["kind"] for problem in row["problems"]]


def version(editor):
    return editor.outline()["version"]


def edit(editor, method, *arguments):
    return editor.edit(version(editor), lambda changes: getattr(changes, method)(*arguments))


def test_each_row_has_its_own_result_whatever_fails_beside_it(project, editor):
    buyer = {"from": "buyer", "fields": {"town": "address.town", "name": "name"}}
    lines = {"from": "lines", "items": {"qty": {"from": "qty", "type": "integer"}}}
    project.pipeline(const(ORDER), mapping(ref="id", buyer=buyer, lines=lines, again={"code": "mapped.ref + '!'"}))
    found = rows(editor)
    assert [made(found[name]) for name in ("ref", "name", "qty", "again")] == ["S1", "Ada", "[2,3]", "S1!"]
    assert found["town"]["made"]["kind"] == "error" and kinds(found["buyer"]) == []


def test_a_list_of_records_that_are_yet_to_come_is_spelled_out(project, editor):
    project.sql("create table tag (id integer primary key, name text)")
    tags = lookup("tags", "tag", "name", if_missing="create")
    project.pipeline(const({"tags": ["a"]}), mapping(tags=tags))
    assert made(rows(editor)["tags"]) == """["tag 'a', to be created"]"""


def test_a_lookup_says_that_its_connector_has_a_mistake(project, editor):
    project.pipeline(const({"a": "x"}), mapping(a=lookup("a", "tag", "name")))
    project.path.write_text(project.path.read_text().replace("sqlite:///target.db", "${NOT_SET}"))
    assert made(rows(editor)["a"]) == "the connector db has a mistake"


def test_code_with_quotes_is_written_without_backslashes(project, editor):
    project.pipeline(const({"a": "x"}), mapping(a="a"))
    edit(editor, "save_row", STEP, (*FIELDS, "a"), ["a"], {"code": 'record.a + "!"'})
    assert """'record.a + "!"'""" in project.path.read_text() and made(rows(editor)["a"]) == "x!"


def test_rows_carry_their_warnings(project, editor):
    project.file("in.csv", "No,Qty\nA,1\nB,many\n")
    project.sql("create table parts (no text primary key, qty integer, kind text, note text, unit text not null)")
    fields = mapping(no=key("No"), qty="Qty", colour="No", kind=["No", "Qty"], note={})
    project.pipeline(read("in"), fields, sync("parts"))
    view = editor.step(STEP)["mapping"]
    assert [kinds(row) for row in view["rows"]] == [[], ["fails"], ["drift"], [], ["duplicate"], ["incomplete"]]
    assert view["rows"][1]["problems"][0]["places"] == [1]
    assert [problem["kind"] for problem in view["problems"]] == ["required"]


def test_a_preview_writes_nothing(project, editor, api):
    project.file("in.csv", "No,Land\nA,NO\n")
    project.sql("create table lands (id integer primary key, code text)")
    project.sql("create table parts (no text primary key, land integer)")
    fields = mapping(no=key("No"), land=lookup("Land", "lands", "code", if_missing="create"))
    statement = step("sql", connector="db", statement="insert into lands (code) values ('SE')")
    output = step("write", connector="csv", resource="out")
    project.pipeline(read("in"), fields, sync("parts"), http(method="POST", path="/x"), statement, output)
    files = {path: path.read_bytes() for path in project.folder.iterdir()}

    assert rows(editor)["land"]["made"]["kind"] == "pending"
    drafted = editor.draft(version(editor), STEP, lambda changes: changes.add_row(STEP, None, ["x"], {"value": 1}))
    assert made(drafted["mapping"]["rows"][-1]) == "1"
    last = editor.step(("steps", 5))["output"]
    assert last["count"] == 1 and "POST /x was not sent" in last["notes"][0]
    editor.close()
    assert {path: path.read_bytes() for path in project.folder.iterdir()} == files and api.requests == []


def test_an_open_editor_holds_no_lock(project, editor, database):
    database.sql("create table lands (id integer primary key, code varchar(2))")
    database.sql("insert into lands values (1, 'NO')")
    project.connectors["db"]["url"] = database.url
    fields = mapping(code=key("code"), land=lookup("code", "lands", "code"))
    project.pipeline(read("lands", "db"), fields, sync("copy", create_table=True))
    assert made(rows(editor)["land"]) == "1"
    assert counts(project.run()) == {"created": 1}
    database.sql("drop table lands")


def test_a_changed_source_file_is_read_again(project, editor):
    project.pipeline(read("in"), mapping(no="No"))
    for text in ("A", "BB"):
        project.file("in.csv", f"No\n{text}\n")
        assert made(rows(editor)["no"]) == text


def test_endless_code_is_stopped(project, editor, monkeypatch):
    project.pipeline(const(ORDER), mapping(ref="id"))
    rows(editor)
    with monkeypatch.context() as patched, pytest.raises(Abort, match="was stopped"):
        patched.setattr(sampling, "PATIENCE", 0.3)
        editor.draft(version(editor), STEP, lambda own: own.add_row(STEP, None, ["x"], {"code": "while True: pass"}))
    assert made(rows(editor)["ref"]) == "S1"


def test_a_saved_endless_row_can_still_be_mended(project, editor, monkeypatch):
    monkeypatch.setattr(sampling, "PATIENCE", 1.0)
    project.pipeline(const(ORDER), mapping(ref={"code": "while True: pass"}))
    assert "was stopped" in editor.step(STEP)["mapping"]["problems"][0]["message"]
    edit(editor, "save_row", STEP, (*FIELDS, "ref"), ["ref"], {"from": "id"})
    editor.close()
    assert made(rows(editor)["ref"]) == "S1"


def test_pickers_drill_into_nested_and_related_fields(project, editor):
    project.sql("create table lands (id integer primary key, code text)")
    project.sql("create table parts (no text primary key, land integer references lands)")
    project.pipeline(const(ORDER), mapping(no=key("id"), who={"from": "buyer", "fields": {}}), sync("parts"))

    def offered(*arguments):
        return [field["path"] for field in editor.fields(STEP, *arguments)]

    assert offered("source", None, ["buyer", "address"]) == ["buyer.address.city"]
    assert offered("source", (*FIELDS, "who"), []) == ["name", "address"]
    assert offered("destination", None, ["land"]) == ["land.id", "land.code", "land.parts"]
    assert [one["name"] for one in editor.resources("db")] == ["lands", "parts"]


def test_two_picked_fields_get_the_rule_that_they_need(project, editor):
    project.sql("create table parts (no text primary key, since date, active boolean)")
    project.pipeline(const({"Day": "13.03.2021", "Status": "A"}), mapping(no=key("Day")), sync("parts"))
    assert editor.suggest(STEP, None, "Day", ["since"]) == {"from": "Day", "type": "date", "format": "d.M.yyyy"}
    assert editor.suggest(STEP, None, "Status", ["active"]) == {"from": "Status", "values": {}}
    assert editor.suggest(STEP, None, "Status", ["no"]) == {"from": "Status"}


def test_a_nested_destination_makes_the_rows_around_it(project, editor):
    project.pipeline(const(ORDER), mapping(ref="id"))
    edit(editor, "add_row", STEP, None, ["to", "city"], {"from": "buyer.address.city"})
    edit(editor, "save_row", STEP, (*FIELDS, "ref"), ["to", "ref"], {"from": "id"})
    assert project.run().records == [{"to": {"city": "Oslo", "ref": "S1"}}]


def test_imported_rows_leave_what_is_mapped(project, editor):
    project.pipeline(const(ORDER), mapping(ref="id"))
    assert editor.import_rows(version(editor), STEP)["added"] == 2
    assert project.run().records == [{"ref": "S1", "buyer": ORDER["buyer"], "lines": ORDER["lines"]}]
    project.file("more.csv", "id,total\n1,2\n")
    assert editor.import_rows(version(editor), STEP, "more.csv")["added"] == 1
    assert kinds(rows(editor)["total"])[0] == "drift"


def test_a_schema_is_set_from_a_sample_rebuilt_and_detected(project, editor):
    project.pipeline(const(ORDER), mapping(ref="id", city="buyer.address.city"))
    project.file("other.csv", "id\n1\n")
    text = project.path.read_text()
    editor.set_schema(version(editor), STEP, "source", "sample", "other.csv")
    assert kinds(rows(editor)["city"]) == ["drift"]
    editor.set_schema(version(editor), STEP, "source", "rows")
    assert kinds(rows(editor)["city"]) == []
    assert [field["name"] for field in editor.fields(STEP, "source", None, [])] == ["buyer", "id"]
    editor.set_schema(version(editor), STEP, "source", "detect")
    assert project.path.read_text() == text


def test_a_new_step_leaves_the_others_their_names(project, editor):
    project.pipeline(const(ORDER), mapping(ref="id"))
    edit(editor, "add_step", STEP, mapping(id="id"))
    assert [one["label"] for one in editor.outline()["flows"][0]["steps"]] == ["const", "map_2", "map"]


def test_no_secret_is_shown_and_none_is_lost(project, editor, api):
    project.file(".env", "SHOP_TOKEN=hush-of-env\n")
    project.connectors["api"]["auth"] = {"type": "bearer", "token": "${SHOP_TOKEN}"}
    project.connectors["pg"] = {"type": "sql", "url": "postgresql://me:hush-in-url@127.0.0.1/old"}
    project.connectors["erp"] = {"type": "odoo", "url": api.url, "database": "x", "api_key": "hush-as-key"}
    api.answer = lambda request: (200, {"echo": request.headers["Authorization"], "key": request.headers["X-Api-Key"]})
    fields = mapping(echo="echo", key="key", pin={"code": "vars.pin"}, bad={"code": "int(vars.pin)"})
    source = http(path="/", headers={"X-Api-Key": "hush-in-step"})
    project.pipeline(source, fields, variables={"pin": {"value": "hush-variable", "secret": True}})

    shown = [editor.step(("steps", 0)), editor.step(STEP), editor.fields(STEP, "source", None, [])]
    assert "hush" not in json.dumps([*shown, editor.values(STEP, None, "echo")])
    assert made(rows(editor)["echo"]) == "Bearer ***"

    connectors = {one["label"]: one["settings"] for one in editor.outline()["connectors"]}
    edit(editor, "save_connector", "erp", connectors["erp"] | {"database": "y"})
    assert '"hush-as-key"' in project.path.read_text()
    edit(editor, "save_connector", "pg", connectors["pg"] | {"url": connectors["pg"]["url"].replace("old", "new")})
    assert project.load().definition.connectors["pg"].config.url == "postgresql://me:hush-in-url@127.0.0.1/new"


@pytest.mark.parametrize("secret", ["plain-secret", 'it\'s \\ "odd" # here', "a${HOME}b $x"])
def test_a_typed_secret_goes_into_the_env_file(project, editor, api, secret):
    project.pipeline(http(path="/"))
    project.file(".gitignore", "out")
    edit(editor, "save_connector", "api", project.connectors["api"] | {"auth": {"type": "bearer", "token": secret}})
    assert '"${API_TOKEN}"' in project.path.read_text()
    assert stat.S_IMODE((project.folder / ".env").stat().st_mode) == 0o600
    assert (project.folder / ".gitignore").read_text() == "out\n.env\n"
    project.run()
    assert api.requests[0].headers["Authorization"] == f"Bearer {secret}"


@pytest.mark.parametrize(
    "change",
    [
        ("save_connector", "csv", {"type": "csv", "path": "../beside"}),
        ("save_connector", "db", {"type": "sql", "url": "sqlite:///../beside/x.db"}),
        ("save_step", ("steps", 0), read("../beside/x.csv")),
        ("save_step", ("steps", 0), read("link/x.csv")),
        ("save_step", ("steps", 0), read(".env")),
        ("add_row", STEP, None, ["x"], lookup("No", "../beside/x", "No", "csv")),
    ],
)
def test_no_edit_names_a_file_outside_the_folder(project, change):
    (served := project.folder / "served").mkdir()
    (project.folder / "beside").mkdir()
    (served / "link").symlink_to(project.folder / "beside")
    path = project.pipeline(read("in"), mapping(no="No")).path.rename(served / "pipeline.yaml")
    text, editor = path.read_text(), Editor(served, path)
    with pytest.raises(Abort, match="outside the served folder"):
        edit(editor, *change)
    with pytest.raises(Abort, match="outside the served folder"):
        editor.import_rows(version(editor), STEP, "../beside/x.csv")
    editor.close()
    assert path.read_text() == text


def test_every_declared_setting_has_a_field():
    for group, kind in (("steps", "step"), ("connectors", "connector")):
        for name, declared in registry.classes(kind).items():
            settings = {field.alias or own for own, field in declared.Config.model_fields.items()}
            assert {field["name"] for field in forms()[group][name]["fields"]} == settings
    languages = {field["name"]: field.get("language") for one in forms()["steps"].values() for field in one["fields"]}
    wanted = {"body": "Python", "expression": "JSONata", "on_before": "script", "statement": "SQL", "into": None}
    assert {name: languages[name] for name in wanted} == wanted
