"""A folder on an SFTP server whose host key is checked before any credential is sent."""

from __future__ import annotations

import logging
import os
import posixpath
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from fieldwright.connectors.files import hostkeys
from fieldwright.connectors.files.folder import DRAFT
from fieldwright.connectors.files.remote import RemoteFolder
from fieldwright.records.errors import IS_IT_UP, Abort, Unreachable

TIMEOUT = 60
_KEY_ALGORITHMS = {
    "ssh-ed25519": "ssh-ed25519",
    **{f"ecdsa-sha2-nistp{bits}": f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)},
    **dict.fromkeys(("rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"), "ssh-rsa"),
}


class SftpFolder(RemoteFolder):
    extra = "sftp"

    def connect(self) -> Any:
        import paramiko
        from fsspec.implementations.sftp import SFTPFileSystem

        logging.getLogger("paramiko").addHandler(logging.NullHandler())  # it would print tracebacks beside our error
        trusted, check = self._trusted(), self._check
        clients = []

        class Checking(paramiko.MissingHostKeyPolicy):
            def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
                clients.append(client)
                check(key.get_name(), hostkeys.fingerprint(key.asbytes()), trusted)

        # A server has several keys. Ask for one of a kind that we know.
        kinds = {key.kind for key in trusted}
        others = [name for name, kind in _KEY_ALGORITHMS.items() if kinds and not kinds & {kind, None}]
        key_file = self.config.key_file and self.host.folder / os.path.expanduser(self.config.key_file)
        if key_file and not key_file.is_file():
            raise Abort(f"there is no `key_file` {self.config.key_file}")
        try:
            files = SFTPFileSystem(
                self.url.hostname,
                port=self.url.port or 22,
                username=self.username,
                password=None if key_file else self.password or None,
                passphrase=self.password or None,
                key_filename=key_file and str(key_file),
                allow_agent=False,
                look_for_keys=False,
                timeout=TIMEOUT,
                host_key_policy=Checking(),
                disabled_algorithms={"keys": others},
                skip_instance_cache=True,
            )
        except (paramiko.SSHException, OSError, EOFError, ValueError, Abort) as error:
            for client in clients:
                client.close()
            raise self._not_connected(error, greeted=bool(clients)) from None
        files.ftp.get_channel().settimeout(TIMEOUT)
        return files

    def _trusted(self) -> list[hostkeys.Trusted]:
        if self.config.host_key:
            return hostkeys.keys_in(self.config.host_key)
        known_hosts = self.host.folder / os.path.expanduser(self.config.known_hosts)
        return hostkeys.known_keys(known_hosts, self.url.hostname or "", self.url.port or 22)

    def _check(self, kind: str, fingerprint: str, trusted: list[hostkeys.Trusted]) -> None:
        if fingerprint in (key.fingerprint for key in trusted):
            return
        place = "`host_key`" if self.config.host_key else self.config.known_hosts
        state = f"differs from the one in {place}" if trusted else f"is not in {place}"
        remedy = (
            "Ask the server's owner whether that is its fingerprint. Only then set it as the connector's `host_key`."
        )
        raise Abort(f"the host key of {self.server} ({kind} {fingerprint}) {state}", remedy)

    def _not_connected(self, error: Exception, *, greeted: bool) -> Abort:
        if isinstance(error, Abort):
            return error
        if "no acceptable host key" in str(error):
            remedy = "Ask the server's owner for its key, and set that as the connector's `host_key`."
            return Abort(f"{self.server} has no host key of the kind that is known for it", remedy)
        if greeted and not isinstance(error, OSError | EOFError):
            remedy = "Check `username`, and `password` or `key_file`; for a key, `password` is its passphrase."
            return Abort(f"{self.server} refused the login of {self.username or 'this user'}", remedy)
        why = getattr(error, "strerror", None) or error
        return Unreachable(f"cannot connect to {self.server}: {why}", IS_IT_UP)

    @contextmanager
    def calling(self) -> Iterator[Any]:
        # Servers drop idle connections, and a whole run lies between reading a file and archiving it.
        if (files := vars(self).get("_connection")) and files.ftp.get_channel().closed:
            self.close()
        with super().calling() as files:
            yield files

    def now(self) -> float:
        """SFTP cannot tell the time, but the server stamps a new file with it."""
        if not self.host.planning:
            probe = f".clock.{os.urandom(6).hex()}{DRAFT}"
            try:
                with self.calling() as files, files.ftp.open(self.full(probe), "w") as file:
                    stamp = file.stat().st_mtime
                self.remove(probe)
                if stamp:
                    return float(stamp)
            except OSError:
                self.host.log("warning", f"{self.shown('')} is read-only, so `min_age` follows this machine's clock")
        return time.time()

    def upload(self, file: BinaryIO, name: str, like: str) -> None:
        with self.calling() as files:
            self._make_folder(files, name)
            with suppress(OSError):  # a server in front of an object store has no permissions to set
                mode = stat.S_IMODE(files.ftp.stat(self.full(like)).st_mode)
                files.ftp.open(self.full(name), "w").close()
                files.ftp.chmod(self.full(name), mode | stat.S_IWUSR)
            files.ftp.putfo(file, self.full(name))

    def rename(self, name: str, to: str, *, replace: bool) -> None:
        with self.calling() as files:
            self._make_folder(files, to)
            if not (replace and self.entry(to)):
                files.ftp.rename(self.full(name), self.full(to))
                return
            # SFTP's own rename never overwrites. The one that does is an extension, which not every server has.
            try:
                files.ftp.posix_rename(self.full(name), self.full(to))
            except TimeoutError:
                raise
            except OSError:
                self._swap(files.ftp, self.full(name), self.full(to))

    def _swap(self, ftp: Any, new: str, old: str) -> None:
        aside = f"{new}.old"  # which is no draft, so that a killed run's is never cleared away
        ftp.rename(old, aside)
        try:
            ftp.rename(new, old)
        except OSError:
            ftp.rename(aside, old)
            raise
        with suppress(OSError):
            ftp.remove(aside)

    def remove(self, name: str) -> None:
        with self.calling() as files:
            files.ftp.remove(self.full(name))

    def _make_folder(self, files: Any, name: str) -> None:
        folder = posixpath.dirname(self.full(name))
        if folder and not files.exists(folder):
            files.makedirs(folder, exist_ok=True)

    def close(self) -> None:
        if files := vars(self).get("_connection"):
            files.client.close()
        super().close()
