"""`without_bookkeeping` for a whole batch, without a call for each value."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, compress
from typing import Any

from fieldwright.records.batch import Batch
from fieldwright.records.values import Link, is_bookkeeping, without_bookkeeping


def bare(batch: Batch) -> Batch:
    """Flat positional rows stay positional."""
    if not batch.marked or not batch.rows:
        return batch
    rows: list[Any]
    if batch.columns is None:
        rows, columns = list(map(dict, batch.rows)), None
        for name in filter(is_bookkeeping, set(chain.from_iterable(rows))):
            for row in rows:
                row.pop(name, None)
        flat = _are_flat(chain.from_iterable(map(dict.values, rows)))
    else:
        kept = [not is_bookkeeping(name) for name in batch.columns]
        rows, columns = [tuple(compress(row, kept)) for row in batch.rows], tuple(compress(batch.columns, kept))
        flat = _are_flat(chain.from_iterable(rows))
    if flat:
        return replace(batch, rows=rows, columns=columns, marked=False)
    return batch.derive(without_bookkeeping(batch.records()), marked=False)


def _are_flat(values: Iterable[Any]) -> bool:
    return not any(issubclass(kind, dict | list | tuple | Link) for kind in set(map(type, values)))
