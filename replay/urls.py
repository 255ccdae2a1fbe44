from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.web.menu import MenuItem, Section
from replay.api import asking as asking_api
from replay.api import evidence as endpoints
from replay.api import jobs, operations, targets
from replay.pages import asking as asking_pages
from replay.pages import editor
from replay.pages import evidence as views
from replay.pages import jobs as job_pages
from replay.pages import operations as operation_pages
from replay.pages import targets as target_pages

api = [
    path("replay-targets", targets.Targets.as_view()),
    path("replay-targets/<int:target_id>", targets.OneTarget.as_view()),
    path("replay-targets/<int:target_id>/check", targets.TargetCheck.as_view()),
    path("replay-targets/<int:target_id>/rotate-secret", targets.SecretRotation.as_view()),
    path("replay-targets/<int:target_id>/retire-secret", targets.SecretRetirement.as_view()),
    path("replay-targets/<int:target_id>/resume-automatic", targets.AutomaticResumption.as_view()),
    path("replay-jobs", jobs.Jobs.as_view()),
    path("replay-jobs/<int:job_id>", jobs.OneJob.as_view()),
    path("replay-jobs/<int:job_id>/start", jobs.JobStart.as_view()),
    path("replay-jobs/<int:job_id>/approve", jobs.JobApproval.as_view()),
    path("replay-jobs/<int:job_id>/pause", jobs.JobPause.as_view()),
    path("replay-jobs/<int:job_id>/resume", jobs.JobResumption.as_view()),
    path("replay-jobs/<int:job_id>/cancel", jobs.JobCancellation.as_view()),
    path("replay-jobs/<int:job_id>/operations", jobs.JobOperations.as_view()),
    path("replay-jobs/<int:job_id>/report", jobs.JobReport.as_view()),
    path("operations", operations.Operations.as_view()),
    path("operations/ask", asking_api.Asking.as_view()),
    path("operations/dismiss", operations.Dismissal.as_view()),
    path("operations/undismiss", operations.Undismissal.as_view()),
    path("operations/applied", operations.Applied.as_view()),
    path("operations/not-applied", operations.NotApplied.as_view()),
    path("operations/send-again", operations.SendingAgain.as_view()),
    path("operations/<int:operation_id>", operations.OneOperation.as_view()),
    path("operations/<int:operation_id>/edit", operations.OperationEdit.as_view()),
    path("operations/<int:operation_id>/approve", operations.EditApproval.as_view()),
    path("operations/<int:operation_id>/split", operations.OperationSplit.as_view()),
    path("replay-jobs/<int:job_id>/evidence", endpoints.JobEvidence.as_view()),
    path("replay-jobs/<int:job_id>/entry-point", endpoints.JobEntryPoint.as_view()),
    path("replay-jobs/<int:job_id>/split", endpoints.JobSplit.as_view()),
    path("replay-jobs/<int:job_id>/ignore-reports", endpoints.JobWithoutReports.as_view()),
    path("operations/send-anyway", endpoints.SendingAnyway.as_view()),
]

pages = [
    path("replay/jobs/", job_pages.job_list, name="replay-jobs"),
    path("replay/jobs/preview/", job_pages.preview, name="replay-preview"),
    path("replay/jobs/<int:job_id>/", job_pages.job_page, name="replay-job"),
    path("replay/jobs/<int:job_id>/act/", job_pages.job_action, name="replay-job-action"),
    path("replay/jobs/<int:job_id>/fix/", job_pages.job_fix, name="replay-job-fix"),
    path("replay/jobs/<int:job_id>/operations/", job_pages.job_items, name="replay-job-operations"),
    path("replay/jobs/<int:job_id>/report/", job_pages.job_report, name="replay-job-report"),
    path("replay/operations/", operation_pages.operation_list, name="operations"),
    path("replay/operations/decide/", operation_pages.decide, name="operations-decide"),
    path("replay/operations/<int:operation_id>/", operation_pages.operation_page, name="operation"),
    path("replay/operations/<int:operation_id>/split/", operation_pages.split, name="operation-split"),
    path("replay/operations/<int:operation_id>/edit/", editor.edit, name="operation-edit"),
    path("replay/operations/<int:operation_id>/unedit/", editor.unedit, name="operation-unedit"),
    path("replay/operations/<int:operation_id>/approve/", editor.approve, name="operation-approve"),
    path("replay/in-doubt/", operation_pages.in_doubt, name="in-doubt"),
    path("replay/in-doubt/ask/", asking_pages.ask, name="operations-ask"),
    path("replay/targets/", target_pages.target_list, name="targets"),
    path("replay/targets/add/", target_pages.target_add, name="target-add"),
    path("replay/targets/<int:target_id>/", target_pages.target_page, name="target"),
    path("replay/targets/<int:target_id>/act/", target_pages.target_action, name="target-action"),
    path("replay/jobs/<int:job_id>/entry-point/", views.entry_point, name="replay-job-entry-point"),
    path("replay/jobs/<int:job_id>/split/", views.split_all, name="replay-job-split"),
    path("replay/jobs/<int:job_id>/ignore-reports/", views.ignore_reports, name="replay-job-ignore-reports"),
    path(
        "replay/operations/<int:operation_id>/send-anyway/", views.send_anyway, name="operation-send-anyway"
    ),
]

menu = [
    MenuItem(Section.REPLAY, 10, _("Jobs"), "replay", "replay-jobs", Permission.READ_LOGS),
    MenuItem(Section.REPLAY, 20, _("Operations"), "list_alt", "operations", Permission.READ_LOGS),
    MenuItem(Section.REPLAY, 30, _("In doubt"), "help", "in-doubt", Permission.READ_LOGS),
    MenuItem(Section.REPLAY, 40, _("Targets"), "dns", "targets", Permission.MANAGE),
]
