"""From a sample to a pipeline that runs, in the browser."""

import io
import re
import shutil
from datetime import date

import openpyxl
import pytest
from playwright.sync_api import expect
from support.editor import button, pick, row, upload
from support.project import const, counts

import fieldwright

REPORT = (
    "Customer export;;;;;;\r\n;;;;;;\r\n"
    "Customer No;Company Name;E-Mail;Postcode;Country;Credit Limit;Customer since\r\n"
    "{0}1;Müller Bau ;m@example.com;04101;DE;1.250,50;13.03.2021\r\n"
    "{0}2;<img src=x> Ltd;b@example.com;LS1;UK;80,00;01.04.2021\r\n"
    ";;;;;;\r\n"
)


def connect(page, **settings):
    for label, text in settings.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)
    button(page, "Connect").click()


def create(page, project, name="customers"):
    page.get_by_label("Name", exact=True).fill(name)
    button(page, "Create pipeline").click()
    page.wait_for_url("**/edit?*")
    return lambda: fieldwright.load(project.folder / f"{name}.yaml").run()


def test_a_messy_csv_into_a_new_sqlite_table(workbench, project):
    workbench.goto("/new")
    upload(workbench, "Customers.csv", REPORT.format("C").encode("cp1252"))
    expect(workbench.get_by_role("alert")).to_contain_text("is not UTF-8")
    workbench.get_by_label("Encoding").select_option("cp1252")
    expect(workbench.get_by_role("region", name="Sample records")).to_contain_text("<img src=x> Ltd")
    workbench.get_by_role("button", name="SQLite").click()
    workbench.get_by_label("Database file").fill("target.db")
    workbench.keyboard.press("Tab")
    expect(workbench.get_by_label("customer_no is a key")).to_be_checked()
    workbench.get_by_label("Keep country").uncheck()
    run = create(workbench, project)
    expect(row(workbench, "customer_since")).to_contain_text("2021-03-13")
    assert not (project.folder / "target.db").exists()
    assert counts(run()) == {"created": 2}
    assert project.sql("select customer_no, company_name, postcode, customer_since from customers")[0] == (
        ("C1", "Müller Bau", "04101", "2021-03-13")
    )


def test_a_workbook_into_a_postgresql_table(workbench, project, postgresql):
    postgresql.sql("create table parts (sku text primary key, name text not null, price numeric(8, 2), since date)")
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for cells in (["Term", "Meaning"], ["SKU", "Our number"]):
        book.active.append(cells)
    sheet = book.create_sheet("Parts")
    for cells in (["Price list"], [], ["SKU", "Name", "Price", "Since"], [7310, "Bolt", 1.5, date(2024, 2, 1)]):
        sheet.append(cells)
    book.save(saved)
    workbench.goto("/new")
    upload(workbench, "parts.xlsx", saved.getvalue())
    workbench.get_by_label("Sheet").select_option("Parts")
    expect(workbench.get_by_role("region", name="Sample records")).to_contain_text("Bolt")
    workbench.get_by_role("button", name="Database").click()
    workbench.get_by_label("URL").fill(postgresql.url)
    workbench.keyboard.press("Enter")
    pick(workbench, "Table", "par")
    assert counts(create(workbench, project, "parts")()) == {"created": 1}
    assert postgresql.sql("select sku, name, price, since from parts") == [("7310", "Bolt", 1.5, date(2024, 2, 1))]


def test_a_pasted_sample_into_odoo(workbench, project, odoo, tag, monkeypatch):
    monkeypatch.delenv("ODOO_API_KEY", raising=False)
    workbench.goto("/new")
    workbench.get_by_role("tab", name="Paste").click()
    workbench.get_by_label("Pasted sample").fill(REPORT.format(tag).replace(";", "\t"))
    button(workbench, "Use this sample").click()
    workbench.get_by_role("button", name="Odoo").click()
    connect(workbench, URL=odoo.url, Database=odoo.database, Username=odoo.settings["username"], API_key=odoo.key)
    pick(workbench, "Model", "res.partner")
    expect(workbench.locator(".doubted", has_text="country_id")).to_contain_text("'UK'", timeout=30_000)
    run = create(workbench, project)

    row(workbench, "country_id").press("Enter")
    workbench.get_by_text("More options").click()
    workbench.get_by_label("Code", exact=True).fill('{"UK": "GB"}.get(value, value)')
    expect(row(workbench, "country_id")).not_to_contain_text("UK'")
    button(workbench, "Save").click()
    expect(workbench.get_by_role("form", name="Row")).to_be_hidden()
    assert counts(run()) == {"created": 2}
    found = odoo.call("res.partner", "search_read", [["ref", "=", f"{tag}2"]], fields=["name", "country_id"])
    assert (found[0]["name"], found[0]["country_id"][1]) == ("<img src=x> Ltd", "United Kingdom")
    assert odoo.key not in (project.folder / "customers.yaml").read_text() + workbench.content()


