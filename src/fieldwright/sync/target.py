"""One resource of one destination, with what the store remembers about it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from fieldwright.ports import Row, Table
from fieldwright.records import jsontext
from fieldwright.records.errors import Abort, RecordError, Unreachable
from fieldwright.records.fitting import column_fitter, fitter
from fieldwright.records.names import match_name, suggest
from fieldwright.records.schema import Field
from fieldwright.store import codec
from fieldwright.store.seen import Seen
from fieldwright.store.spaces import Address, IdMap, Space, Values
from fieldwright.sync.items import picked
from fieldwright.sync.keys import folder, same

if TYPE_CHECKING:
    from fieldwright.sync.session import Session

T = TypeVar("T")
S = TypeVar("S", bound=Space)


class Target:
    def __init__(self, session: Session, connector: str, destination: str, table: Table) -> None:
        self.session, self.connector, self.destination, self.table = session, connector, destination, table
        self.resource = table.resource
        self.name = self.resource.name
        self.fitter = cache(lambda name: fitter(self.field(name)))
        self.column_fitter = cache(lambda name: column_fitter(self.field(name)))
        self.related, self.kind = cache(self._related), cache(self._kind)
        self.seen = cache(lambda roster: self._space(Seen, f"seen by {roster}", session.store.scope))
        self.ids = self._space(IdMap, "source ids")
        self.aliases = self._space(IdMap, "rewritten keys")
        self.rewritten = self._space(Values, "rewritten values")
        self.made = self._space(Values, "children without keys")
        self.memos = self._space(Values, "source values", session.store.scope)
        self.owed = self._space(Values, "calls owed", session.store.scope)

    def _space(self, kind: type[S], name: str, scope: str = "") -> S:
        return self.session.store.space(kind, Address(self.destination, self.name, scope, name), self.session.planning)

    def field(self, name: str) -> Field:
        return self.resource.field(name)

    def field_name(self, name: str) -> str:
        """The destination's spelling of a name."""
        found = match_name(name, self.resource.fields)
        if found is None and not self.resource.open:
            raise RecordError(f"{self.name} has no field {name!r}", suggest(name, self.resource.fields), field=name)
        return found or name

    def _kind(self, name: str) -> str | None:
        relation = self.field(name).relation
        return relation.kind if relation else None

    def _related(self, name: str) -> Target:
        relation = self.field(name).relation
        if relation is None:
            raise RecordError(f"{name} of {self.name} is not a relation, so it cannot take a record", field=name)
        return self.session.target(self.connector, relation.resource)

    def patiently(self, call: Callable[..., T], *arguments: Any) -> T:
        """Waits for a destination that is down, and aborts the run if it stays so."""
        pauses = iter(self.session.pauses)
        while True:
            try:
                return call(*arguments)
            except Unreachable as error:
                self.pause(pauses, error)

    def pause(self, pauses: Iterable[float], error: Unreachable) -> None:
        seconds = next(iter(pauses), None)
        if seconds is None:
            remedy = "Nothing is lost: run again when it is back."
            raise Abort(f"{self.connector} stayed unreachable: {error.message}", remedy) from None
        self.session.host.log("warning", f"{self.connector}: {error.message}; trying again in {seconds:g} s")
        time.sleep(seconds)

    def get(self, ids: Iterable[Any], fields: Sequence[str]) -> dict[Any, Row]:
        """Rows of `(*fields, id)`, by id."""
        wanted = list(dict.fromkeys(ids))
        return {row[-1]: row for row in self.patiently(self.table.get, wanted, fields)} if wanted else {}

    def find(self, by: Sequence[str], keys: Sequence[Row], fields: Sequence[str]) -> list[Any]:
        """For each key: None, its row of `(*fields, id)`, a list of several, or an error. `fields` include `by`."""
        try:
            rows = self.patiently(self.table.find, by, list(dict.fromkeys(keys)), fields) if keys else []
        except RecordError as error:
            if len(keys) == 1:
                return [error]
            return self.find(by, keys[: len(keys) // 2], fields) + self.find(by, keys[len(keys) // 2 :], fields)
        if not rows:
            return [None] * len(keys)
        fold = folder(self.resource, by)
        theirs = picked([fields.index(name) for name in by], rows)
        if fold is not same:
            theirs, keys = list(map(fold, theirs)), list(map(fold, keys))
        found: dict[Row, Any] = dict(zip(theirs, rows, strict=True))
        if len(found) < len(rows):
            several: dict[Row, list[Row]] = {}
            for key, row in zip(theirs, rows, strict=True):
                several.setdefault(key, []).append(row)
            found.update((key, matches) for key, matches in several.items() if len(matches) > 1)
        return list(map(found.get, keys))

    def stored_as(self, sent: Sequence[tuple[Any, str, Any]]) -> dict[str, Any]:
        """What the destination made of each (id, field, value) when it was last sent, by `sent_key`."""
        if not self.resource.rewrites or not sent or self.rewritten.number is None:
            return {}
        return self.rewritten.get_many([sent_key(*one) for one in sent])


def sent_key(id_: Any, name: str, value: Any) -> str:
    return digest_of([id_, name, value])


def comparable(value: Any) -> Any:
    """A value as the journal gives it back."""
    return jsontext.loads(jsontext.dumps(value))


def digest_of(value: Any) -> str:
    return codec.digest(jsontext.dumps(comparable(value)))
