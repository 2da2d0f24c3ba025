"""The commands that keep running: serve and worker."""

import os
import secrets
import signal
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from fieldwright.cli import flags
from fieldwright.records.extras import needs_extra

if TYPE_CHECKING:
    from fieldwright.service.worker import Worker

Folder = Annotated[str, typer.Argument(metavar="DIR", help="The folder with the pipeline files.", show_default=False)]
Drain = Annotated[
    float, typer.Option("--drain", metavar="SECONDS", min=0, help="How long work may go on after SIGTERM.")
]
Hosts = Annotated[
    list[str] | None,
    typer.Option("--allow-host", metavar="NAME", help="A name under which the workbench is reached; may be repeated."),
]


def serve(
    folder: Folder,
    port: Annotated[int, typer.Option("--port", metavar="N", min=0, max=65535, help="The port.")] = 8000,
    host: Annotated[str, typer.Option("--host", metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    hosts: Hosts = None,
    env: flags.Env = None,
    drain: Drain = 25,
) -> None:
    """Keep a folder of pipelines running, with their schedules, webhooks and queue, and serve the workbench."""
    with needs_extra("server", "fieldwright serve"):
        from fieldwright.server.app import application
        from fieldwright.server.listening import Listener
        from fieldwright.service import logs
        from fieldwright.service.service import Service
    logs.log_to_stderr()
    listener, service = Listener(host, port), Service(folder, env)
    token, about = service.environ.get("FIELDWRIGHT_TOKEN"), ""
    if not token:
        token = os.environ["FIELDWRIGHT_TOKEN"] = secrets.token_urlsafe(24)  # it outlasts a start over
        about = f"\nFIELDWRIGHT_TOKEN is not set, so sign in with this one: {token}"
    logs.secrets.add(token)
    app = application(service, token, [host, *(hosts or ())])

    def start() -> None:
        listener.start(app)
        print(f"The workbench is at {listener.url}{about}", flush=True)

    _keep_running(service, drain, start, listener.stop)


def worker(folder: Folder, drain: Drain = 25) -> None:
    """Take runs and jobs from the queue of a served folder."""
    with needs_extra("server", "fieldwright worker"):
        from fieldwright.service import logs
        from fieldwright.service.worker import Worker
    logs.log_to_stderr()
    _keep_running(Worker(folder), drain, lambda: None, lambda _: None)


def _keep_running(worker: "Worker", drain: float, start: Callable[[], None], stop: Callable[[float], None]) -> NoReturn:
    def on_signal(*_: object) -> None:
        """A second one cuts the draining short."""
        (worker.leaving if worker.stopping.is_set() else worker.stopping).set()

    worker.open()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, on_signal)
    start()
    while not worker.stopping.is_set():
        time.sleep(0.1)
    if worker.was_given_up:  # its threads must not go on with what others have now
        os.execv(sys.executable, sys.orig_argv)
    stop(1)
    worker.close(drain)
    stop(1)
    os._exit(0)  # a thread that is still in a call has no more to say
