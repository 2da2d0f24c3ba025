"""What every page needs: the templates, the service, and the pipeline that the address names."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeAlias
from urllib.parse import urlencode

import jinja2
from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse

from fieldwright import api
from fieldwright.api.overview import environments_in
from fieldwright.pipeline.definition import Definition
from fieldwright.records.where import Finding
from fieldwright.server.workbench.display import FILTERS
from fieldwright.service.catalog import Entry
from fieldwright.service.orders import OrderKind
from fieldwright.service.service import Service

Onward: TypeAlias = dict[str, str]  # the answer to a POST: the `location` of the next page
HERE = Path(__file__).parent


def url(path: str, /, **parameters: object) -> str:
    """An address in the workbench. Empty parameters are left out."""
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader([HERE / "templates", HERE / "editor" / "templates"]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals["url"] = url
templates.filters |= FILTERS


def render(request: Request, template: str, /, status: int = 200, **context: Any) -> HTMLResponse:
    """A page, or a part of one. It has `target` if the route asked for `Targeted`."""
    frame = {
        "request": request,
        "csrf": getattr(request.state, "csrf", ""),
        "target": getattr(request.state, "target", None),
        "theme": request.cookies.get("fieldwright_theme", ""),
    }
    return HTMLResponse(templates.get_template(template).render(frame | context), status)


def wants_page(request: Request) -> bool:
    """False for a script's request, which gets an error as JSON."""
    return request.method in ("GET", "HEAD") and "json" not in request.headers.get("accept", "")


def inside(service: Service, findings: Iterable[Finding]) -> list[Finding]:
    """With their files named from the served folder."""
    return [replace(finding, where=finding.where.removeprefix(f"{service.folder}{os.sep}")) for finding in findings]


@dataclass
class Target:
    """A pipeline file in the served folder, and the environment to use it in."""

    service: Service
    file: str  # relative to the folder
    path: Path
    env: str | None
    entry: Entry | None  # None for a file that the server does not take for a pipeline

    def url(self, path: str, /, **parameters: object) -> str:
        return url(path, **{"file": self.file, "env": self.env} | parameters)

    def onward(self, path: str, /, **parameters: object) -> Onward:
        return {"location": self.url(path, **parameters)}

    def start(self, kind: OrderKind, **options: Any) -> str:
        """Queues a run, and gives its id."""
        return self.service.start(self.file, kind, self.env, **options)

    def local(self, message: str) -> str:
        """With its files named from the served folder."""
        return message.replace(f"{self.service.folder}{os.sep}", "")

    def load(self) -> api.Pipeline:
        """The file as it is now. Raises `SetupError`, which the workbench shows as a list of findings."""
        return api.load(self.path, self.env)

    def current(self) -> Definition:
        """As `load`, but shared with other requests, and so only for looking at."""
        entry = self.entry
        return entry.definition if entry and entry.definition and entry.env == self.env else self.load().definition

    @property
    def name(self) -> str:
        return self.entry.name if self.entry else self.path.stem

    @cached_property
    def environments(self) -> list[str]:
        known = self.entry and self.entry.definition
        return list(known.settings.environments if known else environments_in(self.path))

    @property
    def environment(self) -> str:
        known = self.entry and (self.entry.definition or self.entry.served)
        if known:
            return self.env or known.environment
        return self.env or next((name for name, default in environments_in(self.path).items() if default), "")


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]


def _target(request: Request, service: Served, file: str, env: str | None = None) -> Target:
    path = service.catalog.path(file)
    if path.suffix.lower() not in (".yaml", ".yml") or not path.is_file():
        raise HTTPException(404, f"there is no pipeline file {file} in this folder")
    service.catalog.refresh()
    entry = next((entry for entry in service.catalog.entries() if entry.file == file), None)
    request.state.target = target = Target(service, file, path, env or (entry.env if entry else None), entry)
    return target


Targeted = Annotated[Target, Depends(_target)]
