"""Secrets that stand in a pipeline file: hidden on the way to a form, and put into `.env` on the way back."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from fieldwright.authoring.editor.forms import forms
from fieldwright.authoring.splicing import same
from fieldwright.records import yamltext
from fieldwright.records.errors import Abort
from fieldwright.records.secrets import MASK, Secrets
from fieldwright.records.values import Record, as_text
from fieldwright.records.where import KeyPath

NUMBER = "$number"  # wraps the digits of a number that a browser would round
_TELLING = re.compile(
    r"(password|passwd|passphrase|secret|token|authorization|cookie|(api|private|access|secret|auth|subscription|"
    r"functions)[_-]?key)$",
    re.IGNORECASE,
)
_IN_URL = re.compile(r"://(?:\$\{[^}]*\}|[^/:@\s])*:(\S+)@|[?&][\w-]*(?:password|secret|token|key|sig)=([^&\s]+)", re.I)
_REFERENCE = re.compile(r"(\w+ )?(\$\{\w+(:-)?\}|\{[^\W\d][^{}]*\})")
_SCHEME = re.compile(r"(Bearer|Basic|Token) ", re.IGNORECASE)
_SENT = ("headers", "query", "cookies")
_NAMES = ("type", "connector")


def leaves(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def _mapped(value: Any, path: KeyPath, change: Callable[[KeyPath, Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(inner, (*path, key), change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_mapped(inner, (*path, n), change) for n, inner in enumerate(value)]
    return change(path, value)


@cache
def _declared() -> frozenset[str]:
    found = dict(leaves([forms()["connectors"], forms()["triggers"]]))
    secret = (path for path, kind in found.items() if (path[-1], kind) == ("kind", "secret"))
    return frozenset(found.get((*path[:-1], "name"), "") for path in secret)


def _in_step(path: KeyPath) -> bool:
    return path[0] in ("steps", "flows")


def _spans(path: KeyPath, value: Any) -> list[tuple[int, int]]:
    """The parts of a value that are secret."""
    if value is None or isinstance(value, bool) or path[0] == "tests":
        return []
    text, names = as_text(value), [key for key in path if isinstance(key, str)]
    if not _in_step(path):
        own = names[-2] if names[-1] == "value" else names[-1]
        declared = ("connectors" in names and "resources" not in names) or names[0] == "triggers"
        whole = bool(_TELLING.search(own)) or (declared and own in _declared())
    elif names[-1] in ("value", "default"):
        whole = bool(_TELLING.search(names[-2]))
    else:  # in a mapping, `password: Pwd` names a column
        whole = names[-2:-1] == ["cookies"] or bool(
            {*_SENT, "args", "params"} & {*names} and _TELLING.search(names[-1])
        )
    if whole and text:
        scheme = _SCHEME.match(text)
        spans = [(scheme.end() if scheme else 0, len(text))]
    else:
        spans = [found.span(found.lastindex or 0) for found in _IN_URL.finditer(text)]
    return [(start, end) for start, end in spans if not _is_reference(path, text[start:end])]


def _is_reference(path: KeyPath, text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text)) and ("${" in text or _in_step(path))


class Veil:
    """Between a file's data and whoever edits it."""

    def __init__(self, data: Record) -> None:
        self.secrets = Secrets()
        found = dict(leaves(data))
        marked = [path[:-1] for path, value in found.items() if path[-1] == "secret" and value is True]
        for path, value in found.items():
            text = as_text(value)
            secret = any(path[: len(own)] == own for own in marked) and path[-1] not in ("secret", "type")
            for start, end in [(0, len(text))] if secret else _spans(path, value):
                fallback = re.fullmatch(r"\$\{\w+(?::-(.*))?\}", part := text[start:end])
                for spelled in (fallback[1],) if fallback else (part, unquote(part)):
                    self.secrets.add(spelled)

    def shown(self, path: KeyPath, value: Any) -> Any:
        """The value at `path`, with `***` for each secret."""
        return _mapped(value, path, self._shown)

    def _shown(self, path: KeyPath, value: Any) -> Any:
        if spans := _spans(path, value):
            value = as_text(value)
            for start, end in reversed(spans):
                value = value[:start] + MASK + value[end:]
        value = value if path[-1] in _NAMES else self.secrets.masked(value)
        inexact = isinstance(value, Decimal) or (isinstance(value, int) and abs(value) >= 2**53)
        return {NUMBER: as_text(value)} if inexact else value

    def restored(self, path: KeyPath, given: Any, real: Any) -> Any:
        """What a form gave back for the value `real`, with the secrets that it was not shown."""
        if same(given, self.shown(path, real)):
            return real
        if isinstance(given, dict) and list(given) == [NUMBER]:
            return yamltext.scalar(str(given[NUMBER]))
        if isinstance(given, dict | list):
            olds = real if isinstance(real, dict) else dict(enumerate(real)) if isinstance(real, list) else {}

            def inner(key: Any, value: Any) -> Any:
                # An entry that was renamed or moved is known by what was shown of it.
                moved = (old for old in olds if same(value, self.shown((*path, old), olds[old])))
                old = next(moved, key) if MASK in repr(value) and (isinstance(key, int) or key not in olds) else key
                shorthand = real if key == "from" and isinstance(real, str) else None
                return self.restored((*path, old), value, olds.get(old, shorthand))

            if isinstance(given, list):
                return [inner(n, value) for n, value in enumerate(given)]
            return {key: inner(key, value) for key, value in given.items()}
        if isinstance(given, str) and MASK in given and MASK in str(shown := self.shown(path, real)):
            hidden = re.fullmatch("(.+?)".join(map(re.escape, shown.split(MASK))), as_text(real), re.DOTALL)
            first, *parts = given.split(MASK)
            if hidden is None or len(parts) != len(hidden.groups()):
                raise Abort(f"{path[-1]} holds a hidden secret", "Keep each *** where it is, or type the whole value.")
            return first + "".join(map(str.__add__, hidden.groups(), parts))
        return given


