"""Writes in a `$batch`: every part is checked, nothing is sent twice, and nobody's edit is overwritten."""

import json

import pytest
from support.api import HANG_UP
from support.odata import refusal
from support.project import const, counts, step, sync


def customers(project, *names):
    records = ({"Code": f"C{n}", "Name": name} for n, name in enumerate(names))
    return project.pipeline(const(*records), sync("Customers", key="Code"))


def on_writing_batch(server, answer, times=1):
    """`answer(request)` takes the server's place for the first batches that write."""
    left = [answer] * times

    def serve(request):
        writes = request.path.endswith("$batch") and b"\r\nGET " not in request.body
        return (left.pop() if writes and left else server.serve)(request)

    server.answer = serve


def test_a_refused_part_of_a_200_fails_its_own_record(project, odata):
    report = customers(project, "A", "bad", "C").run()
    assert counts(report) == {"created": 2, "failed": 1} and len(odata.writes) == 3
    assert report.failures[0]["position"] == "const:2" and "That name is not allowed" in report.failures[0]["message"]


def test_a_service_that_stops_at_the_first_error_gets_the_rest(project, odata):
    def without_preference(request):
        del request.headers["Prefer"]
        return 400, *odata.serve(request)[1:]

    on_writing_batch(odata, without_preference, 9)
    assert counts(customers(project, "A", "bad", "C", "bad", "E", "F").run()) == {"created": 4, "failed": 2}
    assert odata.rows("Customers", "Name") == [("A",), ("C",), ("E",), ("F",)] and len(odata.writes) == 6


def test_a_batch_that_succeeds_and_runs_nothing_is_no_success(project, odata):
    on_writing_batch(odata, lambda _: (200, b"--b--\r\n", {"Content-Type": "multipart/mixed; boundary=b"}), 99)
    assert "the answer to a $batch cannot be read" in customers(project, "A", "B").run().error


