"""Every record of every page is read once, or the run aborts."""

import threading

import pytest
from support.api import http
from support.project import const, step

ROWS = [{"n": n} for n in range(5)]


def paged(api):
    """Gives two records at most, whatever is asked for, with every way of leading on."""

    def answer(request):
        asked = request.json if request.body else request.query
        start = int(asked.get("offset") or asked.get("cursor") or 2 * (int(asked.get("page", 1)) - 1))
        more = start + 2 < len(ROWS)
        meta = {"total": len(ROWS), "more": more, "cursor": start + 2 if more else None}
        body = {"items": ROWS[start : start + 2], "meta": meta, "next": f"rows?offset={start + 2}" if more else None}
        link = {"Link": f'<{api.url}/rows?offset={start + 2}>; rel="next", </rows>; rel="first"'} if more else {}
        return 200, body, {**link, "X-Total": len(ROWS)}

    api.answer = answer


def pages(options=None, **config):
    return http(options, path="/rows", data_field="data.items", **config)


@pytest.mark.parametrize(
    ("config", "requests"),
    [
        ({"paginate": {"type": "link", "total": "header:X-Total"}}, 3),
        ({"paginate": {"type": "next_url", "next": "next"}}, 3),
        ({"paginate": {"type": "cursor", "next": "meta.cursor"}}, 3),
        ({"paginate": {"type": "offset", "size": 100}}, 4),
        ({"paginate": {"type": "offset", "total": "meta.total"}}, 3),
        ({"paginate": {"type": "page", "more": "meta.more"}}, 3),
        ({"paginate": {"type": "page", "in": "body"}, "method": "POST", "read_only": True}, 4),
        ({"next_page": "data.next", "paginate": {"total": "meta.total"}}, 3),
        ({"next_page": "data.meta.more and {'cursor': data.meta.cursor}"}, 3),
        ({"next_page": "data.next and response.url.split('//')[1].split('rows')[0] + data.next"}, 3),
    ],
)
def test_every_way_of_paging_reads_all(project, api, config, requests):
    paged(api)
    project.pipeline(pages(**config))
    report = project.run()
    assert (report.records, report.counts["read"], len(api.requests)) == (ROWS, 5, requests)


def test_graphql_cursors_go_in_the_variables(project, api):
    def answer(request):
        at = request.json["variables"].get("after", 0)
        return 200, {"data": {"nodes": ROWS[at : at + 3], "info": {"end": at + 3, "more": at == 0}}}

    api.answer = answer
    paging = {"type": "cursor", "param": "after", "next": "data.info.end", "more": "data.info.more"}
    config = {"request_type": "graphql", "body": "'query ($after: Int) { nodes }'", "read_only": True}
    assert project.records(http(**config, data_field="data.data.nodes", paginate=paging)) == ROWS


def test_each_record_pages_into_its_own_field(project, api):
    paged(api)
    records = project.records(const({"a": 1}, {"a": 2}), pages(paginate={"type": "link"}, into="rows"))
    assert records == [{"a": 1, "rows": ROWS}, {"a": 2, "rows": ROWS}]


def test_pages_stream_into_the_next_step(project, api):
    seen = threading.Event()

    def answer(request):
        if request.path == "/seen":
            return seen.set() or (200, {})
        page = int(request.query["page"])
        return (200, {"items": ROWS[page - 1 : page]}) if page < 3 or seen.wait(5) else (500, {})

    api.answer = answer
    assert len(project.records(pages(paginate={"type": "page"}), http(path="/seen", data_field="data", into="x"))) == 5


def test_a_cursor_that_never_moves_stops_at_the_flag_or_aborts(project, api):
    api.answer = lambda r: (200, {"items": [{"n": len(api.requests)}], "cursor": "k2", "more": not r.query})
    paging = {"type": "cursor", "next": "cursor"}
    assert len(project.records(pages(paginate=paging | {"more": "more"}))) == 2
    project.pipeline(pages(paginate=paging))
    assert "cursor=k2, which was read already" in project.run().error and len(api.requests) == 4


def test_a_server_that_ignores_the_page_number_aborts(project, api):
    api.answer = lambda r: (200, {"items": ROWS, "request": len(api.requests)})
    project.pipeline(pages(paginate={"type": "page"}))
    assert "repeats an earlier page" in project.run().error


