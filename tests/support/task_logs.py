"""Failed tasks as the SDK reports them, made of the messages that Celery itself writes."""

import base64
import json
from uuid import uuid4

from celery import Celery
from kombu.utils.json import dumps

from errors.ingest.batches import ingest
from replay.delivery.task_results import TASK_RESULT
from replay.targets.changes import create_target
from tests.support.logs import record

CLIENT = Celery(set_as_current=False, fixups=[])


def task_record(*args, name="shop.charge", kwargs=None, options=None, body=None, task=None, **fields):
    task_id = fields.pop("task_id", None) or str(uuid4())
    message = CLIENT.amqp.as_task_v2(task_id, name, args, kwargs, **options or {})
    headers = message.headers | fields.pop("task_headers", {})
    described = {
        "service_name": "shop",
        "error_code": "ERR-999",
        "method": "TASK",
        "endpoint": name,
        "user_id": "",
        "content_type": "application/json",
        "idempotency_key": task_id,
        "task": {"id": task_id, "queue": "payments", "headers": headers} | (task or {}),
        "raw_payload": None,
        "raw_payload_base64": base64.b64encode(body or dumps(message.body).encode()).decode(),
    }
    return record(**described | fields)


def add_celery_target(actor, broker_url, **settings):
    values = {"kind": "celery", "service_name": "shop", "broker_url": broker_url, "allowed_tasks": ["shop.*"]}
    return create_target(actor, values | {"rate_per_second": None} | settings)[0]


def report_result(application, message, outcome, **fields):
    named = {"replay_id": message.headers["x-replay-id"], "attempt": message.headers["x-replay-attempt"]}
    result = json.dumps(named | {"outcome": outcome} | fields).encode()
    assert ingest(application, [result], kind=TASK_RESULT).accepted == 1
