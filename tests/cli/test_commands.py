"""The command line: exit statuses, and errors and plans as people read them."""

import json
import os
import pty
import subprocess
import sys

from support.project import const, key, lookup, mapping, read, step, sync


def contacts(project):
    project.sql("CREATE TABLE country (id INTEGER PRIMARY KEY, code TEXT, name TEXT)")
    project.sql("INSERT INTO country VALUES (1, 'BE', 'Belgium')")
    project.sql("CREATE TABLE contact (ref TEXT PRIMARY KEY, email TEXT, country_id INTEGER REFERENCES country (id))")
    project.sql("INSERT INTO contact VALUES ('C1', 'a@old.example', 1), ('C2', '', 1)")
    project.file("contacts.csv", "No,Mail,Land\nC1,a@new.example,BE\nC2,,BE\nC7,b@x.example,BE\nC8,,UK\n")
    project.yaml("""
        name: contacts
        connectors: {files: {type: csv}, db: {type: sql, url: "sqlite:///target.db"}}
        steps:
          - {type: read, config: {connector: files, resource: contacts}}
          - type: map
            config:
              fields:
                ref: {from: No, key: true}
                email: Mail
                country_id: {from: Land, lookup: {connector: db, resource: country, field: code}}
          - {type: sync_record, config: {connector: db, resource: contact}}
    """)


def test_the_starter_runs_twice(project):
    project.cli("init", "demo")
    project.cli("check", "demo/pipeline.yaml")
    first, second = (json.loads(project.cli("run", "demo/pipeline.yaml", "--json").stdout)["counts"] for _ in range(2))
    assert (first["created"], second["created"], second["updated"], second["unchanged"]) == (10, 0, 0, 11)
    assert "exists already" in project.cli("init", "demo", status=1).stderr
    assert "such as demo/pipeline.yaml" in project.cli("run", "demo", status=1).stderr


def test_a_plan_reads_well(project):
    contacts(project)
    assert project.cli("plan", "pipeline.yaml", status=3).stdout.splitlines() == [
        "contact  1 to create, 1 to update, 1 unchanged, 1 would fail",
        "  ~ C1  email 'a@old.example' -> 'a@new.example'",
        "  + C7  email 'b@x.example', country_id Belgium",
        "  ! contacts.csv:5  no country has code 'UK'",
        "Plan: 4 read, 1 to create, 1 to update, 1 unchanged, 1 would fail. Nothing was written.",
    ]


def test_a_failure_names_the_row_the_rule_and_the_remedy(project):
    contacts(project)
    done = project.cli("run", "pipeline.yaml", status=3)
    assert done.stdout == "" and done.stderr.splitlines()[:3] == [
        "contacts.csv:5  field country_id (pipeline.yaml:10)",
        "  no country has code 'UK'",
        "  Correct the row, or set if_missing on the lookup. Then: fieldwright retry pipeline.yaml",
    ]


def test_history_shows_a_run_with_its_changes_and_failures(project):
    contacts(project)
    project.run()
    [past] = json.loads(project.cli("runs", "pipeline.yaml", "--json").stdout)
    assert (past["status"], past["counts"]["updated"]) == ("partial", 1)
    assert past["run"] in project.cli("runs", "pipeline.yaml").stdout
    shown = project.cli("runs", "pipeline.yaml", "--run", past["run"]).stdout
    assert "~ C1  email 'a@old.example' -> 'a@new.example'" in shown and "contacts.csv:5" in shown
    assert "no run 'nope'" in project.cli("runs", "pipeline.yaml", "--run", "nope", status=1).stderr


def test_undo_only_previews_without_yes(project):
    contacts(project)
    project.run()
    done = project.cli("undo", "pipeline.yaml")
    assert "  - C7" in done.stdout and "--yes" in done.stderr and len(project.sql("SELECT * FROM contact")) == 3
    project.cli("undo", "pipeline.yaml", "--yes")
    assert len(project.sql("SELECT * FROM contact")) == 2


def test_records_print_as_json_lines_with_every_digit(project):
    project.file("in.jsonl", '{"n": 90071992547409931, "x": 0.12345678901234567890123}\n')
    project.pipeline(read("in", "jsonl"), mapping(n=key("n"), x="x"))
    assert project.cli("run", "pipeline.yaml").stdout == '{"n":90071992547409931,"x":0.12345678901234567890123}\n'


def test_exit_statuses_and_json_when_it_cannot_start(project):
    project.cli("run", status=2)
    report = json.loads(project.cli("run", "missing.yaml", "--json", status=1).stdout)
    assert report["status"] == "failed" and "missing.yaml" in report["error"]
    project.pipeline(const({}))
    project.cli("run", "pipeline.yaml", "--arg", "nonsense", status=2)
    assert "run" in project.cli("--help").stdout


def test_data_cannot_steer_the_terminal(project):
    project.sql("CREATE TABLE t (code TEXT)")
    project.pipeline(const({"code": "a\x1b[2Jb"}), sync("t", key="code"))
    assert "\x1b" not in project.cli("plan", "pipeline.yaml").stdout


def test_long_work_shows_a_bar_on_a_terminal(project):
    project.pipeline(const({}, {}, {}), step("code", {"batch_size": 1}, code="import time\ntime.sleep(0.6)\nrecord"))
    ours, theirs = pty.openpty()
    process = project.start("run", "pipeline.yaml", stderr=theirs, env=os.environ | {"TERM": "xterm"})
    process.communicate()
    os.close(theirs)
    assert b"records" in os.read(ours, 1 << 16)
    os.close(ours)


def test_a_small_run_imports_no_heavy_library(project):
    project.sql("CREATE TABLE t (code TEXT, parent TEXT)")
    project.pipeline(const({"code": "a"}), mapping(code=key("code"), parent=lookup("code", "t", "code")), sync("t"))
    program = "import sys, fieldwright; fieldwright.load('pipeline.yaml').run(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], cwd=project.folder, capture_output=True, text=True, check=True
    )
    assert {"httpx2", "jsonata2py", "rich", "babel", "arrow", "psycopg", "cryptography"}.isdisjoint(
        loaded.stdout.split()
    )


def test_an_aborted_plan_does_not_say_that_there_is_nothing_to_do(project):
    project.pipeline(const({"code": "a"}), sync("missing", key="code"))
    assert project.cli("plan", "pipeline.yaml", status=1).stderr.startswith("Aborted: ")


def test_dry_run_points_to_plan_and_writes_nothing(project):
    contacts(project)
    assert "fieldwright plan" in " ".join(project.cli("run", "pipeline.yaml", "--dry-run", status=2).stderr.split())
    assert project.sql("SELECT count(*) FROM contact") == [(2,)]


def test_a_suggested_command_can_be_pasted(project):
    assert "fieldwright plan 'go live/pipeline.yaml'" in project.cli("init", "go live").stderr
