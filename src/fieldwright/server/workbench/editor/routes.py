"""`/new` and `/edit`. Their scripts call the methods of `authoring.editor` by name, with a JSON object of arguments."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Request, Response, UploadFile
from pydantic import BaseModel, ValidationError, validate_call

from fieldwright.authoring.editor import samples
from fieldwright.authoring.editor.changes import Changes
from fieldwright.authoring.editor.editor import Change, Editor
from fieldwright.authoring.editor.forms import forms
from fieldwright.authoring.editor.hints import HINTS
from fieldwright.authoring.editor.starting import End, Start, known_connectors
from fieldwright.authoring.storing import Changed
from fieldwright.records import jsontext
from fieldwright.records.values import Record
from fieldwright.records.where import KeyPath
from fieldwright.server.workbench.pages import Served, Target, Targeted, render

router = APIRouter()
_OFFERED: dict[type, tuple[str, ...]] = {
    Start: ("sample", "resources", "suggestion", "create"),
    Editor: (
        *("outline", "step", "fields", "resource_fields", "resources", "resource_of", "values", "suggest"),
        *("import_rows", "set_schema", "undo", "close"),
    ),
    Changes: (
        *("add_row", "save_row", "move_row", "confirm_row", "remove_row"),
        *("add_step", "save_step", "move_step", "remove_step"),
        *("save_connector", "remove_connector", "save_trigger", "remove_trigger"),
    ),
}


class Starting(BaseModel):
    source: End | None = None
    destination: End | None = None
    arguments: Record = {}


class Edit(BaseModel):
    version: str
    change: str
    arguments: Record

    @property
    def made(self) -> Change:
        return lambda changes: _call(changes, self.change, self.arguments)


class Draft(Edit):
    step: KeyPath
    record: int = 0


@cache
def _method(kind: type, name: str) -> Callable[..., Any]:
    if name not in _OFFERED[kind]:
        raise HTTPException(404, f"the editor has no {name}")
    checked: Callable[..., Any] = validate_call(getattr(kind, name))
    return checked


def _call(owner: Any, name: str, arguments: Record) -> Any:
    try:
        kind: type = type(owner)
        return _method(kind, name)(owner, **arguments)
    except ValidationError as error:
        first = error.errors()[0]
        raise HTTPException(400, f"{first['loc'][0]}: {first['msg'].lower()}") from None


def _answer(work: Callable[[], Any]) -> Response:
    try:
        status, body = 200, work()
    except Changed as error:
        status, body = 409, {"error": error.message, "remedy": error.remedy}
    return Response(jsontext.lenient_dumps(body), status, media_type="application/json")


@cache
def _kept_editor(folder: Path, path: Path, env: str | None) -> Editor:
    return Editor(folder, path, env)


def _editor(target: Target) -> Editor:
    return _kept_editor(target.service.folder, target.path, target.env)


@router.get("/new")
def new_page(request: Request) -> Response:
    return render(request, "new.html")


@router.get("/edit")
def edit_page(request: Request, target: Targeted) -> Response:
    return render(request, "edit.html")


@router.get("/new/forms")
def declared_forms() -> Response:
    return _answer(lambda: forms() | {"hints": HINTS})


@router.get("/new/known")
def known(service: Served) -> Response:
    return _answer(lambda: {"files": samples.existing(service.folder), "connectors": known_connectors(service.folder)})


@router.post("/new/upload")
def upload(service: Served, file: UploadFile) -> Response:
    return _answer(lambda: samples.keep(service.folder, file.filename or "", file.file))


@router.post("/new/{method}")
def start(service: Served, method: str, given: Starting) -> Response:
    answer = _answer(lambda: _call(Start(service.folder, given.source, given.destination), method, given.arguments))
    if method == "create":
        service.catalog.refresh()
    return answer


@router.post("/edit/draft")
def draft(target: Targeted, given: Draft) -> Response:
    return _answer(lambda: _editor(target).draft(given.version, given.step, given.made, given.record))


@router.post("/edit/save")
def save(target: Targeted, given: Edit) -> Response:
    return _answer(lambda: _editor(target).edit(given.version, given.made))


@router.post("/edit/{method}")
def ask(target: Targeted, method: str, arguments: Annotated[Record, Body()]) -> Response:
    return _answer(lambda: _call(_editor(target), method, arguments))
