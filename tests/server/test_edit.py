"""The editor in the browser: what is done on the page ends up in the file, and nothing else does."""

import json

import pytest
from playwright.sync_api import expect
from support.editor import button, pick, row, upload
from support.project import const, counts, key, lookup, mapping, read, sync

from fieldwright.records import yamltext

PIPELINE = """\
# Orders of the shop
name: orders
connectors:
  files: {type: json}
  db: {type: sql, url: "sqlite:///target.db"}
steps:
  - type: read
    config: {connector: files, resource: orders}
  - type: map
    config:
      fields:
        number: id  # the shop's own
        state: status  # check: the names are only alike
        rate: {value: 0.10000000000000000001}
"""
BUYER = {"name": "<b>Ada</b>", "address": {"city": "Oslo"}}
ORDERS = [{"id": "S1", "status": "new", "buyer": BUYER}, {"id": "S2", "status": "paid", "buyer": BUYER}]


@pytest.fixture
def page(workbench, project):
    project.yaml(PIPELINE)
    project.file("orders.json", json.dumps(ORDERS))
    workbench.goto("/edit?file=pipeline.yaml")
    expect(row(workbench, "number")).to_be_focused()
    return workbench


def save(page):
    """Waits until the page shows the saved file."""
    form = page.locator("#part form").element_handle()
    page.keyboard.press("Control+Enter")
    form.wait_for_element_state("hidden")


def add(page, noun, kind):
    button(page, f"Add a {noun}").click()
    button(page.get_by_role("dialog"), kind).click()
    expect(page.get_by_role("heading", name=f"New {noun}")).to_be_visible()


def test_a_value_table_is_previewed_and_then_saved_on_its_own_line(page, project):
    row(page, "state").press("Enter")
    page.get_by_label("Action").select_option("Value table")
    results = page.get_by_label("Value table: Write")
    results.first.fill("007")
    expect(row(page, "state")).to_contain_text("Fails 1 of 2")
    results.last.fill("2")
    button(page, "Next record").click()
    expect(page.locator(".flow")).to_have_text("paid2")
    assert project.path.read_text() == PIPELINE
    save(page)
    line = 'state: {from: status, values: {new: "007", paid: 2}}'
    assert project.path.read_text() == PIPELINE.replace("state: status  # check: the names are only alike", line)


def test_an_option_leaves_an_exact_number_as_it_is(page, project):
    row(page, "rate").click()
    page.get_by_label("Skip if empty").check()
    save(page)
    assert project.path.read_text() == PIPELINE.replace("01}", "01, skip_empty: true}")


def test_pickers_drill_down_and_take_a_raw_path(page, project):
    page.keyboard.press("n")
    pick(page, "Source", "buyer", "address", "city")
    pick(page, "Destination", "Town name")
    expect(row(page, "Town name")).to_contain_text("buyer.address.city")
    pick(page, "Source", "$.buyer.name")
    expect(row(page, "Town name")).to_contain_text("<b>Ada</b>")
    save(page)
    assert project.path.read_text() == PIPELINE + '        Town name: "$.buyer.name"\n'


def test_code_has_examples_and_an_object_has_rows_below_it(page, project):
    button(page, "buyer").click()
    page.get_by_label("Action").select_option("Object")
    save(page)
    expect(page.get_by_role("form", name="Row")).to_be_hidden()
    row(page, "buyer").press("Enter")
    button(page, "Row below").click()
    pick(page, "Source", "address", "city")
    pick(page, "Destination", "letters")
    page.get_by_label("Action").select_option("Code")
    page.get_by_label("Code", exact=True).fill("")
    page.get_by_role("tab", name="Examples").click()
    page.get_by_role("button", name="Split a list").click()
    save(page)
    assert project.run().records[0]["buyer"] == {"letters": ["Oslo"]}


def test_passing_through_other_actions_loses_nothing(page, project):
    project.yaml(text := PIPELINE + "        paid: {from: status, values: {new: 0, paid: 1}, type: integer}\n")
    page.reload()
    row(page, "paid").press("Enter")
    for key_name in ["ArrowUp"] * 4 + ["ArrowDown"] * 8 + ["ArrowUp"] * 4:
        page.get_by_label("Action").press(key_name)
    expect(page.get_by_label("Value table: Write").last).to_have_value("1")
    page.get_by_label("Key", exact=True).check()
    save(page)
    assert project.path.read_text() == text.replace("integer}", "integer, key: true}")


