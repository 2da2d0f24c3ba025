"""The one message for an optional part that is not installed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from fieldwright.records.errors import Abort


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Goes around the imports of an extra. `what` is the subject of "... needs the extra"."""
    try:
        yield
    except ImportError as error:
        cause = str(error).partition("\n")[0]
        remedy = f'Install it, in a clone of fieldwright: pip install ".[{extra}]"'
        raise Abort(f"{what} needs the extra `{extra}` ({cause})", remedy) from None
