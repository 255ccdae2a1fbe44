"""A preview's shortcuts give what reviewing and checking each operation by itself would."""

import hashlib
import json
import random
from datetime import timedelta
from uuid import UUID

import pytest
from django.db import transaction
from django.utils import timezone

from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog
from replay.jobs import checking, preparing
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Item, Operation
from replay.operations import review
from replay.operations.decisions import dismiss, mark_applied
from replay.operations.editing import Edit, edit_operation, is_editable
from replay.operations.folding import catch_up
from replay.successes.kinds import SUCCESS
from tests.support.logs import record
from tests.support.replaying import add_target
from tests.support.task_logs import add_celery_target, task_record

URL = "http://127.0.0.1:9000"
FIX = b'[{"op": "replace", "path": "/n", "value": 77}]'
ODD = {
    "user_id": ["", "имя"],
    "method": ["PUT", "PUT", "DELETE", "GET", "TRACE"],
    "endpoint": [
        "/open",
        "/a/../b",
        "/admin/1",
        "/orders/1#x",
        "/orders/1?token=abcdef123456",
        "/auth/login",
    ],
    "environment": ["staging", "Production"],
    "error_code": ["ERR-801", "ERR-902", "ERR-999"],
    "idempotency_key": ["k1", "k2", "k3", "k4", "k5", "k6"],
    "caller": ["gateway", "orders"],
    "stage": ["validation", "declined", "caught"],
    "applied": ["maybe", "maybe", "yes"],
    "content_type": ["text/plain; имя", "application/json"],
    "headers": [{"Host": "a.example"}, {"X-Tenant": "[Filtered]"}, {"Accept": "x" * 5000}, {"X-Tenant": "t"}],
    "raw_payload": [{"n": 1, "password": "hunter2hunter2"}, {"other": 1}],
}


def add_mixed(actor, chance, count):
    """Over several days of receipt, with chains, the users' own successes, edits and decisions."""
    add_target(actor, URL, "gateway", idempotent=True, idempotency_window_hours=30)
    keys = {"auth": {"headers": {"X-Api-Key": "k" * 20}}, "anonymous_paths": ["/open"]}
    add_target(actor, URL, "orders", allowed_paths=["/orders/*", "/open"], **keys)
    add_target(actor, URL, "billing", serves_hosts=True)
    add_celery_target(actor, "redis://127.0.0.1:9000")
    now, successes, by_day = timezone.now(), [], {days: [] for days in range(4)}
    for _ in range(count):
        action = chance.randrange(count)
        days, correlation_id = action % 4, str(UUID(int=action * 0xABCDEF))
        at = now - timedelta(days=days, minutes=60, seconds=chance.uniform(0, 45))
        fields = {
            "timestamp": at,
            "correlation_id": chance.choice([correlation_id, correlation_id.upper()]),
            "service_name": chance.choice(["gateway"] * 4 + ["orders"] * 4 + ["billing", "nobody"]),
            "user_id": f"usr_{chance.randrange(count // 10)}",
            "method": "POST",
            "endpoint": f"/orders/{chance.randrange(2)}",
            "raw_payload": {"n": chance.randrange(3)},
        } | {name: chance.choice(values) for name, values in ODD.items() if chance.random() < 0.12}
        if chance.random() < 0.1:
            fields |= {"started_at": at, "timestamp": at + timedelta(hours=23 if days else 0.5)}
        received = chance.choice([days] * 3 + [0])
        if fields["timestamp"] > now - timedelta(days=received):
            received -= 1
        by_day[received].append(task_record(1, timestamp=at) if chance.random() < 0.02 else record(**fields))
        if chance.random() < 0.15:
            body = json.dumps(chance.choice([fields["raw_payload"], {}])).encode()
            same = fields.keys() & {"service_name", "user_id", "method", "environment", "idempotency_key"}
            success = {name: fields[name] for name in same} | {
                "path": fields["endpoint"],
                "started_at": (at + timedelta(minutes=chance.choice([1, 40]))).isoformat(),
                "body_sha256": hashlib.sha256(body).hexdigest(),
            }
            successes.append(json.dumps(success).encode())
    for days, records in by_day.items():
        ingest(actor.application, records, received_at=now - timedelta(days=days))
    catch_up()
    # No worker has matched them, so only the preview's review can.
    ingest(actor.application, successes, kind=SUCCESS)
    operations = list(Operation.objects.order_by("id"))
    mark_applied(actor, [each.pk for each in operations if each.doubt][::2], "Checked.")
    dismiss(actor, [each.pk for each in chance.sample(operations, 5)], "Not needed.")
    for operation in [each for each in Operation.objects.order_by("id") if is_editable(each)][::60]:
        if not operation.is_task:
            edit_operation(actor, operation.pk, Edit(text=b'{"n": 9}'))
    ErrorLog.objects.filter(id__in=[each.log_id for each in chance.sample(operations, 5)]).delete()


def previewed(actor, **options):
    with transaction.atomic():
        job = preview_job(actor, Selection(operations={}), wait_seconds=60, **options)
        items = Item.objects.filter(job=job).order_by("id")
        found = {
            "summary": job.summary,
            "counts": job.counts,
            "items": list(items.values("operation_id", *checking.CHECKED_FIELDS)),
            "operations": list(
                Operation.objects.order_by("id").values("log_id", "state", "withheld", "outer_id", "doubt")
            ),
        }
        transaction.set_rollback(True)
    return found


@pytest.mark.parametrize(("seed", "options"), [(1, {}), (2, {"patch": FIX})])
def test_mixed_operations_get_the_same_verdicts_without_the_shortcuts(actor, monkeypatch, seed, options):
    add_mixed(actor, random.Random(seed), 700)

    quick = previewed(actor, **options)
    monkeypatch.setattr(checking, "plain_requests", lambda ids: [])
    monkeypatch.setattr(review, "_worth_reviewing", lambda application_id, ids, times: set(ids))

    assert quick == previewed(actor, **options)
    assert quick["summary"]["to_send"] > 50
    assert quick["summary"]["skipped"].keys() >= {
        *("recovered", "maybe_repeated", "left_to_caller", "entry_point_unknown", "client_error", "expired"),
        *("anonymous", "no_target", "no_environment", "no_host", "masked_header", "bad_header", "dismissed"),
    }


def test_a_batch_ends_where_too_many_whole_requests_would_be_read(actor, monkeypatch):
    add_target(actor, URL)
    long = {"headers": {"Accept": "x" * 5000}}
    ingest(actor.application, [record(**long if n % 3 else {}) for n in range(20)])
    catch_up()
    monkeypatch.setattr(checking, "MAX_WHOLE", 2)
    job = preview_job(actor, Selection(filter={}), wait_seconds=0)

    checked = []
    while job.state == "preparing":
        preparing.prepare(job, go_on=lambda: False)
        checked.append(job.checked)

    assert [each for each in checked if each][:3] == [4, 7, 10]
    assert Item.objects.filter(job=job, state="pending", target_id__isnull=False).count() == job.checked == 20
