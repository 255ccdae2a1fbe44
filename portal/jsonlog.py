"""The portal's own log lines: one JSON object each, with secrets masked."""

import json
import logging
from datetime import UTC, datetime

from errors.base.core.correlation import current_correlation_id
from errors.base.masking import Masker


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "timestamp": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "correlation_id": current_correlation_id.get(),
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["stack_trace"] = self.formatException(record.exc_info)
        return json.dumps({name: Masker().mask_text(text) for name, text in line.items()}, ensure_ascii=False)
