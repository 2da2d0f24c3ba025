"""Planning, running and looking back, in the browser."""

import re

import openpyxl
import pytest
from playwright.sync_api import expect
from support.editor import button, row, upload
from support.project import key, mapping, read, step, sync

PLAN, HISTORY = "/plan?file=pipeline.yaml", "/history?file=pipeline.yaml"
UNITS = {"from": "unit", "values": {"pc": "piece"}}
# Holds up the second batch until the file `go` is there, so that a test decides how long the work takes.
GATE = """import os, time
while data[0].sku != 'P0' and not os.path.exists(vars['gate']): time.sleep(0.02)
data"""


def parts(project, *lines, between=(), **top):
    project.file("parts.csv", "\n".join(["sku,name,unit", *lines]))
    fields = mapping(sku=key("sku"), name="name", unit=UNITS)
    return project.pipeline(read("parts"), *between, fields, sync("part", create_table=True), **top)


@pytest.fixture
def gated(project):
    gate = step("code", {"batch_size": 2}, per="batch", code=GATE)
    lines = (f"P{n},Part,pc" for n in range(6))
    parts(project, *lines, between=[gate], variables={"gate": str(project.folder / "go")})
    yield lambda: project.file("go", "")
    project.file("go", "")


def tile(page, name):
    return page.locator(".tiles div").filter(has=page.get_by_text(name, exact=True)).locator("dd")


def keys(page):
    return page.locator(".changes [data-row]")


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def confirm(page, opener="Run this plan"):
    button(page, opener).click()
    page.get_by_role("dialog").get_by_role("button", name="Run now").click()


def press(page, keys):
    page.wait_for_load_state()
    page.keyboard.type(keys)


def ended(page, kind, status):
    expect(page.get_by_role("heading", level=1)).to_have_text(re.compile(f"{kind} of .* {status}"))


def test_from_an_upload_to_an_undo(workbench, project):
    page = workbench
    page.goto("/")
    link(page, "New pipeline").click()
    upload(page, "Customers.csv", b"Customer No;Name;Limit\nC1;Birch Ltd;1.250,50\nC2;Elm AS;80,00\nC3;Oak KG;7,25\n")
    page.get_by_role("button", name="SQLite").click()
    page.get_by_label("Database file").fill("target.db")
    page.keyboard.press("Tab")
    expect(page.get_by_label("customer_no is a key")).to_be_checked()
    button(page, "Create pipeline").click()
    expect(row(page, "limit")).to_contain_text("1250.5")

    link(page, "Review the plan").click()
    button(page, "Make a plan").click()
    expect(keys(page)).to_have_text(["C1", "C2", "C3"])
    assert not (project.folder / "target.db").exists()
    confirm(page)
    ended(page, "Run", "Succeeded")
    first = project.sql('select customer_no, name, "limit" from customers')
    assert [one[:2] for one in first] == [("C1", "Birch Ltd"), ("C2", "Elm AS"), ("C3", "Oak KG")]

    project.file("data/Customers.csv", "Customer No;Name;Limit\nC4;Ash;lots\nC2;Elm ASA;80,00\nC5;Yew;1,00\n")
    link(page, "Plan and run").click()
    button(page, "Plan again").click()
    expect(tile(page, "Would fail")).to_have_text("1")
    expect(page.get_by_role("row").filter(has_text="C2").locator("td")).to_have_text(
        ["update", "C2", "name", "Elm AS", "Elm ASA", "Customers.csv:3"]
    )
    confirm(page)
    ended(page, "Run", "Some failed")
    button(page, "Failed rows").click()
    with page.expect_download() as download:
        link(page, "Excel workbook").click()
    with download.value.path().open("rb") as file:
        assert list(openpyxl.load_workbook(file).active.values)[1][:4] == ("C4", "Ash", "lots", "Customers.csv:2")

    link(page, "History").click()
    page.get_by_label("Find a record by its key").fill("c2")
    page.keyboard.press("Enter")
    expect(page.locator(".changes .position")).to_have_text(["Customers.csv:3"] * 2)
    keys(page).first.click()
    button(page, "Undo…").click()
    expect(tile(page, "To delete")).to_have_text("1")
    assert len(project.sql("select * from customers")) == 4
    button(page, "Undo the run").click()
    ended(page, "Undo", "Succeeded")
    assert project.sql('select customer_no, name, "limit" from customers') == first
    link(page, "History").click()
    expect(page.locator("#listing .badge")).to_have_text(["Succeeded", "Some failed", "Undone", "Succeeded"])


