"""A job's downloadable report."""

from collections.abc import Iterator

from django.http import StreamingHttpResponse

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core.spreadsheets import CONTENT_TYPE, csv_chunks
from errors.base.core.times import format_time
from replay.jobs.reports import items_of
from replay.models import Attempt, Job

REPORT_BATCH = 2000
REPORT_COLUMNS = (
    *("operation_id", "state", "reason", "service_name", "route", "user_id", "happened_at"),
    *("attempts", "last_attempt_at", "http_status", "answer"),
)


def report(actor: Actor, job_id: int) -> StreamingHttpResponse:
    """CSV with a row for each operation, in constant memory."""
    actor.require(Job.access.view)
    job = actor.get(Job.objects.all(), pk=job_id)
    audit(actor, "job.export", job)
    headers = {"Content-Disposition": f'attachment; filename="replay-job-{job.pk}.csv"'}
    return StreamingHttpResponse(csv_chunks(REPORT_COLUMNS, _report_rows(job)), CONTENT_TYPE, headers=headers)


def _report_rows(job: Job) -> Iterator[tuple[object, ...]]:
    after = 0
    while items := list(items_of(job).filter(id__gt=after).order_by("id")[:REPORT_BATCH]):
        after = items[-1].pk
        attempts = Attempt.objects.in_bulk([item.attempt_id for item in items if item.attempt_id])
        for item in items:
            operation, last = item.operation, attempts.get(item.attempt_id)
            yield (
                *(operation.pk, item.state, item.reason, operation.service_name, operation.route),
                *(operation.user_id, format_time(item.happened_at), item.tries),
                *((format_time(last.started_at), last.status, last.answer) if last else ("", "", "")),
            )
