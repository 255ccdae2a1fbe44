"""Reports what the service logs."""

import json
import logging
import sys
from contextlib import suppress
from typing import Any

from errata_sdk.core import Errata
from errata_sdk.report import MAX_MESSAGE_CHARS, was_described

_STANDARD = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime", "correlation_id"}
_MAX_EXTRA_CHARS = 2_000


class ErrataHandler(logging.Handler):
    """Give it the service's `Errata`, or that class's arguments, as `dictConfig` does."""

    def __init__(
        self, errata: Errata | None = None, level: int | str = logging.ERROR, **options: Any
    ) -> None:
        super().__init__(level)
        self.errata = errata or Errata(**options)

    def handle(self, record: logging.LogRecord) -> bool:
        # Without the handler's lock: a report may wait for the SDK's thread, which logs too.
        if wanted := bool(self.filter(record)) and not _is_echo(record):
            self.emit(record)
        return wanted

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.errata.report_caught(record.exc_info[1] if record.exc_info else None, _fields(record))
        except Exception:
            self.handleError(record)


def _is_echo(record: logging.LogRecord) -> bool:
    """The SDK's own lines, and a framework's lines about a failure that the middleware reports."""
    if record.name.partition(".")[0] == "errata_sdk":
        return True
    if record.name.startswith("django.") and hasattr(record, "status_code"):
        return "errata_sdk.django" in sys.modules
    if record.name == "celery.worker.request" or (
        record.name == "celery.app.trace" and hasattr(record, "data")
    ):
        return "errata_sdk.celery" in sys.modules
    return bool(record.exc_info and was_described(record.exc_info[1]))


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    extra = {name: _plain(value) for name, value in vars(record).items() if name not in _STANDARD}
    is_template = isinstance(record.msg, str) and bool(record.args)
    return {
        "message": record.getMessage()[:MAX_MESSAGE_CHARS] or record.name,
        "message_template": record.msg[:MAX_MESSAGE_CHARS] if is_template else None,
        "level": record.levelname.lower(),
        "logger": record.name,
        "location": f"{record.pathname}:{record.lineno}",
        "error_code": extra.pop("error_code", None),
        "fingerprint": extra.pop("fingerprint", None),
        "extra": extra or None,
    }


def _plain(value: object) -> object:
    """Names stay names, so that the portal masks by them. What JSON cannot hold becomes its `repr`."""
    with suppress(TypeError, ValueError, RecursionError):
        if len(text := json.dumps(value, default=repr, allow_nan=False)) <= _MAX_EXTRA_CHARS:
            return json.loads(text)
    return f"<{type(value).__name__}>"
