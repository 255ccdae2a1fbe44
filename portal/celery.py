"""The Celery application. Tasks carry the correlation id of whatever sent them."""

from typing import Any

from celery import Celery, Task, signals
from django.db import close_old_connections

from errors.base.core.correlation import current_correlation_id

app = Celery("errata")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


@signals.setup_logging.connect
def keep_django_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


@signals.before_task_publish.connect
def attach_correlation_id(headers: dict[str, Any], **_: Any) -> None:
    headers["errata_correlation_id"] = current_correlation_id.get()


@signals.task_prerun.connect
def begin_task(task: Task, task_id: str, **_: Any) -> None:
    current_correlation_id.set(task.request.get("errata_correlation_id") or task_id)
    if not task.request.is_eager:
        close_old_connections()
