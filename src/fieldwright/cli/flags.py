"""The arguments and flags that commands share."""

from __future__ import annotations

import inspect
import os
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

import typer


def _file(flag: str, about: str) -> Any:
    return typer.Option(flag, metavar="FILE", help=about)


File = Annotated[str, typer.Argument(metavar="FILE", help="The pipeline file.", show_default=False)]
Env = Annotated[str | None, typer.Option("--env", metavar="NAME", help="The environment.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Args = Annotated[list[str] | None, typer.Option("--arg", metavar="NAME=VALUE", help="A value for `arguments`.")]
Input = Annotated[
    Path | None, typer.Option("--input", metavar="FILE.json", help="The run's input, and `initial_data`.")
]
Flows = Annotated[list[str] | None, typer.Option("--flow", metavar="NAME", help="Only this flow; may be repeated.")]
Batch = Annotated[str | None, typer.Option("--batch", metavar="ID", help="Read this import batch, not the source.")]
Since = Annotated[str | None, typer.Option("--since", metavar="VALUE", help="Start incremental reads here.")]
ForcePrune = Annotated[bool, typer.Option("--force-prune", help="Prune, however large a share of the records is gone.")]
Changes = Annotated[Path | None, _file("--changes", "Write all changes to this .xlsx, .csv, .json or .jsonl.")]
Failures = Annotated[Path | None, _file("--failures", "Write all failed rows, with reasons, likewise.")]
Out = Annotated[Path | None, _file("--out", "Save the plan, for `run --plan`.")]
Workbook = Annotated[Path | None, _file("--report", "Write the plan as a workbook to sign off.")]
Plan = Annotated[Path | None, _file("--plan", "Apply exactly this saved plan.")]
# People try it, and the nearest flag that Typer would suggest is --force-prune.
DryRun = Annotated[bool, typer.Option("--dry-run", hidden=True)]
Run = Annotated[str | None, typer.Option("--run", metavar="ID", help="A run from `fieldwright runs`.")]
Yes = Annotated[bool, typer.Option("--yes", help="Go ahead without asking.")]


def takes(**declared: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command these flags in place of its `**given`, as Typer reads flags off the signature."""

    def extended(command: Callable[..., None]) -> Callable[..., None]:
        own = list(inspect.signature(command).parameters.values())[:-1]
        for name, flag in declared.items():
            unset = False if get_args(flag)[0] is bool else None
            own.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=unset, annotation=flag))
        vars(command)["__signature__"] = inspect.Signature(own)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return command

    return extended


def as_typed(file: str | Path, env: str | None = None) -> str:
    """The file and its environment, for a command that a message suggests."""
    words = [str(file), *(["--env", env] if env else [])]
    return shlex.join(words)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        typer.echo(f"fieldwright {metadata.version('fieldwright')}")
        raise typer.Exit


def before_any_command(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Map business records between files, HTTP APIs, SQL databases and ERPs."""


def arguments(given: list[str] | None, flag: str = "--arg") -> dict[str, str]:
    for pair in given or ():
        if "=" not in pair:
            raise typer.BadParameter(f"{pair!r} is not NAME=VALUE", param_hint=flag)
    return dict(pair.split("=", 1) for pair in given or ())


def require_own_files(file: str, options: Mapping[str, Any]) -> None:
    """A file that the command writes must not be one that it reads, or writes for another flag."""
    taken = {os.path.realpath(file): "the pipeline file"}
    for flag in filter(options.get, ("input", "plan")):
        taken[os.path.realpath(options[flag])] = f"the file of --{flag}"
    for flag in filter(options.get, ("out", "report", "changes", "failures")):
        if (path := os.path.realpath(options[flag])) in taken:
            raise typer.BadParameter(f"this would overwrite {taken[path]}", param_hint=f"--{flag}")
        taken[path] = f"the file of --{flag}"


def input_data(file: Path | None) -> Any:
    if file is None:
        return None
    from fieldwright.pipeline.environment import read_text
    from fieldwright.records import jsonfaults

    return jsonfaults.load(read_text(file, str(file)), str(file))
