"""The JSON API for pipelines and their runs."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from fieldwright.api import Pipeline
from fieldwright.records import jsontext
from fieldwright.server import payloads
from fieldwright.service.orders import OrderKind
from fieldwright.service.service import Service

File = Annotated[str, Query(description="The pipeline file, within the served folder.")]
Env = Annotated[str | None, Query(description="The environment; by default the server's.")]


class Error(BaseModel):
    error: str
    remedy: str = ""
    findings: list[dict[str, Any]] = []


class Served(BaseModel):
    file: str
    name: str
    environment: str | None
    running: bool = Field(description="False if it has never been without mistakes.")
    triggers: list[str]
    findings: list[str]


class Run(BaseModel):
    """The report that `--json` prints."""

    model_config = ConfigDict(extra="allow")
    run: str
    kind: str
    status: Literal["queued", "running", "success", "partial", "failed", "skipped", "cancelled", "interrupted"]
    counts: dict[str, int]
    trigger: str | None = None
    error: str | None = None
    progress: dict[str, int] | None = Field(None, description="While it runs: how many rows each step has dealt with.")


class NewRun(BaseModel):
    model_config = ConfigDict(extra="forbid")
    file: str = Field(description="The pipeline file, within the served folder.")
    env: str | None = None
    kind: OrderKind = "run"
    run: str | None = Field(None, description="The run to retry or undo.")
    input: Any = Field(None, description="The run's input, and `initial_data`.")
    arguments: dict[str, str] = {}
    flows: list[str] = []
    batch: str | None = Field(None, description="An import batch to read in place of the source.")
    since: str | None = None
    force_prune: bool = False


def _json(value: Any, status: int = 200) -> Response:
    """With every digit of a decimal."""
    return Response(jsontext.lenient_dumps(value), status, media_type="application/json")


async def _exact_input(request: Request) -> Any:
    """FastAPI would round a number to a double."""
    body = payloads.parsed(await request.body(), "application/json")
    return body.get("input") if isinstance(body, dict) else None


def router(service: Service) -> APIRouter:
    refusals: dict[int | str, dict[str, Any]] = {status: {"model": Error} for status in (400, 401, 404, 422)}
    routes = APIRouter(prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))], responses=refusals)

    @routes.get("/pipelines")
    def pipelines() -> list[Served]:
        """The files in the folder, with their mistakes."""
        return [
            Served(
                file=entry.file,
                name=entry.name,
                environment=entry.served.environment if entry.served else None,
                running=entry.served is not None,
                triggers=[trigger.label for trigger in entry.served.triggers] if entry.served else [],
                findings=list(map(str, entry.findings)),
            )
            for entry in service.catalog.entries()
        ]

    @routes.get("/runs", response_model=list[Run])
    def runs(file: File, env: Env = None, limit: Annotated[int, Query(ge=1, le=1000)] = 20) -> Response:
        """The runs that wait, and then the latest, newest first."""
        return _json(service.runs(file, env, limit))

    @routes.post("/runs", response_model=Run, status_code=202)
    def start(new: NewRun, given: Annotated[Any, Depends(_exact_input)]) -> Response:
        """Queues a run, a retry, an undo or an extract of the file as it is now."""
        run = service.start(**new.model_dump() | {"input": given})
        return _json(service.status(new.file, run, new.env), 202)

    @routes.get("/runs/{run}", response_model=Run)
    def run(run: str, file: File, env: Env = None, details: bool = False) -> Response:
        """One run. With `details`, also its changes, failures and log."""
        found = service.status(file, run, env)
        if details and found["status"] != "queued":
            found = Pipeline(service.definition(file, env)).run_details(run)
        return _json(found)

    @routes.post("/runs/{run}/cancel", response_model=Run, status_code=202)
    def cancel(run: str, file: File, env: Env = None) -> Response:
        """A run under way stops before its next write, and one that waits never begins."""
        service.cancel(file, run, env)
        return _json(service.status(file, run, env), 202)

    return routes
