"""Connectors to the test server, and a relay that shows and disturbs their calls."""

import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from support.host import connect

from fieldwright.connectors.http import patience
from fieldwright.connectors.odoo.connector import OdooConnector


@pytest.fixture
def connected(odoo, tmp_path, monkeypatch):
    """Makes connectors; a setting of None is left out."""
    monkeypatch.setattr(patience, "PAUSES", (0, 0, 0))
    made = []

    def make(planning=False, **settings):
        given = {name: value for name, value in {**odoo.settings, **settings}.items() if value is not None}
        made.append(connect(OdooConnector, tmp_path, planning, **given))
        return made[-1]

    yield make
    for connector in made:
        connector.close()


@pytest.fixture
def erp(connected):
    return connected()


@pytest.fixture
def partners(erp):
    return erp.table("res.partner")


@pytest.fixture(scope="session")
def countries(odoo):
    return {row["code"]: row["id"] for row in odoo.call("res.country", "search_read", [], ["code"])}


@pytest.fixture(scope="session")
def french(odoo):
    odoo.call("res.lang", "write", odoo.call("res.lang", "search", [["code", "=", "fr_FR"]]), {"active": True})


@pytest.fixture
def clerk(odoo, connected, tag):
    """A connector for an employee who may edit contacts, and nothing else."""
    groups = [
        odoo.call("ir.model.data", "check_object_reference", "base", name)[1]
        for name in ("group_user", "group_partner_manager")
    ]
    user = {"name": tag, "login": tag, "password": f"pw{tag}"}
    user["group_ids" if odoo.version >= 19 else "groups_id"] = [[6, 0, groups]]
    odoo.call("res.users", "create", user, context={"no_reset_password": True})
    return connected(username=tag, password=f"pw{tag}", api_key=None)


@pytest.fixture
def relay(odoo):
    """Passes calls on to Odoo and lists them. `relay.after(call)` may give a status, a body in bytes, or "drop"."""
    state = SimpleNamespace(calls=[], paths=set(), after=lambda call: None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            arguments = json.loads(body).get("params", {}).get("args", [])
            call = ".".join(
                self.path.split("/")[3:] if self.path.startswith("/json/2/") else arguments[3:5] * (len(arguments) > 4)
            )
            state.paths.add(self.path)
            state.calls += [call] if call else []
            upstream = http.client.HTTPConnection(urlsplit(odoo.url).netloc)
            upstream.request("POST", self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            status, content = reply.status, reply.read()
            upstream.close()
            if (trouble := state.after(call)) == "drop":
                return
            if isinstance(trouble, bytes):
                content = trouble
            elif trouble:
                status, content = trouble, b"<html>Gateway trouble</html>"
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        yield state
        server.shutdown()
