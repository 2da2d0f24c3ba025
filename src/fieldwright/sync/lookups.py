"""Lookups: one query for a batch, a cache for the run, and a pending reference for what may yet come."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from operator import itemgetter
from typing import Any, NamedTuple

from fieldwright.mapping.tree import Lookup
from fieldwright.ports import Operator, Row, Tables
from fieldwright.records.errors import Abort, RecordError, SkipRecord
from fieldwright.records.substrings import containing
from fieldwright.records.values import KEYS, NO_CREATE, NO_UPDATE, PENDING, Record, as_text, is_blank, show
from fieldwright.sync import doubt
from fieldwright.sync.items import describe, grouped
from fieldwright.sync.keys import folder
from fieldwright.sync.listed import as_listed
from fieldwright.sync.session import Session
from fieldwright.sync.target import Target

CACHED = 500_000  # answers for one lookup
MISSING = object()


class Question(NamedTuple):
    connector: str
    resource: str
    by: tuple[str, ...]  # empty: the value is a source id
    operator: Operator
    returns: str | None


def answers(session: Session, question: Question, keys: Sequence[Row]) -> list[Any]:
    """For each key: what it resolves to, MISSING, or a `RecordError`."""
    target = session.target(question.connector, question.resource)
    try:
        returns = question.returns and target.field_name(question.returns)
        if not (returns or target.resource.id):
            raise RecordError(f"{target.name} has no id", "Name the field to give, with `return` on the lookup.")
        fields = [name for name in (target.resource.active, returns) if name]
        if question.by:
            found = _matches(target, question.by, keys, fields, question.operator)
        else:
            ids = target.ids.get_many([as_text(key[0]) for key in keys])
            rows = target.get((id_ for id_ in ids.values() if id_ is not doubt.DOUBT), fields)
            found = [[rows[id_]] if (id_ := ids.get(as_text(key[0]))) in rows else [] for key in keys]
    except RecordError as error:
        raise Abort(f"a lookup cannot work: {error.message}", error.remedy) from None
    return [_chosen(target, question, key, rows) for key, rows in zip(keys, found, strict=True)]


def _chosen(target: Target, question: Question, key: Row, rows: list[Row]) -> Any:
    if len(rows) > 1 and target.resource.active:
        rows = [row for row in rows if row[0] is not False] or rows
    if len(rows) > 1:
        ids = ", ".join(show(row[-1]) for row in rows[:10])
        message = f"{len(rows)} records of {target.name} match {describe(question.by, key)}: ids {ids}"
        return RecordError(message, "Merge them, or narrow the lookup with match or where.")
    return rows[0][-2 if question.returns else -1] if rows else MISSING


def _matches(
    target: Target, by: Sequence[str], keys: Sequence[Row], fields: list[str], operator: Operator = "="
) -> list[list[Row]]:
    """For each key, the rows of `(*fields, id)` that match. A dotted field costs one more query."""
    names: list[str] = []
    choices: list[list[Any]] = []  # for each field and key, the values that would match
    for n, path in enumerate(by):
        name, _, rest = (path, "", "") if path in target.resource.fields else path.partition(".")
        names.append(target.field_name(name))
        if target.kind(names[-1]) in ("to_many", "many_to_many"):
            remedy = f"Look in {target.related(names[-1]).name} instead, with return."
            raise RecordError(f"{names[-1]} of {target.name} is a list of records", remedy)
        values = list(dict.fromkeys(key[n] for key in keys))
        if rest:
            inner: Operator = "=" if n else operator
            related = _matches(target.related(names[-1]), [rest], [(value,) for value in values], [], inner)
            meant = [[row[-1] for row in rows] for rows in related]
            operator = operator if n else "="
        else:
            meant = [[value] if operator != "=" and n == 0 else _fitted(target, names[-1], value) for value in values]
        choices.append(list(map(dict(zip(values, meant, strict=True)).__getitem__, (key[n] for key in keys))))
    candidates = [list(product(*parts)) for parts in zip(*choices, strict=True)]
    wanted = list(dict.fromkeys(candidate for own in candidates for candidate in own))
    # A destination is asked only by fields that hold no null; the rest is compared here.
    asked = [n for n in range(len(names)) if all(candidate[n] is not None for candidate in wanted)]
    asked = asked if operator == "=" else [0]
    if not wanted or not asked:
        return [[] for _ in keys]
    values = list(dict.fromkeys(tuple(candidate[n] for n in asked) for candidate in wanted))
    if operator != "=":
        values = [(as_text(value[0]),) for value in values]
    rows = target.patiently(target.table.find, [names[n] for n in asked], values, [*names, *fields], operator)
    searchable = isinstance(target.session.connector(target.connector), Tables)
    size, fold = len(names), folder(target.resource, names) if searchable else as_listed
    if operator != "=":
        case: Callable[[str], str] = str if operator == "like" else str.lower
        texts: dict[Row, list[tuple[str, Row]]] = {}  # by the other fields, which must be equal
        for row in rows:
            texts.setdefault(fold(row[:size])[1:], []).append((case(as_text(row[0])), row[size:]))
        parts = {candidate: (case(as_text(candidate[0])), fold(candidate)[1:]) for candidate in wanted}
        holders = {
            rest: containing({part for part, _ in own}, texts.get(rest, ()))
            for rest, own in grouped(list(parts.values()), itemgetter(1)).items()
        }
        sought = (map(parts.__getitem__, own) for own in candidates)
        return [[row for part, rest in own for row in holders[rest].get(part, ())] for own in sought]
    index: dict[Row, list[Row]] = {}
    for row in rows:
        index.setdefault(fold(row[:size]), []).append(row[size:])
    return [[row for candidate in own for row in index.get(fold(candidate), ())] for own in candidates]


def _fitted(target: Target, name: str, value: Any) -> list[Any]:
    try:
        return [None if is_blank(value) and target.field(name).null is None else target.fitter(name)(value)]
    except RecordError:  # a value that the field cannot hold matches nothing
        return []


class LookupResolver:
    """The mapper's `Resolver`. `step` is the label of the step that it serves."""

    def __init__(self, session: Session, lookup: Lookup, step: str) -> None:
        self._session, self._lookup, self._step = session, lookup, step
        by = (*lookup.by, *lookup.constants) if lookup.by else ()
        self._question = Question(lookup.connector, lookup.resource, by, lookup.operator, lookup.returns)
        self._constants = tuple(lookup.constants.values()) if lookup.by else ()
        self._known: dict[Any, Any] = {}
        self._wanted: dict[Any, None] = {}
        self._lists = (list,) if lookup.match else (list, tuple, set)

    def want(self, value: Any) -> Any:
        if type(value) in self._lists:
            return [self.want(item) for item in value]
        known = self._known.get(value, self)
        if known is self and not self._is_empty(value):
            if len(self._known) > CACHED and not self._wanted:
                self._known.clear()
            self._wanted[value] = None
        return None if known is self or known is MISSING or isinstance(known, RecordError) else known

    def fetch(self) -> bool:
        wanted, self._wanted = list(self._wanted), {}
        if wanted and self._table_to_come():
            self._known.update(dict.fromkeys(wanted, MISSING))
        elif wanted:
            self._known.update(
                zip(wanted, answers(self._session, self._question, list(map(self._key, wanted))), strict=True)
            )
        return bool(wanted)

    def _table_to_come(self) -> bool:
        where = self._lookup.connector, self._lookup.resource
        return self._session.may_come(self._step, *where) and not self._session.exists(*where)

    def resolve(self, value: Any) -> Any:
        if type(value) in self._lists:
            return [found for found in map(self.resolve, value) if found is not None]
        if type(value) is dict or (type(value) is tuple and any(type(part) in (list, dict) for part in value)):
            raise RecordError(f"a lookup cannot match {show(value)}", "Point it at a field that holds a plain value.")
        if self._is_empty(value):
            return None
        if value not in self._known:
            self._wanted[value] = None
            self.fetch()
        found = self._known[value]
        if isinstance(found, RecordError):
            raise RecordError(found.message, found.remedy)
        return self._missing(self._key(value)) if found is MISSING else found

    def _is_empty(self, value: Any) -> bool:
        """A match on several fields needs its first: a state's code, say, before its country."""
        return is_blank(value[0]) if type(value) is tuple else is_blank(value)

    def _key(self, value: Any) -> Row:
        return (*value, *self._constants) if type(value) is tuple else (value, *self._constants)

    def _missing(self, key: Row) -> Any:
        lookup, question = self._lookup, self._question
        reference = {**question._asdict(), "key": key, "if_missing": lookup.if_missing, "where": str(lookup.where)}
        reference["waits"] = self._session.may_come(self._step, lookup.connector, lookup.resource)
        if not reference["waits"] and lookup.if_missing != "create":
            return give_up(reference)
        self._session.references = True
        record = _new_record(question.by, key) if lookup.if_missing == "create" else {}
        return record | {PENDING: reference}


