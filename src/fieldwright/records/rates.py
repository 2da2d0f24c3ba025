"""A rate, as a setting."""

from __future__ import annotations

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

_SECONDS = {"s": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_RATE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*/\s*(\w+)\s*")


def _per_second(rate: Any) -> Any:
    if not isinstance(rate, str) or "/" not in rate:
        return rate
    if not (found := _RATE.fullmatch(rate)) or found[2] not in _SECONDS:
        raise ValueError("write a number of requests a second, or a rate like 100/minute or 5000/hour")
    return float(found[1]) / _SECONDS[found[2]]


Rate = Annotated[float, Field(gt=0), BeforeValidator(_per_second, json_schema_input_type=float | str)]
