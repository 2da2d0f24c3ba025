"""What an error from Odoo means for the run, in plain words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fieldwright.records.errors import Abort, FieldwrightError, InDoubt, NoSuchResource, RecordError, Unreachable

_ROLLED_BACK = frozenset(
    {"SerializationFailure", "DeadlockDetected", "LockNotAvailable", "TransactionRollbackError", "ConcurrencyError"}
)
# These can strike during the commit itself.
_DATABASE_TROUBLE = frozenset(
    {"OperationalError", "InterfaceError", "PoolError", "AdminShutdown", "CrashShutdown", "DiskFull", "OutOfMemory"}
)
LOGIN_REMEDY = "Check the connector's database, username and api_key or password. API keys expire."


class NoSuchMethod(RecordError):
    """The model lacks the method, so nothing ran."""


class WrongArguments(RecordError):
    """The method does not take arguments of these names, so nothing ran."""


class Forbidden(RecordError):
    """The user's access rights or a record rule stand in the way."""


def refusal(error: Mapping[str, Any], model: str, method: str) -> FieldwrightError:
    """Goes by the exception's name: the HTTP status is 200 or 500 for faults of every sort."""
    name = str(error.get("name", "")).rpartition(".")[2]
    text = " ".join(str(error.get("message") or name).split())
    if "postcommit.run()" in str(error.get("debug")):  # an add-on's hook, which no rollback follows
        return InDoubt(f"Odoo stored {model}.{method}, and then failed: {text}")
    if name in ("AccessDenied", "Unauthorized"):
        return Abort(f"Odoo refused the login: {text}", LOGIN_REMEDY)  # it may say that there were too many tries
    if name in _ROLLED_BACK:
        return Unreachable(f"Odoo gave up on {model}.{method}, as others were changing the same records: {text}")
    if name == "OperationalError" and "database" in text and "does not exist" in text:
        return Abort("Odoo has no database of that name", "Check the connector's database.")
    if name in _DATABASE_TROUBLE:
        return InDoubt(f"Odoo's database failed during {model}.{method}: {text}")
    if text in (f"the model {model!r} does not exist", f"Object {model} doesn't exist"):
        remedy = "Use the technical name, such as res.partner, and check that its app is installed."
        return NoSuchResource(f"Odoo has no model {model!r}", remedy)
    if name == "NotFound" or (name == "AttributeError" and _lacks_method(text, model, method)):
        return NoSuchMethod(f"{model} has no field or public method {method!r}", code=name, final=True)
    if name == "UnprocessableEntity":
        return WrongArguments(f"{model}.{method} does not take these arguments: {text}", code=name, final=True)
    return (Forbidden if name == "AccessError" else RecordError)(f"Odoo refused {model}.{method}: {text}", code=name)


def unanswered(status: int, url: str) -> FieldwrightError:
    """For a reply that is not from Odoo's API, such as a proxy's page."""
    if status == 413:
        return RecordError("the request is larger than Odoo or its proxy accepts", code=status)
    if status in (408, 429):
        return Unreachable(f"{url} is busy (HTTP {status})")
    if status >= 500:  # a gateway that gives up does not stop Odoo from committing
        return InDoubt(f"{url} answered HTTP {status}")
    remedy = "Check the connector's database, and that url is where Odoo's login page is, without /web or /odoo."
    return Abort(f"{url} answered HTTP {status}, and not as Odoo's API does", remedy)


def _lacks_method(text: str, model: str, method: str) -> bool:
    lacking = f"type object {model!r} has no attribute {method!r}"
    return text == lacking or (text.startswith("The method") and method in text and "does not exist" in text)
