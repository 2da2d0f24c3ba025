"""Leafing through the history: runs, their changes, causes of failure, the chart's periods, and the search by key."""

import threading
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.project import const, counts, key, mapping, read, step, sync

from fieldwright.api import naming
from fieldwright.api.causes import by_cause
from fieldwright.api.changes import Changes, Filter, Planned
from fieldwright.api.overview import overview
from fieldwright.api.past import open_history
from fieldwright.store.browsing import Complaint


@pytest.fixture(params=["sqlite", "postgresql"])
def parts(request, project, monkeypatch):
    """Runs a sync of these lines, with either kind of store."""
    if request.param == "postgresql":
        monkeypatch.setenv("FIELDWRIGHT_STORE", request.getfixturevalue("postgresql").url)
    fields = mapping(sku=key("sku"), name="name", unit={"from": "unit", "values": {"pc": "piece", "bx": "box"}})
    project.pipeline(read("parts"), fields, sync("part", create_table=True))

    def run(*lines):
        project.file("parts.csv", "\n".join(["sku,name,unit", *lines]))
        return project.run()

    return run


def history(project):
    return open_history(project.load().definition)


def test_reading_an_empty_history_leaves_no_store(project):
    project.pipeline(const({"a": 1}))
    with history(project) as past:
        assert (past.runs(7).items, past.runs(7).number, list(past.trace("a")), past.batches()) == ([], 1, [], [])
    assert not (project.folder / ".fieldwright").exists()


def test_runs_are_paged_filtered_and_added_up(project, parts):
    ids = [parts("A,Bolt,pc").run, parts("A,Nut,pc", "B,Pin,kg").run, project.undo().run]
    (project.folder / "parts.csv").unlink()
    ids.append(project.run().run)
    with history(project) as past:
        assert [run["run"] for run in past.runs(2, size=3).items] == ids[:1]
        assert [run["run"] for run in past.runs(status="partial").items] == ids[1:2]
        assert past.runs(kind="undo").total == 1
        assert [(period.run, period.stopped) for period in past.by_run(2)] == [(ids[2], 0), (ids[3], 1)]
        days = past.by_time(timedelta(days=1), 30)
        totals = [sum(day.counts[name] for day in days[-2:]) for name in ("created", "updated", "failed")]
        assert (len(days), sum(day.runs for day in days), totals) == (30, 4, [1, 2, 1])
        assert [past.can_undo(past.run(id_)) for id_ in ids] == [True, False, True, False]


def test_related_records_keep_their_ids_where_their_system_cannot_name_them(project, monkeypatch):
    monkeypatch.setattr(naming, "PATIENCE", 60)
    project.sql("create table land (id integer primary key, name text)")
    project.sql("create table sale (no text primary key, land_id integer references land)")
    project.sql("insert into land values (1, 'Norway')")
    project.pipeline(const({"no": "S1", "land_id": 1}), sync("sale", key="no")).run()
    definition = project.load().definition
    with history(project) as past:
        changes = list(past.trace("S1"))
    assert naming.with_names(definition, changes)[0]["fields"]["land_id"]["new_label"] == "Norway"
    elsewhere = [changes[0] | {"destination": "another system"}]
    assert naming.with_names(definition, elsewhere) == elsewhere
    with monkeypatch.context() as slow:
        answered = threading.Event()
        slow.setattr(naming, "_name", lambda *_: answered.wait())
        slow.setattr(naming, "PATIENCE", 0)
        assert naming.with_names(definition, changes) == changes
        answered.set()
    (project.folder / "target.db").unlink()
    assert naming.with_names(definition, changes) == changes and not (project.folder / "target.db").exists()


def test_a_runs_changes_are_those_of_its_details(project, parts):
    parts(*(f"P{n},Part,pc" for n in range(70)))
    report = parts(*(f"P{n},Part{'!' * (n % 2)},{'pc' if n % 3 else 'bx'}" for n in range(120)))
    expected = project.load().run_details(report.run)["changes"]
    with history(project) as past:
        changes = past.run(report.run).changes
        listed = [change for page in (1, 2) for change in changes.page(page, Filter()).items]
        assert len({change.pop("destination") for change in listed}) == 1 and listed == expected
        assert changes.actions == {"create": 50, "update": 47}
        assert changes.page(1, Filter(action="update", field="unit")).total == 24
        assert {change["key"]["sku"] for change in changes.page(1, Filter(key=" p11")).items} == {
            f"P{n}" for n in (11, *range(110, 120))
        }


def test_a_key_leads_to_its_runs_and_source_rows(project, parts):
    first = parts("420,Bolt,pc", "00420,Nut,pc", '"Ä""\\ß",Pin,pc')
    parts("420,Bolt,pc")
    third = parts("00420,Nut,bx", "420,Screw,pc")
    with history(project) as past:
        found = [(change["run"]["run"], change["action"], change["position"]) for change in past.trace(" 420 ")]
        assert found == [(third.run, "update", "parts.csv:3"), (first.run, "create", "parts.csv:2")]
        assert next(past.trace("420"))["fields"] == {"name": {"old": "Bolt", "new": "Screw"}}
        assert [change["position"] for change in past.trace('ä"\\SS')] == ["parts.csv:4"]
        assert list(past.trace("42")) == list(past.trace("")) == list(past.trace("Bolt")) == []


