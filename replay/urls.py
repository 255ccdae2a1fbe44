from django.urls import path

from errors.base.web.api import Router
from errors.ingest.views import ingest_path
from replay.api.jobs import JobViewSet
from replay.api.operations import OperationViewSet
from replay.api.targets import TargetViewSet
from replay.api.task_results import ReportedTaskResultSerializer
from replay.deadletters.api import SourceViewSet
from replay.delivery.task_results import TASK_RESULT
from replay.pages import editor, jobs, operations

router = Router()
router.register("replay-targets", TargetViewSet)
router.register("replay-jobs", JobViewSet)
router.register("operations", OperationViewSet)
router.register("dead-letter-sources", SourceViewSet)

api = [
    *router.urls,
    ingest_path(
        "task-results",
        TASK_RESULT,
        summary="Report what became of replayed tasks",
        record=ReportedTaskResultSerializer,
    ),
]

pages = [
    path("replay/jobs/preview/", jobs.preview, name="replay-preview"),
    path("replay/jobs/<int:job_id>/", jobs.job_page, name="replay-job"),
    path("replay/jobs/<int:job_id>/act/", jobs.job_action, name="replay-job-action"),
    path("replay/jobs/<int:job_id>/fix/", jobs.job_fix, name="replay-job-fix"),
    path("replay/jobs/<int:job_id>/operations/", jobs.job_items, name="replay-job-operations"),
    path("replay/jobs/<int:job_id>/report/", jobs.job_report, name="replay-job-report"),
    path("replay/jobs/<int:job_id>/entry-point/", jobs.entry_point, name="replay-job-entry-point"),
    path("replay/jobs/<int:job_id>/split/", jobs.split_all, name="replay-job-split"),
    path("replay/jobs/<int:job_id>/ignore-reports/", jobs.ignore_reports, name="replay-job-ignore-reports"),
    path("replay/operations/decide/", operations.decide, name="operations-decide"),
    path("replay/operations/<int:operation_id>/", operations.operation_page, name="operation"),
    path("replay/operations/<int:operation_id>/split/", operations.split, name="operation-split"),
    path(
        "replay/operations/<int:operation_id>/send-anyway/",
        operations.send_anyway,
        name="operation-send-anyway",
    ),
    path("replay/operations/<int:operation_id>/edit/", editor.edit, name="operation-edit"),
    path("replay/operations/<int:operation_id>/unedit/", editor.unedit, name="operation-unedit"),
    path("replay/operations/<int:operation_id>/approve/", editor.approve, name="operation-approve"),
    path("replay/in-doubt/ask/", operations.ask, name="operations-ask"),
]