def test_a_failure_leads_to_its_row_where_a_correction_mends_the_lookup(workbench, project):
    page, odd = workbench, """U.K. "1" \\n {x}'"""
    project.sql("create table land (id integer primary key, name text)")
    project.sql("insert into land values (1, 'Norway'), (2, 'Britain')")
    sales = const({"no": "A", "land": "Norway"}, {"no": "B", "land": odd})
    fields = mapping(no=key("no"), land_id=lookup("land", "land", "name"))
    steps = sales, mapping(no="no", land="land"), fields, sync("sale", create_table=True)
    page.goto(f"/history/run?file=pipeline.yaml&run={project.pipeline(*steps).run().run}")
    page.get_by_role("link", name="Open in the editor").click()
    button(page, "Add to Corrections").click()
    page.get_by_label("Corrections: When it is").fill(odd)
    page.get_by_label("Corrections: Look up").fill("Britain")
    save(page)
    assert counts(project.run()) == {"created": 1, "unchanged": 1}
    assert project.sql("select land_id from sale") == [(1,), (2,)]
    row(page, "land_id").click()
    expect(page.get_by_label("Corrections: When it is")).to_have_value(odd)


def test_a_row_that_fails_is_not_offered_as_right(page, project):
    project.yaml(PIPELINE.replace("state: status", "state: {from: status, type: integer}"))
    page.reload()
    expect(row(page, "state")).to_contain_text("Fails 2 of 2")
    row(page, "state").press("Enter")
    expect(page.get_by_role("form", name="Row")).to_contain_text("the names are only alike")
    expect(page.get_by_text("Looks right")).to_have_count(0)


def test_no_page_is_wider_than_a_narrow_window(page):
    page.set_viewport_size({"width": 400, "height": 800})
    for path in ("/", "/new", "/edit", "/plan", "/history"):
        page.goto(f"{path}?file=pipeline.yaml")
        assert page.evaluate("document.documentElement.scrollWidth") == 400, path


def test_the_keyboard_moves_removes_and_undoes(page, project):
    page.keyboard.press("End")
    page.keyboard.press("Alt+ArrowUp")
    expect(page.locator("[data-row]").nth(1)).to_have_attribute("aria-label", "rate")
    expect(row(page, "rate")).to_be_focused()
    page.keyboard.press("Delete")
    expect(row(page, "state")).to_be_focused()
    assert "rate" not in project.path.read_text()
    page.keyboard.press("Control+z")
    page.keyboard.press("Control+z")
    expect(button(page, "Undo edit")).to_be_disabled()
    assert project.path.read_text() == PIPELINE


def test_doubts_are_filtered_and_confirmed(page, project):
    button(page, "1 to look at").click()
    expect(page.locator("[data-row]")).to_have_count(1)
    button(page, "state looks right").click()
    expect(page.locator("[data-row]")).to_have_count(3)
    assert project.path.read_text() == PIPELINE.replace("  # check: the names are only alike", "")


def test_leaving_a_changed_row_asks_first(page, project):
    row(page, "number").click()
    page.get_by_label("Key", exact=True).check()
    row(page, "rate").click()
    button(page.get_by_role("dialog"), "Save").click()
    expect(page.get_by_role("heading", name="rate")).to_be_visible()
    page.get_by_label("Constant", exact=True).fill("5")
    page.keyboard.press("Escape")
    button(page, "Discard").click()
    expect(row(page, "rate")).to_contain_text("0.10000000000000000001")
    assert project.path.read_text() == PIPELINE.replace("number: id", "number: {from: id, key: true}")


def test_a_file_that_changed_meanwhile_is_not_overwritten(page, project):
    row(page, "number").click()
    page.get_by_label("Key", exact=True).check()
    project.yaml(theirs := PIPELINE + "        theirs: id\n")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#banner")).to_contain_text("has changed since it was opened")
    button(page, "Load it again").click()
    expect(row(page, "theirs")).to_be_visible()
    assert project.path.read_text() == theirs


