"""The log of a server or worker: one JSON object a line."""

from __future__ import annotations

import logging
import sys
from datetime import UTC, datetime
from typing import Any

from fieldwright.records import jsontext
from fieldwright.records.secrets import Secrets

_logger = logging.getLogger("fieldwright")
secrets = Secrets()  # of all that the process has loaded, for lines that libraries write


def log(level: str, message: str, **fields: Any) -> None:
    _logger.log(logging.getLevelName(level.upper()), message, extra={"fields": fields})


def log_fault(message: str, **fields: Any) -> None:
    """Call it while handling the exception."""
    _logger.exception(message, extra={"fields": fields})


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"at": at, "level": record.levelname.lower(), "message": record.getMessage()}
        line |= getattr(record, "fields", {"logger": record.name})
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return jsontext.lenient_dumps(secrets.masked(line)).decode()


def log_to_stderr() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    logging.root.handlers = [handler]
    logging.getLogger("dbos").handlers = [handler]  # it adds one of its own only if it has none
    logging.getLogger("dbos").propagate = False
    _logger.setLevel(logging.INFO)
    logging.captureWarnings(True)
