"""Stores logs through the real ingest code."""

import json
from uuid import uuid4

from django.utils import timezone

from errors.ingest.batches import ingest
from errors.ingest.records import CONTEXT_FIELDS
from errors.logs.models import ErrorLog
from errors.search.filters import LogFilter
from errors.search.matching import position_batches
from errors.search.selection import Selection


def record(**fields):
    """A replayable server log as JSON. `user_id`, `endpoint` and the like go into `request_context`.

    A `raw_payload` given as bytes is written into the JSON as it stands.
    """
    context = {"user_id": "usr_1", "method": "POST", "endpoint": "/api/v1/fridge/add-by-text"}
    context |= {
        name: fields.pop(name) for name in [*CONTEXT_FIELDS, "headers", "started_at"] if name in fields
    }
    log = {
        "timestamp": timezone.now(),
        "correlation_id": str(uuid4()),
        "service_name": "food_fastapi",
        "error_code": "ERR-702",
        "exception_class": "asyncpg.exceptions.DataError",
        "message": "argument $2 must be text, not an array",
        "request_context": context,
        "raw_payload": {"order": uuid4().hex[:8]},
    } | fields
    payload = log.pop("raw_payload")
    payload = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return (
        json.dumps(log, default=lambda time: time.isoformat()).encode()[:-1]
        + b', "raw_payload": %b}' % payload
    )


def add_logs(application, records, **options):
    """Returns the new logs in order. Takes the options of `ingest`, such as `received_at`."""
    newest = ErrorLog.objects.order_by("-id").values_list("id", flat=True).first() or 0
    summary = ingest(application, records, **options)
    assert summary.errors == []
    return list(ErrorLog.objects.filter(id__gt=newest).order_by("id"))


def add_log(application, *, received_at=None, **fields):
    [log] = add_logs(application, [record(**fields)], received_at=received_at)
    return log


def matching_ids(application, parameters):
    """Of every log that the filter finds, newest first."""
    selection = Selection(application, LogFilter.parse(parameters))
    return [position.id for batch in position_batches(selection) for position in batch]


def traceback(*frames, ending="KeyError: 'price'"):
    """A Python trace. Each frame is "PATH FUNCTION", outermost first."""
    lines = [f'  File "{path}", line 7, in {name}\n    go()' for path, name in map(str.split, frames)]
    return "\n".join(["Traceback (most recent call last):", *lines, ending])
