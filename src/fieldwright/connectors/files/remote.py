"""A folder on a server, through fsspec. Files are fetched whole before they are read."""

from __future__ import annotations

import errno
import os
import posixpath
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

from fieldwright.connectors.files.folder import DRAFT, Draft, Entry
from fieldwright.connectors.files.settings import FileSettings
from fieldwright.ports import Host
from fieldwright.records.errors import Abort
from fieldwright.records.extras import needs_extra

ABANDONED = 24 * 3600  # seconds after which an upload that was never published is a killed run's


class RemoteFolder:
    """What SFTP and S3 share. It connects on first use, and again if the server has hung up since."""

    extra: str

    def __init__(self, config: FileSettings, host: Host) -> None:
        self.config, self.host = config, host
        self.url = urlsplit(config.url or "")
        self.server = f"{self.url.scheme}://{self.url.netloc.rpartition('@')[2]}"
        self.username = config.username or unquote(self.url.username or "") or None
        self.password = config.password.get_secret_value() if config.password else unquote(self.url.password or "")
        host.secrets.add(self.password)
        self.root = posixpath.join(unquote(self.url.path), config.path)

    def connect(self) -> Any:
        """The fsspec file system."""
        raise NotImplementedError

    def full(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.root, name))

    def upload(self, file: BinaryIO, name: str, like: str) -> None:
        """Stores `file` as `name`, with the permissions of the file `like`."""
        raise NotImplementedError

    def rename(self, name: str, to: str, *, replace: bool) -> None:
        raise NotImplementedError

    @cached_property
    def _connection(self) -> Any:
        with needs_extra(self.extra, f"{self.url.scheme}://"):
            return self.connect()

    @contextmanager
    def calling(self) -> Iterator[Any]:
        """Each library has errors of its own; they all leave as `OSError`."""
        try:
            yield self._connection
        except (OSError, Abort):
            raise
        except Exception as error:
            raise OSError(str(error) or "the connection broke") from error

    def shown(self, name: str) -> str:
        return f"{self.server}/{posixpath.normpath(posixpath.join(self.root, name)).lstrip('/')}"

    def exists(self) -> bool:
        return self.entry("") is not None

    def names(self, inner: str) -> dict[str, Entry]:
        with self.calling() as files, suppress(FileNotFoundError):
            listed = {posixpath.basename(facts["name"]): facts for facts in files.ls(self.full(inner), detail=True)}
            return {
                name: entry
                for name, facts in listed.items()
                if name and (entry := self.entry(posixpath.join(inner, name)) if _is_link(facts) else _entry(facts))
            }
        return {}

    def entry(self, name: str) -> Entry | None:
        with self.calling() as files, suppress(FileNotFoundError):
            return _entry(files.info(self.full(name)))
        return None

    @contextmanager
    def fetched(self, name: str) -> Iterator[Path]:
        copy = self.host.scratch() / f"fetched-{os.urandom(6).hex()}"
        try:
            before = self.entry(name)
            with self.calling() as files:
                files.get_file(self.full(name), str(copy))
            if self.entry(name) != before:
                remedy = "Set `min_age` on the read step, so that a file waits until its upload has ended."
                raise Abort(f"{self.shown(name)} changed while it was fetched", remedy)
            yield copy
        finally:
            copy.unlink(missing_ok=True)

    def now(self) -> float:
        return time.time()

    def move(self, name: str, to: str) -> None:
        if self.entry(to):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        self.rename(name, to, replace=False)

    def remove(self, name: str) -> None:
        with self.calling() as files:
            files.rm_file(self.full(name))

    def draft(self, name: str) -> Draft:
        return _RemoteDraft(self, name)

    def turn(self, name: str) -> AbstractContextManager[None]:
        return nullcontext()

    def close(self) -> None:
        vars(self).pop("_connection", None)


def _is_link(facts: dict[str, Any]) -> bool:
    return bool(facts["type"] == "link")


def _entry(facts: dict[str, Any]) -> Entry:
    stamp = facts.get("mtime") or facts.get("LastModified")
    return Entry(facts["type"] == "directory", stamp.timestamp() if stamp else 0, facts["size"], facts.get("ETag"))


class _RemoteDraft:
    def __init__(self, folder: RemoteFolder, name: str) -> None:
        inner, base = posixpath.split(name)
        for left, entry in folder.names(inner).items():  # also proves the login before any record is taken
            if left.endswith(DRAFT) and entry.modified < time.time() - ABANDONED:
                with suppress(OSError):
                    folder.remove(posixpath.join(inner, left))
        self._folder, self._target = folder, name
        self._name = posixpath.join(inner, f".{base[:50]}.{os.urandom(6).hex()}{DRAFT}")
        self._uploaded = False
        self.file: BinaryIO = tempfile.TemporaryFile(prefix="fieldwright-")  # noqa: SIM115

    def secure(self) -> None:
        self.file.seek(0)
        self._uploaded = True
        self._folder.upload(self.file, self._name, self._target)

    def publish(self) -> None:
        self._folder.rename(self._name, self._target, replace=True)
        self._uploaded = False

    def discard(self) -> None:
        with suppress(OSError):
            self.file.close()
        if self._uploaded:
            with suppress(OSError, Abort):
                self._folder.remove(self._name)
