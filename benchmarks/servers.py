"""The real servers that workloads write to, started as the tests start them."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.databases import MariaDBServer, PostgresServer
from tests.support.odoo import SCRIPT


def postgresql():
    return PostgresServer(durable=True)


def mariadb():
    return MariaDBServer(durable=True)


@contextlib.contextmanager
def odoo():
    """Gives the ODOO_ variables: those that are set, else those of a throwaway Odoo 19."""
    if "ODOO_URL" in os.environ:
        yield {"ODOO_USER": "admin"} | {name: value for name, value in os.environ.items() if name.startswith("ODOO_")}
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with postgresql() as server, tempfile.TemporaryDirectory() as state:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])  # for uv
        environ = {**os.environ, **server.environ, "PATH": path, "ODOO_PORT": str(port), "ODOO_STATE": state}
        try:
            exports = subprocess.check_output([SCRIPT, "start", "19"], env=environ, text=True)
            yield dict(line.removeprefix("export ").split("=", 1) for line in exports.splitlines())
        finally:
            subprocess.run([SCRIPT, "stop", "19"], env=environ, check=True)
