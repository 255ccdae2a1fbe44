"""Gives loaded logs what a month of use leaves behind: jobs, settled operations, attempts and the rest.

Nothing is sent. Sending would take an hour at ten million logs, so the rows of replay are written directly.
"""

import json
import random
from datetime import datetime, timedelta
from typing import Any

from django.db import connection, models, transaction
from django.db.models import Count, Max, Min
from tqdm import tqdm

from benchmarks.data import ROUTES, SERVICES, log_record
from errors.base.access.actors import Actor
from errors.base.core.sql import id_array
from errors.console.groups.actions import resolve
from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog, LogGroup, LogRecovery, RecoveryRollup, RecoveryState
from errors.logs.recovery import set_recovery_states
from errors.logs.rollups import DAY, HOUR, SPAN_SECONDS
from errors.mobile.kinds import MOBILE_LOG
from errors.mobile.models import FacetRollup, MobileLog
from errors.mobile.serializers import EXAMPLE
from errors.reporting.metrics.kinds import OPERATION_COUNT
from errors.reporting.metrics.models import AttemptRollup
from replay.jobs.selections import Selection
from replay.models import Attempt, Item, ItemState, Job, JobState, Operation, State, Target
from replay.models.jobs import no_counts
from replay.targets.changes import create_target
from tests.support.target import refusing_url

AUTHOR = "history"
# A job takes the failures of a quarter of an hour in every six hours: one operation in 24.
JOB_EVERY, JOB_SPAN = 6 * HOUR, HOUR / 4
# The failures of the next minutes are dismissed: one in 180.
DISMISSED_SPAN = timedelta(minutes=2)
LOGS_PER_MOBILE_LOG, LOGS_PER_REFUSAL = 200, 2000
RESOLVED_GROUPS = 40

# Of a hundred sends, two are rejected and one ends in doubt.
_SEND = """
UPDATE replay_operation SET attempts = 1, doubt = mod(id, 100) = 0,
    state = CASE least(mod(id, 100), 3) WHEN 0 THEN 'in_doubt' WHEN 3 THEN 'delivered' ELSE 'rejected' END,
    resting = CASE least(mod(id, 100), 3) WHEN 0 THEN resting WHEN 3 THEN 'delivered' ELSE 'rejected' END,
    delivered_at = CASE WHEN mod(id, 100) >= 3 THEN %(at)s END, changed_at = %(at)s
WHERE id = ANY(%(ids)s::bigint[])
"""
_COUNT_ATTEMPTS = """
INSERT INTO attempt_rollup (application_id, span_seconds, bucket, series_id, attempts, hours)
SELECT application_id, span, bucket, id, 500 * minutes, hours
FROM attempt_series, (
    SELECT span, date_bin(span * interval '1 second', minute, 'epoch') AS bucket, count(*) AS minutes,
        bit_or(1 << date_part('hour', minute)::integer) AS hours
    FROM generate_series(%(since)s, %(until)s, %(every)s) AS minute, unnest(%(spans)s::integer[]) AS span
    GROUP BY 1, 2
) AS counted
ORDER BY 1, 2, 3, 4
ON CONFLICT (application_id, span_seconds, bucket, series_id) DO UPDATE SET
    attempts = attempt_rollup.attempts + excluded.attempts, hours = attempt_rollup.hours | excluded.hours
"""


