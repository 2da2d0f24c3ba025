"""The workbench as an application: its pages, its static files, and how it shows an error."""

from __future__ import annotations

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from fieldwright.records.errors import FieldwrightError, NotFound, SetupError
from fieldwright.records.where import Finding
from fieldwright.server.workbench import history, home, planning
from fieldwright.server.workbench.editor import routes as editor
from fieldwright.server.workbench.pages import HERE, inside, render, wants_page
from fieldwright.server.workbench.reviews import Reviews
from fieldwright.service.service import Service


def mount(app: FastAPI, service: Service) -> None:
    """Gives the workbench every address that `app` has no route for."""
    workbench = FastAPI(openapi_url=None)
    workbench.state.service, workbench.state.reviews = service, Reviews()
    for pages in (home, editor, planning, history):
        workbench.include_router(pages.router)
    workbench.mount("/static/editor", StaticFiles(directory=HERE / "editor" / "static"))
    workbench.mount("/static", StaticFiles(directory=HERE / "static"))
    show_errors(workbench)
    app.router.default = workbench


def show_errors(app: FastAPI) -> None:
    for kind in (FieldwrightError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _show_error)


def _show_error(request: Request, error: Exception) -> Response:
    """A page for a browser's visit, and `{error, remedy, findings}` for a script."""
    status, remedy = 400, ""
    findings: list[Finding] = []
    if isinstance(error, SetupError):
        findings = inside(request.app.state.service, error.findings)
        status, message = 422, "the pipeline file has mistakes"
    elif isinstance(error, FieldwrightError):
        status, message, remedy = 404 if isinstance(error, NotFound) else 400, error.message, error.remedy
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        message = "; ".join(f"{problem['loc'][-1]}: {problem['msg'].lower()}" for problem in error.errors())
    else:  # its text may hold a secret
        status, message, remedy = 500, "something went wrong in the server", "The server's log has the cause."
    if wants_page(request) and not request.url.path.startswith("/api/"):
        return render(request, "error.html", status, message=message, remedy=remedy, findings=findings)
    return JSONResponse({"error": message, "remedy": remedy, "findings": list(map(vars, findings))}, status)
