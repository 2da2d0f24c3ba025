"""The server as one application: webhooks, health, metrics, the JSON API and the workbench."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import metadata

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from fieldwright.server import api
from fieldwright.server.access import protect
from fieldwright.server.hooks import METHODS, Hooks
from fieldwright.server.metrics import Metrics
from fieldwright.server.workbench.app import mount, show_errors
from fieldwright.service.service import Service


def application(service: Service, token: str, hosts: Sequence[str] = ()) -> FastAPI:
    version = metadata.version("fieldwright")
    app = FastAPI(title="fieldwright", version=version, openapi_url="/api/openapi.json", docs_url=None, redoc_url=None)
    app.state.service, metrics = service, Metrics(service)
    app.router.add_route("/hooks/{path:path}", Hooks(service, metrics).take, METHODS, include_in_schema=False)

    @app.api_route("/healthz", methods=["GET", "HEAD"], include_in_schema=False)
    async def health() -> Response:
        status = service.health
        return JSONResponse({"status": status}, 200 if status == "ok" else 503)

    @app.get("/metrics", include_in_schema=False)
    def measure() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    app.include_router(api.router(service))
    show_errors(app)
    mount(app, service)
    protect(app, token, hosts)
    return app
