"""A webhook request's body, as a run's input."""

from __future__ import annotations

from typing import Any
from urllib.parse import parse_qs

from fastapi import HTTPException, Request

from fieldwright.connectors.http.bodies import from_xml
from fieldwright.pipeline.triggers import WebhookTrigger
from fieldwright.records import jsonfaults, paths
from fieldwright.records.errors import SetupError
from fieldwright.records.values import ABSENT, as_text, is_blank, without_bookkeeping


async def read_body(request: Request, trigger: WebhookTrigger) -> bytes:
    limit, body = trigger.max_body_mb * 1e6, bytearray()
    too_large = HTTPException(413, f"the body is larger than this webhook's max_body_mb of {trigger.max_body_mb:g}")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    async for part in request.stream():
        body += part
        if len(body) > limit:
            raise too_large
    return bytes(body)


def parsed(body: bytes, content_type: str) -> Any:
    """Names that start with `___` are dropped: they would let a caller choose keys, or have records created."""
    kind = content_type.partition(";")[0].strip().lower()
    try:
        if not body.strip():
            return None
        if kind.endswith("xml"):
            return without_bookkeeping(from_xml(body))
        # curl, and many a script, call any body a form.
        if kind == "application/x-www-form-urlencoded" and body.lstrip()[:1] not in b"{[":
            fields = parse_qs(body.decode(), keep_blank_values=True, errors="strict")
            return without_bookkeeping({name: found[0] if len(found) == 1 else found for name, found in fields.items()})
        return without_bookkeeping(jsonfaults.load(body.decode("utf-8-sig"), "body"))
    except SetupError as error:
        why = f"{error.findings[0].where}: {error.findings[0].message}"
    except ValueError as error:
        why = f"the body cannot be read: {error}"
    raise HTTPException(400, f"{why}. Send JSON in UTF-8, or XML or a form with its Content-Type.")


def idempotency_key(trigger: WebhookTrigger, request: Request, data: Any) -> str | None:
    if trigger.idempotency_field is None:
        return request.headers.get(trigger.idempotency_header) or None
    key = paths.get(data, paths.split(trigger.idempotency_field))
    if key is ABSENT or is_blank(key):
        raise HTTPException(400, f"the body lacks {trigger.idempotency_field}, which tells a repeat from a new request")
    return as_text(key)


def changed_fields(trigger: WebhookTrigger, data: Any) -> list[str] | None:
    """Odoo does not say what has changed. It sends the fields that its action lists, so those count as changed."""
    if trigger.changed_fields is None:
        from_odoo = isinstance(data, dict) and {"_model", "_id"} <= data.keys()
        return [name for name in data if not name.startswith("_")] if from_odoo else None
    names = paths.get(data, paths.split(trigger.changed_fields))
    if names is ABSENT or names is None:
        return None
    if isinstance(names, str):
        return [name.strip() for name in names.split(",")]
    if not isinstance(names, list | dict):
        raise HTTPException(400, f"{trigger.changed_fields} in the body is no list of field names")
    return list(map(as_text, names))
