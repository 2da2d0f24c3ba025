"""Reading a model page by page, so that records which change meanwhile shift nothing."""

from __future__ import annotations

from collections.abc import Iterator

from fieldwright.connectors.odoo.domains import domain_for
from fieldwright.connectors.odoo.links import by_field, field_named, link
from fieldwright.connectors.odoo.model import PAGE, Domain, Model, chunks
from fieldwright.connectors.odoo.schema import is_plumbing
from fieldwright.ports import ReadRequest
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort
from fieldwright.records.names import suggest
from fieldwright.records.paths import Path, split
from fieldwright.records.values import Record

_BINARY_PAGE = 50


def read(model: Model, request: ReadRequest) -> Iterator[Batch]:
    domain = domain_for(model, request.filters.get("domain") or [])
    below, order = _wanted(model, request), request.order
    if request.since:
        stamp, start = request.since
        domain += domain_for(model, [[stamp, ">=", start]])
        below.setdefault(stamp, set())
    size = _BINARY_PAGE if any(_kind(model, name) == "binary" for name in below) else PAGE
    if order:
        pages = _in_order(model, domain, list(below), order, request.limit, size)
    else:
        pages = _by_id(model, domain, list(below), request.limit, size)
    for records in pages:
        if records:
            link(model, records, below)
            yield Batch.read(model.name, [record["id"] for record in records], records, marked=True)


def _kind(model: Model, name: str) -> str | None:
    field = model.describe(name)
    return field.type if field else None


def _wanted(model: Model, request: ReadRequest) -> dict[str, set[Path]]:
    if request.fields is not None:
        chosen = [split(name) for name in request.fields]
        for path in chosen:
            if not path or not field_named(model, path[0]):
                raise Abort(f"{model.name} has no field {'.'.join(path)!r}", suggest(".".join(path[:1]), model.fields))
        needed = by_field(model, request.needs.paths | request.needs.required)
        return {name: paths | needed.get(name, set()) for name, paths in by_field(model, chosen).items()}
    below = by_field(model, request.needs.paths | request.needs.required)
    for path in request.needs.required:
        if path and not field_named(model, path[0]):  # the record would hold too few names to suggest from
            raise Abort(f"{model.name} has no field {path[0]!r}", suggest(path[0], model.fields))
    if not request.needs.whole:
        return below
    cheap = [
        name
        for name, field in model.fields.items()
        if name == "display_name" or (field.type != "binary" and not is_plumbing(name, field) and model.holds(name))
    ]
    return {name: set() for name in cheap} | below


def _by_id(model: Model, domain: Domain, names: list[str], limit: int | None, size: int) -> Iterator[list[Record]]:
    last = 0
    while limit is None or limit > 0:
        wanted = size if limit is None else min(size, limit)
        ids = _at_least(wanted, model, [["id", ">", last], *domain], "id")
        for page in chunks(ids[:limit], size):
            yield model.read(page, names)
        if len(ids) != wanted:
            return
        last, limit = ids[-1], None if limit is None else limit - len(ids)


def _in_order(
    model: Model, domain: Domain, names: list[str], order: str, limit: int | None, size: int
) -> Iterator[list[Record]]:
    """One search settles which records come and in what order."""
    has_id = any(part.split()[:1] == ["id"] for part in order.split(","))
    ids = [] if limit == 0 else _at_least(limit, model, domain, order if has_id else f"{order}, id")
    for page in chunks(ids[:limit], size):
        by_id = {record["id"]: record for record in model.read(page, names)}
        yield [by_id[id_] for id_ in page if id_ in by_id]


def _at_least(count: int | None, model: Model, domain: Domain, order: str) -> list[int]:
    """`count` ids, or else all that match.

    Messages, activities and attachments apply a limit first and the user's rights after it, so too few is no end.
    """
    ids = model.search(domain, order, count)
    return ids if count is None or len(ids) == count else model.search(domain, order)
