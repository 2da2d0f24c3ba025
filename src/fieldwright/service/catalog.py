"""The pipeline files in the served folder, read again as they change."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from fieldwright.pipeline.definition import MAIN, Definition
from fieldwright.pipeline.environment import read_text
from fieldwright.pipeline.loading import read_definition
from fieldwright.pipeline.triggers import WebhookTrigger
from fieldwright.records import yamltext
from fieldwright.records.errors import FieldwrightError, SetupError
from fieldwright.records.where import Finding
from fieldwright.service.claims import Claim, holders_of
from fieldwright.service.home import Home, stamp
from fieldwright.service.logs import log, log_fault, secrets
from fieldwright.store.spaces import Address, Values

DEEPEST = 2  # levels of folders below the served one
_PIPELINE = re.compile(rb'(^|\xbf)(steps|flows|connectors|triggers) *:|"(steps|flows)" *:', re.MULTILINE)
_NOT_OURS = ("node_modules", "venv", "__pycache__")
_CLAIMS = Address(name="claims")


@dataclass(frozen=True)
class Entry:
    file: str  # within the folder
    name: str
    definition: Definition | None  # None if the file has mistakes
    findings: list[Finding]
    served: Definition | None = None  # what runs: the file as it is, or as it last was without mistakes
    env: str | None = None


@dataclass(frozen=True)
class Hook:
    entry: Entry
    definition: Definition
    trigger: WebhookTrigger


@dataclass
class _Known:
    entry: Entry | None  # None for a YAML file that is no pipeline
    stamps: dict[Path, object] = field(default_factory=dict)


class Catalog:
    """Safe from any thread."""

    def __init__(self, home: Home, env: str | None, on_change: Callable[[list[Claim]], None]) -> None:
        """`on_change` gets the triggers that are in force."""
        self.folder, self._home, self._env, self._on_change = home.folder, home, env, on_change
        self.hooks: dict[str, Hook] = {}
        self.holders: dict[str, str] = {}  # for each path its file, also where that cannot be loaded just now
        self._known: dict[str, _Known] = {}
        self._entries: list[Entry] = []
        self._granted: list[Claim] = []
        self._lock, self._told = threading.Lock(), False

    def entries(self) -> list[Entry]:
        return self._entries

    def path(self, file: str) -> Path:
        path = (self.folder / file.replace("\0", "")).resolve()
        if not path.is_relative_to(self.folder) or any(part[0] == "." for part in path.relative_to(self.folder).parts):
            raise FieldwrightError(f"{file} is outside the served folder, or hidden")
        return path

    def refresh(self) -> None:
        with self._lock:
            files = {file: self._current(file) for file in _yaml_files(self.folder)}
            if self._told and files == self._known:
                return
            self._known, self._told = files, False
            self._index([known.entry for known in files.values() if known.entry])
            self._on_change(self._granted)
            self._told = True

    def _current(self, file: str) -> _Known:
        known, path = self._known.get(file), self.folder / file
        if known and all(stamp(watched) == was for watched, was in known.stamps.items()):
            return known
        stamps: dict[Path, object] = {watched: stamp(watched) for watched in (path, path.parent / ".env")}
        # A file that an editor has emptied, to write it anew, is still a pipeline.
        if not (known and known.entry) and not _is_pipeline(path):
            return _Known(None, stamps)
        if file != (spelled := file.encode(errors="replace").decode()):
            log("error", f"{spelled} is not served, as its name is not UTF-8. Rename it.", file=spelled)
            return _Known(None, stamps)
        before, (entry, beside) = known.entry if known else None, self._read(file)
        goes_on = "; its last sound version goes on running" if entry.served else ""
        if before and before.served and not entry.served:  # no version loads with this .env
            entry = replace(entry, name=before.name, served=before.served)
            goes_on = "; its webhooks are still stored, and its runs wait"
        if not entry.findings:
            log("info", f"{file} is {'reloaded' if known else 'loaded'}", file=file, pipeline=entry.name)
        elif before is None or before.findings != entry.findings:
            log("error", f"{file} has mistakes{goes_on}", file=file, findings=list(map(str, entry.findings)))
        return _Known(entry, {**{watched: stamp(watched) for watched in beside}, **stamps})

    def _read(self, file: str) -> tuple[Entry, list[Path]]:
        """Also gives the files that it names. One that is missing may be any in its folder."""
        path = self.folder / file
        env = self._env if self._env and _has_environments(path) else None
        try:
            definition, findings = read_definition(path, env)
            definition = definition if findings or not definition else self._home.fitting(definition)
        except SetupError as error:
            definition, findings = None, error.findings
        except Exception as error:  # as from another package's step; the other files must go on
            log_fault(f"{file} could not be read", file=file)
            definition, findings = None, [Finding(str(path), secrets.mask(f"it could not be read: {error!r}"))]
        beside = [path.parent / name for name in (definition.texts if definition else ()) if name != MAIN]
        if definition and not findings:
            for secret in definition.secrets.known():
                secrets.add(secret)
            self._home.publish(file, definition.texts)
            return Entry(file, definition.name, definition, [], definition, env), beside
        served = None
        with suppress(SetupError):
            served = self._home.load(file, env) if self._home.texts(file) else None
        name = served.name if served else definition.name if definition else path.stem
        return Entry(file, name, None, findings, served, env), [*beside, path.parent]

    def _index(self, entries: list[Entry]) -> None:
        by_file = {entry.file: entry for entry in entries}
        claims = [Claim(e.file, e.served, n) for e in entries if e.served for n in range(len(e.served.triggers))]
        with self._home.store() as store:
            kept = store.space(Values, _CLAIMS)
            before = kept.get("holders") or {}
            holders = holders_of(claims, before, {entry.file for entry in entries if not entry.served})
            if holders != before:
                kept.put_many({"holders": holders})
        granted = [claim for claim in claims if holders[claim.subject] == claim.file]
        for claim in (claim for claim in claims if holders[claim.subject] != claim.file):
            entry, clash = by_file[claim.file], claim.refusal(holders[claim.subject])
            by_file[claim.file] = replace(entry, findings=[*entry.findings, clash])
            if not any(clash in told.findings for told in self._entries):
                log("error", f"{claim.file} has mistakes", file=claim.file, findings=[str(clash)])
        self.hooks = {
            claim.subject: Hook(by_file[claim.file], claim.definition, claim.trigger)
            for claim in granted
            if isinstance(claim.trigger, WebhookTrigger)
        }
        self.holders, self._granted, self._entries = holders, granted, list(by_file.values())


def _has_environments(path: Path) -> bool:
    """One that has none is served as it is, whatever --env says."""
    with suppress(SetupError):
        data, _ = yamltext.load(read_text(path, path.name), path.name)
        return isinstance(data, dict) and bool(data.get("environments"))
    return True


def pipeline_files(folder: Path) -> list[str]:
    return [file for file in _yaml_files(folder) if _is_pipeline(folder / file)]


def _yaml_files(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        within = Path(parent).relative_to(folder)
        deeper = len(within.parts) < DEEPEST
        folders[:] = sorted(name for name in folders if deeper and name[0] != "." and name not in _NOT_OURS)
        found = (name for name in sorted(names) if name.lower().endswith((".yaml", ".yml")) and name[0] != ".")
        yield from ((within / name).as_posix() for name in found)


def _is_pipeline(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return bool(_PIPELINE.search(file.read(1 << 20)))
    except OSError:
        return False
