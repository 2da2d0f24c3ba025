"""The files and folders on this machine that a pipeline names, and the rule that a form may name none outside."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fieldwright.authoring.editor.secrecy import leaves
from fieldwright.authoring.splicing import at
from fieldwright.connectors.files.settings import FORMATS
from fieldwright.connectors.sql.address import Address
from fieldwright.pipeline.environment import filled, overlaid
from fieldwright.records.errors import Abort
from fieldwright.records.findings import Findings
from fieldwright.records.values import Record
from fieldwright.records.where import Where

_OF_CONNECTORS = ("key_file", "known_hosts", "ca_file", "client_certificate")
_OF_STEPS = ("mapping_file", "download_to", "source", "destination")


def places(data: Record, environ: Mapping[str, str]) -> set[str]:
    """As they are written, so mostly from the pipeline's folder; in every environment."""
    top, environments = mapping_at(data, "connectors"), mapping_at(data, "environments").values()
    found: set[str] = set()
    for connectors in (top, *(overlaid(top, mapping_at(one, "connectors")) for one in environments)):
        found.update(_named(filled(connectors, Where(), environ, Findings()), data))
    return found


def mapping_at(data: Any, name: str) -> Record:
    return data[name] if isinstance(data, dict) and isinstance(data.get(name), dict) else {}


def _named(connectors: Record, data: Record) -> Iterator[str]:
    folders = {}
    for name in connectors:
        settings = mapping_at(connectors, name)
        yield from (str(value) for path, value in leaves(settings) if path and path[-1] in _OF_CONNECTORS)
        if settings.get("type") in list(FORMATS) and not settings.get("url"):
            folders[name] = str(settings.get("path", "."))
            yield folders[name]
        with suppress(ValueError):
            if (address := Address.parse(str(settings.get("url")))).dialect == "sqlite":
                yield address.database
    steps = {key: data.get(key) for key in ("steps", "flows")}
    for path, value in leaves(steps):
        if not isinstance(value, str):
            continue
        if path[-1] in ("resource", "archive_to", "model", "table"):
            holders = (at(steps, path[:end]) for end in range(len(path) - 1, 0, -1))
            owner = next((one["connector"] for one in holders if isinstance(one, dict) and "connector" in one), None)
            for name in {str(owner), str(data.get("lookup_connector"))} & folders.keys():
                yield os.path.join(folders[name], value)
        elif "config" in path and (own := path[path.index("config") + 1 :]) and own[0] in _OF_STEPS and len(own) < 3:
            name, _, resource = value.partition(":")
            yield os.path.join(folders[name], resource) if name in folders else value


def require_inside(named: set[str], folder: Path, root: Path) -> None:
    """Hidden files hold secrets and state, so they count as outside."""
    for name in sorted(named):
        path = Path(os.path.realpath(folder / os.path.expanduser(name.replace("\0", ""))))
        if not path.is_relative_to(root) or any(part.startswith(".") for part in path.relative_to(root).parts):
            raise Abort(f"{name} is outside the served folder, or hidden", "Put the file into that folder.")


def stamps(named: set[str], folder: Path) -> list[tuple[str, int, int]]:
    """They differ once one of these files has changed. A resource may lack its extension, or be a pattern."""
    found = []
    for path in (folder / name for name in sorted(named)):
        with suppress(OSError, ValueError, NotImplementedError):
            for file in sorted(path.parent.glob(f"{path.name}*")) if not path.is_dir() else ():
                if not file.name.endswith(("-shm", ".yaml", ".yml")) or file.name == path.name:
                    found.append((file.name, file.stat().st_mtime_ns, file.stat().st_size))
    return found
