"""What the pages about runs answer and refuse, without a browser."""

import html
import io
import re

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.project import const, key, lookup, mapping, read, step, sync
from support.serving import until

from fieldwright.server.workbench.display import difference, duration

FILE = {"file": "pipeline.yaml"}
SECRET, MARKUP = "hunter2-secret", "<i id='m' class=\"m\">"


def text(answer):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", answer.text)).split())


def settled(client, answer):
    """The page that a POST leads to, once its work has ended."""
    assert answer.status_code == 200, answer.text
    until(lambda: "data-live" not in client.get(answer.json()["location"]).text)
    return client.get(answer.json()["location"])


def planned(client, **choices):
    """The address that runs the plan."""
    return applying(settled(client, client.post("/plan", params=FILE, data=choices)))


def applying(page):
    return html.unescape(re.search(r'/plan/apply[^"]*', page.text)[0])


@pytest.fixture
def parts(project):
    project.file("parts.csv", "sku,name\nA,Bolt\nB,Nut\n")
    return project.pipeline(read("parts"), sync("part", key="sku", create_table=True))


def test_the_home_page_has_triggers_last_runs_and_mistakes(parts, client):
    triggers = [{"type": "cron", "schedule": "0 3 29 2 *"}, {"type": "webhook", "path": "in", "auth": "none"}]
    parts.pipeline(read("parts"), sync("part", key="sku", create_table=True), triggers=triggers).run()
    parts.file("broken.yaml", "name: broken\nsteps:\n  - type: reed\n")
    page = text(client.get("/"))
    assert re.search(r"case pipeline.yaml parts csv part sql 0 3 29 2 \* /hooks/in Succeeded .* 2 created", page)
    assert "broken.yaml:3 unknown step type 'reed' Did you mean 'read'?" in page and str(parts.folder) not in page
    assert "broken.yaml:3" in text(client.get("/history?file=broken.yaml"))


def test_a_file_that_does_not_load_is_shown_in_its_default_environment(project, client):
    project.pipeline(step("reed"), environments={"live": {}, "test": {"default": True}})
    assert "<option selected>test</option>" in client.get("/edit", params=FILE).text


def test_a_plan_is_run_once_and_as_it_was_reviewed(parts, client):
    apply = planned(client)
    parts.file("parts.csv", "sku,name\nC,Pin\n")
    first, again = client.post(apply), client.post(apply)
    assert first.json() == again.json() and "applied a reviewed plan" in text(settled(client, first))
    assert (parts.sql("select sku from part"), len(parts.load().runs())) == ([("A",), ("B",)], 1)
    assert not list(parts.folder.rglob("*.plan")), "a worker on another machine has only the store"


def test_a_plan_that_was_replaced_or_whose_file_has_changed_is_not_run(parts, client):
    replaced, latest = planned(client), planned(client)
    assert "a newer plan" in client.post(replaced).json()["error"]
    parts.pipeline(read("parts", limit=1), sync("part", key="sku", create_table=True))
    assert "has changed since" in client.post(latest).json()["error"]
    assert "Run this plan" not in client.get("/plan", params=FILE).text and parts.load().runs() == []


def test_an_aborted_plan_says_why_and_is_not_run(parts, client):
    (parts.folder / "parts.csv").unlink()
    page = settled(client, client.post("/plan", params=FILE, data={"since": ""}))
    assert "there is no file parts.csv" in text(page) and "Run this plan" not in page.text


def test_an_interrupted_run_shows_what_it_wrote_and_can_be_undone(parts, client):
    stop = step("code", code="import os\nos._exit(9)")
    parts.pipeline(read("parts"), sync("part", key="sku", create_table=True), stop).cli(
        "run", "pipeline.yaml", status=9
    )
    killed = parts.load().runs()[0]["run"]
    page = text(client.get("/history/run", params=FILE | {"run": killed}))
    assert "Interrupted" in page and "Undo…" in page and "2 changes" in page
    preview = settled(client, client.post("/history/undo", params=FILE | {"run": killed}))
    settled(client, client.post(applying(preview)))
    assert parts.sql("select * from part") == []


def test_a_run_from_the_command_line_is_followed_and_cancelled(parts, client):
    wait = step("code", {"batch_size": 1}, code="import time\ntime.sleep(0.05)\nrecord")
    parts.file("parts.csv", "sku\n" + "A\n" * 5000)
    with parts.pipeline(read("parts"), wait).start("run", "pipeline.yaml") as command:
        run = FILE | {"run": until(parts.load().runs)[0]["run"]}
        assert "Run under way" in text(client.get("/history/run", params=run))
        assert "Cancelled" in text(settled(client, client.post("/history/cancel", params=run)))
    assert command.returncode == 1


