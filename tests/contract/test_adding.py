"""The `write` step adds records without matching, on every destination."""

from support.project import const, counts, step


def write(shop, **config):
    return step("write", connector="db", resource=shop.resource("customer"), **config)


def test_every_record_is_added_each_time_whatever_its_key(shop):
    good = shop.own("customer", {"code": "A", "name": "Alder", "___keys": ["code"]})
    bad = shop.own("customer", {"code": "B", "name": "Birch"} | shop.destination.refused)
    project = shop.project.pipeline(const(good, bad, good), write(shop))
    assert counts(project.plan()).get("written", 0) >= 2 and shop.rows("customer", "code") == []
    assert counts(project.run()) == counts(project.run()) == {"written": 2, "failed": 1}
    assert shop.rows("customer", "code", "name") == [("A", "Alder")] * 4
