"""The page that makes a plan, shows it, and runs it."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response
from pydantic import BaseModel

from fieldwright.api.overview import ends
from fieldwright.api.past import open_history
from fieldwright.api.results import Listing
from fieldwright.records import jsontext
from fieldwright.server.workbench.pages import Onward, Targeted, render
from fieldwright.server.workbench.results import Format, Viewed, attachment, download
from fieldwright.server.workbench.reviews import Reviewed

router = APIRouter(prefix="/plan")


class Choices(BaseModel):
    """The form above a plan."""

    batch: str = ""
    flows: list[str] = []
    arguments: str = ""
    input: str = ""
    since: str = ""
    force_prune: bool = False

    def options(self) -> dict[str, Any]:
        lines = [line.strip() for line in self.arguments.splitlines() if line.strip()]
        if wrong := next((line for line in lines if "=" not in line), None):
            raise HTTPException(400, f"the argument {wrong!r} is not NAME=VALUE. Write one on each line")
        try:
            given = jsontext.loads(self.input) if self.input.strip() else None
        except ValueError as error:
            raise HTTPException(400, f"the input is not valid JSON: {error}") from None
        return {
            "batch": self.batch or None,
            "flows": self.flows,
            "arguments": {name.strip(): value.strip() for name, value in (line.split("=", 1) for line in lines)},
            "input": given,
            "since": self.since.strip() or None,
            "force_prune": self.force_prune,
        }


Chosen = Annotated[Choices, Form()]


@router.get("")
def page(request: Request, target: Targeted, reviews: Reviewed, view: Viewed, batch: str | None = None) -> Response:
    definition, sitting = target.current(), reviews.latest(target)
    form = (sitting.form if sitting else Choices().model_dump()) | ({} if batch is None else {"batch": batch})
    with open_history(definition) as history:
        context: dict[str, Any] = {"definition": definition, "batches": history.batches(), "form": form}
    if sitting and form["batch"] != sitting.form["batch"]:
        sitting = None
    context |= {"sitting": sitting, "result": None, "ends": ends(definition)}
    if sitting and (result := sitting.review.result):
        context |= view.context(result, ("changes", "records", "failures"), len(sitting.review.records))
        context["outdated"] = sitting.content != target.path.read_bytes()
    return render(request, "plan.html", **context)


@router.post("")
def make(target: Targeted, reviews: Reviewed, choices: Chosen) -> Onward:
    reviews.begin(target, choices.model_dump(), **choices.options())
    return target.onward("/plan")


@router.post("/cancel")
def cancel(target: Targeted, reviews: Reviewed, review: str) -> Onward:
    found = reviews.named(target, review).review
    found.cancel()
    return target.onward("/history/run", run=found.undo) if found.undo else target.onward("/plan")


@router.post("/apply")
def apply(target: Targeted, reviews: Reviewed, review: str) -> Onward:
    """Runs what was reviewed, once, however often the button is pressed."""
    sitting = reviews.named(target, review)
    found = sitting.review
    if not found.result or found.result.report["status"] not in ("success", "partial"):
        raise HTTPException(409, "this plan was not made to its end. Plan again")
    with sitting.starting:
        if sitting.run is None and found.undo:
            sitting.run = target.start("undo", run=found.undo)
        elif sitting.run is None and sitting.content != target.path.read_bytes():
            raise HTTPException(409, "the pipeline file has changed since this plan was made. Plan again")
        elif sitting.run is None:
            sitting.run = target.start("run", **{"plan": found.saved} if found.saved else found.options)
    return target.onward("/history/run", run=sitting.run)


@router.post("/run")
def run(target: Targeted, choices: Chosen) -> Onward:
    return target.onward("/history/run", run=target.start("run", **choices.options()))


@router.post("/extract")
def extract(target: Targeted, choices: Chosen) -> Onward:
    options = choices.options() | {"batch": None, "force_prune": False}
    return target.onward("/history/run", run=target.start("extract", **options))


@router.get("/sign-off")
def sign_off(target: Targeted, reviews: Reviewed, review: str) -> Response:
    return attachment(f"plan-{review}.xlsx", reviews.named(target, review).review.sign_off)


@router.get("/download")
def listing(target: Targeted, reviews: Reviewed, review: str, what: Listing, format: Format) -> Response:
    found = reviews.named(target, review).review
    if not found.result:
        raise HTTPException(409, "this plan is still being made")
    return download(found.result, what, format)
