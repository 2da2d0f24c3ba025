"""The pages of the history: all runs, one run, the search by key, and retry and undo."""

from __future__ import annotations

from datetime import timedelta
from itertools import islice
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from fieldwright.api.naming import with_names
from fieldwright.api.past import open_history
from fieldwright.api.results import Listing
from fieldwright.server.workbench.chart import Chart
from fieldwright.server.workbench.pages import Onward, Targeted, render
from fieldwright.server.workbench.results import Format, Viewed, download
from fieldwright.server.workbench.reviews import Reviewed

router = APIRouter(prefix="/history")

CHARTED = 60  # runs
WAITING = 100  # runs
TRACED = 100  # changes to one key
_SPANS = {"hours": (timedelta(hours=1), 48), "month": (timedelta(days=1), 30), "quarter": (timedelta(days=1), 90)}


@router.get("")
def runs(
    request: Request,
    target: Targeted,
    page: int = 1,
    status: str = "",
    kind: str = "",
    span: Literal["", "hours", "month", "quarter"] = "",
) -> Response:
    definition = target.current()
    with open_history(definition) as history:
        return render(
            request,
            "history.html",
            definition=definition,
            page=history.runs(page, status, kind),
            chart=Chart(history.by_time(*_SPANS[span]) if span else history.by_run(CHARTED)),
            to_retry=history.to_retry(),
            waiting=[run for run in target.service.runs(target.file, target.env, WAITING) if run["status"] == "queued"],
            chosen={"status": status, "kind": kind, "span": span},
        )


@router.get("/search")
def search(request: Request, target: Targeted, key: str = "") -> Response:
    with open_history(target.current()) as history:
        found = list(islice(history.trace(key), TRACED + 1))
    changes = with_names(target.current(), found[:TRACED])
    return render(request, "search.html", key=key.strip(), changes=changes, more=len(found) > TRACED)


@router.get("/run")
def one(request: Request, target: Targeted, view: Viewed, run: str) -> Response:
    definition = target.current()
    with open_history(definition) as history:
        if history.status(run) in (None, "running"):
            standing = target.service.status(target.file, run, target.env)
            if standing["status"] in ("queued", "running"):
                return render(request, "running.html", report=standing)
        result = history.run(run)
        context = view.context(result, ("failures", "changes"))
        if context["tab"] == "changes":
            context["page"].items = with_names(definition, context["page"].items)
        context |= {
            "definition": definition,
            "to_retry": history.to_retry(result),
            "can_undo": history.can_undo(result),
        }
        return render(request, "run.html", **context)


@router.get("/download")
def listing(target: Targeted, run: str, what: Listing, format: Format) -> Response:
    with open_history(target.current()) as history:
        return download(history.run(run), what, format)


@router.post("/cancel")
def cancel(target: Targeted, run: str) -> Onward:
    target.service.cancel(target.file, run, target.env)
    return target.onward("/history/run", run=run, stopping="yes")


@router.post("/retry")
def retry(target: Targeted, run: str | None = None) -> Onward:
    return target.onward("/history/run", run=target.start("retry", run=run))


@router.post("/undo")
def preview_undo(target: Targeted, reviews: Reviewed, run: str) -> Onward:
    reviews.begin(target, {}, undo=run)
    return target.onward("/history/undo", run=run)


@router.get("/undo")
def undo(request: Request, target: Targeted, reviews: Reviewed, view: Viewed, run: str) -> Response:
    sitting = reviews.latest(target, undo=True)
    if not sitting or sitting.review.undo != run or sitting.run:
        return RedirectResponse(target.url("/history/run", run=run), 303)
    result = sitting.review.result
    context = view.context(result, ("changes", "failures")) if result else {"result": None}
    return render(request, "undo.html", sitting=sitting, **context)
