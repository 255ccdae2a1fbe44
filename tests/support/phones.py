"""Stores mobile logs through the real ingest code."""

import json
from uuid import uuid4

from django.utils import timezone

from errors.ingest.batches import ingest
from errors.mobile.kinds import MOBILE_LOG
from errors.mobile.models import MobileLog
from errors.mobile.records import SECTIONS


def phone_record(**fields):
    """A mobile log as JSON. Members such as `battery_level` go into their own objects."""
    log = {"timestamp": timezone.now(), "correlation_id": str(uuid4())}
    for section, members in SECTIONS.items():
        log[section] = {name: fields.pop(name) for name in members if name in fields}
    return json.dumps(log | fields, default=lambda time: time.isoformat()).encode()


def add_phone_logs(application, records, **options):
    summary = ingest(application, records, kind=MOBILE_LOG, **options)
    assert summary.errors == []
    return list(MobileLog.objects.order_by("-id")[: summary.accepted])[::-1]


def add_phone_log(application, *, received_at=None, **fields):
    [log] = add_phone_logs(application, [phone_record(**fields)], received_at=received_at)
    return log
