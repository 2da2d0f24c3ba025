"""How credentials get into the run's list of secrets."""

from __future__ import annotations

import base64
import re
import threading
from collections.abc import Mapping

from pydantic import SecretStr

from fieldwright.ports import Host
from fieldwright.records.secrets import Secrets

_NAMES = re.compile(
    r"authorization|cookie|(^|[-_])auth$|(api|access|subscription)[-_]?key|token$|secret|passw|session([-_]?id)?$", re.I
)
_POSITIONS = re.compile(r"(page|next|continuation|sync|skip|delta)[-_]?token", re.I)
_SHORTEST_COOKIE = 8  # shorter ones are preferences such as `en-GB`
_MOST_NOTED = 200  # some credentials change with every request, and each one slows all masking


def revealed(secret: SecretStr | None, host: Host) -> str:
    """The secret without the white space that copying adds."""
    text = secret.get_secret_value().strip() if secret else ""
    host.secrets.add(text)
    return text


def basic(username: str, password: str, secrets: Secrets) -> str:
    """The value of a Basic `Authorization` header, noted as a secret."""
    encoded = base64.b64encode(f"{username}:{password}".encode()).decode()
    secrets.add(password or username)  # some APIs take their key as the user name
    secrets.add(encoded)
    return f"Basic {encoded}"


def is_credential(name: str) -> bool:
    return _NAMES.search(name) is not None and _POSITIONS.search(name) is None


class Spotter:
    """Notes the credentials in headers and parameters that the user or the server named as such."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._seen: set[str] = set()
        self._lock = threading.Lock()

    def look(self, values: Mapping[str, str], *, shown: bool = False) -> None:
        """`shown` says that an echo of these very values is about to be shown."""
        for name, value in values.items():
            if value not in self._seen and is_credential(name) and (shown or len(self._seen) < _MOST_NOTED):
                with self._lock:
                    for secret in _secret_parts(name.lower(), value):
                        self._secrets.add(secret)
                    self._seen.add(value)

    def look_into(self, body: object, *, shown: bool = False) -> None:
        """The same for the fields of a login's request or answer, at any depth."""
        if isinstance(body, dict):
            self.look({str(name): value for name, value in body.items() if isinstance(value, str)}, shown=shown)
            for value in body.values():
                self.look_into(value, shown=shown)


def _secret_parts(name: str, value: str) -> list[str]:
    if name.endswith("cookie"):
        pairs = value.split(";")[: 1 if name == "set-cookie" else None]
        cookies = (pair.partition("=")[2].strip('" ') for pair in pairs)
        return [cookie for cookie in cookies if len(cookie) >= _SHORTEST_COOKIE]
    if name.endswith("authorization"):
        return [value.partition(" ")[2] or value]
    return [value]
