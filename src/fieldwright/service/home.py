"""The served folder's own store: its workers, its webhook deliveries, and the pipelines as the server has them."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from fieldwright.pipeline.definition import Definition
from fieldwright.pipeline.environment import process_environment
from fieldwright.pipeline.loading import load_definition
from fieldwright.records.errors import Abort, SetupError, StoreDown
from fieldwright.service import logs
from fieldwright.store.spaces import Address, Values
from fieldwright.store.store import Store

Texts = Mapping[str, str]


class Home:
    """Safe from any thread. A connection that has failed is opened again on the next use."""

    def __init__(self, folder: Path, worker: str) -> None:
        self.folder, self.worker, self.environ = folder, worker, process_environment(folder)
        self._store: Store | None = None
        self._lock = threading.Lock()
        self._loaded: dict[tuple[str, str | None], tuple[object, Definition]] = {}

    def open(self, folder: Path | None = None) -> Store:
        """A connection of one's own; to the store of the pipelines in `folder`, if that is given."""
        environ = process_environment(folder) if folder else self.environ
        return Store(folder or self.folder, "", logs.secrets, environ, worker=self.worker)

    @contextmanager
    def store(self) -> Iterator[Store]:
        with self._lock:
            store = self._store = self._store or self.open()
        try:
            yield store
        except StoreDown:
            if self._store is store:
                self.close()
            raise

    def close(self) -> None:
        store, self._store = self._store, None
        with suppress(Abort):
            if store:
                store.close()

    @contextmanager
    def _published(self) -> Iterator[Values]:
        with self.store() as store:
            yield store.space(Values, Address(name="served"))

    def publish(self, file: str, texts: Texts) -> None:
        """Runs that begin from now on use these, on every worker."""
        with self._published() as published:
            if published.get(file) != texts:
                published.put_many({file: texts})

    def texts(self, file: str) -> Texts | None:
        with self._published() as published:
            found: Texts | None = published.get(file)
        return found

    def fitting(self, definition: Definition) -> Definition:
        """Raises `SetupError` for a pipeline of which each machine would have a store, or a key, of its own."""
        for name in ("FIELDWRIGHT_STORE", "FIELDWRIGHT_KEY") if self.environ.get("FIELDWRIGHT_STORE") else ():
            if self.environ.get(name) and not definition.environ.get(name):
                remedy = "Set it in the .env beside this file too, or in the environment of every process."
                message = f"{name} is set for the served folder, but not for this file"
                raise SetupError.at(definition.where, message, remedy)
        return definition

    def load(self, file: str, env: str | None, texts: Texts | None = None) -> Definition:
        """The pipeline with these texts, else as it was last published. Raises `SetupError`."""
        path, texts = self.folder / file, texts or self.texts(file)
        version = texts, stamp(path.parent / ".env")
        known = self._loaded.get((file, env))
        if texts is None or known is None or known[0] != version:
            known = self._loaded[file, env] = version, self.fitting(load_definition(path, env, texts=texts))
            for secret in known[1].secrets.known():
                logs.secrets.add(secret)
        # Each run adds the tokens and cookies that it obtains, and whatever is stored is searched for all of them.
        return replace(known[1], secrets=known[1].secrets.copy())


def stamp(path: Path) -> tuple[int, int, int] | None:
    """Differs once the file has changed."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
