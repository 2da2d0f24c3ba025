"""What was last sent for each key, so that neither the same row nor an older one is sent after it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from fieldwright.connectors.http.call import Call
from fieldwright.records import paths
from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError, SkipRecord
from fieldwright.records.values import ABSENT, Record, as_text, is_blank, without_bookkeeping
from fieldwright.steps.context import StepContext
from fieldwright.steps.http.builder import Builder
from fieldwright.steps.http.config import SendIfChanged
from fieldwright.steps.http.digests import digest, fingerprint
from fieldwright.steps.http.job import Job


class Changes:
    """The key is that of `send_if_changed`. A PUT without it has its address as key, and is never unchanged.

    A key's entry has the `mark` of its last success, and the `run` that read that row `at` which position.
    It also lists its rows that `failed`, and those that a later row has `overtaken`.
    """

    def __init__(self, settings: SendIfChanged | None, system: str, builder: Builder, run: StepContext) -> None:
        self._settings, self._system, self._builder, self._run = settings, system, builder, run
        self._state, self._retrying = run.state, run.retrying
        self._known: dict[str, Record] = {}
        self._unsaved: dict[str, Record] = {}
        self._failed_here: set[str] = set()
        self._slots: list[str] = []  # of the rows being sent

    def check_key(self, record: Record) -> None:
        for name, value in self._values(record, self._settings.key if self._settings else []).items():
            if is_blank(value):
                raise RecordError(f"the key field {name!r} is empty", "Correct the row.", field=name, final=True)

    def slots(self, batch: Batch) -> list[str]:
        return [self._slot(record, index) for _, record, index in batch.numbered()]

    def runs(self, batch: Batch) -> Iterator[Batch]:
        """Cuts the batch before each repeated key, whose turn depends on how the earlier request ends."""
        slots = self.slots(batch)
        start, met = 0, set[str | None]()
        for i, slot in enumerate([*slots, None]):
            if slot is None or slot in met:
                self._slots = slots[start:i]
                self._known = self._state.get_many(self._slots)
                yield batch.take(range(start, i))
                start, met = i, set()
            met.add(slot)

    def check(self, position: str, job: Job, call: Call) -> None:
        """Sets the job's `mark` and `unchanged`. Skips an old row that would undo a newer one."""
        fields = self._settings.fields if self._settings else None
        entry = self._known.get(self._slots[job.i], {})
        compared = None if fields is None else without_bookkeeping(self._values(job.record, fields))
        job.mark = fingerprint(call) if compared is None else digest(compared)
        row = self._row(position, job, entry)
        overtaken = row in entry.get("overtaken", ()) and (
            self._retrying or self._run.repeating or row in self._failed_here
        )
        if overtaken or (self._run.session.late and self._is_older(position, entry)):
            raise SkipRecord(f"a later row with this {'key' if self._settings else 'address'} has been sent")
        job.unchanged = self._settings is not None and entry.get("mark") == job.mark
        if job.unchanged:
            self.remember(position, job)

    def remember(self, position: str, job: Job) -> None:
        slot = self._slots[job.i]
        entry = self._known.get(slot, {})
        row = self._row(position, job, entry)
        failed, overtaken = entry.get("failed", []), entry.get("overtaken", [])
        others = [one for one in failed if one != row]
        if job.error is None or isinstance(job.error, SkipRecord):
            # A live row is newer than all that failed; a replayed one only than those that failed before it.
            older = failed[: failed.index(row) if row in failed else 0] if self._retrying else failed
            mark, failed, overtaken = job.mark, [one for one in others if one not in older], overtaken + older
            entry = {"run": self._run.session.born, "at": position}
        else:
            # After a failure that may have stored something, even the old value must be sent again.
            mark = None if job.left else entry.get("mark")
            failed = failed if self._retrying and row in failed else [*others, row]
            overtaken = [one for one in overtaken if one != row]
            self._failed_here.add(row)
        entry = entry | {"mark": mark, "failed": failed, "overtaken": list(dict.fromkeys(overtaken))}
        self._unsaved[slot] = {name: value for name, value in entry.items() if value}

    def save(self, at_least: int = 1) -> None:
        if len(self._unsaved) >= at_least:
            self._state.put_many(self._unsaved)
            self._unsaved = {}

    def _is_older(self, position: str, entry: Record) -> bool:
        """Also of a row that failed in an earlier step, and so is not among the `failed`."""
        if entry.get("run") != self._run.session.born:
            return bool(entry.get("run", 0) > self._run.session.born)
        (source, _, line), (sent_source, _, sent_line) = position.rpartition(":"), entry["at"].rpartition(":")
        return source == sent_source and line.isdecimal() and sent_line.isdecimal() and int(line) < int(sent_line)

    def _row(self, position: str, job: Job, entry: Record) -> str:
        """Runs share positions, and a mended mapping changes the mark, so a replayed row goes by the best match."""
        row, known = f"{position} {job.mark}", [*entry.get("overtaken", ()), *entry.get("failed", ())]
        if self._retrying and row not in known:
            return next((one for one in reversed(known) if one.rpartition(" ")[0] == position), row)
        return row

    def _slot(self, record: Record, index: int) -> str:
        key: object = None
        if self._settings:
            key = [as_text(paths.get(record, paths.split(name))) for name in self._settings.key]
        else:
            with suppress(Exception):  # building the request fails in the same way, and says so
                key = self._builder.target(record, index)
        return f"sent:{digest([self._system, key])}"

    @staticmethod
    def _values(record: Record, names: list[str]) -> Record:
        values = {name: paths.get(record, paths.split(name)) for name in names}
        for name, value in values.items():
            if value is ABSENT:
                raise paths.missing(record, paths.split(name), "Check send_if_changed.")
        return values
