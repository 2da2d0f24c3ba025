"""One request that is ready to be sent."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fieldwright.connectors.http import bodies
from fieldwright.connectors.http.client import Client, Reply


@dataclass(slots=True)
class Call:
    """One request with all its code evaluated, which any thread may send."""

    method: str
    url: str
    headers: dict[str, str]
    cookies: dict[str, str]
    timeout: float
    repeatable: bool
    kind: str
    value: Any = None  # the body before it was encoded
    content: bytes | None = None
    parts: list[tuple[str, str | None, bytes | Path, str | None]] = field(default_factory=list)  # name, file, _, type

    def with_body(self, value: Any) -> Call:
        return replace(self, value=value, content=bodies.encoded(value, self.kind))

    def send(self, client: Client, save_to: Path | None = None) -> Reply:
        with ExitStack() as files:
            multipart = [
                (name, (filename, files.enter_context(part.open("rb")) if isinstance(part, Path) else part, media))
                for name, filename, part, media in self.parts
            ]
            return client.send(
                self.method,
                self.url,
                headers=self.headers,
                cookies=self.cookies,
                content=self.content,
                multipart=multipart,
                timeout=self.timeout,
                repeatable=self.repeatable,
                save_to=save_to,
            )
