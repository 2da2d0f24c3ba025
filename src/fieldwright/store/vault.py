"""Encrypts whatever is about to be stored with a secret in it."""

from __future__ import annotations

import base64
import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from fieldwright.records.errors import Abort
from fieldwright.records.secrets import Secrets
from fieldwright.store import codec
from fieldwright.store.database import private_file

_SEALED = b"!"  # no JSON starts with it


class Vault:
    """The key is FIELDWRIGHT_KEY, else a random one in the state folder."""

    def __init__(self, folder: Path, secrets: Secrets, key: str | None) -> None:
        self._folder, self._secrets, self._key = folder, secrets, key

    @cached_property
    def _cipher(self) -> Any:
        from cryptography.fernet import Fernet

        key = self._key
        if key is None:
            file = private_file(self._folder, "key")
            if not file.stat().st_size:
                with file.open("a") as keys:  # of two processes that get here at once, the first line wins
                    keys.write(os.urandom(32).hex() + "\n")
            key = file.read_text().split()[0]
        return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))

    def sealed(self, data: bytes, always: bool = False) -> bytes:
        return _SEALED + self._cipher.encrypt(data) if always or self._secrets.within(data) else data

    def opened(self, data: bytes) -> bytes:
        if data[:1] != _SEALED:
            return data
        from cryptography.fernet import InvalidToken

        try:
            return bytes(self._cipher.decrypt(data[1:]))
        except InvalidToken:
            remedy = "Set FIELDWRIGHT_KEY as it was, or restore .fieldwright/key."
            raise Abort("a part of the store was encrypted with another key", remedy) from None

    def pack(self, value: Any, exact: bool = False) -> bytes:
        return self.sealed(codec.encode(value, exact))

    def unpack(self, data: bytes) -> Any:
        return codec.decode(self.opened(data))
