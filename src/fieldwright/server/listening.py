"""Serves an application on a port, in a thread of its own."""

from __future__ import annotations

import socket
import threading
import time

import uvicorn
from fastapi import FastAPI

from fieldwright.records.errors import Abort


class Listener:
    """It has its port from the start, so that a second server fails before it takes any work."""

    def __init__(self, host: str, port: int) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            raise Abort(f"cannot listen on {host}, port {port}: {error.strerror}", "Choose another --port.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"

    def start(self, app: FastAPI) -> None:
        # No access log: a webhook's token may stand in the query.
        config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, timeout_keep_alive=75)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), name="http", daemon=True)
        self._thread.start()
        while self._thread.is_alive() and not self._server.started:
            time.sleep(0.01)

    def stop(self, seconds: float) -> None:
        """Takes no more requests, and waits that long at most for those it has."""
        self._server.should_exit = True
        self._thread.join(seconds)
