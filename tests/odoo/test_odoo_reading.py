"""The `read` step's source: domains, paging, increments and browsing."""

import pickle
from datetime import UTC, datetime, timedelta, timezone

import arrow
import pytest

from fieldwright.connectors.odoo import source
from fieldwright.ports import ReadRequest
from fieldwright.records import paths
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.paths import Needs

TEN = datetime(2026, 5, 4, 10, tzinfo=UTC)


def batches(erp, domain, *wanted, resource="res.partner", context=None, **more):
    needs = Needs(frozenset(map(paths.split, wanted)), whole=not wanted)
    return erp.read(ReadRequest(resource, needs, filters={"domain": domain, "context": context}, **more))


def read(*args, **more):
    return [record for batch in batches(*args, **more) for record in batch.records()]


def names(*args, **more):
    return "".join(record["name"] for record in read(*args, "name", **more))


@pytest.fixture
def abc(partners, tag):
    return partners.create(["name", "ref", "city"], [("A", tag, "Y"), ("B", tag, "Z"), ("C", tag, "X")])


@pytest.fixture
def mine(tag):
    return [["ref", "=", tag]]


@pytest.fixture
def stamped(erp, partners, tag):
    """Adds orders whose `date_order` stands in for a modification time."""
    [buyer] = partners.create(["name"], [(tag,)])

    def add(name, seconds):
        row = (name, tag, buyer, TEN + timedelta(seconds=seconds))
        return erp.table("sale.order").create(["name", "origin", "partner_id", "date_order"], [row])[0]

    return add


def test_only_the_needed_fields_come(erp, abc, mine):
    [batch] = batches(erp, mine, "Name", "phone", "is_company", "country_id", "not_a_field")
    assert batch.record(0) == {"id": abc[0], "name": "A", "phone": None, "is_company": False, "country_id": None}
    assert batch.position(1) == f"res.partner:{abc[1]}"


def test_a_whole_record_leaves_out_what_is_costly(erp, clerk, abc, mine):
    for connector in (erp, clerk):
        record = read(connector, mine)[0]
        assert (record["display_name"], record["category_id"], record["write_date"].tzinfo) == ("A", [], UTC)
        assert not {"image_1920", "message_ids", "total_invoiced"} & set(record)


def test_chosen_fields_win(erp, abc, mine):
    assert read(erp, mine, fields=["city", "xml_id"])[0] == {"id": abc[0], "city": "Y", "xml_id": None}
    with pytest.raises(Abort, match="Did you mean 'city'"):
        read(erp, mine, fields=["cty"])


def test_archived_records_come_when_asked_for(erp, partners, abc, mine):
    partners.update(["active"], [abc[1]], [(False,)])
    assert names(erp, mine) == "AC"
    assert names(erp, [*mine, ["active", "=", False]]) == "B"
    assert names(erp, mine, context={"active_test": False}) == "ABC"


@pytest.mark.parametrize("size", [1, 2, 3, 100])
def test_order_and_limit_at_any_page_size(erp, abc, mine, monkeypatch, size):
    monkeypatch.setattr(source, "PAGE", size)
    assert [names(erp, mine, limit=limit) for limit in (None, 0, 2, 3)] == ["ABC", "", "AB", "ABC"]
    assert [names(erp, mine, order="city desc", limit=limit) for limit in (None, 0, 2)] == ["BAC", "", "BA"]


@pytest.mark.parametrize("order", [None, "write_date", "name"])
def test_an_edit_between_pages_hides_no_record(erp, partners, abc, mine, monkeypatch, order):
    monkeypatch.setattr(source, "PAGE", 1)
    pages = batches(erp, mine, "name", order=order)
    assert next(pages).rows[0]["name"] == "A"
    partners.update(["name", "ref"], [abc[0]], [("Z", "moved")])
    assert [page.rows[0]["name"] for page in pages] == ["B", "C"]


