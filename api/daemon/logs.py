"""Logs on standard error: for a person on a terminal, and as JSON lines elsewhere."""

from __future__ import annotations

import json
import logging
import os
import sys
from datetime import UTC, datetime

from ofm.control.runtime import current_operation


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "operation": getattr(record, "operation", None) or current_operation.get(),
            "message": record.getMessage(),
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
        }
        present = {key: value for key, value in entry.items() if value}
        return json.dumps(present) if self._as_json else " ".join(present.values())


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        _Formatter(os.environ.get("OFM_LOG_FORMAT", "text" if sys.stderr.isatty() else "json") == "json")
    )
    # Libraries stay at WARNING: httpx logs whole URLs at INFO, and a webhook's URL is a secret.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("ofm").setLevel(logging.INFO)
