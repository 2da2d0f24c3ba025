"""Bulk writes, child tables, refusals, and writes that go wrong halfway."""

import json

import pytest
from support.api import HANG_UP
from support.frappe_doctypes import FIRM, ITEM, SALE

from fieldwright.connectors.frappe.refusals import from_traceback


def part(sku, **more):
    return {"sku": sku, "___keys": ["sku"], **more}


def test_requests_grow_with_batches(project, load, relay, tag):
    project.connectors["db"]["write_size"] = 200
    for title, done, writes in (("A", "created", 2), ("B", "updated", 2), ("B", "unchanged", 0)):
        relay.requests.clear()
        assert load(FIRM, *({"code": f"{tag}{n}", "title": title} for n in range(201))) == {done: 201}
        calls = relay.calls()
        assert calls.count("insert_many") + calls.count("bulk_update") == writes and len(calls) < 20


def test_rows_keep_their_names_order_and_other_columns(frappe, project, load, tag):
    def rows():
        return [(r["name"], r["idx"], r["qty"], r.get("remark")) for r in frappe.get(ITEM, tag)["parts"]]

    frappe.add(ITEM, code=tag, title="T", parts=[{"sku": sku, "qty": 1, "remark": sku * 2} for sku in "abc"])
    a, b, c = (row[0] for row in rows())
    assert load(ITEM, {"code": tag, "parts": [part("d", qty=4), part("b", qty=2)]}) == {"updated": 1}
    *old, (_, *new) = before = rows()
    assert old == [(a, 1, 1, "aa"), (b, 2, 2, "bb"), (c, 3, 1, "cc")] and new == [4, 4, None]
    assert load(ITEM, {"code": tag, "parts": [part("c")], "___keys_delete": ["parts"]}) == {"updated": 1}
    assert rows() == [(c, 1, 1, "cc")]
    assert project.undo().counts["updated"] == 1 and [row[1:] for row in rows()] == [row[1:] for row in before]


def test_a_row_with_an_invented_name_is_refused(frappe, load, tag):
    frappe.add(ITEM, code=tag, title="T")
    assert load(ITEM, {"code": tag, "parts": [part("a", name="mine-1")]}) == {"failed": 1}
    assert load.failures[0][0] == "parts.name"


def test_a_row_that_a_colleague_adds_during_the_write_survives(frappe, load, relay, tag):
    def interfere(request):
        if request.path.endswith("bulk_update"):
            frappe.put(ITEM, tag, parts=[{"sku": "theirs"}])
        return frappe.relay(request)

    frappe.add(ITEM, code=tag, title="T")
    relay.answer = interfere
    assert load(ITEM, {"code": tag, "parts": [part("ours")]}) == {"failed": 1}
    assert "somebody else" in load.failures[0][1]
    assert [row["sku"] for row in frappe.get(ITEM, tag)["parts"]] == ["theirs"]


@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize(
    "values, field, said",
    [
        ({"maker": "nobody"}, "maker", f"there is no {FIRM} 'nobody'"),
        ({"barcode": "taken"}, "barcode", "must be unique"),
        ({"title": ""}, "title", "missing for"),
        ({"email": "nonsense"}, None, "nonsense is not a valid Email Address"),
    ],
)
def test_a_refusal_is_plain_text_and_spares_the_batch(frappe, load, tag, existing, values, field, said):
    frappe.ensure(ITEM, "Taken", code="Taken", title="T", barcode="taken")
    rows = [{"code": f"{tag}{n}", "title": "New", "maker": None, "barcode": None, "email": None} for n in range(3)]
    for row in rows if existing else ():
        frappe.add(ITEM, code=row["code"], title="Old")
    rows[1] |= values
    assert load(ITEM, *rows) == {"updated" if existing else "created": 2, "failed": 1}
    [(blamed, message)] = load.failures
    assert blamed == field and said in message and "<" not in message and "Traceback" not in message


def test_a_link_that_frappe_refuses_is_named(load, tag):
    assert load(SALE, {"code": tag, "firm": "nobody"}) == {"failed": 1}
    assert load.failures == [("firm", "Frappe refused it: Could not find Firm: nobody")]


