"""Actions and functions, from `call_method` and after a sync. odatapy routes and parses each call."""

import json
from urllib.parse import unquote

import pytest
from odatapy.server.processor import ActionProcessor
from support.odata import SHOP, ODataServer, refusal
from support.project import const, counts, step, sync


def operation(kind, name, returns=None, bound=None, **parameters):
    listed = ({"it": bound} if bound else {}) | parameters
    inside = "".join(f'<Parameter Name="{name}" Type="{type_}"/>' for name, type_ in listed.items())
    inside += f'<ReturnType Type="{returns}"/>' if returns else ""
    return f'<{kind} Name="{name}" IsBound="{str(bool(bound)).lower()}">{inside}</{kind}>'


OPERATIONS = [
    operation("Action", "Approve", bound="S.Customer"),
    operation("Action", "Reprice", "Edm.Decimal", "S.Price", Factor="Edm.Decimal", From="Edm.Date"),
    operation("Action", "Renumber", bound="Collection(S.Customer)"),
    operation("Action", "CloseYear", Year="Edm.Int32"),
    operation("Function", "LivingIn", "Collection(S.Customer)", City="Edm.String"),
]
IMPORTS = (
    '<ActionImport Name="Close" Action="S.CloseYear"/>'
    '<FunctionImport Name="LivingIn" Function="S.LivingIn" EntitySet="Customers"/>'
)


class Acting(ODataServer, ActionProcessor):
    metadata = SHOP.replace(
        '<EntityContainer Name="All">', f'{"".join(OPERATIONS)}<EntityContainer Name="All">{IMPORTS}'
    )

    def __init__(self):
        super().__init__()
        self.acted = []
        self._handler.register(self)

    def process_action(self, request, response, *_):
        self.acted.append((unquote(request.raw_odata_path).strip("/"), json.loads(request.body)))
        response.set_status(200 if "Reprice" in request.raw_odata_path else 204)
        if response.status_code == 200:
            response.set_content('{"@odata.context": "$metadata#Edm.Decimal", "value": 12}', "application/json")


@pytest.fixture
def server(project):
    with Acting() as server:
        project.connectors["db"] = server.settings
        yield server


def call(method, into=None, **args):
    return step("call_method", connector="db", method=method, args=args, into=into)


def test_after_a_write_each_record_gets_its_action_once_although_another_is_refused(project, server):
    server.intercept = lambda call: refusal(400, "No credit.") if "(2)/" in call.raw_odata_path else None
    customers = const(*({"Code": code} for code in "ABC"))
    project.pipeline(customers, sync("Customers", key="Code", after=[{"method": "Approve"}]))
    assert counts(project.plan()) == {"created": 3} and server.writes == []
    report = project.run()
    assert counts(report) == {"created": 2, "failed": 1} and "No credit" in report.failures[0]["message"]
    server.intercept = lambda call: None
    assert counts(project.run()) == counts(project.run()) == {"unchanged": 3}
    assert server.acted == [(f"Customers({n})/Example.Shop.Approve", {}) for n in (1, 3, 2)]


def test_an_action_belongs_to_a_record_a_set_or_the_service(project, server):
    server.add("Prices", Sku="O'Neil", Year=2026, Amount=10)
    reprice = {"resource": "Prices", "id": ["O'Neil", "2026"], "parameters": {"Factor": "1.2", "From": "2026-03-01"}}
    steps = call("Reprice", "price", **reprice), call("Renumber", resource="Customers")
    project.pipeline(*steps, call("Close", parameters={"Year": "2025"}))
    assert len(project.plan().withheld) == 3 and server.acted == []
    assert project.run().records == [{"price": 12}]
    assert server.acted == [
        ("Prices(Sku='O''Neil',Year=2026)/Example.Shop.Reprice", {"Factor": 1.2, "From": "2026-03-01"}),
        ("Customers/Example.Shop.Renumber", {}),
        ("Close", {"Year": 2025}),
    ]


def test_a_function_is_a_source_also_in_a_plan(project, server):
    for code in "AB":
        server.add("Customers", Code=code)
    server.processor.register_function("LivingIn", lambda *_: server.store.entities("Customers"))
    report = project.pipeline(call("LivingIn", parameters={"City": "Sant'Anna/Nord"})).plan()
    assert [record["Code"] for record in report.records] == ["A", "B"], report.error
    assert not any(name.startswith("@") for name in report.records[0])
    assert unquote(server.calls[-1].raw_query_path) == "@City='Sant''Anna/Nord'"


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (call("Aprove", resource="Customers", id=1), "Did you mean 'Approve'"),
        (call("Approve", resource="Tags", id=1), "check resource and id"),
        (call("Approve", resource="Customers", id=None), "is not an id of Customers"),
        (call("Close", parameters={"Yaer": 1}), "Did you mean 'Year'"),
    ],
)
def test_a_call_that_does_not_fit_the_metadata_is_not_sent(project, server, wrong, said):
    [failure] = project.pipeline(wrong).run().failures
    assert said in f"{failure['message']} {failure['remedy']}" and server.writes == []
