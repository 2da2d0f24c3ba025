"""A worker's heartbeat, and its watch over the others."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from fieldwright.records.errors import Abort
from fieldwright.service.home import Home
from fieldwright.service.logs import log, log_fault
from fieldwright.store.crew import Crew, Member
from fieldwright.store.store import Store

BEAT = 1
DEAD = 3  # seconds of silence from a worker whose lock is free: its process has ended
FROZEN = 20  # and from one that still holds it: it hangs, or its machine is cut off


class Watch(threading.Thread):
    """`recover` gives a dead worker's orders to the others. `given_up` is called if that has been done to this one."""

    def __init__(self, home: Home, role: str, recover: Callable[[str], int], given_up: Callable[[], None]) -> None:
        super().__init__(name="watch", daemon=True)
        self._home, self._id, self._role = home, home.worker, role
        self._recover, self._given_up = recover, given_up
        self._stopped, self._held = threading.Event(), ExitStack()
        self._store: Store | None = None
        self._since = 0.0  # when this connection was made
        self.members: list[Member] = []
        self.heard = time.monotonic()  # when the store last took a heartbeat

    def _connected(self) -> Store:
        if self._store is None:
            store = self._home.open()
            self._held.callback(store.close)
            self._held.enter_context(store.database.exclusive(self._id))
            self._store, self._since = store, time.monotonic()
        return self._store

    def _disconnect(self) -> None:
        self._store = None
        with suppress(Abort):
            self._held.close()

    def join_crew(self, files: list[str], env: str | None) -> None:
        """Raises `Abort` if the others could not share their work with this one."""
        store = self._connected()
        crew = Crew(store.database)
        try:
            for member in (member for member in crew.members() if member.silent < DEAD):
                _check_fit(member, store, files)
                if self._role == member.about["role"] == "server":
                    _check_environment(member, store, env)
        except Abort:
            self._disconnect()
            raise
        about = {"role": self._role, "files": files, "proof": store.vault.sealed(b"key", always=True).decode()}
        crew.join(self._id, about | {"env": env})

    def leave(self) -> None:
        """What this worker has left open goes to the others at once."""
        self._stopped.set()
        if self.is_alive():
            self.join()
        with suppress(Abort):
            Crew(self._connected().database).give_up(self._id, -BEAT)
        self._disconnect()

    def is_member(self) -> bool:
        with self._home.store() as store:
            return Crew(store.database).beat(self._id)

    def run(self) -> None:
        while not self._stopped.is_set():
            try:
                store = self._connected()
                if not Crew(store.database).beat(self._id):
                    return self._given_up()
                if time.monotonic() > self.heard + 2 * DEAD:  # whatever kept this one away may have kept the others
                    self._since = time.monotonic()
                self.heard = time.monotonic()
                self._look(store, Crew(store.database))
            except Abort as error:
                if self._store:
                    log("error", str(error))
                self._disconnect()
            except Exception:
                log_fault("the workers could not be checked")
            self._stopped.wait(BEAT)

    def _look(self, store: Store, crew: Crew) -> None:
        self.members = crew.members()
        for member in self.members:
            silent = min(member.silent, time.monotonic() - self._since)
            if member.id != self._id and silent > DEAD:
                with store.database.exclusive(member.id) as is_free:
                    crew.give_up(member.id, DEAD) if is_free or silent > FROZEN else None
        for member in crew.members(gone=True):
            store.database.evict(member.id)
            if orders := self._recover(member.id):
                log("warning", f"the worker {member.id} is gone; its work is back in the queue", orders=orders)
            if member.silent > FROZEN + DEAD:  # until then it might wake and take one more order
                crew.remove(member.id)


def _check_environment(server: Member, store: Store, env: str | None) -> None:
    """The folder has one set of schedules, which the later server would turn to its own environment."""
    with store.database.exclusive(server.id) as has_ended:
        if not has_ended and (theirs := server.about.get("env")) != env:
            how = f"with --env {theirs}" if theirs else "without --env"
            remedy = "Stop it first, or serve a copy of the folder, with a store of its own."
            raise Abort(f"the server {server.id} serves this folder {how}", remedy)


def _check_fit(member: Member, store: Store, files: list[str]) -> None:
    theirs = member.about["files"]
    if files and theirs and set(files).isdisjoint(theirs):
        remedy = "Give each served folder a database of its own in FIELDWRIGHT_STORE."
        raise Abort(f"the worker {member.id} uses this store for other pipelines, such as {theirs[0]}", remedy)
    try:
        store.vault.opened(member.about["proof"].encode())
    except Abort:
        remedy = (
            "Set FIELDWRIGHT_KEY on every machine, to the first line of that worker's .fieldwright/key if it has none."
        )
        raise Abort(f"the worker {member.id} encrypts the store with another key", remedy) from None
