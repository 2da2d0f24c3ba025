"""Writes are sized so that none outlasts the wait for its answer. The clock here moves only as the relay says."""

from types import SimpleNamespace

import pytest
from support.project import const, counts, sync

from fieldwright.connectors.odoo import pace
from fieldwright.records.errors import InDoubt

TAGS = "res.partner.category"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(pace, "monotonic", lambda: clock.now)
    return clock


def creates_take(relay, clock, seconds, answer=None):
    def after(call):
        clock.now += seconds * call.endswith(".create")
        return answer if call.endswith(".create") else None

    relay.after = after


@pytest.mark.parametrize(("seconds", "calls"), [(0.1, 2), (12, 1 + 4)])
def test_writes_grow_on_a_quick_odoo_and_shrink_on_a_slow_one(project, odoo, relay, clock, tag, seconds, calls):
    creates_take(relay, clock, seconds)
    project.connectors["erp"] = {"type": "odoo", **odoo.settings, "url": relay.url}
    project.pipeline(const(*({"name": f"{tag}{n}"} for n in range(200))), sync(TAGS, "erp", key="name"))
    assert counts(project.run()) == {"created": 200} and relay.calls.count(f"{TAGS}.create") == calls


@pytest.mark.parametrize(("seconds", "waits"), [(0.1, False), (60, True)])
def test_a_slow_write_that_a_gateway_gave_up_on_is_awaited_until_odoo_would_end_it(
    connected, relay, clock, tag, seconds, waits
):
    creates_take(relay, clock, seconds, 504)
    tags = connected(url=relay.url).table(TAGS)
    with pytest.raises(InDoubt):
        tags.create(["name"], [(tag,)])
    clock.now = 119
    assert tags.committing() is waits
    clock.now = 121
    assert not tags.committing()
