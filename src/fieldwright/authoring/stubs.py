"""Answers a test case's lookups from its stubs."""

from __future__ import annotations

from typing import Any

from fieldwright.authoring.cases import Case
from fieldwright.mapping.tree import Lookup
from fieldwright.records import paths
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.values import ABSENT, PENDING, Record, as_text, is_blank
from fieldwright.sync.keys import contains
from fieldwright.sync.lookups import give_up


class NeedsStub(Abort):
    """The case cannot be run, so it must not pass as a failure that was expected."""


class LookupStub:
    """The mapper's `Resolver`, answering from the case's `lookups`."""

    def __init__(self, lookup: Lookup, case: Case) -> None:
        given = case.settings.lookups
        self._lookup = lookup
        self._given = next((given[name] for name in case.names[lookup.where] if name in given), None)

    def want(self, value: Any) -> None:
        return None

    def fetch(self) -> bool:
        return False

    def resolve(self, value: Any) -> Any:
        if type(value) is list:
            return [found for found in map(self.resolve, value) if found is not None]
        lookup, key = self._lookup, value if type(value) is tuple else (value,)
        if is_blank(key[0]):
            return None
        if self._given is None:
            remedy = f"Add lookups: {{{lookup.resource}: {{VALUE: ANSWER}}}} to the case."
            raise NeedsStub(f"the lookup at {lookup.where} has no stub", remedy)
        found = self._in_records(self._given, key) if isinstance(self._given, list) else self._in_table(key)
        if found is not ABSENT:
            return found
        if lookup.if_missing == "create":
            return dict(zip(lookup.by, key, strict=True)) | lookup.constants | {PENDING: {}}
        give_up(vars(lookup) | {"key": key, "where": str(lookup.where)})
        return None

    def _in_table(self, key: tuple[Any, ...]) -> Any:
        found: Any = self._given
        for part in key:
            found = found.get(as_text(part), ABSENT) if isinstance(found, dict) else ABSENT
        return ABSENT if found is None else found

    def _in_records(self, records: list[Record], key: tuple[Any, ...]) -> Any:
        lookup = self._lookup
        wanted = list(zip(lookup.by or ("source_id",), key, strict=True))

        def matches(record: Record) -> bool:
            pairs = [*wanted, *((name, value) for name, value in lookup.constants.items() if name in record)]
            for n, (name, value) in enumerate(pairs):
                own = paths.get(record, paths.split(name))
                loosely = n == 0 and lookup.operator != "="
                if own is ABSENT or not (
                    contains(own, value, lookup.operator) if loosely else as_text(own) == as_text(value)
                ):
                    return False
            return True

        found = list(filter(matches, records))
        found = [record for record in found if record.get("active") is not False] or found
        if len(found) > 1:
            raise RecordError(f"{len(found)} records of {lookup.resource} match {', '.join(map(as_text, key))}")
        if found and (lookup.returns or "id") not in found[0]:
            raise NeedsStub(f"a stubbed record of {lookup.resource} lacks {lookup.returns or 'id'!r}", "Add it.")
        return found[0][lookup.returns or "id"] if found else ABSENT
