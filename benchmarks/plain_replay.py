"""The baseline: one Celery task for each payload, which writes the same attempt rows."""

import os

import django
import httpx
from celery import Celery
from django.conf import settings
from django.utils import timezone

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
django.setup()

from errors.logs.models import ErrorLog  # noqa: E402
from errors.logs.originals import COLUMNS, original_of  # noqa: E402
from replay.models import Attempt, Operation  # noqa: E402

app = Celery("plain", broker=settings.CELERY_BROKER_URL, set_as_current=False)
app.conf.update(task_default_queue="plain", task_ignore_result=True, CELERY_DB_REUSE_MAX=1_000_000)
client = httpx.Client(trust_env=False)


@app.task(name="plain.replay_one", shared=False)
def replay_one(operation_id: int, url: str, reconnect: bool) -> None:
    operation = Operation.objects.get(pk=operation_id)
    log = ErrorLog.objects.only(*COLUMNS).get(pk=operation.log_id, received_at=operation.log_received_at)
    request = original_of(log)
    row = {"job_id": 0, "item_id": 0, "number": 1, "round": 0, "revision": 0, "deduplicated": False}
    attempt = Attempt.objects.create(operation=operation, started_at=timezone.now(), **row)
    headers = {"Connection": "close"} if reconnect else {}
    answer = client.post(url + request.endpoint, content=request.body, headers=headers)
    Attempt.objects.filter(pk=attempt.pk).update(
        outcome="delivered", status=answer.status_code, answer=answer.text, finished_at=timezone.now()
    )
    Operation.objects.filter(pk=operation_id).update(state="delivered", attempts=1)
