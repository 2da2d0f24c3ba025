"""The commands that set a project up: init and schema."""

import json
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from fieldwright.cli import console, flags
from fieldwright.records.errors import Abort


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write it in.")]) -> None:
    """Write a working example: a messy customer export, synced into SQLite."""
    starter = (resources.files("fieldwright") / "starter").iterdir()
    files = {file.name: file.read_bytes() for file in starter if file.is_file()}
    files["pipeline.schema.json"] = _schema_text().encode() + b"\n"
    try:
        for name in files:
            if (folder / name).exists():
                raise Abort(f"{folder / name} exists already", "Choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise Abort(f"cannot write to {folder}: {error.strerror}") from None
    pipeline = flags.as_typed(folder / "pipeline.yaml")
    console.say([f"Wrote {pipeline}. Next:", f"  fieldwright plan {pipeline}", f"  fieldwright run {pipeline}"])


def schema() -> None:
    """Print the pipeline file's JSON Schema, with which an editor completes keys and marks mistakes."""
    console.say([_schema_text()], result=True)


def _schema_text() -> str:
    from fieldwright.authoring.pipeline_schema import pipeline_schema

    return json.dumps(pipeline_schema(), separators=(",", ":"))