def test_rows_are_imported_and_a_schema_is_rebuilt(page, project):
    button(page, "Import rows").click()
    page.get_by_role("tab", name="Upload").click()
    upload(page, "more.json", b'{"id": 1, "total": 2}')
    expect(row(page, "total")).to_contain_text("Schema drift")
    button(page, "Schemas").click()
    button(page.get_by_role("region", name="Source"), "Rebuild from the rows").click()
    expect(row(page, "total")).not_to_contain_text("Schema drift")


def test_a_read_step_takes_another_file(page, project):
    page.get_by_role("button", name="read orders").click()
    button(page, "Read another file…").click()
    upload(page, "later.json", json.dumps([ORDERS[0] | {"id": "S9"}]).encode())
    expect(button(page, "Resource")).to_have_text("data/later.json")
    save(page)
    expect(page.get_by_role("region", name="Output")).to_contain_text("S9")


def test_forms_make_a_connector_an_http_step_and_a_transform_map(page, project, api):
    project.sql("create table orders (code text primary key)")
    api.answer = lambda request: (200, {"code": request.path + request.query["v"]})
    add(page, "connector", "http")
    page.get_by_label("URL", exact=True).fill(api.url)
    page.get_by_label("Auth", exact=True).select_option("bearer")
    page.get_by_label("Token", exact=True).fill("a-typed-token")
    save(page)
    add(page, "step", "http")
    page.get_by_label("Connector", exact=True).select_option("http")
    page.get_by_label("Path", exact=True).fill("/{record.number}")
    button(page, "Add to Query").click()
    page.get_by_label("Query: Name").fill("v")
    page.get_by_label("Query: Value", exact=True).fill("2")
    save(page)
    expect(page.get_by_role("region", name="Output")).to_contain_text("/S12")
    add(page, "step", "transform_map")
    page.get_by_label("Connector", exact=True).select_option("db")
    pick(page, "Target", "ord")
    button(page, "Add to Field map").click()
    pick(page, "Source path", "code")
    pick(page, "Target field", "co")
    page.get_by_label("Coalesce").check()
    page.get_by_label("Allow insert").check()
    save(page)
    assert counts(project.run()) == {"created": 2}
    assert api.requests[-1].headers["Authorization"] == "Bearer a-typed-token"
    assert "a-typed-token" not in project.path.read_text() + page.content()


def test_every_form_can_be_opened_in_full(page):
    forms = page.request.get("/new/forms").json()
    for noun in ("step", "connector", "trigger"):
        for kind in forms[f"{noun}s"]:
            add(page, noun, kind)
            page.eval_on_selector_all("#part details", "all => all.forEach(one => one.open = true)")
            last = forms[f"{noun}s"][kind]["fields"][-1]["label"] if kind != "map" else "Keys"
            expect(page.locator("#part form")).to_contain_text(last)


def test_a_broken_file_says_where_and_recovers(workbench, project):
    project.yaml("name: case\nsteps: [\n")
    workbench.goto("/edit?file=pipeline.yaml")
    expect(workbench.locator("#part")).to_contain_text("pipeline.yaml:")
    project.pipeline(read("absent"), mapping(a="a"))
    button(workbench, "Try again").click()
    expect(row(workbench, "a")).to_be_visible()
    expect(workbench.get_by_role("alert").first).to_contain_text("absent")


def test_triggers_are_added_and_removed(page, project):
    add(page, "trigger", "cron")
    page.get_by_label("Schedule", exact=True).fill("0 6 * * *")
    save(page)
    add(page, "trigger", "webhook")
    page.get_by_label("Path", exact=True).fill("orders")
    page.get_by_label("Auth", exact=True).select_option("jwt")
    page.get_by_label("Key", exact=True).fill("a-long-typed-key-for-signing-the-tokens")
    save(page)
    added = yamltext.load(project.path.read_text(), "")[0]["triggers"]
    assert added == [
        {"type": "cron", "schedule": "0 6 * * *"},
        {"type": "webhook", "path": "orders", "auth": {"type": "jwt", "key": "${ORDERS_KEY}"}},
    ]
    assert counts(project.run()) == {}
    for name in ("webhook orders", "cron 0 6"):
        page.get_by_role("button", name=name).click()
        button(page, "Remove trigger").click()
        expect(page.get_by_role("button", name=name)).to_be_hidden()
    assert project.path.read_text() == PIPELINE
