"""Odoo's own webhook action starts a run."""

import pytest
from support.project import key, mapping, step, sync
from support.serving import hook, until


def test_the_fields_that_odoo_sends_count_as_changed(project, fleet, odoo, tag):
    if odoo.version < 17:
        pytest.skip("this Odoo has no webhook action")
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, odoo INTEGER, name TEXT, city TEXT, email TEXT)")
    partner = odoo.call("res.partner", "create", {"name": tag, "city": "Oslo"})
    project.sql("INSERT INTO t VALUES (1, ?, 'kept', 'old', 'old')", partner)
    watched = {name: {"from": name, "only_if_triggered": True} for name in ("name", "city", "email")}
    auth = {"type": "bearer", "token": "only-odoo-knows", "query": "token"}
    project.pipeline(mapping(odoo=key("_id"), **watched), sync("t"), triggers=[hook(auth=auth)])
    fleet.serve()
    [model] = odoo.call("ir.model", "search", [["model", "=", "res.partner"]])
    fields = odoo.call("ir.model.fields", "search", [["model_id", "=", model], ["name", "in", ["city", "email"]]])
    action = {"name": tag, "model_id": model, "state": "webhook", "webhook_field_ids": [[6, 0, fields]]}
    action_id = odoo.call(
        "ir.actions.server", "create", action | {"webhook_url": f"{fleet.url}/hooks/in?token=only-odoo-knows"}
    )
    odoo.call(
        "ir.actions.server",
        "run",
        [action_id],
        context={"active_model": "res.partner", "active_id": partner, "active_ids": [partner]},
    )
    [run] = until(fleet.runs)
    assert fleet.ended(run["run"])["counts"]["updated"] == 1
    assert project.sql("SELECT name, city, email FROM t") == [("kept", "Oslo", None)]


def test_odoo_says_which_empty_fields_are_checkboxes(project, fleet, odoo):
    project.connectors["erp"] = {"type": "odoo", **odoo.settings}
    project.pipeline(step("code", code="record"), triggers=[hook(wait=True, reply="{'body': records[0]}")])
    fleet.serve()
    body = {"_model": "res.partner", "_id": 1, "is_company": False, "email": False}
    assert fleet.http.post("/hooks/in", json=body).json() == body | {"email": None}
