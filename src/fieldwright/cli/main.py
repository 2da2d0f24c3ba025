"""The `fieldwright` command."""

from __future__ import annotations

import gc
import importlib
import signal
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typer import Typer

# Each command with its module. Only the one that is called gets imported.
COMMANDS = {
    "init": "starting",
    "check": "checking",
    "plan": "running",
    "run": "running",
    "runs": "state",
    "retry": "running",
    "undo": "running",
    "extract": "running",
    "infer": "inferring",
    "test": "testing",
    "schema": "starting",
    "serve": "serving",
    "worker": "serving",
    "cancel": "state",
    "login": "login",
    "reset": "state",
    "moved": "state",
    "link": "state",
}


def application(names: Iterable[str]) -> Typer:
    import typer

    from fieldwright.cli.flags import before_any_command

    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(before_any_command)
    for name in names:
        app.command(name)(getattr(importlib.import_module(f"fieldwright.cli.{COMMANDS[name]}"), name))
    return app


def main() -> None:
    gc.disable()  # importing makes many objects, and no garbage
    from fieldwright.cli import console
    from fieldwright.records.errors import FieldwrightError

    app = application([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="fieldwright")
    except FieldwrightError as error:
        console.say([str(error)])
        if "--json" in sys.argv:
            console.print_json({"status": "failed", "error": str(error)})
        sys.exit(1)
