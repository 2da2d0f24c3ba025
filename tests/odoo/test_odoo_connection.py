"""Logging in, choosing a protocol, and what each failure means."""

import socket

import pytest

from fieldwright.connectors.odoo import replica
from fieldwright.connectors.odoo.refusals import refusal
from fieldwright.records.errors import Abort, InDoubt, RecordError, SetupError, Unreachable


def test_the_protocol_follows_the_version(connected, relay, odoo):
    assert connected(url=relay.url).table("res.country").find(["code"], [("BE",)], ["name"])[0][0] == "Belgium"
    assert ("/jsonrpc" in relay.paths) is (odoo.version < 19)


def test_a_username_is_needed_only_before_19(connected, odoo):
    if odoo.version >= 19:
        assert connected(username=None).environment().uid == odoo.uid
    else:
        with pytest.raises(Abort, match="Set the connector's username"):
            connected(username=None).table("res.partner")


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"api_key": "not-the-key"}, "refused the login"),
        ({"api_key": None, "password": "not-the-password"}, "refused the login"),
        ({"database": "no_such_database"}, "Check the connector's database"),
    ],
)
def test_a_wrong_login_aborts(connected, wrong, said):
    with pytest.raises(Abort, match=said) as raised:
        connected(**wrong).table("res.partner")
    assert not isinstance(raised.value, Unreachable)


def test_a_wrong_path_aborts(connected, odoo):
    with pytest.raises(Abort, match="without /web or /odoo"):
        connected(url=f"{odoo.url}/odoo").table("res.partner")
    with pytest.raises(SetupError, match="Leave out /web"):
        connected(url=f"{odoo.url}/web#action=1")


@pytest.mark.parametrize("settings", [{"api_key": None}, {"password": "both"}])
def test_one_secret_is_needed(connected, settings):
    with pytest.raises(SetupError, match="either api_key or password"):
        connected(**settings)


def test_identity_is_the_address_and_database(connected):
    one = connected(url="https://me:pw@ERP.example:443/", database="live", username="a").identity
    assert (
        one == connected(url="erp.example", database="live", username="b").identity == "odoo https://erp.example live"
    )


@pytest.mark.parametrize("trouble", ["drop", 502, 504])
def test_a_write_without_an_answer_is_in_doubt_and_not_repeated(connected, relay, partners, tag, trouble):
    relay.after = lambda call: trouble if call == "res.partner.create" else None
    with pytest.raises(InDoubt):
        connected(url=relay.url).table("res.partner").create(["name"], [(tag,)])
    assert len(partners.find(["name"], [(tag,)], [])) == 1


def test_a_read_is_tried_again_and_is_never_in_doubt(connected, relay):
    erp = connected(url=relay.url)
    countries = erp.table("res.country")
    troubles = ["drop", 502]
    relay.after = lambda call: troubles.pop() if troubles else None
    assert erp.call("search_count", {"resource": "res.country", "args": [[["code", "=", "BE"]]]}) == 1
    relay.after, relay.calls = lambda call: 502, []
    with pytest.raises(Unreachable) as raised:
        countries.find(["code"], [("BE",)], [])
    assert not isinstance(raised.value, InDoubt)
    assert len(relay.calls) == 1, "a sync has pauses of its own"


def test_a_server_that_is_down(connected):
    with socket.socket() as closed, pytest.raises(Unreachable):
        closed.bind(("127.0.0.1", 0))
        connected(url=f"http://127.0.0.1:{closed.getsockname()[1]}").table("res.partner")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("psycopg2.errors.SerializationFailure", Unreachable),
        ("psycopg2.errors.DeadlockDetected", Unreachable),
        ("psycopg2.OperationalError", InDoubt),
        ("odoo.exceptions.ValidationError", RecordError),
        ("builtins.ValueError", RecordError),
    ],
)
def test_errors_are_sorted_by_name(name, kind):
    assert type(refusal({"name": name, "message": "x"}, "res.partner", "write")) is kind


def test_an_error_after_the_commit_is_no_refusal():
    trace = 'File "odoo/sql_db.py", line 562, in commit\n    self.postcommit.run()\nValueError: x'
    assert type(refusal({"name": "builtins.ValueError", "debug": trace}, "res.partner", "create")) is InDoubt


def test_a_read_waits_until_the_replica_has_the_last_write(connected, relay, odoo, tag, monkeypatch):
    monkeypatch.setattr(replica, "PAUSES", (0, 0, 0))
    partners = connected(url=relay.url).table("res.partner")

    def lag(calls):
        """JSON-RPC always reads the primary database."""
        stale = [b"[]"] * calls * (odoo.version >= 19)
        relay.after = lambda call: stale.pop() if stale and call.endswith("read") else None

    lag(2)
    (id_,) = partners.create(["name"], [(tag,)])
    assert partners.find(["name"], [(tag,)], []) == [(id_,)]
    if odoo.version >= 19:
        lag(3)
        partners.create(["name"], [(f"{tag}2",)])
        with pytest.raises(Unreachable, match="replica"):
            partners.find(["name"], [(f"{tag}2",)], [])
        assert len(partners.find(["name"], [(f"{tag}2",)], [])) == 1
