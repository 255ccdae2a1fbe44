"""A job's downloadable report."""

from collections.abc import Iterator

from django.http import StreamingHttpResponse

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core.spreadsheets import CONTENT_TYPE, csv_chunks
from errors.base.core.times import format_time
from replay.jobs.reports import item_ids
from replay.models import Attempt, Item, Job

REPORT_BATCH = 2000
REPORT_COLUMNS = (
    *("operation_id", "state", "reason", "service_name", "route", "user_id", "happened_at"),
    *("attempts", "last_attempt_at", "http_status", "answer"),
)
_OF_ITEM = (
    "operation_id",
    "state",
    "reason",
    "operation__service_name",
    "operation__route",
    "operation__user_id",
)


def report(actor: Actor, job_id: int) -> StreamingHttpResponse:
    """CSV with a row for each operation, in constant memory."""
    actor.require(Job.access.view)
    job = actor.get(Job.objects.all(), pk=job_id)
    audit(actor, "job.export", job)
    headers = {"Content-Disposition": f'attachment; filename="replay-job-{job.pk}.csv"'}
    return StreamingHttpResponse(csv_chunks(REPORT_COLUMNS, _report_rows(job)), CONTENT_TYPE, headers=headers)


def _report_rows(job: Job) -> Iterator[tuple[object, ...]]:
    for first in item_ids(job)[::REPORT_BATCH]:
        items = Item.objects.filter(job__among=[job.pk], id__gte=first, id__lt=first + REPORT_BATCH)
        rows = list(items.order_by("id").values_list(*_OF_ITEM, "happened_at", "tries", "attempt_id"))
        sent = Attempt.objects.filter(id__any={row[-1] for row in rows} - {None})
        attempts = {
            attempt_id: (format_time(started_at), status, answer)
            for attempt_id, started_at, status, answer in sent.values_list(
                "id", "started_at", "status", "answer"
            )
        }
        for *cells, happened_at, tries, attempt_id in rows:
            yield (*cells, format_time(happened_at), tries, *attempts.get(attempt_id, ("", "", "")))
