"""What all file connectors do alike: finding files, `limit` and `fields`, output names, and dropped files."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar
from urllib.parse import urlsplit

from fieldwright.connectors.files.cuts import cuts_in
from fieldwright.connectors.files.folder import Entry, Folder, LocalFolder, aborting
from fieldwright.connectors.files.matching import matching, no_such_file, unfinished
from fieldwright.connectors.files.settings import FileSettings
from fieldwright.connectors.files.sink import FileSink, Target
from fieldwright.ports import Connector, Cut, ReadRequest, Sink
from fieldwright.records import paths
from fieldwright.records.batch import CHUNK, Batch, line_in
from fieldwright.records.errors import Abort
from fieldwright.records.names import match_name, suggest
from fieldwright.records.paths import Needs
from fieldwright.records.values import Record

F = TypeVar("F", bound=FileSettings)


@dataclass(frozen=True)
class Reading:
    """One file that is being read."""

    path: Path
    name: str
    needs: Needs = paths.EVERYTHING
    log: Callable[[str, str], None] = lambda level, message: None
    rows_at_once: int = CHUNK
    start: Cut | None = None


class FileConnector(Connector[F]):
    extensions: ClassVar[tuple[str, ...]]  # the first is given to new files
    default_mode: Literal["replace", "append"] = "replace"

    def batches(self, file: Reading, config: F) -> Iterator[Batch]:
        """`config` has the read step's own settings laid over it."""
        raise NotImplementedError

    def sink_for(self, target: Target) -> FileSink[Any]:
        raise NotImplementedError

    @cached_property
    def folder(self) -> Folder:
        if not self.config.url:
            return LocalFolder(self.host.folder, self.config.path)
        from fieldwright.connectors.files.s3 import S3Folder
        from fieldwright.connectors.files.sftp import SftpFolder

        return (S3Folder if self.config.url.startswith("s3:") else SftpFolder)(self.config, self.host)

    @cached_property
    def _as_read(self) -> dict[str, Entry]:
        return {}

    @property
    def identity(self) -> str:
        if not self.config.url:
            return f"file:{posixpath.normpath(self.config.path)}"
        url = urlsplit(self.config.url)
        place = posixpath.normpath(posixpath.join(url.path or "/", self.config.path))
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{place}"

    def close(self) -> None:
        if "folder" in vars(self):
            self.folder.close()
            del self.folder

    def read(self, request: ReadRequest) -> Iterator[Batch]:
        if request.order:
            raise Abort("files are read in their own order, so `order` cannot apply", "Remove it from the read step.")
        needs = request.needs
        if request.fields:
            wanted = frozenset(map(paths.split, request.fields))
            needs = Needs(wanted, wanted)
        own = {name: str(value) for name, value in request.filters.items() if value is not None}
        config = self.config.model_copy(update=own)
        with aborting(f"look for {self.folder.shown(request.resource)}"):
            files = matching(self.folder, request.resource, self.extensions)
            if not files:
                raise no_such_file(self.folder, request.resource, self.extensions)
        left = request.limit
        for name, entry in files.items():
            if left == 0:
                return
            with aborting(f"read {self.folder.shown(name)}"), self.folder.fetched(name) as path:
                self._as_read[name] = self.folder.entry(name) or entry
                for batch in self.batches(
                    Reading(path, name, needs, self.host.log, request.rows_at_once, request.start), config
                ):
                    if left is not None:
                        batch = _first(batch, left)
                        left -= len(batch) + len(batch.unreadable)
                    yield _only(batch, request.fields) if request.fields else batch
                    if left == 0:
                        return

    def cuts_of_lines(self, resource: str, parts: int, encoding: str) -> list[Cut]:
        """For `Divisible`: only one local UTF-8 file is cut."""
        if self.config.url or encoding.lower().replace("_", "-") not in ("utf-8", "utf-8-sig"):
            return []
        with aborting(f"read {self.folder.shown(resource)}"):
            files = list(matching(self.folder, resource, self.extensions))
            if len(files) != 1:
                return []
            with self.folder.fetched(files[0]) as path:
                return cuts_in(path, parts)

    def sink(self, resource: str, mode: Literal["replace", "append"]) -> Sink:
        return self.sink_for(self._target(resource, mode))

    def rehearsal(self, resource: str, mode: Literal["replace", "append"]) -> Callable[[list[Record]], object]:
        return self.sink_for(self._target(resource, mode)._replace(rehearsed=True)).rehearse

    def _target(self, resource: str, mode: Literal["replace", "append"]) -> Target:
        name = resource
        extension = posixpath.splitext(resource)[1]
        # `out.dat` has an extension of the user's choice; `prices.2026` has none.
        if extension.lower() not in self.extensions and not (extension[1:].isalpha() and len(extension) <= 4):
            name += self.extensions[0]
        if "*" in name or "?" in name:
            raise Abort(f"cannot write to the glob {resource!r}", "Name one file.")
        pipeline = self.host.folder / Path(self.where.file).name
        if isinstance(self.folder, LocalFolder) and self.folder.is_same(name, pipeline):
            raise Abort(f"{self.folder.shown(name)} is the pipeline file itself", "Write to another name or folder.")
        return Target(self.folder, name, mode == "append")

    def waiting(self, resource: str, min_age: float) -> list[str]:
        with aborting(f"look for {self.folder.shown(resource)}"):
            if not self.folder.exists():  # a mistyped folder must not pass for an empty one, night after night
                raise Abort(f"there is no folder {self.folder.shown('')}", "Create it, or correct `path` or `url`.")
            # The clock comes first: a file that grows while the folder is listed must not look older for it.
            now = self.folder.now() if min_age > 0 else float("inf")
            files = matching(self.folder, resource, self.extensions)
        ready = [name for name, entry in files.items() if now - entry.modified >= min_age and not unfinished(name)]
        return sorted(ready, key=lambda name: files[name].modified)

    def version(self, file: str) -> str:
        with aborting(f"look for {self.folder.shown(file)}"):
            return repr(self._as_read.get(file) or self.folder.entry(file))

    def archive(self, file: str, folder: str) -> None:
        with aborting(f"move {self.folder.shown(file)} to {self.folder.shown(folder)}"):
            entry = self.folder.entry(file)
            if entry != self._as_read.get(file, entry):
                self.host.log("warning", f"{file} is not archived, as it has changed since it was read")
                return
            stem, extension = posixpath.splitext(posixpath.join(folder, posixpath.basename(file)))
            names = (f"{stem}-{n}{extension}" if n > 1 else stem + extension for n in count(1))
            self.folder.move(file, next(name for name in names if self.folder.entry(name) is None))


