"""The changes of a plan or a past run, filtered and paged without reading those that are not shown."""

from __future__ import annotations

import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from fieldwright.api.paging import Page
from fieldwright.engine.exports import key_text
from fieldwright.records.secrets import Secrets
from fieldwright.records.spool import Spool
from fieldwright.records.values import Record
from fieldwright.store.browsing import Heading, JournalShelf
from fieldwright.store.journal import Intent
from fieldwright.sync.changes import changes

_SPOOLED = 200  # changes that are read back together


@dataclass
class Block:
    """Changes of one kind to the same fields."""

    resource: str
    action: str
    fields: Sequence[str]
    size: int

    def find(self, text: str) -> list[int]:
        """The places of those whose key holds `text`, which is casefolded."""
        raise NotImplementedError

    def load(self, places: Sequence[int]) -> list[Record]:
        raise NotImplementedError


class Journalled(Block):
    def __init__(self, journal: JournalShelf, heading: Heading, secrets: Secrets) -> None:
        self._journal, self._heading, self._secrets = journal, heading, secrets
        self._written = [n for n, id_ in enumerate(heading.ids) if id_ is not None]
        super().__init__(heading.resource, heading.kind.action, heading.kind.fields, len(self._written))

    def keys(self, text: str) -> Iterator[tuple[int, Record]]:
        """The place and key of each change whose key may hold `text`."""
        if found := self._heading.candidates(text):
            for n, change in zip(found, self._changes(self._heading.bare(), found), strict=True):
                yield bisect_left(self._written, n), change["key"]

    def find(self, text: str) -> list[int]:
        return [place for place, key in self.keys(text) if text in key_text(key).casefold()]

    def load(self, places: Sequence[int]) -> list[Record]:
        entry = self._journal.entry(self._heading.number)
        found = self._changes(entry.intent, [self._written[place] for place in places])
        return [self._secrets.masked(change) | {"destination": entry.destination} for change in found]

    def _changes(self, intent: Intent, chosen: list[int]) -> Iterator[Record]:
        ids: list[object] = [None] * len(self._heading.ids)
        for n in chosen:
            ids[n] = self._heading.ids[n]
        return changes(self.resource, intent, ids)


class Planned:
    """Keeps a plan's changes on disk as they come. Safe from any thread."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._spool: Spool[list[Record]] = Spool()
        self._lock = threading.Lock()

    def add(self, found: list[Record]) -> None:
        for _, group in groupby(found, lambda change: (change["resource"], change["action"], *change["fields"])):
            alike = list(group)
            for start in range(0, len(alike), _SPOOLED):
                with self._lock:
                    self._spool.add(part := alike[start : start + _SPOOLED])
                    self.blocks.append(_Spooled(self, len(self.blocks), part))

    def read(self, number: int) -> list[Record]:
        with self._lock:
            return self._spool[number]

    def close(self) -> None:
        self._spool.close()


class _Spooled(Block):
    def __init__(self, planned: Planned, number: int, part: list[Record]) -> None:
        super().__init__(part[0]["resource"], part[0]["action"], tuple(part[0]["fields"]), len(part))
        self._planned, self._number = planned, number
        self._keys = [key_text(change["key"]).casefold() for change in part]

    def find(self, text: str) -> list[int]:
        return [n for n, key in enumerate(self._keys) if text in key]

    def load(self, places: Sequence[int]) -> list[Record]:
        part = self._planned.read(self._number)
        return [part[place] for place in places]


@dataclass(frozen=True)
class Filter:
    """What is empty lets everything through."""

    action: str = ""
    resource: str = ""
    field: str = ""
    key: str = ""  # a part of it, in any case

    def places(self, block: Block) -> Sequence[int]:
        if self.action not in ("", block.action) or self.resource not in ("", block.resource):
            return ()
        if self.field and self.field not in block.fields:
            return ()
        return block.find(text) if (text := self.key.strip().casefold()) else range(block.size)


class Changes:
    """`actions`, `resources` and `fields` count the changes that each would let through."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._blocks = list(blocks)
        self.actions: Counter[str] = Counter()
        self.resources: Counter[str] = Counter()
        self.fields: Counter[str] = Counter()
        for block in self._blocks:
            self.actions[block.action] += block.size
            self.resources[block.resource] += block.size
            for name in block.fields:
                self.fields[name] += block.size

    def __len__(self) -> int:
        return self.actions.total()

    def __iter__(self) -> Iterator[list[Record]]:
        return (block.load(range(block.size)) for block in self._blocks)

    def page(self, number: int, chosen: Filter) -> Page[Record]:
        matches = [(block, places) for block in self._blocks if (places := chosen.places(block))]

        def fetch(start: int, size: int) -> list[Record]:
            found: list[Record] = []
            for block, places in matches:
                if wanted := places[start : start + size - len(found)]:
                    found += block.load(wanted)
                start = max(0, start - len(places))
            return found

        return Page(sum(len(places) for _, places in matches), number, fetch)