@pytest.mark.parametrize("fault", ["hang up", "cut short", "gateway"])
def test_a_batch_whose_answer_is_lost_is_looked_for_and_not_repeated(project, odata, fault):
    def lose(request):
        status, body, headers = odata.serve(request)
        cut = (
            status,
            body[: len(body) // 2],
            {"Content-Type": {k.lower(): v for k, v in headers.items()}["content-type"]},
        )
        return {"hang up": HANG_UP, "cut short": cut, "gateway": (504, b"Gateway Timeout")}[fault]

    on_writing_batch(odata, lose)
    assert counts(customers(project, "A", "B", "C").run()) == {"created": 3} and len(odata.writes) == 3


@pytest.mark.parametrize("honoured", [True, False])
def test_a_csrf_token_is_fetched_when_asked_for_and_again_when_it_lapses(project, odata, honoured):
    session = []

    def guarded(request):
        token = request.headers["X-CSRF-Token"]
        if token == "Fetch":
            session[:] = [f"session-{len(odata.requests)}"]
            return 200, {}, {"X-CSRF-Token": f"for-{session[0]}", "Set-Cookie": f"sid={session[0]}"}
        if request.method == "GET":
            return odata.serve(request)
        current = session.pop() if session and honoured else None  # good for one request
        if (token, request.headers["Cookie"]) != (f"for-{current}", f"sid={current}"):
            return 403, b"CSRF token validation failed", {"X-CSRF-Token": "Required"}
        return odata.serve(request)

    odata.answer, project.connectors["db"]["write_size"] = guarded, 2
    report = customers(project, *"ABCD").run()
    if honoured:
        assert counts(report) == {"created": 4} and len(odata.writes) == 4
    else:
        assert "refuses its own CSRF token" in report.error and not odata.writes


def test_a_service_without_batches_gets_single_requests(project, odata):
    odata.answer = lambda request: (404, {}) if request.path.endswith("$batch") else odata.serve(request)
    assert counts(customers(project, "bad", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ").run()) == {"created": 26, "failed": 1}
    assert counts(project.run()) == {"unchanged": 26, "failed": 1}
    report = project.pipeline(const({"No": "S1", "Lines": [{"Label": "a"}]}), sync("Orders", key="No")).run()
    assert "has no $batch" in report.failures[0]["message"] and odata.rows("Orders") == []


def test_a_service_with_a_lower_limit_gets_smaller_batches(project, odata):
    odata.answer = lambda request: (413, {}) if request.body.count(b"HTTP/1.1") > 3 else odata.serve(request)
    assert counts(customers(project, *"ABCDEFGH").run()) == {"created": 8} and len(odata.writes) == 8


def test_requests_grow_with_batches_and_not_with_records(project, odata):
    assert counts(customers(project, *map(str, range(200))).run()) == {"created": 200}
    assert (
        len([request for request in odata.requests if b"\r\nPOST " in request.body]) == 2 and len(odata.requests) < 25
    )
    odata.requests.clear()
    assert counts(project.run()) == {"unchanged": 200} and len(odata.requests) <= 5


def test_keys_are_asked_for_in_a_large_set_within_what_servers_allow(project, odata):
    for n in range(330):
        odata.add("Customers", Code=f"C{n}", Name="A")
    assert counts(customers(project, *"A" * 80).plan()) == {"unchanged": 80} and not odata.writes
    queries = [call.raw_query_path for call in odata.calls if call.raw_query_path]
    assert len(queries) == 5 and all(len(query) < 2048 and 0 < query.count("%20eq%20") <= 20 for query in queries)


def test_numbers_that_follow_one_another_are_asked_for_as_a_range(project, odata):
    for _ in range(8):
        odata.add("Tags")
    ids = 2, 3, 4, 6, 8, 9, 2**31 - 2, 2**31 - 1, 2**31
    report = project.pipeline(const(*({"Id": id_} for id_ in ids)), sync("Tags", key="Id", insert=False)).run()
    assert counts(report) == {"unchanged": 5, "skipped": 4}
    assert odata.requests[-1].query["$filter"].startswith("(Id ge 2 and Id le 4) or Id eq 6 or Id eq 8")


def test_a_whole_read_that_misses_a_record_is_not_believed(project, odata):
    customers(project, *"A" * 80).run()

    def slip(call):
        if call.raw_odata_path == "Customers" and "$filter" not in call.raw_query_path:
            call.raw_query_path += "&$skip=1"

    odata.intercept = slip
    assert counts(project.run()) == {"unchanged": 80}


def test_no_batch_holds_more_than_dataverse_takes(project, dataverse):
    dataverse.intercept = lambda call: refusal(400, "Closed") if call.body else None
    orders = [
        {"ordernumber": str(n), "order_details": [{"quantity": 1}] * size} for n, size in enumerate((600, 600, 1000))
    ]
    report = project.pipeline(const(*orders), sync("salesorders", key="ordernumber")).run()
    assert ["Closed" in failure["message"] for failure in report.failures] == [True, True, False]
    assert "1,001 requests" in report.failures[2]["message"]
    assert [request.body.count(b"HTTP/1.1") for request in dataverse.requests if request.path.endswith("$batch")] == [
        601,
        601,
    ]


def meanwhile(server, action):
    def serve(request):
        action()
        return server.serve(request)

    on_writing_batch(server, serve)


def test_an_edit_between_read_and_write_is_not_overwritten(project, odata):
    customers(project, "A", "B").run()
    meanwhile(odata, lambda: odata.ask("PATCH", "Customers(2)", {"Name": "Edited"}))
    report = customers(project, "A2", "B2").run()
    assert counts(report) == {"updated": 1, "failed": 1} and "changed by somebody else" in report.failures[0]["message"]
    assert odata.rows("Customers", "Name") == [("A2",), ("Edited",)]
    assert counts(project.retry()) == {"updated": 1}


def test_undo_does_not_delete_what_is_edited_at_that_moment(project, odata):
    customers(project, "A", "B").run()
    meanwhile(odata, lambda: odata.ask("PATCH", "Customers(2)", {"Name": "Edited"}))
    assert counts(project.undo()) == {"deleted": 1, "failed": 1} and odata.rows("Customers", "Name") == [("Edited",)]


def test_an_update_sends_the_difference_and_can_never_be_an_upsert(project, odata):
    odata.processor._etag_of = lambda *_: None
    odata.processor._bump_etag = lambda *_, **__: None
    customers(project, "A").run()
    assert counts(customers(project, "B").run()) == {"updated": 1}
    patch = odata.writes[-1]
    assert (patch.raw_odata_path, patch.if_match, json.loads(patch.body)) == ("Customers(1)", "*", {"Name": "B"})


def test_an_order_is_stored_with_all_its_lines_or_not_at_all(project, odata):
    odata.intercept = lambda call: refusal(400, "No such article") if b'"x"' in call.body else None
    orders = [{"No": no, "Lines": [{"Label": "a"}, {"Label": label}]} for no, label in (("S1", "x"), ("S2", "b"))]
    report = project.pipeline(const(*orders), sync("Orders", key="No")).run()
    assert counts(report) == {"created": 1, "failed": 1} and "No such article" in report.failures[0]["message"]
    assert odata.rows("Orders", "No") == [("S2",)] and len(odata.rows("Lines")) == 2


def test_what_a_write_step_added_is_planned_with_its_children_and_undone(project, odata):
    order = {"No": "S1", "Lines": [{"Label": "bolt", "Qty": "2"}]}
    project.pipeline(const(order), step("write", connector="db", resource="Orders"))
    assert [change["action"] for change in project.plan().changes] == ["create"] and odata.writes == []
    assert counts(project.run()) == {"written": 1} and odata.rows("Lines", "Label", "Qty") == [("bolt", 2)]
    assert counts(project.undo()) == {"deleted": 1} and odata.rows("Orders", "No") == []


def test_a_write_step_cannot_replace_a_set(project, odata):
    project.pipeline(const(), step("write", connector="db", resource="Orders", mode="replace"))
    assert "Use sync_record with prune" in project.mistakes()


def test_an_added_record_whose_answer_is_lost_is_not_sent_again(project, odata):
    on_writing_batch(odata, lambda request: odata.serve(request) and HANG_UP)
    project.pipeline(const({"Code": "A"}, {"Code": "B"}), step("write", connector="db", resource="Customers"))
    report = project.run()
    assert counts(report) == {"failed": 2} and "in doubt" in report.failures[0]["message"]
    assert odata.rows("Customers", "Code") == [("A",), ("B",)]
