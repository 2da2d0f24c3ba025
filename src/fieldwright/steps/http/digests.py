"""Short names for requests and values, which stay the same from run to run."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

from fieldwright.connectors.http.call import Call
from fieldwright.records.values import as_text


def _spelled(value: Any) -> str:
    if isinstance(value, Path):
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else as_text(value)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(_ordered(value), default=_spelled).encode()).hexdigest()[:32]


def _ordered(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _ordered(value[name]) for name in sorted(value, key=str)}
    return [_ordered(item) for item in value] if isinstance(value, list | tuple) else value


def fingerprint(call: Call) -> str:
    return digest([call.method, call.url, call.value, call.parts])
