"""Read-only queries for leafing through a large history. Each decodes only what it needs of what is stored."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from fieldwright.records import jsontext
from fieldwright.store import codec
from fieldwright.store.batches import Batches
from fieldwright.store.failures import Failure, Failures
from fieldwright.store.journal import Action, Entry, Intent, Journal
from fieldwright.store.runs import PastRun, Runs


class _Counted(msgspec.Struct):
    counts: dict[str, int] = {}


class RunShelf(Runs):
    _CHOSEN = "AND ? IN ('', status) AND ? IN ('', kind)"

    def count(self, status: str, kind: str) -> int:
        select = f"SELECT count(*) FROM fw_run WHERE scope = ? {self._CHOSEN}"
        return int(self._database.one(select, self._scope, status, kind))

    def part(self, status: str, kind: str, start: int, size: int) -> list[PastRun]:
        return self._read(f"{self._CHOSEN} ORDER BY number DESC LIMIT ? OFFSET ?", status, kind, size, start)

    def numbered(self, number: int) -> PastRun:
        return self._read("AND number = ?", number)[0]

    def counts_since(self, moment: str) -> Iterator[tuple[str, str, dict[str, int]]]:
        """When each run started, its status, and its counts."""
        select = "SELECT started, status, report FROM fw_run WHERE scope = ? AND started >= ?"
        decode = msgspec.json.Decoder(_Counted).decode
        for started, status, report in self._database.run(select, self._scope, moment):
            yield started, status, decode(self._vault.opened(report)).counts if report else {}


class Complaint(msgspec.Struct, gc=False):
    """A failure without its row."""

    step: str
    field: str | None
    message: str
    remedy: str = ""
    where: str | None = None
    flow: str = ""


class FailureShelf(Failures):
    _OF_RUN = "FROM fw_failure WHERE run = ? AND state <> 'waiting'"

    def count(self, run: int) -> int:
        return int(self._database.one(f"SELECT count(*) {self._OF_RUN}", run))

    def to_retry(self, run: int | None = None) -> int:
        select = "SELECT count(*) FROM fw_failure WHERE scope = ? AND state <> 'closed' AND state = 'open'"
        if run is None:
            return int(self._database.one(select, self._scope))
        return int(self._database.one(f"{select} AND ? IN (run, born)", self._scope, run))

    def complaints(self, run: int) -> Iterator[tuple[int, Complaint]]:
        decode, last = msgspec.json.Decoder(Complaint).decode, 0
        select = f"SELECT number, data {self._OF_RUN} AND number > ? ORDER BY number LIMIT 5000"
        while rows := self._database.run(select, run, last):
            for number, data in rows:
                yield number, decode(self._vault.opened(data))
            last = rows[-1][0]

    def numbered(self, numbers: Sequence[int]) -> list[Failure]:
        """With the state that each has now."""
        rows = self._database.run_in("SELECT number, state, data FROM fw_failure WHERE number IN", among=numbers)
        return [Failure(**self._vault.unpack(data) | {"state": state}) for _, state, data in sorted(rows)]


class _Kind(msgspec.Struct):
    action: Action
    fields: list[str]
    by: list[str]


class _Names(msgspec.Struct):
    keys: msgspec.Raw
    source_ids: msgspec.Raw


_KIND, _NAMES = msgspec.json.Decoder(_Kind), msgspec.json.Decoder(_Names)
_EACH = msgspec.json.Decoder(list[msgspec.Raw])


@lru_cache(1)
def _as_stored(text: str) -> list[bytes]:
    """The parts of a key are set off by commas."""
    return [jsontext.dumps(part.strip())[1:-1] for part in text.split(",")]


class Heading:
    """A settled journal entry without its values. A `text` to look for is casefolded."""

    def __init__(self, number: int, run: int, resource: str, intent: bytes, outcome: bytes) -> None:
        self.number, self.run, self.resource = number, run, resource
        typed, _, plain = intent.partition(b"\n")
        self.kind, names = _KIND.decode(typed), _NAMES.decode(plain)
        self._keys, self._source_ids = bytes(names.keys), bytes(names.source_ids)
        self._outcome = outcome.partition(b"\n")[0]

    @cached_property
    def ids(self) -> list[Any]:
        """None where nothing was written."""
        return list(map(codec.hashable, codec.decode(self._outcome)[0]))

    def candidates(self, text: str) -> list[int]:
        """The places of the written records whose key may hold `text`, told from the stored bytes."""
        parts = _as_stored(text)
        folded = (self._keys if self.kind.by else self._source_ids + self._outcome).decode().casefold().encode()
        if not all(map(folded.__contains__, parts)):
            return []
        keys = map(bytes, _EACH.decode(folded)) if self.kind.by else [folded] * len(self.ids)
        return [n for n, key in enumerate(keys) if parts[0] in key and self.ids[n] is not None]

    def bare(self) -> Intent:
        """Enough of the intent to tell each record's key."""
        keys, nothing = jsontext.loads(self._keys), [()] * len(self.ids)
        rows = [""] * len(keys), keys, self.ids, nothing, nothing, jsontext.loads(self._source_ids)
        return Intent(self.kind.action, "", "", True, 0, [], self.kind.by, [], *rows, [])


class JournalShelf(Journal):
    _SETTLED = "fw_journal JOIN fw_outcome ON entry = fw_journal.number"

    def written(self, run: int) -> int:
        return int(self._database.one(f"SELECT sum(written) FROM {self._SETTLED} WHERE run = ?", run) or 0)

    def can_undo(self, run: int) -> bool:
        select = """SELECT 1 FROM fw_journal LEFT JOIN fw_outcome ON entry = number
            WHERE run = ? AND (written IS NULL OR written > 0) LIMIT 1"""
        return bool(self._database.one(select, run))

    def headings(self, run: int) -> Iterator[Heading]:
        return self._headings("run = ? ORDER BY fw_journal.number", run)

    def newest_headings(self) -> Iterator[Heading]:
        mine = "run IN (SELECT number FROM fw_run WHERE scope = ?)"
        return self._headings(f"{mine} ORDER BY fw_journal.number DESC", self._scope)

    def entry(self, number: int) -> Entry:
        return self._entry(number)

    def _headings(self, condition: str, *values: Any) -> Iterator[Heading]:
        numbers = [
            number for (number,) in self._database.run(f"SELECT number FROM fw_journal WHERE {condition}", *values)
        ]
        select = f"SELECT number, run, resource, intent, data FROM {self._SETTLED} WHERE written > 0 AND number IN"
        for start in range(0, len(numbers), 100):
            part = numbers[start : start + 100]
            stored = {row[0]: row for row in self._database.run_in(select, among=part)}
            for number, run, resource, intent, outcome in filter(None, map(stored.get, part)):
                yield Heading(number, run, resource, self._vault.opened(intent), self._vault.opened(outcome))


class BatchShelf(Batches):
    def latest(self, limit: int) -> list[dict[str, Any]]:
        select = "SELECT id, created, data FROM fw_batch WHERE scope = ? ORDER BY created DESC, id DESC LIMIT ?"
        found = self._database.run(select, self._scope, limit)
        return [
            {"name": name, "created": created, "rows": self._vault.unpack(data)["rows"]}
            for name, created, data in found
        ]