def _new_record(by: Sequence[str], key: Row) -> Record:
    """The record that a lookup creates. A dotted field is a related record, which must exist."""
    record: Record = {KEYS: [], NO_CREATE: [], NO_UPDATE: []}
    for path, value in zip(by, key, strict=True):
        name, _, rest = path.partition(".")
        if not is_blank(value):
            record[name] = _new_record([rest], (value,)) if rest else value
            for mark in (KEYS, NO_CREATE, NO_UPDATE) if rest else (KEYS,):
                record[mark].append(name)
    return record


def give_up(reference: Record) -> None:
    """What `if_missing` says about a record that does not exist: null, or an exception."""
    by, key, resource = reference["by"], reference["key"], reference["resource"]
    if not by:
        message = f"no {resource} has been synced with the source id {show(key[0])}"
    else:
        operator = f" ({reference['operator']})" if reference["operator"] != "=" else ""
        message = f"no {resource} has {describe(by, key)}{operator}"
    if reference["if_missing"] == "skip":
        raise SkipRecord(f"the lookup at {reference['where']} found no {resource}")
    if reference["if_missing"] == "abort":
        raise Abort(f"{reference['where']}: {message}", "Correct the row, or change if_missing on the lookup.")
    if reference["if_missing"] != "empty":
        remedy = (
            "Correct the row, or set if_missing on the lookup." if by else "Sync that record first, with source_id."
        )
        raise RecordError(message, remedy, where=reference["where"])


def ask_again(session: Session, references: Iterable[Record]) -> None:
    """Gives each reference that can be resolved now its `answer`, or its `error`."""
    open_ones = [reference for reference in references if "answer" not in reference]
    for question, group in grouped(open_ones, question_of).items():
        for reference, found in zip(group, answers(session, question, [tuple(r["key"]) for r in group]), strict=True):
            if isinstance(found, RecordError):
                reference["error"] = found.message
            elif found is not MISSING:
                reference["answer"] = found


def question_of(reference: Record) -> Question:
    return Question._make(tuple(reference[name]) if name == "by" else reference[name] for name in Question._fields)
