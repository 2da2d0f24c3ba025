"""The commands that show or change what the store holds: runs, cancel, reset, moved and link."""

from typing import Annotated

import typer

from fieldwright.api import load
from fieldwright.cli import console, flags, text

Connector = Annotated[str, typer.Argument(metavar="CONNECTOR", help="The connector's name in the file.")]


def runs(
    file: flags.File,
    run: flags.Run = None,
    env: flags.Env = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", min=1, help="How many runs to list.")] = 20,
    changes: flags.Changes = None,
    failures: flags.Failures = None,
    as_json: flags.Json = False,
) -> None:
    """List past runs, or show one with its changes, failures and log."""
    flags.require_own_files(file, {"changes": changes, "failures": failures})
    pipeline = load(file, env)
    if run is None and (changes or failures):
        run = next((past["run"] for past in pipeline.runs(1)), None)
    if run is None:
        found = pipeline.runs(limit)
        console.print_json(found) if as_json else console.say(text.history_lines(found), result=True)
    elif as_json:
        console.print_json(pipeline.run_details(run, changes, failures))
    else:
        details = pipeline.run_details(run, changes, failures)
        lines = text.report_lines(details, flags.as_typed(file, env), preview=False)
        console.say([*map(text.log_line, details["log"]), *lines], result=True)


def cancel(file: flags.File, env: flags.Env = None) -> None:
    """Stop the run that is under way, here or on a worker, before its next write."""
    console.say([f"The run {load(file, env).cancel()} has been asked to stop."])


def reset(file: flags.File, env: flags.Env = None, yes: flags.Yes = False) -> None:
    """Forget an environment's cursors and id map, to rehearse again on a fresh copy of the destination."""
    pipeline = load(file, env)
    what = f"the cursors, set-aside rows and id map of {pipeline.definition.name} in {pipeline.definition.environment}"
    if not yes:
        raise typer.BadParameter(f"this forgets {what}; add --yes to go ahead")
    pipeline.reset()
    console.say([f"Forgot {what}."])


def moved(
    file: flags.File,
    connector: Connector,
    old: Annotated[str, typer.Option("--from", metavar="OLD", help="Its old identity. A wrong one lists those known.")],
    env: flags.Env = None,
) -> None:
    """Carry the id map and the journal over to a system's new address."""
    load(file, env).moved(connector, old)
    console.say([f"The state of {old} now belongs to {connector}."])


def link(
    file: flags.File,
    connector: Connector,
    resource: Annotated[str, typer.Argument(help="The table or model.")],
    source_id: Annotated[str, typer.Argument(help="The record's id in the source.")],
    id_: Annotated[str | None, typer.Argument(metavar="[ID]", help="Its id in the destination.")] = None,
    missing: Annotated[bool, typer.Option("--missing", help="The destination has no such record.")] = False,
    env: flags.Env = None,
) -> None:
    """Set one entry of the id map, such as for a create that is in doubt."""
    if missing == (id_ is not None):
        raise typer.BadParameter("give either the record's id or --missing")
    load(file, env).link(connector, resource, source_id, id_)
    console.say([f"{source_id} will be created by the next run." if missing else f"{source_id} is {resource} {id_}."])
