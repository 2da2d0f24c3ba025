"""The home page: the folder's pipelines."""

from __future__ import annotations

from fastapi import APIRouter, Request, Response

from fieldwright.api.overview import environments_in, overview
from fieldwright.server.workbench.pages import Served, inside, render

router = APIRouter()


@router.get("/")
def home(request: Request, service: Served) -> Response:
    service.catalog.refresh()
    entries = service.catalog.entries()
    return render(
        request,
        "home.html",
        folder=service.folder.name,
        pipelines=[(entry, overview(entry.definition)) for entry in entries if entry.definition],
        broken=[
            (entry, inside(service, entry.findings), environments_in(service.folder / entry.file))
            for entry in entries
            if entry.findings
        ],
    )