def test_a_plan_shows_children_and_the_names_of_related_records(project, client, monkeypatch):
    monkeypatch.setattr("fieldwright.api.naming.PATIENCE", 60)
    project.sql("create table land (id integer primary key, name text, code text)")
    project.sql("create table sale (id integer primary key, no text, land_id integer references land)")
    project.sql("create table line (id integer primary key, sale_id integer references sale, sku text, qty integer)")
    project.sql("insert into land values (1, 'Norway', 'NO'), (2, 'Austria', 'AT')")
    lines = {"from": "lines", "items": {"sku": key("sku"), "qty": "qty"}}
    fields = mapping(no=key("no"), land_id=lookup("land", "land", "code"), line=lines)

    def version(land, **quantities):
        sale = {"no": "S1", "land": land, "lines": [{"sku": sku, "qty": qty} for sku, qty in quantities.items()]}
        return project.pipeline(const(sale), fields, sync("sale"))

    version("NO", bolt=1).run()
    version("AT", bolt=5, nut=2)
    apply = planned(client)
    pages = [client.get("/plan", params=FILE), settled(client, client.post(apply))]
    for page in (*pages, client.get("/history/search", params=FILE | {"key": "S1"})):
        assert "land_id Norway (1) Austria (2)" in text(page)
        assert "line[1].qty 1 5" in text(page) and "line[new 1].sku null nut" in text(page)


def test_data_stays_text_and_secrets_stay_hidden_on_every_page(project, client):
    code = "print(vars.token, record.k)\nif record.bad: raise ValueError(vars.token + record.k)\nvars.token + record.v"
    fields = mapping(**{"k": key("k"), MARKUP: {"code": code}})
    top = {"variables": {"token": SECRET}, "description": MARKUP, "name": MARKUP}

    def version(value):
        rows = const(*({"k": MARKUP + str(n), "v": value, "bad": n, MARKUP: SECRET} for n in range(3)))
        return project.pipeline(rows, fields | {"name": MARKUP}, sync("t", create_table=True), **top)

    version("a").run()
    run = FILE | {"run": version(MARKUP).run().run}
    version("c")
    review = dict(re.findall(r"(\w+)=([^&]*)", planned(client)))
    settled(client, client.post("/history/undo", params=run))
    tabs = [{"tab": tab} for tab in ("changes", "failures", "steps", "log")]
    tabs += [{"tab": "failures", "cause": 1}, {"tab": "changes", "key": MARKUP, "field": MARKUP}]
    pages = [client.get(path, params=run | tab) for path in ("/plan", "/history/run", "/history/undo") for tab in tabs]
    pages += [client.get(path, params=FILE | {"key": MARKUP + "0"}) for path in ("/", "/history", "/history/search")]
    for page in pages:
        assert page.status_code == 200 and "<i id" not in page.text and "hunter2" not in page.text, page.url
    assert all("***" in text(page) and MARKUP in text(page) for page in (pages[0], pages[1], pages[6], pages[-1]))
    for path, which in (("/plan/download", review), ("/history/download", run)):
        for what in ("changes", "failures"):
            listed = client.get(path, params=which | {"what": what, "format": "csv"}).text
            assert "***" in listed and SECRET not in listed
    book = openpyxl.load_workbook(io.BytesIO(client.get("/plan/sign-off", params=review).content))
    cells = repr([list(sheet.values) for sheet in book])
    assert "Approved by" in cells and "***" in cells and SECRET not in cells


@pytest.mark.parametrize("path", ["/plan", "/history", "/history/search"])
def test_only_pipeline_files_in_the_folder_are_opened(parts, client, tmp_path_factory, path):
    outside = tmp_path_factory.mktemp("outside") / "other.yaml"
    outside.write_text(parts.path.read_text())
    (parts.folder / "link.yaml").symlink_to(outside)
    parts.file(".hidden.yaml", parts.path.read_text())
    files = [
        str(outside),
        f"../{outside.parent.name}/other.yaml",
        "link.yaml",
        ".hidden.yaml",
        "parts.csv",
        "no.yaml",
        "",
    ]
    assert [client.get(path, params={"file": file}).status_code for file in files] == [400] * 4 + [404] * 3


def test_a_wrong_address_says_what_is_wrong(parts, client):
    run = parts.run().run
    for address, said in {
        "/history/run?run=gone": "has no run gone",
        "/history?page=two": "page: input should be a valid integer",
        "/history?env=nowhere": "there is no environment 'nowhere'",
        f"/history/download?run={run}&what=failures&format=exe": "format: input should be",
        f"/history/run?run={run}&page=-{'9' * 30}": "2 changes",
        f"/history/run?run={run}&tab=records": "2 changes",
        f"/history?page={'9' * 30}&span=hours": "1 run",
    }.items():
        assert said in text(client.get(f"{address}&file=pipeline.yaml")), address
    assert "not NAME=VALUE" in client.post("/plan", params=FILE, data={"arguments": "a"}).json()["error"]


@given(st.text("ab ", max_size=12), st.text("ab ", max_size=12))
def test_the_marked_part_is_all_that_differs(old, new):
    before, after = difference(old, new), difference(new, old)
    assert (before is None) == (after is None)
    if before:
        assert ("".join(before), "".join(after), before[::2]) == (old, new, after[::2])


def test_a_difference_deep_in_a_long_text_shows():
    before, marked, after = difference("x" * 5000 + "new" + "y" * 5000, "x" * 5000 + "old" + "y" * 5000)
    assert (before, marked, after) == ("…" + "x" * 60, "new", "y" * 60 + "…")


def test_a_difference_that_does_not_print_is_spelled_out():
    assert difference("Hall\r\n3", "Hall\n3") == ("Hall", "\\r", "\n3")
    assert difference("12\xa0500 kg", "12 500 kg") == ("12", "\\xa0", "500 kg")


def test_durations():
    assert list(map(duration, (0.04, 59.96, 3599.6))) == ["0.0 s", "1 min 0 s", "1 h 0 min"]