def test_a_csv_into_frappe_after_a_wrong_login(workbench, project, frappe, tag):
    workbench.goto("/new")
    upload(workbench, "items.csv", f"Code;Title;Price\n{tag};Bolt;1,50\n".encode())
    workbench.get_by_role("button", name="Frappe").click()
    settings = frappe.settings
    connect(workbench, URL=settings["url"], API_key=settings["api_key"], API_secret="mistyped")
    expect(workbench.get_by_role("alert")).to_contain_text("Frappe refused the login")
    connect(workbench, API_secret=settings["api_secret"])
    pick(workbench, "DocType", "Fieldwright Item")
    run = create(workbench, project, "items")
    assert [counts(run()), counts(run())] == [{"created": 1}, {"unchanged": 1}]
    assert settings["api_secret"] not in (project.folder / "items.yaml").read_text() + workbench.content()


@pytest.mark.parametrize(
    ("entity_set", "sample", "keys"),
    [
        ("Items", b"SKU,Name\nA1,Bolt\nA2,Nut\n", ["Sku"]),
        ("Prices", b"SKU,Year,Amount\nA1,2025,1.5\nA1,2026,2\n", ["Sku", "Year"]),
    ],
)
def test_an_odata_key_that_people_give_is_suggested(workbench, project, odata, entity_set, sample, keys):
    workbench.goto("/new")
    upload(workbench, "parts.csv", sample)
    workbench.get_by_role("button", name="OData").click()
    connect(workbench, URL=odata.root)
    pick(workbench, "Entity set", entity_set)
    for name in keys:
        expect(workbench.get_by_label(f"{name} is a key")).to_be_checked()
    run = create(workbench, project, "parts")
    assert [counts(run()), counts(run())] == [{"created": 2}, {"unchanged": 2}]


def test_a_file_on_sftp_once_its_host_is_confirmed(workbench, project, sftp):
    (sftp.folder / "parts.csv").write_bytes("SKU;Name\nA1;Müller\n".encode("cp1252"))
    shutil.copy(sftp.keys / "locked", project.folder / "key")
    workbench.goto("/new")
    workbench.get_by_role("tab", name="From a system").click()
    workbench.get_by_role("button", name="Remote files").click()
    connect(workbench, URL=sftp.url, Key_file="key", Password="open sesame")
    connect(workbench, Host_key=re.search(r"SHA256:[\w+/]+", workbench.get_by_role("alert").inner_text())[0])
    pick(workbench, "File", "parts")
    workbench.get_by_label("Encoding").select_option("cp1252")
    expect(workbench.get_by_role("region", name="Sample records")).to_contain_text("Müller")
    workbench.get_by_role("button", name="SQLite").click()
    assert counts(create(workbench, project, "parts")()) == {"created": 1}
    assert "${SFTP_PASSWORD}" in (project.folder / "parts.yaml").read_text()


def test_a_known_connector_into_a_file(workbench, project):
    project.sql("create table parts as select 'A1' as sku")
    project.pipeline(const({}))
    workbench.goto("/new")
    workbench.get_by_role("tab", name="From a system").click()
    workbench.locator("#source").get_by_role("button", name="As in pipeline.yaml").click()
    pick(workbench, "Table", "parts")
    expect(workbench.get_by_role("region", name="Sample records")).to_contain_text("A1")
    workbench.locator("#destination").get_by_role("button", name="File CSV").click()
    workbench.get_by_label("Name", exact=True).fill("case")
    button(workbench, "Create pipeline").click()
    expect(workbench.get_by_role("alert")).to_contain_text("pipeline.yaml has the name case already")
    assert counts(create(workbench, project, "export")()) == {"written": 1}
    assert (project.folder / "out" / "parts.csv").read_text("utf-8-sig").split() == ["sku", "A1"]


def test_an_upload_stays_in_the_folder_and_replaces_nothing(client, project):
    def sent(name, content):
        return client.post("/new/upload", files={"file": (name, content)}).json()

    assert [sent("../a.csv", text) for text in (b"a\n1", b"a\n1", b"a\n2")] == ["data/a.csv"] * 2 + ["data/a-2.csv"]
    assert "format of a.pdf is not known" in sent("a.pdf", b"%PDF")["error"]
    assert "looks like a pipeline file" in sent("a.yaml", b"name: a\nsteps: []")["error"]
    assert sorted(path.name for path in project.folder.rglob("*") if ".fieldwright" not in path.parts) == [
        "a-2.csv",
        "a.csv",
        "data",
    ]


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/new/sample", {"source": {"file": "../beside.csv"}}, "outside the served folder"),
        ("/new/suggestion", {}, "choose a source first"),
        ("/edit/step?file=pipeline.yaml", {}, "step: missing required argument"),
        ("/edit/step?file=pipeline.yaml", {"step": ["steps", 7]}, "has no steps.7"),
        ("/edit/rename?file=pipeline.yaml", {}, "the editor has no rename"),
    ],
)
def test_a_bad_request_is_told_why(client, project, path, body, message):
    project.pipeline(const({}))
    assert message in client.post(path, json=body).json()["error"]
