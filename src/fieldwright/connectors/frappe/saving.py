"""Saving changed documents: drafts in bulk, and the others each in a transaction of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from fieldwright.connectors.frappe import listing
from fieldwright.connectors.frappe.doctypes import DocType
from fieldwright.connectors.frappe.documents import DRAFT
from fieldwright.connectors.frappe.refusals import NOT_NOW, STALE, blamed, from_traceback
from fieldwright.records import jsontext
from fieldwright.records.errors import InDoubt, RecordError, Unreachable
from fieldwright.records.values import Record

Writes = Mapping[Any, tuple[Record, Record]]  # by name: the changes, and what was stored before them
Errors = dict[Any, RecordError]
_NO_EDITS = ("modified", "modified_by")


def standing(doctype: DocType, names: Iterable[Any], fields: Sequence[str]) -> dict[Any, Record]:
    """These fields of each document, tables with every column, as the site sends them."""
    columns = [name for name in fields if name in doctype.fields and name not in doctype.children]
    documents = listing.named(doctype, names, ["docstatus", "modified", "modified_by", *columns])
    for table in (name for name in fields if name in doctype.children):
        kept = [name for name in doctype.children[table].columns if name not in _NO_EDITS]
        listing.add_rows(doctype, documents, table, kept)
    return {document["name"]: document for document in documents}


def save(doctype: DocType, writes: Writes) -> Errors:
    # A submission that fails halfway must be rolled back, and a bulk update rolls nothing back.
    drafts = {
        name: pair for name, pair in writes.items() if pair[1]["docstatus"] == DRAFT and "docstatus" not in pair[0]
    }
    errors, left = _in_bulk(doctype, drafts) if drafts else ({}, [])
    left += [name for name in writes if name not in drafts]
    return errors | one_by_one(left, lambda name: _save_alone(doctype, *writes[name]), begun=bool(drafts))


def one_by_one(names: Iterable[Any], send: Callable[[Any], object], begun: bool = False) -> Errors:
    errors: Errors = {}
    for name in names:
        try:
            send(name)
            begun = True
        except RecordError as error:
            errors[name] = error
        except Unreachable as error:
            if begun:
                raise InDoubt(f"{error.message}, after part of the write was stored", error.remedy) from None
            raise
    return errors


def _guard(doctype: DocType, changes: Record, stored: Record) -> Record:
    """A table is sent whole, so Frappe must refuse it if somebody has saved the document since it was read."""
    return {} if changes.keys().isdisjoint(doctype.children) else {"modified": stored["modified"]}


def _save_alone(doctype: DocType, changes: Record, stored: Record) -> None:
    document = doctype.site.call("frappe.client.get", doctype=doctype.name, name=stored["name"])
    try:
        doctype.site.call("frappe.client.save", doc=document | changes | _guard(doctype, changes, stored))
    except RecordError as error:
        raise _explained(doctype, error) from None


def _explained(doctype: DocType, error: RecordError) -> RecordError:
    if error.code == STALE:
        return RecordError("the document was saved by somebody else during the write", "Run again.", code=STALE)
    return blamed(error, doctype.labels)


def _in_bulk(doctype: DocType, writes: Writes) -> tuple[Errors, list[Any]]:
    """Gives the refusals, and the documents that are still to be saved."""
    docs = [
        changes | _guard(doctype, changes, stored) | {"doctype": doctype.name, "docname": name}
        for name, (changes, stored) in writes.items()
    ]
    answer = doctype.site.call("frappe.client.bulk_update", docs=jsontext.dumps(docs).decode())
    errors = {one["doc"]["docname"]: from_traceback(one["exc"]) for one in answer["failed_docs"]}
    if not errors:
        return {}, []
    fields = list(dict.fromkeys(name for changes, _ in writes.values() for name in changes))
    try:
        now = standing(doctype, writes, fields)
    except Unreachable as error:
        raise InDoubt(f"{error.message}, after part of the write was stored", error.remedy) from None
    left = []
    for name, (changes, stored) in writes.items():
        refusal = errors.get(name)
        moved = name in now and now[name]["modified"] != stored["modified"]
        if not moved and (refusal is None or refusal.code in NOT_NOW):  # a deadlock takes back the saves before it
            errors.pop(name, None)
            left.append(name)
        elif refusal is not None:
            errors[name] = _explained(doctype, refusal)
            if moved and refusal.code != STALE and now[name]["modified_by"] == doctype.site.user:
                errors[name].message += _put_back(doctype, [*changes], stored, now[name])
    return errors, left


def _put_back(doctype: DocType, fields: Sequence[str], before: Record, now: Record) -> str:
    """Left half-written, the document would look unchanged to the next run. Gives what to add to the refusal."""
    old = {name: before[name] for name in fields if now[name] != before[name]}
    if not old:
        return ""
    for table in old.keys() & doctype.children.keys():
        present = {row["name"] for row in now[table]}
        old[table] = [row if row["name"] in present else row | {"__islocal": 1} for row in old[table]]
    written = f". By then Frappe had stored {', '.join(old)}"
    if any(doctype.fields[name].type == "Password" for name in old):
        return f"{written}, and the document is left half-written"
    try:
        _save_alone(doctype, old, now)
    except (RecordError, Unreachable) as error:
        return f"{written}, and the document is left half-written, as putting that back failed too ({error.message})"
    return f"{written}, which has been put back"
