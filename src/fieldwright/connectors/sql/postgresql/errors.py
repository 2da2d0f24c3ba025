"""Sorting PostgreSQL's errors by what the engine should do about them."""

from __future__ import annotations

import re

import psycopg

from fieldwright.connectors.sql.session import Disconnected
from fieldwright.records.errors import Abort, FieldwrightError, NoSuchResource, RecordError, Unreachable

# By SQLSTATE, or its start. Any other is about the data: triggers make up codes of their own.
_LOST = ("08", "57P", "25P03")
_PASSING = ("40", "55P03", "57014", "53300")
_FATAL = ("0A", "0L", "25", "28", "2B", "3D", "3F", "42", "53", "55", "58", "F0", "HV", "XX")
_NOT_YET = re.compile("starting up|shutting down|recovery|not yet accepting|too many|slots are reserved|terminating")


def translate(error: psycopg.Error, label: str) -> FieldwrightError:
    state, diagnosis = error.sqlstate, error.diag
    text = diagnosis.message_primary or str(error).strip().partition("\n")[0]
    if state is None:
        return _of_the_client(error, text, label)
    if state.startswith(_LOST):
        return Disconnected(f"{label} closed the connection: {text}")
    if state.startswith(_PASSING):
        return Unreachable(f"{label} is busy: {text}")
    # A policy that refuses one row has the same code as a missing right.
    if state.startswith(_FATAL) and diagnosis.source_function != "ExecWithCheckOptions":
        return (NoSuchResource if state == "42P01" else Abort)(f"{label}: {text}", diagnosis.message_hint or "")
    refusal = _refusal(diagnosis, state, text)
    if copied := re.search(r"^COPY .*?, line (\d+)", diagnosis.context or "", re.MULTILINE):
        refusal.suspect = int(copied[1]) - 1
    return refusal


def _refusal(diagnosis: psycopg.errors.Diagnostic, state: str, text: str) -> RecordError:
    if key := re.match(r"Key \((.*?)\)=.*", diagnosis.message_detail or ""):
        return RecordError(f"{key[0].rstrip('.')} ({diagnosis.constraint_name})", code=state, details=key[1])
    copied = re.search(r"^COPY .*?, line \d+, column (.*?): ", diagnosis.context or "", re.MULTILINE)
    field = diagnosis.column_name or (copied[1] if copied else None)
    return RecordError(text, field=field, code=state, details=diagnosis.constraint_name)


def _of_the_client(error: psycopg.Error, text: str, label: str) -> FieldwrightError:
    """libpq gives no code for a connection that failed, so its words have to tell."""
    if isinstance(error, psycopg.DataError) or "cannot adapt" in text:
        return RecordError(text)
    if not isinstance(error, psycopg.OperationalError | psycopg.InterfaceError):
        return Abort(f"{label}: {text}")
    refusal = re.search(r"(?:FATAL|fe_sendauth):\s*(.*)|((?:invalid \w+ value|.*\b(?:SSL was|certificate)).*)", text)
    if refusal and not _NOT_YET.search(text):
        return Abort(f"{label} refused the login: {refusal[1] or refusal[2]}", "Check the connector's url.")
    return Disconnected(f"{label} cannot be reached: {text.rpartition('failed: ')[2]}")