def _first(batch: Batch, most: int) -> Batch:
    """Rows that cannot be read count too."""
    if len(batch) + len(batch.unreadable) <= most:
        return batch
    bad = [line_in(position) for position, _, _ in batch.unreadable]
    order = sorted([(int(place), False) for place in batch.origin.places] + [(place, True) for place in bad])
    failed = sum(is_bad for _, is_bad in order[:most])
    return replace(batch.take(range(most - failed)), unreadable=batch.unreadable[:failed])


def _only(batch: Batch, fields: Sequence[str]) -> Batch:
    rows: list[Any]
    if batch.columns is None:
        wanted = [paths.split(field) for field in fields]
        starts = ([start[0] for path in wanted if (start := paths.head(row, path))] for row in batch.rows)
        rows = [{name: row[name] for name in names} for row, names in zip(batch.rows, starts, strict=True)]
    else:
        picks = []
        for field in fields:
            if (column := match_name(field, batch.columns)) is None:
                raise Abort(f"{batch.origin.source} has no column {field!r}", suggest(field, batch.columns))
            picks.append(batch.columns.index(column))
        rows = [[row[i] for i in picks] for row in batch.rows]
    columns = None if batch.columns is None else fields
    source, places = batch.origin.source, batch.origin.places[: len(rows)]
    return Batch.read(
        source, places, rows, columns, padded=batch.padded, marked=batch.marked, unreadable=batch.unreadable
    )
