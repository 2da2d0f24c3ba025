"""Calling a method on many records, in a system that takes one record at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from fieldwright.records.errors import RecordError


class OneByOne:
    """A batch that fails comes back in parts, so outcomes wait until then and no record is called twice."""

    def __init__(self, call: Callable[[str, Any, str], object]) -> None:
        self._call = call
        self._called: dict[tuple[str, Any, str], RecordError | None] = {}

    def __call__(self, resource: str, ids: Sequence[Any], method: str) -> None:
        calls = [(resource, id_, method) for id_ in ids]
        for call in calls:
            if call not in self._called:
                try:
                    self._call(*call)
                    self._called[call] = None
                except RecordError as error:
                    self._called[call] = error
        refusal = next(filter(None, map(self._called.get, calls)), None)
        for call in calls if refusal is None or len(calls) == 1 else ():
            self._called.pop(call, None)
        if refusal is not None:
            raise refusal
