"""A webhook request's body, as a run's input."""

from __future__ import annotations

import codecs
from collections import defaultdict
from collections.abc import Iterable, Iterator
from email import message_from_bytes, policy
from typing import Any
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from fieldwright.connectors.http.bodies import from_xml
from fieldwright.pipeline.triggers import WebhookTrigger
from fieldwright.records import jsonfaults, paths
from fieldwright.records.errors import SetupError
from fieldwright.records.values import ABSENT, as_text, is_blank, is_from_odoo, without_bookkeeping

_FORM = "application/x-www-form-urlencoded"


async def read_body(request: Request, trigger: WebhookTrigger) -> bytes:
    limit, body = trigger.max_body_mb * 1e6, bytearray()
    too_large = HTTPException(413, f"the body is larger than this webhook's max_body_mb of {trigger.max_body_mb:g}")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    if (packing := request.headers.get("content-encoding", "").lower()) in ("gzip", "deflate", "br", "zstd"):
        raise HTTPException(400, f"the body is compressed with {packing}. Send it uncompressed")
    try:
        async for part in request.stream():
            body += part
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "the connection ended before the body did") from None
    return bytes(body)


def parsed(body: bytes, content_type: str) -> Any:
    """Names that start with `___` are dropped: they would let a caller choose keys, or have records created."""
    kind = content_type.partition(";")[0].strip().lower()
    charset = parse_options_header(content_type)[1].get(b"charset", b"").decode(errors="replace")
    try:
        if not body.strip():
            return None
        # curl, and many a script, call any body a form.
        first = body.removeprefix(codecs.BOM_UTF8).lstrip()[:1] if kind == _FORM else None
        if kind.endswith("xml") or first == b"<":
            return without_bookkeeping(from_xml(body.decode(charset).lstrip("\ufeff") if charset else body))
        if first and first not in b"{[":
            encoding = charset or "utf-8"
            return _form(parse_qsl(body.decode(encoding), keep_blank_values=True, encoding=encoding, errors="strict"))
        if kind == "multipart/form-data":
            return _form(_parts(body, content_type))
        return without_bookkeeping(jsonfaults.load(body.decode("utf-8-sig"), "body"))
    except SetupError as error:
        why = f"{error.findings[0].where}: {error.findings[0].message}"
    except (ValueError, LookupError) as error:
        why = f"the body cannot be read: {error}"
    raise HTTPException(400, f"{why}. Send JSON in UTF-8, or XML or a form with its Content-Type.")


def _form(pairs: Iterable[tuple[str, Any]]) -> Any:
    fields = defaultdict(list)
    for name, value in pairs:
        fields[name].append(value)
    return without_bookkeeping({name: found[0] if len(found) == 1 else found for name, found in fields.items()})


def _parts(body: bytes, content_type: str) -> Iterator[tuple[str, Any]]:
    """A file becomes a record, with its bytes as `content`."""
    message = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=policy.HTTP)
    if message.defects:
        raise ValueError("its parts do not match the boundary in its Content-Type")
    for part in message.iter_parts():
        name, content = str(part.get_param("name", "", "content-disposition")), part.get_payload(decode=True)
        if not isinstance(content, bytes):
            raise ValueError(f"the part {name!r} has parts of its own")
        if (filename := part.get_filename()) is None:
            yield name, content.decode(part.get_content_charset("utf-8"))
        else:
            yield name, {"filename": filename, "content_type": part.get_content_type(), "content": content}


def with_nulls(data: Any) -> Any:
    """Odoo sends `false` for an empty field of any type, and does not say the type: see `checkboxes`."""
    return {name: None if value is False else value for name, value in data.items()} if is_from_odoo(data) else data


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
        return [name for name in data if not name.startswith("_")] if is_from_odoo(data) else None
    names = paths.get(data, paths.split(trigger.changed_fields))
    if names is ABSENT or names is None:
        return None
    if isinstance(names, str):
        return [name.strip() for name in names.split(",")]
    if not isinstance(names, list | dict):
        raise HTTPException(400, f"{trigger.changed_fields} in the body is no list of field names")
    return list(map(as_text, names))
