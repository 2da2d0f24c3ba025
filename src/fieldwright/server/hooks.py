"""Takes the requests of webhooks."""

from __future__ import annotations

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse

from fieldwright.pipeline.callers import is_signed, may_call
from fieldwright.pipeline.triggers import BasicCheck
from fieldwright.records.values import Record
from fieldwright.server import payloads
from fieldwright.server.metrics import Metrics
from fieldwright.service import orders
from fieldwright.service.catalog import Hook
from fieldwright.service.logs import log_fault
from fieldwright.service.service import Service

METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
_LOOK = 0.1  # seconds between looks for the reply of a run that another worker may have


class Hooks:
    def __init__(self, service: Service, metrics: Metrics) -> None:
        self._service, self._metrics = service, metrics
        # SQLite has one writer at a time, and those that wait for it sleep longer and longer.
        self._storing = ThreadPoolExecutor(4 if service.environ.get("FIELDWRIGHT_STORE") else 1, "hook")
        self._awaited: dict[str, asyncio.Future[Record]] = {}
        service.on_reply = self._on_reply

    async def take(self, request: Request) -> Response:
        path = request.path_params["path"].rstrip("/")
        hook = self._service.catalog.hooks.get(path)
        try:
            if hook is None and path in self._service.catalog.holders:
                raise HTTPException(503, "this webhook's pipeline has mistakes. Send it again", {"retry-after": "60"})
            if hook is None:
                raise HTTPException(404, "there is no such webhook")
            response = await self._answer(hook, request)
        except HTTPException as refusal:
            response = JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)
        self._metrics.webhooks.labels(path if hook else "", response.status_code).inc()
        return response

    async def _answer(self, hook: Hook, request: Request) -> Response:
        trigger, query = hook.trigger, request.query_params
        scheme = 'Basic realm="webhook"' if isinstance(trigger.auth, BasicCheck) else "Bearer"
        refused = HTTPException(401, "the credentials are missing or wrong", {"www-authenticate": scheme})
        if not may_call(trigger.auth, request.headers, query):
            raise refused
        if request.method not in trigger.methods:
            allowed = ", ".join(trigger.methods)
            raise HTTPException(405, f"this webhook takes {allowed}", {"allow": allowed})
        body = await payloads.read_body(request, trigger)
        if not is_signed(trigger.auth, request.headers, body):
            raise refused
        run, is_new = await asyncio.get_running_loop().run_in_executor(self._storing, self._store, hook, request, body)
        headers = {"x-fieldwright-run": run}
        if trigger.wait and (reply := await self._reply(run, trigger.timeout)):
            # The workbench is on the same origin, so a reply that is a page gets no scripts and no cookies.
            guards = {"content-security-policy": "sandbox", "x-content-type-options": "nosniff"}
            return Response(reply["body"], reply["status"], reply["headers"] | headers | guards)
        return JSONResponse({"run": run, "status": "queued", "repeated": not is_new}, 202, headers)

    def _store(self, hook: Hook, request: Request, body: bytes) -> tuple[str, bool]:
        trigger, query = hook.trigger, request.query_params
        data = payloads.parsed(body, request.headers.get("content-type", ""))
        asked = orders.Request(
            input=payloads.with_nulls(data),
            flows=list(trigger.flows),
            arguments={name: query[name] for name in trigger.arguments if name in query},
            changed_fields=payloads.changed_fields(trigger, data),
        )
        key = payloads.idempotency_key(trigger, request, data)
        try:
            return self._service.deliver(hook, asked, key)
        except Exception:
            log_fault("a webhook's request could not be stored", file=hook.entry.file)
            raise HTTPException(503, "the request could not be stored. Send it again", {"retry-after": "5"}) from None

    async def _reply(self, run: str, seconds: float) -> Record | None:
        deadline = time.monotonic() + seconds
        reply = self._awaited.setdefault(run, asyncio.get_running_loop().create_future())
        try:
            while (left := deadline - time.monotonic()) > 0 and not self._service.leaving.is_set():
                await asyncio.wait([reply], timeout=min(max(_LOOK, len(self._awaited) / 100), left))
                if reply.done():
                    return reply.result()
                with suppress(Exception):  # the request is stored, so the answer is 202 whatever the store does now
                    standing = await asyncio.to_thread(self._service.queues.standing, run)
                    if standing and standing.ended:
                        return standing.answer or None
            return None
        finally:
            self._awaited.pop(run, None)

    def _on_reply(self, run: str, reply: Record) -> None:
        if waiting := self._awaited.get(run):
            waiting.get_loop().call_soon_threadsafe(lambda: None if waiting.done() else waiting.set_result(reply))