def test_a_document_that_others_link_to_is_not_deleted(frappe, project, load, tag):
    load(FIRM, {"code": f"{tag}a"}, {"code": f"{tag}b"})
    frappe.add(SALE, firm=frappe.tagged(FIRM, f"{tag}a")[0]["name"])
    report = project.undo()
    assert (report.counts["deleted"], report.counts["failed"]) == (1, 1)
    assert "<a" not in report.failures[0]["message"] and [f["code"] for f in frappe.tagged(FIRM, tag)] == [f"{tag}a"]


@pytest.fixture
def halfway(frappe, tag):
    """A record whose title Frappe stores, and whose old row it deletes, before the database refuses its new row."""
    frappe.add(ITEM, code=f"{tag}other", title="T", parts=[{"sku": "a", "serial": tag}])
    frappe.add(ITEM, code=tag, title="Old", parts=[{"sku": "old", "remark": "keep me"}])
    return {"code": tag, "title": "New", "parts": [part("b", serial=tag)], "___keys_delete": ["parts"]}


def test_a_half_written_document_is_put_back(frappe, load, halfway, tag):
    [row] = frappe.get(ITEM, tag)["parts"]
    assert load(ITEM, halfway) == {"failed": 1}
    assert "had stored title, parts, which has been put back" in load.failures[0][1]
    stored = frappe.get(ITEM, tag)
    assert (stored["title"], [(r["name"], r["remark"]) for r in stored["parts"]]) == ("Old", [(row["name"], "keep me")])


def test_one_that_cannot_be_put_back_is_reported_as_half_written(frappe, load, relay, halfway, tag):
    relay.answer = lambda r: (417, {"exc_type": "ValidationError"}) if r.path.endswith(".save") else frappe.relay(r)
    assert load(ITEM, halfway) == {"failed": 1}
    assert "title, parts, and the document is left half-written" in load.failures[0][1]
    assert frappe.get(ITEM, tag)["title"] == "New"


def test_a_full_job_queue_is_waited_out(frappe, load, relay, tag):
    full = [(503, {"exc_type": "QueueOverloaded"})]
    relay.answer = lambda r: full.pop() if full and r.path.endswith("insert_many") else frappe.relay(r)
    assert load(FIRM, {"code": tag}) == {"created": 1} and len(frappe.tagged(FIRM, tag)) == 1 and not full


@pytest.mark.parametrize("kind", ["QueryDeadlockError", "QueryTimeoutError"])
def test_saves_that_a_lock_took_back_are_made_again(frappe, load, relay, tag, kind):
    def deadlocked(request):
        if not request.path.endswith("bulk_update"):
            return frappe.relay(request)
        last = json.loads(request.json["docs"])[-1]
        return 200, {"message": {"failed_docs": [{"doc": last, "exc": f"frappe.exceptions.{kind}: locked"}]}}

    load(FIRM, *({"code": tag + end, "title": "Old"} for end in "ab"))
    relay.answer = deadlocked
    assert load(FIRM, *({"code": tag + end, "title": "New"} for end in "ab")) == {"updated": 2}
    assert [firm["title"] for firm in frappe.tagged(FIRM, tag)] == ["New", "New"]


@pytest.mark.parametrize("lost", [HANG_UP, (504, b"<html>Gateway Time-out</html>")])
def test_a_create_whose_answer_is_lost_is_not_repeated(frappe, load, relay, tag, lost):
    def forgetful(request):
        answer = frappe.relay(request)
        return lost if request.path.endswith("insert_many") else answer

    relay.answer = forgetful
    assert load(FIRM, {"code": tag}) == {"created": 1} and len(frappe.tagged(FIRM, tag)) == 1


def test_the_last_exception_of_a_traceback_counts():
    frame = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\n'
    error = from_traceback(f"{frame}KeyError: 1\n\nDuring it:\n\n{frame}app.Late: Too <b>late</b>:<br>see\nRow: 2\n")
    assert (error.code, error.message) == ("Late", "Frappe refused it: Too late: see Row: 2")
