"""One environment's view of a pipeline file: overlays, `${NAME}`, variables and secrets."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, SecretStr

from fieldwright.pipeline.settings import EnvironmentSettings, VariableSettings
from fieldwright.records.errors import RecordError, SetupError
from fieldwright.records.findings import Findings
from fieldwright.records.names import suggest
from fieldwright.records.secrets import Secrets
from fieldwright.records.settings import validated
from fieldwright.records.values import as_text
from fieldwright.records.where import KeyPath, Mark, Where

DEFAULT = "default"
_PLACEHOLDER = re.compile(r"\$\$\{|\$\{(\w+)(?::-((?:(?!\$\{)[^}])*))?\}|\$\{")
_SECRET_NAME = re.compile(r"(password|passwd|secret|token|(api|private|access|secret)_?key)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:(\S*)@")


def read_text(path: Path, name: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupError.at(name, f"cannot read this file: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SetupError.at(f"{name}:{line}", "this file is not UTF-8", "Save it as UTF-8.") from None


def process_environment(folder: Path) -> dict[str, str]:
    if not (folder / ".env").is_file():
        return dict(os.environ)
    from fieldwright.pipeline import envfile

    return envfile.values(read_text(folder / ".env", ".env")) | dict(os.environ)


def chosen(environments: Mapping[str, EnvironmentSettings], wanted: str | None, where: Where) -> str:
    defaults = [name for name, settings in environments.items() if settings.default or len(environments) == 1]
    if len(defaults) > 1:
        raise SetupError.at(
            where / defaults[1] / "default", f"{' and '.join(defaults)} are both the default", "Keep one."
        )
    if wanted is not None and wanted not in environments:
        raise SetupError.at(where, f"there is no environment {wanted!r}", suggest(wanted, environments))
    if wanted is None and environments and not defaults:
        remedy = f"Pass --env with one of {', '.join(environments)}, or mark one with default: true."
        raise SetupError.at(where, "no environment is chosen", remedy)
    return wanted or (defaults[0] if defaults else DEFAULT)


def overlaid(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, unless the overlay gives another `type`."""
    merged = dict(base)
    for name, value in overlay.items():
        old = base.get(name)
        merges = (
            isinstance(old, dict) and isinstance(value, dict) and value.get("type", old.get("type")) == old.get("type")
        )
        merged[name] = overlaid(base[name], value) if merges else value
    return merged


def with_overlay_marks(where: Where, environment: str) -> Where:
    """A setting that the environment gives is blamed on the environment's line."""
    prefix: KeyPath = ("environments", environment)
    own: dict[KeyPath, Mark] = {path[2:]: mark for path, mark in where.marks.items() if path[:2] == prefix and path[3:]}
    leaves = own.keys() - {path[:-1] for path in own}
    kept = {path: mark for path, mark in where.marks.items() if path[:-1] not in leaves}
    return Where(where.file, where.path, kept | own)


def filled(value: Any, where: Where, environ: Mapping[str, str], findings: Findings) -> Any:
    if isinstance(value, dict):
        return {name: filled(inner, where / name, environ, findings) for name, inner in value.items()}
    if isinstance(value, list):
        return [filled(inner, where / n, environ, findings) for n, inner in enumerate(value)]

    def fill(found: re.Match[str]) -> str:
        name, fallback = found.groups()
        if name is None:
            if found[0] == "${":
                remedy = "Write ${NAME} or ${NAME:-fallback}, not one inside another. For the characters, write $${."
                findings.problem(where, "this ${ starts no placeholder", remedy)
            return "${"
        if name not in environ and fallback is None:
            remedy = f"Set it in the environment or in .env beside the file, or write ${{{name}:-fallback}}."
            findings.problem(where, f"{name} is not set", remedy)
        return environ.get(name) or fallback or ""

    return _PLACEHOLDER.sub(fill, value) if isinstance(value, str) else value


def is_declared(given: Any) -> bool:
    return isinstance(given, dict) and "value" in given


def variables(given: Mapping[str, Any], where: Where, secrets: Secrets, findings: Findings) -> dict[str, Any]:
    values = {}
    for name, declared in given.items():
        data = declared if is_declared(declared) else {"value": declared}
        if (settings := findings.attempt(validated, VariableSettings, data, where / name)) is None:
            continue
        values[name] = settings.value
        if _SECRET_NAME.search(name) if settings.secret is None else settings.secret:
            for text in _texts(settings.value):
                secrets.add(text)
        if settings.type:
            from fieldwright.records.convert import converter

            try:
                values[name] = converter(settings.type)(settings.value)
            except RecordError as error:
                findings.problem(where / name, f"the variable {name}: {error.message}")
    return values


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    else:
        yield as_text(value)


def gather_secrets(value: Any, secrets: Secrets, name: str = "") -> None:
    """From settings, raw or validated: declared secrets, values with a telling name, and passwords in URLs."""
    if isinstance(value, SecretStr):
        secrets.add(value.get_secret_value())
    elif isinstance(value, BaseModel | dict):
        for key, inner in dict(value).items():
            gather_secrets(inner, secrets, str(key))
    elif isinstance(value, list):
        for inner in value:
            gather_secrets(inner, secrets, name)
    elif isinstance(value, str):
        if _SECRET_NAME.search(name.replace("-", "_")):
            secrets.add(value)
        for password in _URL_PASSWORD.findall(value):
            secrets.add(password)
            secrets.add(unquote(password))