def test_fewer_records_than_stated_abort_and_a_first_cursor_mends_it(project, api):
    def answer(request):
        cursor = request.query.get("cursor")
        return 200, {"items": ROWS[2:3] if cursor == "2" else ROWS[:2], "total": 3, "next": {"*": "2"}.get(cursor)}

    api.answer = answer
    paging = {"type": "cursor", "next": "next", "total": "total"}
    project.pipeline(pages(paginate=paging))
    assert "held 2 records, but the API states 3" in project.run().error
    assert project.records(pages(paginate=paging | {"first": "*"})) == ROWS[:3]


@pytest.mark.parametrize(
    ("paging", "message"),
    [
        ({"type": "cursor", "next": "cursor"}, "Did you mean 'meta.cursor'"),
        ({"type": "link", "total": "count"}, "paginate.total is 'count'"),
        ({"type": "link", "max_pages": 2}, "more than 2 pages"),
    ],
)
def test_wrong_paging_is_not_taken_for_the_end(project, api, paging, message):
    paged(api)
    project.pipeline(pages(paginate=paging))
    assert message in project.run().error


def test_offsets_are_not_counted_in_envelopes(project, api):
    paged(api)
    assert "Set data_field" in project.pipeline(http(paginate={"type": "offset"})).run().error


def test_a_failed_page_is_retried_then_aborts_and_the_cursor_stays(project, api):
    good = {"items": [{"at": 5}], "next": "?page=2"}
    api.answer = lambda r: (500, {"items": [{"at": 9}]}) if "page" in r.query else (200, good)
    incremental = {"field": "at", "initial": 1, "overlap": 0}
    read = pages({"retry": [0, 0]}, next_page="data.next", query={"since": "{cursor}"}, incremental=incremental)
    project.pipeline(read, step("write", connector="jsonl", resource="out"))
    assert "page=2 answered 500" in project.run().error
    assert len(api.requests) == 4 and not (project.folder / "out.jsonl").exists()
    api.answer = lambda r: (200, good | {"next": None})
    project.run(), project.run()
    assert [r.query["since"] for r in api.requests[4:]] == ["1", "5"]


def test_paging_stops_at_a_non_failing_status(project, api):
    api.answer = lambda r: (200, {"items": ROWS}) if r.query["page"] == "1" else (404, {})
    *rows, last = project.records(pages(paginate={"type": "page"}, non_failing=404))
    assert rows == ROWS and last["___zbs_error"]["error_code"] == 404


def test_a_next_link_takes_no_credentials_to_another_origin(project, api, start_api):
    other = start_api()
    project.connectors["api"]["auth"] = {"type": "api_key", "key": "key-1234", "in": "query"}
    api.answer = lambda r: (200, {"items": ROWS[:2], "next": other.url + r.target})
    other.answer = lambda r: (200, {"items": ROWS[2:], "next": None})
    assert project.records(pages(next_page="data.next", headers={"X-Tenant": "7"})) == ROWS
    assert other.requests[0].target == "/rows" and "X-Tenant" not in other.requests[0].headers


def numbered(api, **envelope):
    """Nine records, two to a page."""

    def answer(request):
        page = int(request.query.get("page", 1))
        items = [{"n": n} for n in range(9)][2 * page - 2 : 2 * page]
        return 200, {"items": items, "current_page": page, "count": len(items), **envelope}

    api.answer = answer


@pytest.mark.parametrize(
    ("paging", "requests"), [({"total_pages": "pages"}, 5), ({"total": "count"}, 6), ({"total": "estimate"}, 6)]
)
def test_a_number_that_is_not_the_total_cuts_nothing_off(project, api, paging, requests):
    numbered(api, pages=5, estimate=3)
    assert len(project.records(http(data_field="data.items", paginate={"type": "page", **paging}))) == 9
    assert len(api.requests) == requests


def test_a_count_of_pages_is_refused_as_total(project, api):
    project.pipeline(http(paginate={"type": "page", "total": "meta.totalPages"}))
    assert "Write total_pages: meta.totalPages" in project.mistakes()


def test_code_that_counts_pages_ends_at_an_empty_one(project, api):
    numbered(api)
    counting = f"url = f'{api.url[7:]}/records?page={{data[\"current_page\"]+1}}'\nreturn url"
    assert len(project.records(http(data_field="data.items", next_page=counting))) == 9
    assert len(api.requests) == 6


