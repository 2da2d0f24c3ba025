"""Fitting and fingerprinting a batch in one process, for the reconciler of another."""

from __future__ import annotations

from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

from fieldwright.records.batch import Batch
from fieldwright.records.packing import Dormant, Packed, packed, unpacked_rows
from fieldwright.sync.items import Item, Shape
from fieldwright.sync.reconciler import Reconciler
from fieldwright.sync.shaping import ITEMS


class Prefitted(NamedTuple):
    shell: Batch  # without its rows
    columns: list[Packed]
    marks: list[int]


class Prefitting:
    """For batches of one shape. The process that calls `pack` is a fork, since fingerprints hold only within one."""

    def __init__(self, reconciler: Reconciler, shape: Shape) -> None:
        self._reconciler, self._shape = reconciler, shape
        reconciler.fingerprints.of(shape.fields, [])  # which settles the order of these fields for both processes

    def pack(self, batch: Batch) -> Prefitted | Batch:
        shape, columns = self._reconciler.shaper.plain(batch) or (None, [])
        if shape is not self._shape or batch.origin.parts is not None:
            return self._itemized(batch)
        try:
            marks = self._reconciler.fingerprints.of(self._shape.fields, list(zip(*columns, strict=True)))
            origin = replace(batch.origin, rows=Dormant(batch.origin.rows, only_text=batch.origin.padded))
        except UnicodeEncodeError:
            return self._itemized(batch)
        shell = replace(batch, rows=[], origin=origin)
        return Prefitted(shell, list(map(packed, columns)), marks)

    def _itemized(self, batch: Batch) -> Batch:
        """For one that is out of the ordinary. What does not fit stays behind, as it may be any object at all."""
        items = self._reconciler.shaper.items_from(batch)
        for item in items:
            if item.error is not None:
                item.row = ()
        return replace(batch, rows=[item.row for item in items], columns=(), tags={ITEMS: items})

    def unpack(self, content: Prefitted | Batch) -> Batch:
        if isinstance(content, Batch):
            return content
        batch, shape = content.shell, self._shape
        batch.rows = unpacked_rows(content.columns, len(content.marks))
        batch.columns, batch.padded = shape.fields, False
        no_key = repeat(())
        batch.tags[ITEMS] = list(
            map(Item, batch.positions(), repeat(shape), batch.rows, repeat(False), no_key, no_key, content.marks)
        )
        return batch