def test_a_plan_is_filtered_and_paged_by_keyboard(workbench, project):
    page = workbench
    parts(project, *(f"P{n:03},Part,pc" for n in range(60))).run()
    project.sql("update part set unit = 'box' where sku = 'P007'")
    parts(project, *(f"P{n:03},Part {n},pc" for n in range(110)))
    page.goto(PLAN)
    expect(button(page, "Make a plan")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("1–50 of 110 changes")
    press(page, "]")
    expect(page.get_by_role("status")).to_have_text("51–100 of 110 changes")
    page.get_by_label("Last page").click()
    expect(keys(page)).to_have_count(10)
    page.get_by_label("Action").select_option("update")
    expect(page.get_by_role("status")).to_have_text("1–50 of 60 changes")
    page.get_by_label("Field").select_option("unit")
    expect(page.locator(".changes td")).to_have_text(["update", "P007", "unit", "box", "piece", "parts.csv:9"])
    page.reload()
    expect(keys(page)).to_have_text(["P007"])
    press(page, "/nothing")
    link(page, "Clear the filters").click()
    expect(keys(page)).to_have_count(50)
    press(page, "jjk")
    expect(keys(page).first).to_be_focused()


def test_a_failure_is_retried_through_the_mended_file(workbench, project):
    page = workbench
    parts(project, "A,Bolt,kg", "B,Nut,pc", *(f"C{n},Pin,bx" for n in range(4))).run()
    page.goto("/")
    page.get_by_role("link", name="Some failed").click()
    expect(page.get_by_role("heading", level=3)).to_have_text("the value map has no entry for …")
    expect(page.locator(".chip")).to_have_text(["'bx' 4", "'kg' 1"])
    link(page, "Show all 5 rows").click()
    expect(page.locator(".failures .position")).to_have_count(5)
    project.path.write_text(project.path.read_text().replace('"pc"', '"bx"'))
    button(page, "Retry 5 rows").click()
    ended(page, "Retry", "Some failed")
    expect(tile(page, "Created")).to_have_text("4")


def test_a_plan_shows_its_progress_and_can_be_cancelled(workbench, gated):
    workbench.goto(PLAN)
    button(workbench, "Make a plan").click()
    expect(workbench.locator(".advance").first).to_have_text("read6 records")
    expect(workbench.locator("progress:indeterminate").first).to_have_attribute("aria-label", "read")
    with workbench.expect_navigation():
        button(workbench, "Cancel").click()
    gated()
    expect(workbench.get_by_role("heading", name="The plan was cancelled")).to_be_visible()


def test_a_run_is_followed_and_cancelled_while_another_waits(workbench, project, gated):
    page = workbench
    page.goto(PLAN)
    confirm(page, "Run without a plan")
    expect(page.locator("#standing")).to_contain_text("Running")
    running = page.url
    page.goto(PLAN)
    confirm(page, "Run without a plan")
    expect(page.locator("#standing")).to_have_text("Waiting for its turn")
    waiting = page.url
    link(page, "History").click()
    expect(page.locator(".notice")).to_contain_text("1 run waits")
    page.goto(running)
    button(page, "Cancel").click()
    expect(page.locator("#standing")).to_contain_text("Stopping")
    gated()
    ended(page, "Run", "Cancelled")
    page.goto(waiting)
    ended(page, "Run", "Succeeded")
    assert project.sql("select count(*) from part") == [(6,)]


def test_an_import_batch_is_staged_planned_and_run(workbench, project):
    page = workbench
    parts(project, "A,Bolt,pc")
    page.goto(PLAN)
    button(page, "Stage the source as an import batch").click()
    ended(page, "Extract", "Succeeded")
    parts(project, "B,Nut,pc")
    link(page, "Plan with this batch").click()
    button(page, "Make a plan").click()
    expect(keys(page)).to_have_text(["A"])
    page.get_by_label("Source").select_option("")
    expect(button(page, "Run this plan")).to_be_disabled()
    page.get_by_label("Source").select_option(index=1)
    confirm(page)
    ended(page, "Run", "Succeeded")
    assert project.sql("select sku from part") == [("A",)]


def test_options_reach_a_plan_and_a_run_that_cannot_be_saved(workbench, project):
    page = workbench
    project.pipeline(mapping(a="a", b={"code": "arguments.b"}), step("write", connector="jsonl", resource="out"))
    page.goto(PLAN)
    button(page, "Options").click()
    page.get_by_label("Arguments").fill("b = x=y")
    page.get_by_label("Input").fill('{"a": 1')
    button(page, "Plan with these").click()
    expect(page.locator(".toasts")).to_contain_text("the input is not valid JSON")
    button(page, "Options").click()
    page.get_by_label("Input").fill('{"a": 1}')
    button(page, "Plan with these").click()
    expect(tile(page, "To write")).to_have_text("1")
    expect(page.locator("#confirm")).to_contain_text("may differ from this plan")
    confirm(page)
    ended(page, "Run", "Succeeded")
    assert (project.folder / "out.jsonl").read_text() == '{"a":1,"b":"x=y"}\n'


def test_environments_keep_their_own_plans_and_history(workbench, project):
    page = workbench
    live = {"require_plan": True, "connectors": {"db": {"url": "sqlite:///live.db"}}}
    parts(project, "A,Bolt,pc", environments={"test": {}, "live": live})
    page.goto("/")
    link(page, "live").click()
    expect(button(page, "Make a plan")).to_be_visible()
    expect(button(page, "Run without a plan")).to_have_count(0)
    button(page, "Make a plan").click()
    confirm(page)
    ended(page, "Run", "Succeeded")
    page.get_by_label("Environment").select_option("test")
    expect(page.get_by_role("heading", name="No runs yet in test")).to_be_visible()
    link(page, "Plan the first run").click()
    expect(button(page, "Make a plan")).to_be_visible()
    assert [path.name for path in project.folder.glob("*.db")] == ["live.db"]
