"""The text of a `$batch` request and of its answer."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fieldwright.connectors.http.client import checked_header
from fieldwright.records import jsontext
from fieldwright.records.values import Record

_BOUNDARY = re.compile(r'multipart/mixed.*?boundary="?([^";]+)', re.IGNORECASE)
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_STATUS = re.compile(rb"HTTP/[\d.]+ (\d{3})")


@dataclass(eq=False)
class Call:
    method: str
    path: str  # below the root, percent-encoded; `$7` is the record that call number 7 of its change set made
    body: Record | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    number: int = 0  # unique within a batch


@dataclass(eq=False)
class Unit:
    """The calls for one record. With `atomic` they form a change set, which is stored whole or not at all."""

    calls: list[Call]
    atomic: bool = False


@dataclass
class Part:
    status: int
    headers: Mapping[str, str]  # names in lower case
    content: bytes
    number: str = ""

    def json(self) -> Any:
        """Raises `ValueError`."""
        return jsontext.loads(self.content.removeprefix(b"\xef\xbb\xbf"))


def pack(units: Sequence[Unit], url_of: Callable[[str], str], shared: Mapping[str, str]) -> tuple[str, bytes]:
    """The content type and the body. A call has none of the batch's own headers, so each gets `shared`."""

    def part(call: Call, numbered: bool) -> bytes:
        head = ["Content-Type: application/http", "Content-Transfer-Encoding: binary"]
        head += [f"Content-ID: {call.number}"] * numbered
        head += ["", f"{call.method} {call.path if call.path[0] == '$' else url_of(call.path)} HTTP/1.1"]
        head += [": ".join(checked_header(*pair)) for pair in {**shared, **call.headers}.items()]
        head += ["Content-Type: application/json"] * (call.body is not None)
        return "\r\n".join([*head, "", ""]).encode() + (b"" if call.body is None else jsontext.dumps(call.body))

    def change_set(unit: Unit) -> bytes:
        kind, body = _joined("changeset", [part(call, True) for call in unit.calls])
        return f"Content-Type: {kind}\r\n\r\n".encode() + body

    return _joined("batch", [change_set(unit) if unit.atomic else part(unit.calls[0], False) for unit in units])


def _joined(name: str, parts: list[bytes]) -> tuple[str, bytes]:
    boundary = f"{name}_{uuid.uuid4()}"
    mark = b"--" + boundary.encode()
    body = b"".join(b"%s\r\n%s\r\n" % (mark, part) for part in parts)
    return f"multipart/mixed; boundary={boundary}", body + mark + b"--\r\n"


def unpack(content_type: str, content: bytes) -> list[list[Part]]:
    """The answers for each unit. Raises `ValueError` for what is no whole answer to a batch."""
    if not (found := _BOUNDARY.match(content_type)):
        raise ValueError(f"it is {content_type or 'without a content type'}, not multipart/mixed")
    *pieces, end = (b"\n" + content).split(b"\n--" + found[1].strip().encode())
    if not pieces or not end.startswith(b"--"):
        raise ValueError("it is cut short")
    units = []
    for piece in pieces[1:]:
        headers, inner = _split(piece)
        if (kind := headers.get("content-type", "")).lower().startswith("multipart/"):
            units.append([part for parts in unpack(kind, inner) for part in parts])
        elif status := _STATUS.match(inner):
            units.append([Part(int(status[1]), *_split(inner), headers.get("content-id", ""))])
        else:
            raise ValueError("one of its parts has no status")
    return units


def _split(message: bytes) -> tuple[dict[str, str], bytes]:
    """The headers after the first line, and the body."""
    head, *body = _BLANK_LINE.split(message, 1)
    pairs = (line.decode(errors="replace").partition(":") for line in head.splitlines()[1:])
    return {name.lower(): value.strip() for name, _, value in pairs}, b"".join(body).strip()
