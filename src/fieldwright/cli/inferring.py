"""The `infer` command."""

import sys
from typing import Annotated

import typer

from fieldwright import api
from fieldwright.cli import console, flags

Sample = Annotated[
    str, typer.Argument(metavar="SAMPLE", help="A JSON, JSON Lines, YAML, CSV, Excel or XML file, or a pipeline file.")
]
Step = Annotated[str | None, typer.Option(metavar="NAME", help="Sample what this step of the pipeline emits.")]
Flow = Annotated[str | None, typer.Option(metavar="NAME", help="The flow that has the step.")]
Into = Annotated[str | None, typer.Option(metavar="FILE", help="Add to the mapping in this pipeline or fields file.")]
Map = Annotated[str | None, typer.Option("--map", metavar="NAME", help="Which map step, where there are several.")]
Write = Annotated[bool, typer.Option("--write", help="Change the --into file in place, and print nothing.")]
Split = Annotated[bool, typer.Option("--split", help="Turn dotted destinations into objects.")]
Schema = Annotated[bool, typer.Option("--schema", help="Print a JSON Schema of the sample, or of a mapping's output.")]
To = Annotated[
    str | None,
    typer.Option(
        "--destination",
        "--to",
        metavar="FILE|CONNECTOR:RESOURCE",
        help="Suggest rules for this JSON Schema, sample file or resource.",
    ),
]
Pipeline = Annotated[str | None, typer.Option(metavar="FILE", help="The pipeline file that declares the CONNECTOR.")]
Limit = Annotated[int, typer.Option(min=1, help="The most records to look at.")]
Reading = Annotated[
    list[str] | None, typer.Option("--read", metavar="NAME=VALUE", help="A file setting, such as sheet=Prices.")
]


def infer(
    sample: Sample,
    *,
    step: Step = None,
    flow: Flow = None,
    into: Into = None,
    map_step: Map = None,
    write: Write = False,
    split: Split = False,
    schema: Schema = False,
    destination: To = None,
    pipeline: Pipeline = None,
    limit: Limit = 10_000,
    read: Reading = None,
    env: flags.Env = None,
    arg: flags.Args = None,
) -> None:
    """Print a `fields:` mapping for a sample, or for what a step emits."""
    result = api.infer(
        sample,
        step=step,
        flow=flow,
        into=into,
        map_step=map_step,
        write=write,
        split=split,
        schema=schema,
        destination=destination,
        pipeline=pipeline,
        limit=limit,
        read=flags.arguments(read, "--read"),
        env=env,
        arguments=flags.arguments(arg),
    )
    if not write:
        sys.stdout.buffer.write(result.text.encode())
    console.say(result.notes)
