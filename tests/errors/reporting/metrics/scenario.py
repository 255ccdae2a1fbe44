"""Builds small histories through the real ingest code."""

import json
from datetime import timedelta

from django.utils import timezone

from errors.ingest.batches import ingest
from errors.logs.rollups import DAY, floor_to
from errors.reporting.metrics.evaluation import evaluate
from errors.reporting.metrics.kinds import OPERATION_COUNT
from tests.support.logs import add_logs, record

MIDNIGHT = floor_to(timezone.now(), DAY) - 3 * DAY
NOON = MIDNIGHT + timedelta(hours=12)


def count(route, attempts, at=NOON, **fields):
    members = {
        "service_name": "food_fastapi",
        "endpoint": route,
        "minute": at.isoformat(),
        "attempts": attempts,
    }
    return json.dumps(members | fields).encode()


def attempt(application, route, attempts, at=NOON, **fields):
    summary = ingest(application, [count(route, attempts, at, **fields)], kind=OPERATION_COUNT)
    assert summary.accepted == 1, summary


def fail(application, code, route, times=1, at=NOON, **fields):
    fields |= {"error_code": code, "endpoint": f"/api/v1{route}", "timestamp": at}
    return add_logs(application, [record(**fields) for _ in range(times)])


def reading(application, slug, since=MIDNIGHT - 7 * DAY, until=None):
    return evaluate(application.metrics.get(slug=slug), since, until or timezone.now())