@pytest.mark.parametrize("options", [{}, {"limit": 2}, {"limit": 2, "order": "subject"}])
def test_messages_that_the_user_may_not_see_end_no_read(clerk, odoo, abc, tag, monkeypatch, options):
    monkeypatch.setattr(source, "PAGE", 2)
    for subject in "ABCDEFG":  # a message without a document is for its author alone
        on = {"model": "res.partner", "res_id": abc[0]} if subject in "DFG" else {}
        odoo.call("mail.message", "create", {"subject": subject, "body": tag, **on})
    found = read(clerk, [["body", "like", tag]], "subject", resource="mail.message", **options)
    assert "".join(record["subject"] for record in found) == "DFG"[: options.get("limit")]


def test_increments_hold_ties_and_late_commits(erp, stamped, tag, monkeypatch):
    monkeypatch.setattr(source, "PAGE", 2)

    def since(seconds):
        start = ("date_order", TEN + timedelta(seconds=seconds))
        return names(erp, [["origin", "=", tag]], resource="sale.order", since=start)

    for name in "ABC":
        stamped(name, 5)
    assert since(5) == "ABC"
    stamped("D", 5), stamped("E", 3)
    assert (since(5), since(5.7), since(0), since(6)) == ("ABCD", "ABCD", "ABCDE", "")


def test_a_record_is_found_from_its_own_write_date(erp, abc, mine):
    stamp = read(erp, mine, "write_date")[0]["write_date"]
    assert names(erp, mine, since=("write_date", stamp)) == "ABC"
    assert names(erp, [*mine, ["write_date", ">", stamp + timedelta(microseconds=1)]]) == "ABC"


@pytest.mark.parametrize(
    "moment",
    [
        TEN,
        TEN.replace(tzinfo=None),
        TEN.astimezone(timezone(timedelta(hours=-7))),
        arrow.get(TEN).to("Asia/Tokyo"),
        "2026-05-04T12:00:00+02:00",
        "2026-05-04 10:00:00",
    ],
)
def test_instants_in_a_domain(erp, stamped, tag, moment):
    stamped("A", -1), stamped("B", 0)
    assert names(erp, [("origin", "=", tag), ("date_order", ">=", moment)], resource="sale.order") == "B"


@pytest.mark.parametrize(
    ("domain", "said"),
    [
        (["ref", "=", "C1"], "is not a condition"),
        ("ref = C1", "is not a domain"),
        (["|", ["ref", "=", "C1"]], "needs 2 conditions"),
        ([["country_id.cod", "=", "BE"]], "Did you mean 'code'"),
        ([["contact_address", "=", "x"]], "computed field"),
        ([["ref", "is", "C1"]], "Odoo refused"),
    ],
)
def test_a_wrong_domain_aborts(erp, domain, said):
    with pytest.raises(Abort, match=said):
        read(erp, domain, "name")


def test_paths_are_read_once_for_a_page(connected, relay, erp, partners, countries, mine, tag):
    [label] = erp.table("res.partner.category").create(["name"], [(tag,)])
    rows = [(tag, tag, countries.get(code), [label]) for code in ("BE", "NO", None, "BE")]
    partners.create(["name", "ref", "country_id", "category_id"], rows)
    records = read(connected(url=relay.url), mine, "country_id.currency_id.name", "category_id.name")
    assert records[0]["country_id"] == countries["BE"]
    stored = pickle.loads(pickle.dumps(records))
    assert [paths.get(r, ("country_id", "currency_id", "name")) for r in stored] == ["EUR", "NOK", None, "EUR"]
    assert paths.get(stored[0], ("category_id", "name")) == [tag]
    assert sum(call.startswith("res.country.") and call.endswith("read") for call in relay.calls) == 1
    assert [paths.get(record, ("country_id", "code")) for record in records] == ["BE", "NO", None, "BE"]
    assert sum(call.startswith("res.country.") and call.endswith("read") for call in relay.calls) == 2
    assert paths.get(records[0], ("country_id", "nothing")) is paths.ABSENT


def test_a_link_to_a_record_that_is_gone_fails_alone(erp, partners, abc, mine, tag):
    parents = partners.create(["name"], [("P",), ("Q",)])
    partners.update(["parent_id"], abc[:2], [(parent,) for parent in parents])
    first, second, _ = read(erp, mine, "parent_id")
    partners.delete(parents[:1])
    assert second["parent_id"].browse("name") == "Q"
    with pytest.raises(RecordError, match="does not exist, or this Odoo user may not see it"):
        first["parent_id"].browse("name")
