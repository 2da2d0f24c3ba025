"""An entity set as a table to sync."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fieldwright.connectors.odata.entityset import EntitySet
from fieldwright.connectors.odata.writes import Writes
from fieldwright.ports import Row


class ODataTable(EntitySet):
    def create(self, fields: Sequence[str], rows: Sequence[Row]) -> list[Any]:
        return Writes(self).create([dict(zip(fields, row, strict=True)) for row in rows])

    def update(self, fields: Sequence[str], ids: Sequence[Any], rows: Sequence[Row]) -> None:
        Writes(self).update(ids, [dict(zip(fields, row, strict=True)) for row in rows])

    def delete(self, ids: Sequence[Any]) -> None:
        self.delete_with(ids, ())

    def delete_with(self, ids: Sequence[Any], owned: Sequence[Sequence[str]]) -> None:
        Writes(self).delete(ids, owned)
