"""Recordsets that behave as Odoo's own do, while the records stay on the server."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NoReturn, Protocol

from fieldwright.connectors.odoo.calls import call_from_code
from fieldwright.connectors.odoo.domains import domain_for, sendable
from fieldwright.connectors.odoo.links import field_named
from fieldwright.connectors.odoo.model import Description, Model
from fieldwright.connectors.odoo.prefetch import Cache, Group
from fieldwright.connectors.odoo.values import EMPTY, RELATIONS, X2MANY, record_id
from fieldwright.ports import Host
from fieldwright.records.errors import RecordError
from fieldwright.records.names import suggest
from fieldwright.records.values import ABSENT, Link, Record

_OF_THE_MODEL = frozenset(
    {
        *("check_access_rights", "default_get", "fields_get", "formatted_read_group", "load", "name_create"),
        *("name_search", "read_group", "search_count", "search_read", "web_search_read"),
    }
)


def only_on_the_server(what: str, remedy: str) -> RecordError:
    return RecordError(f"{what} works only inside Odoo, and env calls Odoo from outside", remedy, final=True)


class Env(Protocol):
    """What a recordset uses of the `env` that it belongs to."""

    host: Host
    cache: Cache

    @property
    def context(self) -> Record: ...

    @property
    def cr(self) -> NoReturn: ...

    def __call__(self, *, context: Record) -> Env: ...

    def __getitem__(self, name: str) -> Recordset: ...


class Recordset:
    """`env[name]` has no ids at all, and calls methods on the model. `many` is set for what is a list by nature."""

    __slots__ = ("_group", "_ids", "_many", "_model", "_unbound", "env")

    def __init__(
        self, env: Env, model: Model, ids: Iterable[int] | None, group: Group | None = None, many: bool = False
    ) -> None:
        own = tuple(ids or ())
        self.env, self._model, self._ids, self._unbound, self._many = env, model, own, ids is None, many
        self._group = group or Group(lambda: own)

    def _with(self, ids: Iterable[int], many: bool = False) -> Recordset:
        return Recordset(self.env, self._model, ids, self._group, many)

    @property
    def _name(self) -> str:
        return self._model.name

    @property
    def ids(self) -> list[int]:
        return list(self._ids)

    @property
    def id(self) -> int | None:
        return self.ensure_one()._ids[0] if self._ids else None

    def ensure_one(self) -> Recordset:
        if len(self._ids) != 1:
            raise RecordError(f"expected one {self._name} record, and there are {len(self._ids)}")
        return self

    def browse(self, ids: Any = ()) -> Recordset:
        if isinstance(ids, Iterable) and not isinstance(ids, str):
            found = [record_id(id_) for id_ in (ids.ids if isinstance(ids, Recordset) else ids)]
        else:
            found = [record_id(ids)] if ids else []
        page = self.env.cache.pages.get(self._name)
        return Recordset(self.env, self._model, found, page if page and found and found[0] in page.places else None)

    def search(self, domain: Any = (), offset: int = 0, limit: int | None = None, order: str | None = None) -> Any:
        model, terms = self._model, domain_for(self._model, domain)
        question = repr((model.name, model.context, terms, offset, limit, order))
        ask = partial(model.call, "search", terms, offset=offset, limit=limit, order=order)
        return self.browse(self.env.cache.remembered(question, ask))

    def exists(self) -> Recordset:
        found = {record["id"] for record in self._model.read(self._ids, [])}
        return self._with((id_ for id_ in self._ids if id_ in found), self._many)

    def create(self, values: Any) -> Recordset:
        return self.browse(self._call(None, "create", [values], {}))

    def copy(self, default: Any = None) -> Recordset:
        return self.browse(self._call(self._ids, "copy", [default], {}))

    def write(self, values: Any) -> bool:
        if self._ids:
            self._call(self._ids, "write", [values], {})
        return True

    def unlink(self) -> bool:
        if self._ids:
            self._call(self._ids, "unlink", [], {})
        return True

    def with_context(self, context: Any = None, /, **more: Any) -> Recordset:
        env = self.env(context=sendable({**(self.env.context if context is None else context), **more}))
        return Recordset(env, env[self._name]._model, None if self._unbound else self._ids, self._group, self._many)

    def with_company(self, company: Any) -> Recordset:
        if not company:
            return self
        id_ = record_id(sendable(company))
        others = [other for other in self.env.context.get("allowed_company_ids", ()) if other != id_]
        return self.with_context(allowed_company_ids=[id_, *others])

    def sudo(self, *_: Any) -> NoReturn:
        raise only_on_the_server("sudo", "Leave it out, and give the connector's user the access that it needs.")

    def with_user(self, *_: Any) -> NoReturn:
        raise only_on_the_server("with_user", "Declare a connector that logs in as that user.")

    def mapped(self, what: str | Callable[[Recordset], Any]) -> Any:
        if callable(what):
            results = [what(record) for record in self]
            return results[0].union(*results) if results and isinstance(results[0], Recordset) else results
        name, _, rest = what.partition(".")
        field, values = self._field(name), [record[name] for record in self]
        if field.type not in RELATIONS:
            return values
        related = self._related(name, [], many=True).union(*values)
        return related.mapped(rest) if rest else related

    def filtered(self, test: str | Callable[[Recordset], Any]) -> Recordset:
        passes = test if callable(test) else lambda record: any(record.mapped(test))
        return self._with((record._ids[0] for record in self if passes(record)), self._many)

    def filtered_domain(self, domain: Any) -> Recordset:
        terms = [["id", "in", self.ids], *domain_for(self._model, domain)]
        found = set(self._model.within(active_test=False).search(terms))
        return self._with((id_ for id_ in self._ids if id_ in found), self._many)

    def sorted(self, key: str | Callable[[Recordset], Any] | None = None, reverse: bool = False) -> Recordset:
        if callable(key):
            return self._with((record._ids[0] for record in sorted(self, key=key, reverse=reverse)), self._many)
        ids = self._model.within(active_test=False).call("search", [["id", "in", self.ids]], order=key)
        return self._with(reversed(ids) if reverse else ids, self._many)

    def union(self, *others: Recordset) -> Recordset:
        return self._with(dict.fromkeys([*self._ids, *(id_ for other in others for id_ in self._like(other))]), True)

    def browse_field(self, name: str) -> Any:
        if name == "ids":
            return self.ids
        if name.isdecimal():
            return self[int(name)] if int(name) < len(self) else ABSENT
        if (found := field_named(self._model, name)) is None:
            return ABSENT
        if self._many or len(self._ids) > 1:
            return [record[found] for record in self]
        return self[found] if self._ids else None

    def plain_value(self) -> int | list[int] | None:
        return self.ids if self._many or len(self._ids) > 1 else self.id

    def __reduce__(self) -> tuple[Any, ...]:
        value = self.plain_value()
        return (Link, (value,)) if isinstance(value, int) else (list, (value,)) if value is not None else (_null, ())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in ("_cr", "cr"):
            return self.env.cr
        return self[name] if name in self._model.fields else _Method(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__slots__:
            object.__setattr__(self, name, value)
        else:
            self[name] = value

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, slice):
            return self._with(self._ids[key], self._many)
        if isinstance(key, int):
            return self._with([self._ids[key]])
        kind = self._field(key).type
        if key == "id":
            return self.id
        if kind in RELATIONS and len(self._ids) > 1:
            return self.mapped(key)
        value = EMPTY.get(kind)
        if (id_ := self.id) is not None:
            value = self.env.cache.value(self._model, id_, key, self._group)
        if kind in RELATIONS:
            return self._related(key, value if isinstance(value, list) else [value] if value else [], kind in X2MANY)
        return base64.b64encode(value) if isinstance(value, bytes) else value

    def __setitem__(self, name: str, value: Any) -> None:
        self.write({name: value})

    def __iter__(self) -> Iterator[Recordset]:
        return (self._with([id_]) for id_ in self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def __int__(self) -> int:
        return self.id or 0

    def __contains__(self, item: str | Recordset) -> bool:
        if isinstance(item, str):
            return item in self._model.fields
        return bool(self._like(item)) and item.id in self._ids

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recordset) and (self._name, set(self._ids)) == (other._name, set(other._ids))

    def __hash__(self) -> int:
        return hash((self._name, frozenset(self._ids)))

    def __or__(self, other: Recordset) -> Recordset:
        return Recordset(self.env, self._model, self.union(other)._ids, many=True)

    def __add__(self, other: Recordset) -> Recordset:
        return Recordset(self.env, self._model, self._ids + self._like(other), many=True)

    def __and__(self, other: Recordset) -> Recordset:
        theirs = set(self._like(other))
        return self._with((id_ for id_ in self._ids if id_ in theirs), True)

    def __sub__(self, other: Recordset) -> Recordset:
        theirs = set(self._like(other))
        return self._with((id_ for id_ in self._ids if id_ not in theirs), True)

    def __repr__(self) -> str:
        return f"{self._name}{self._ids!r}"

    def _like(self, other: object) -> tuple[int, ...]:
        if not isinstance(other, Recordset) or other._name != self._name:
            raise RecordError(f"{other!r} is not a recordset of {self._name}")
        return other._ids

    def _field(self, name: str) -> Description:
        if (field := self._model.describe(name)) is None:
            raise RecordError(f"{self._name} has no field {name!r}", suggest(name, self._model.fields))
        return field

    def _related(self, name: str, ids: list[int], many: bool) -> Recordset:
        group = self.env.cache.related(self._model, name, self._group)
        return Recordset(self.env, self._model.other(self._field(name).relation), ids, group, many)

    def _call(self, ids: Sequence[int] | None, method: str, args: Sequence[Any], kwargs: Record) -> Any:
        return call_from_code(self.env.host, self._model, ids, method, args, kwargs)


def _null() -> None:
    return None


class _Method:
    """Any name that is not a field. Used as a value, it was a misspelt field, and says so."""

    def __init__(self, records: Recordset, name: str) -> None:
        self._records, self._method = records, name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        records = self._records
        ids = None if records._unbound or self._method in _OF_THE_MODEL else records._ids
        return records._call(ids, self._method, args, kwargs)

    def plain_value(self, *_: Any) -> Any:
        self._records._field(self._method)

    __bool__ = __str__ = __format__ = __eq__ = __iter__ = __getattr__ = __reduce__ = plain_value
