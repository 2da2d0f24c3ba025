"""The commands that give a report: plan, run, retry, undo and extract."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import typer

from fieldwright.api import Pipeline, load
from fieldwright.cli import console, flags, text
from fieldwright.engine.report import Kind, Report
from fieldwright.records.errors import SetupError

_INPUT = {"arg": flags.Args, "input": flags.Input, "flows": flags.Flows}
_SOURCE = {**_INPUT, "batch": flags.Batch, "since": flags.Since, "force_prune": flags.ForcePrune}
_RESULTS = {"changes": flags.Changes, "failures": flags.Failures, "as_json": flags.Json}


def _perform(
    kind: Kind, work: Callable[..., Report], file: str, given: dict[str, Any], preview: bool = False
) -> Report:
    options = dict(given)
    env, as_json = options.pop("env"), options.pop("as_json")
    options["arguments"] = flags.arguments(options.pop("arg", None))
    flags.require_own_files(file, options)
    try:
        options |= {"input": flags.input_data(options.get("input")), "flows": options.get("flows") or ()}
        pipeline = load(file, env)
    except SetupError as error:
        report = Report(None, kind, "failed", str(error))
    else:
        with console.Progress() as progress:
            printer = None if as_json else console.print_records
            report = work(pipeline, on_records=printer, on_progress=progress.update, on_log=progress.log, **options)
    if as_json:
        console.print_json(report.as_dict())
    # A plan is the command's result, unless records or JSON are.
    is_result = preview and not as_json and not report.error and any(step.resource for step in report.steps)
    lines = list(text.report_lines(report.as_dict(), flags.as_typed(file, env), preview))
    console.say(lines[-2 if report.error else -1 :] if as_json else lines, result=is_result)
    return report


@flags.takes(env=flags.Env, **_SOURCE, out=flags.Out, report=flags.Workbook, **_RESULTS)
def plan(file: flags.File, **given: Any) -> None:
    """Show what `run` would change, and change nothing."""
    raise typer.Exit(_perform("plan", Pipeline.plan, file, given, preview=True).exit_status)


@flags.takes(env=flags.Env, **_SOURCE, plan=flags.Plan, dry_run=flags.DryRun, **_RESULTS)
def run(file: flags.File, **given: Any) -> None:
    """Run the pipeline. With no step that writes, print its records as JSON Lines."""
    if given.pop("dry_run"):
        raise typer.BadParameter("to see what a run would change, use: fieldwright plan FILE", param_hint="--dry-run")
    if given["plan"] and any(given[name] for name in _SOURCE):
        message = "a saved plan is applied as it is; give the other flags to `plan`"
        raise typer.BadParameter(message, param_hint="--plan")
    raise typer.Exit(_perform("run", Pipeline.run, file, given).exit_status)


@flags.takes(run=flags.Run, env=flags.Env, **_INPUT, **_RESULTS)
def retry(file: flags.File, **given: Any) -> None:
    """Replay the records that were set aside, through the file as it is now."""
    raise typer.Exit(_perform("retry", Pipeline.retry, file, given).exit_status)


@flags.takes(run=flags.Run, yes=flags.Yes, env=flags.Env, **_RESULTS)
def undo(file: flags.File, **given: Any) -> None:
    """Take a run back; by default the latest that changed something. Without --yes, show what that would do."""
    if not given.pop("yes"):
        preview = _perform("undo", partial(Pipeline.undo, preview=True), file, given, preview=True)
        asks = sys.stdin.isatty() and not given["as_json"] and preview.status != "failed"
        if not (asks and typer.confirm("Take it back?", err=True)):
            console.say(["To take it back, add --yes."] * (preview.status != "failed" and not asks))
            raise typer.Exit(preview.exit_status)
        given["run"] = preview.undoes
    raise typer.Exit(_perform("undo", Pipeline.undo, file, given).exit_status)


@flags.takes(env=flags.Env, **_INPUT, since=flags.Since, as_json=flags.Json)
def extract(file: flags.File, **given: Any) -> None:
    """Store what the source holds now as an import batch, for `run --batch`."""
    raise typer.Exit(_perform("extract", Pipeline.extract, file, given).exit_status)