def test_a_link_of_the_server_leads_past_an_empty_page(project, api):
    answers = {"1": ([], "/?page=2"), "2": ([{"n": 1}], None)}
    api.answer = lambda r: (200, dict(zip(("items", "next"), answers[r.query["page"]], strict=True)))
    assert project.records(http(query={"page": 1}, data_field="data.items", next_page="data.next")) == [{"n": 1}]


@pytest.mark.parametrize(
    "link", ['</?f=a,b;c>; rel="next"', "</?p>; REL=next", '</>; title="<a>; rel=x, y",</?p>;rel="last next"']
)
def test_link_headers_as_servers_write_them(project, api, link):
    api.answer = lambda r: (200, [{"n": 2}]) if "?" in r.target else (200, [{"n": 1}], {"Link": link})
    assert project.records(http(paginate={"type": "link"})) == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize("envelope", [{"has_more": True}, {"total": 9}, {"links": {"next": {"href": "/?page=2"}}}])
def test_a_first_page_does_not_pass_for_all(project, api, envelope):
    numbered(api, **envelope)
    assert "more pages" in project.pipeline(http(data_field="data.items", paginate={"type": "link"})).run().error
    assert "only the first page" in project.pipeline(http(data_field="data.items")).run().notes[0]


def test_a_records_own_fields_are_no_sign_of_more(project, api):
    api.answer = lambda r: (200, {"total": 120, "next": "Monday"})
    assert project.pipeline(http()).run().notes == []


@pytest.mark.parametrize("second", [{"error": "busy"}, b""])
def test_a_page_that_fails_with_status_200_is_neither_data_nor_the_end(project, api, second):
    api.answer = lambda r: (200, second) if r.query else (200, [{"n": 1}], {"Link": "</?p=2>; rel=next"})
    assert "not like the first" in project.pipeline(http(paginate={"type": "link"})).run().error


def test_a_204_is_an_empty_page(project, api):
    api.answer = lambda r: (200, {"items": [{"n": 1}]}) if r.query["page"] == "1" else (204, b"")
    assert project.records(http(data_field="data['items']", paginate={"type": "page"})) == [{"n": 1}]


@pytest.mark.parametrize(("then", "records"), [("continue", 2), ("skip", 1), ("abort", None), ("fail", None)])
def test_on_error_is_asked_about_a_later_page(project, api, then, records):
    api.answer = lambda r: (200, [{"n": 1}]) if r.query["page"] == "1" else (404, {})
    options = {"retry": [0], "on_error": [{"when": "error.error_code == 404", "then": then}]}
    project.pipeline(http(options, query={"since": "{cursor}"}, paginate={"type": "page"}, incremental={"field": "n"}))
    report = project.run()
    assert len(api.requests) == 2
    assert "404" in report.error if records is None else len(report.records) == records and report.notes
    project.run()
    assert "since" not in api.requests[-1].query


@pytest.mark.parametrize("paging", [{}, {"paginate": {"type": "link"}}])
def test_a_cursor_waits_for_a_record_whose_read_failed(project, api, paging):
    reading = http(
        path="/{record.shop}", query={"since": "{cursor}"}, incremental={"field": "n", "initial": 0}, **paging
    )
    project.pipeline(const({"shop": "a"}, {"shop": "b"}), reading)
    api.answer = lambda r: (500, {}) if r.path == "/b" else (200, [{"n": 5}])
    project.run()
    api.answer = lambda r: (200, [{"n": 9}])
    project.retry(), project.run(), project.run()
    assert [r.query["since"] for r in api.requests] == ["0"] * 5 + ["9"] * 2


def test_code_that_is_given_the_same_records_again_aborts(project, api):
    api.answer = lambda r: (200, {"items": [{"n": 1}], "page": len(api.requests)})
    report = project.pipeline(http(data_field="data.items", next_page="{'page': data.page + 1}")).run()
    assert "repeats an earlier page" in report.error and len(api.requests) == 2


def test_a_next_link_that_a_proxied_server_writes_with_http_is_followed_over_https(project, start_api, tls, tmp_path):
    api = start_api(tls)
    auth = {"type": "bearer", "token": "t0k3n"}
    project.connectors["api"] = {"type": "http", "url": api.url, "ca_file": str(tmp_path / "own.pem"), "auth": auth}
    api.url = api.url.replace("https:", "http:")
    paged(api)
    assert project.pipeline(pages(paginate={"type": "link"})).run().records == ROWS
    assert [request.headers["Authorization"] for request in api.requests] == ["Bearer t0k3n"] * 3