def add_history(actor: Actor, logs: int) -> None:
    """Does nothing the second time."""
    if Job.objects.filter(created_by=AUTHOR).exists():
        return
    times = ErrorLog.objects.filter(application=actor.application).aggregate(
        Min("timestamp"), Max("timestamp")
    )
    since, until = times.values()
    with transaction.atomic():
        _add_targets(actor)
        for number in tqdm(range((until - since) // JOB_EVERY), "Adding jobs", delay=2):
            _add_job(actor, since + JOB_EVERY * number)
            _dismiss(actor, since + JOB_EVERY * number + JOB_SPAN)
        _count_attempts(actor, since, until, every=timedelta(minutes=1 if logs > 100_000 else 60))
        _add_records(actor, logs, since, until)
        resolve(actor, list(LogGroup.objects.order_by("logs").values_list("pk", flat=True)[:RESOLVED_GROUPS]))
    changed = (
        Operation,
        Item,
        Attempt,
        Job,
        LogRecovery,
        RecoveryRollup,
        AttemptRollup,
        MobileLog,
        FacetRollup,
    )
    _execute(f"VACUUM ANALYZE {', '.join(model._meta.db_table for model in changed)}")


def phone_log(chance: random.Random, when: datetime) -> bytes:
    telemetry = {
        "platform": chance.choice(["ios", "android"]),
        "device_model": f"Model {chance.randrange(300)}",
    }
    log = {
        "timestamp": when.isoformat(),
        "correlation_id": f"{chance.getrandbits(96):x}",
        "device_telemetry": telemetry,
    }
    return json.dumps(EXAMPLE | log).encode()


def _add_targets(actor: Actor) -> None:
    with refusing_url() as url:
        for service in set(SERVICES) - set(Target.objects.values_list("service_name", flat=True)):
            create_target(actor, {"service_name": service, "base_url": url})


def _open_operations(actor: Actor, since: datetime, span: timedelta) -> list[int]:
    rows = LogRecovery.objects.filter(application=actor.application, state=RecoveryState.UNRECOVERED)
    first = rows.filter(timestamp__gte=since, timestamp__lt=since + span, is_first=True)
    return list(first.values_list("operation_id", flat=True))


def _add_job(actor: Actor, since: datetime) -> None:
    ids, at = _open_operations(actor, since, JOB_SPAN), since + JOB_EVERY / 2
    job = Job.objects.create(
        application=actor.application,
        state=JobState.FINISHED,
        created_by=AUTHOR,
        selection=Selection(
            filter={"since": since.isoformat(), "until": (since + JOB_SPAN).isoformat()}
        ).sealed(),
        collected=True,
        logs=len(ids),
        started_at=at - HOUR,
        moved_at=at,
        finished_at=at,
    )
    values = {"ids": id_array(ids), "at": at, "job": job.pk}
    _execute(_SEND, values)
    _insert(
        Item,
        "FROM replay_operation AS sent WHERE id = ANY(%(ids)s::bigint[])",
        values,
        job_id="%(job)s",
        operation_id="id",
        target_id="(SELECT min(id) FROM replay_target WHERE service_name = sent.service_name)",
        happened_at="first_at",
        log_id="log_id",
        seen_attempts="0",
        tries="1",
        state="state",
        reason="CASE state WHEN 'rejected' THEN 'http_422' WHEN 'in_doubt' THEN 'timeout' ELSE '' END",
    )
    _insert(
        Attempt,
        "FROM replay_item WHERE job_id = %(job)s",
        values,
        **{name: name for name in ("operation_id", "job_id", "log_id")},
        **dict.fromkeys(("started_at", "finished_at"), "%(at)s"),
        **dict.fromkeys(("round", "revision"), "0"),
        item_id="id",
        number="1",
        duration_ms="20 + mod(id, 80)",
        status="CASE state WHEN 'rejected' THEN 422 WHEN 'delivered' THEN 200 END",
        deduplicated="false",
        outcome="CASE state WHEN 'in_doubt' THEN 'unknown' ELSE state END",
        kind="reason",
    )
    items = Item.objects.filter(job=job)
    settled = {ItemState.DELIVERED: RecoveryState.RECOVERED, ItemState.IN_DOUBT: RecoveryState.IN_DOUBT}
    ended = items.filter(state__in=settled).values_list("operation_id", "state")
    set_recovery_states({operation: settled[ItemState(state)] for operation, state in ended}, at=at)
    targets = dict(items.values_list("target_id").annotate(Count("id")))
    Job.objects.filter(pk=job.pk).update(
        created_at=at - HOUR,
        counts=no_counts() | dict(items.values_list("state").annotate(Count("id"))),
        target_ids=list(targets),
        summary={
            **dict.fromkeys(("to_send", "users"), len(ids)),
            "may_have_been_repeated": 0,
            "skipped": {},
            "targets": [{"id": target, "operations": count} for target, count in targets.items()],
        },
    )


def _dismiss(actor: Actor, since: datetime) -> None:
    ids, at = _open_operations(actor, since, DISMISSED_SPAN), since + HOUR
    Operation.objects.filter(pk__any=ids).update(
        state=State.DISMISSED, note="Refunded by hand", changed_at=at
    )
    set_recovery_states(dict.fromkeys(ids, RecoveryState.DISMISSED), at=at)


def _count_attempts(actor: Actor, since: datetime, until: datetime, *, every: timedelta) -> None:
    first = (
        {"service_name": service, "endpoint": route, "minute": since.isoformat(), "attempts": 1}
        for service in set(SERVICES)
        for route in ROUTES
    )
    ingest(actor.application, (json.dumps(count).encode() for count in first), kind=OPERATION_COUNT)
    _execute(_COUNT_ATTEMPTS, {"since": since, "until": until, "every": every, "spans": SPAN_SECONDS})


def _add_records(actor: Actor, logs: int, since: datetime, until: datetime) -> None:
    """Mobile logs, and records that a shipper cut short."""
    chance, days = random.Random(1), (until - since) // DAY
    for end in (until - DAY * day for day in reversed(range(days))):
        times = [end - DAY * chance.random() for _ in range(logs // LOGS_PER_MOBILE_LOG // days + 1)]
        ingest(actor.application, (phone_log(chance, at) for at in times), kind=MOBILE_LOG, received_at=end)
        cut = (log_record(chance, end)[:-20] for _ in range(logs // LOGS_PER_REFUSAL // days + 1))
        ingest(actor.application, cut, received_at=end)


def _insert(model: type[models.Model], source: str, values: dict[str, Any], **expressions: str) -> None:
    """INSERT ... SELECT. A column without an expression gets its field's default."""
    defaults = {
        str(field.column): field.get_default()
        for field in model._meta.concrete_fields
        if field.has_default() and field.column not in expressions
    }
    expressions |= {column: f"%({column})s" for column in defaults}
    columns, selected = ", ".join(expressions), ", ".join(expressions.values())
    _execute(f"INSERT INTO {model._meta.db_table} ({columns}) SELECT {selected} {source}", values | defaults)


def _execute(statement: str, values: dict[str, Any] | None = None) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
