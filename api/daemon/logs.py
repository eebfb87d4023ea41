"""Logs on standard error: for a person on a terminal, and as JSON lines elsewhere."""

from __future__ import annotations

import logging
import os
import sys
from datetime import UTC, datetime

from pythonjsonlogger.json import JsonFormatter

from ofm.control.runtime import current_operation


def _add_fields(record: logging.LogRecord) -> bool:
    record.time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    record.level = record.levelname.lower()
    # A line that belongs to no operation has no such field.
    operation = vars(record).pop("operation", None) or current_operation.get()
    vars(record).update({"operation": operation} if operation else {})
    return True


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_fields)
    if os.environ.get("OFM_LOG_FORMAT", "text" if sys.stderr.isatty() else "json") == "json":
        handler.setFormatter(JsonFormatter(["time", "level", "message"], rename_fields={"exc_info": "traceback"}))
    else:
        handler.setFormatter(
            logging.Formatter("{time} {level} {operation} {message}", style="{", defaults={"operation": "-"})
        )
    # Libraries stay at WARNING: httpx logs whole URLs at INFO, and a webhook's URL is a secret.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("ofm").setLevel(logging.INFO)
