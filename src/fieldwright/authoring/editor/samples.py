"""Sample files in the served folder: those that are there, and those that someone uploads or pastes."""

from __future__ import annotations

import filecmp
import os
import re
import shutil
import tempfile
from itertools import count, islice
from pathlib import Path
from typing import IO

from fieldwright.authoring.survey import format_of
from fieldwright.connectors.files.settings import FORMATS
from fieldwright.records import yamltext
from fieldwright.records.errors import Abort

FOLDER = "data"


def keep(root: Path, name: str, content: IO[bytes]) -> str:
    """Stores a sample, and gives its path from `root`. No file is ever overwritten."""
    given = Path(re.sub(r"[^\w .()+,&-]", "_", re.split(r"[/\\]", name)[-1]).lstrip(". "))
    kind, folder = format_of(given.name), root / FOLDER
    if not folder.resolve().is_relative_to(root.resolve()):
        raise Abort(f"{FOLDER} leads out of the served folder", "Make it a folder of its own.")
    try:
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
            with (new := Path(scratch, "new")).open("wb") as file:
                shutil.copyfileobj(content, file)
            if kind == "yaml":
                _require_data(new, given.name)
            names = (f"{given.stem[:100]}{f'-{n}' * (n > 1)}{given.suffix}" for n in count(1))
            free = next(path for name in names if not (path := folder / name).exists() or filecmp.cmp(path, new, False))
            if not free.exists():
                os.replace(new, free)
    except OSError as error:
        raise Abort(f"cannot write to {FOLDER}: {error.strerror}") from None
    return f"{FOLDER}/{free.name}"


def _require_data(file: Path, name: str) -> None:
    """The server would run a pipeline file, and data never becomes code."""
    for data, _ in yamltext.load_all(file.read_text("utf-8-sig", "replace"), name):
        if isinstance(data, dict) and not data.keys().isdisjoint(("steps", "flows")):
            raise Abort(f"{name} looks like a pipeline file", "Put its records into a list, or save them as JSON.")


def existing(root: Path) -> list[str]:
    """YAML files are left out, since they are mostly pipelines."""
    endings = tuple(ending for kind, own in FORMATS.items() for ending in own if kind != "yaml")
    found: list[str] = []
    for folder, folders, files in islice(os.walk(root), 200):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        own = (name for name in sorted(files) if name.lower().endswith(endings) and not name.startswith((".", "~$")))
        found += (Path(folder, name).relative_to(root).as_posix() for name in own)
    return found[:500]