class EnvFile:
    """Takes the secrets that were typed. A name in use keeps its value, since other pipelines may need it."""

    def __init__(self, folder: Path, environ: Mapping[str, str]) -> None:
        self._path, self._environ = folder / ".env", environ
        self.added: dict[str, str] = {}
        self.variables: Record = {}  # a step reaches a secret through one of these

    def put_away(self, path: KeyPath, new: Any, old: Any, owner: str) -> Any:
        """`new`, with a reference for each secret that `old` lacked."""
        before = [value for _, value in leaves(old)]

        def referring(place: KeyPath, value: Any) -> Any:
            spans = [] if value in before or (_in_step(place) and not {*_SENT} & {*place}) else _spans(place, value)
            for start, end in reversed(spans):
                text = as_text(value)
                name = self._name(
                    owner, place[-1] if end == len(text) and ":/" not in text[:start] else "password", text[start:end]
                )
                if _in_step(place):
                    self.variables[name.lower()] = {"value": f"${{{name}}}", "secret": True}
                value = text[:start] + (f"{{vars.{name.lower()}}}" if _in_step(place) else f"${{{name}}}") + text[end:]
            return value

        return _mapped(new, path, referring)

    def _name(self, owner: str, setting: object, secret: str) -> str:
        stem = re.sub(r"[^A-Z0-9]+", "_", f"{owner} {setting}".upper()).lstrip("_0123456789").rstrip("_") or "SECRET"
        known, name, n = {**self._environ, **self.added}, stem, 1
        while name in known and known[name] != secret:
            name = f"{stem}_{(n := n + 1)}"
        if name not in known:
            self.added[name] = secret
        return name

    def save(self) -> None:
        if not self.added:
            return
        quoted = {name: re.sub(r"(['\\])", r"\\\1", value) for name, value in self.added.items()}
        try:
            if not self._path.exists():
                _append(self._path.with_name(".gitignore"), [".env"], 0o666)
            _append(self._path, [f"{name}='{value}'" for name, value in quoted.items()], 0o600)
        except OSError as error:
            raise Abort(f"cannot write to .env: {error.strerror}") from None


def _append(path: Path, lines: list[str], mode: int) -> None:
    """Adds the lines that the file lacks."""
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.seek(0)
        old = file.read()
        new = b"".join(line + b"\n" for line in map(str.encode, lines) if line not in old.splitlines())
        file.write(b"\n" + new if new and old[-1:] not in (b"", b"\n") else new)