def test_rows_that_the_destination_refused_shift_no_other(project):
    project.sql("create table part (sku text primary key, size integer check (size > 0))")
    rows = const(*({"sku": f"P{n}", "size": n % 3} for n in range(12)))
    run = project.pipeline(rows, sync("part", key="sku")).run().run
    with history(project) as past:
        found = past.run(run).changes.page(1, Filter(key="p1")).items
        assert [change["key"]["sku"] for change in found] == ["P1", "P10", "P11"]
        assert [[change["key"] for change in past.trace(sku)] for sku in ("P9", "P10")] == [[], [{"sku": "P10"}]]


def test_a_key_of_several_fields_is_found_by_one_or_by_all(project):
    rows = const({"shop": "Oslo, west", "no": 7}, {"shop": "Wien", "no": 7})
    project.pipeline(rows, sync("sale", key=["shop", "no"], create_table=True)).run()
    with history(project) as past:
        assert [len(list(past.trace(text))) for text in ("7", "wien,7", "Wien, 7", "oslo, west", "Wien, 8")] == [
            *(2, 1, 1, 1, 0)
        ]


def test_a_record_without_a_key_is_found_by_its_source_id(project):
    project.sql("create table note (id integer primary key, text text)")
    project.pipeline(const({"text": "hello"}), sync("note", source_id="'n-1'")).run()
    with history(project) as past:
        assert [change["id"] for change in past.trace("N-1")] == [1]


def test_another_pipeline_in_the_store_stays_apart(project, parts):
    parts("A,Bolt,kg", "B,Nut,pc")
    project.load().extract()
    project.pipeline(const({"a": 1}), name="other")
    with history(project) as past:
        assert (past.runs().total, list(past.trace("B")), past.to_retry(), past.batches()) == (0, [], 0, [])


def test_failures_are_grouped_and_know_whether_they_still_wait(project, parts):
    report = parts("A,Bolt,kg", "B,Nut,pc", "C,Pin,kg", "D,Cap,m", ",Blank,pc")
    with history(project) as past:
        result = past.run(report.run)
        units, keyless = result.causes
        assert (units.message, units.values(5)) == ("the value map has no entry for …", [("'kg'", 2), ("'m'", 1)])
        assert (keyless.message, keyless.values(5)) == (report.failures[-1]["message"], [])
        [last] = result.failures(units, 2, size=2).items
        assert (last["row"], last["state"], past.to_retry(result)) == (
            {"sku": "D", "name": "Cap", "unit": "m"},
            "open",
            4,
        )
    project.path.write_text(project.path.read_text().replace('"bx"', '"m"'))
    assert counts(project.retry()) == {"created": 1, "failed": 3}
    with history(project) as past:
        assert (past.run(report.run).failures(units).items[-1]["state"], past.to_retry()) == ("closed", 3)


@pytest.mark.parametrize(
    ("messages", "causes"),
    [
        (["no country has code 'UK'", 'no country has code "O\'X"', "no state has code 'UK'"], 2),
        (["the key is also in a.csv:3", "the key is also in b-2.csv:14"], 1),
        (["Key (sku)=(A) already exists", "Key (sku)=(b (c)) already exists"], 1),
        (["1.5 isn't whole, and can't be", "-20 isn't whole, and can't be", "3 isn't even, and can't be"], 2),
    ],
)
def test_what_counts_as_one_cause(messages, causes):
    assert len(by_cause(enumerate(Complaint("map", "x", message) for message in messages))) == causes


def test_the_log_is_filtered(project):
    code = step("code", code="logger.warning(f'Odd {record.n}') if record.n % 2 else print('even')\nrecord")
    report = project.pipeline(const(*({"n": n} for n in range(500))), code).run()
    with history(project) as past:
        result = past.run(report.run)
        assert (result.log().total, result.log(level="warning").total, result.log(3).items[0]["message"]) == (
            (500, 250, "even")
        )
        assert [line["message"] for line in result.log(text="odd 499").items] == ["Odd 499"]


def test_an_overview_names_the_ends_and_a_store_that_fails(project, monkeypatch):
    project.pipeline(read("parts"), sync("part", key="sku"), step("write", connector="jsonl", resource="copy"))
    monkeypatch.setenv("FIELDWRIGHT_STORE", "elsewhere")
    found = overview(project.load().definition)
    assert (found.sources, found.destinations) == ([("csv", "parts")], [("sql", "part"), ("jsonl", "copy")])
    assert "not a PostgreSQL URL" in found.error


@given(
    st.lists(
        st.tuples(st.sampled_from(["create", "update"]), st.sampled_from(["a", "ab", "b"]), st.integers(1, 260)),
        max_size=5,
    ),
    st.builds(
        Filter,
        action=st.sampled_from(["", "update"]),
        field=st.sampled_from(["", "b"]),
        key=st.sampled_from(["", "k1"]),
    ),
)
def test_the_pages_of_a_filter_are_its_changes_in_order(groups, chosen):
    planned, expected = Planned(), []
    for action, fields, size in groups:
        alike = {"resource": "r", "action": action, "fields": dict.fromkeys(fields)}
        planned.add(found := [alike | {"key": {"k": f"K{n}"}} for n in range(size)])
        if chosen.action in action and chosen.field in fields:
            expected += [change for change in found if chosen.key in change["key"]["k"].lower()]
    changes = Changes(planned.blocks)
    pages = [changes.page(n + 1, chosen) for n in range(changes.page(1, chosen).last)]
    planned.close()
    assert [change for page in pages for change in page.items] == expected
    assert all(len(page.items) == 50 for page in pages[:-1])
