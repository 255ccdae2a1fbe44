from typing import Any

from django.contrib import messages
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.access.roles import Permission
from errors.core.problems import Conflict, Invalid
from errors.core.text import clean
from errors.web.forms import posted, problems_on
from errors.web.pages import PageRequest, Parent, page, render_form, render_page
from errors.web.paging import newest_first
from replay.jobs import control, export, reports
from replay.jobs.patches import patch_of
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import ItemState, Job, JobState, Target
from replay.operations.display import body_text
from replay.overview import overview
from replay.pages.job_forms import FixForm, StartForm, StepForms, posted_selection


def _job(request: PageRequest, job_id: int) -> Job:
    return request.actor.get(Job.objects.select_related("application"), pk=job_id)


def _crumb(job: Job) -> Parent:
    return _("Job %(id)s") % {"id": job.pk}, reverse("replay-job", args=[job.pk])


@page(Permission.READ_LOGS)
def job_list(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    jobs = Job.objects.filter(application=application).exclude(state=JobState.CANCELLED, started_at=None)
    rows = newest_first(request, jobs.defer("selection", "patch"))
    names = dict(Target.objects.filter(application=application).values_list("id", "service_name"))
    listed = [(job, sorted({names[each] for each in job.target_ids if each in names})) for job in rows]
    return render_page(
        request, "replay/jobs.html", title=_("Jobs"), rows=rows, listed=listed, overview=overview(application)
    )


@page(Permission.REPLAY)
@require_POST
def preview(request: PageRequest) -> HttpResponse:
    force = "force" in request.POST
    reason = request.POST.get("reason", "") if force else ""
    job = preview_job(request.actor, posted_selection(request.POST), force=force, reason=reason)
    return redirect("replay-job", job.pk)


@page(Permission.READ_LOGS)
def job_page(request: PageRequest, job_id: int) -> HttpResponse:
    job = _job(request, job_id)
    patch = patch_of(job)
    shared: dict[str, Any] = {
        "job": job,
        "parent": (_("Jobs"), reverse("replay-jobs")),
        "title": _crumb(job)[0],
        "targets": reports.targets_of(job),
        "patch": patch and body_text(job.application.masker().mask_body(patch, "application/json")),
    }
    if job.state == JobState.PREVIEW:
        figures, samples = reports.preview_figures(job), reports.samples(job)
        return render_page(
            request, "replay/preview.html", figures=figures, samples=samples, form=StartForm(), **shared
        )
    return render_page(
        request,
        "replay/job.html",
        progress=reports.progress(job),
        groups=reports.failure_groups(job) if job.started_at else [],
        is_waiting=job.started_at is not None and job.started_at > timezone.now(),
        is_live=job.remaining or job.state == JobState.PREPARING,
        **shared,
    )


@page(Permission.REPLAY)
@require_POST
def job_action(request: PageRequest, job_id: int) -> HttpResponse:
    actor, job = request.actor, _job(request, job_id)
    match request.POST.get("action"):
        case "start":
            form = StartForm(request.POST)
            if not form.is_valid():
                raise Invalid(" ".join(f"{field.label}: {field.errors[0]}" for field in form if field.errors))
            control.start_job(actor, job_id, **form.options())
        case "pause":
            control.pause_job(actor, job_id)
        case "resume":
            control.resume_job(actor, job_id)
        case "cancel":
            control.cancel_job(actor, job_id)
        case "again":
            job = _preview_again(request, job, patch_of(job), request.POST.get("reason"))
        case _:
            raise Invalid(_("Choose an action."))
    return redirect("replay-job", job.pk)


def _preview_again(
    request: PageRequest, job: Job, patch: bytes | None, force_reason: str | None = None
) -> Job:
    """A new job, so that nobody starts something other than what they looked at."""
    selection = Selection.of(job)
    if selection == Selection():
        raise Conflict(_("The job's filter named a user who has been erased."))
    reason = force_reason if force_reason is not None else "" if job.started_at else job.force_reason
    force = force_reason is not None or bool(reason)
    again = preview_job(request.actor, selection, patch=patch, force=force, reason=reason)
    if job.state == JobState.PREVIEW:
        control.cancel_job(request.actor, job.pk)
    return again


@page(Permission.REPLAY)
def job_fix(request: PageRequest, job_id: int) -> HttpResponse:
    job = _job(request, job_id)
    form, steps = FixForm(posted(request)), StepForms(posted(request))
    if form.is_valid() and steps.is_valid():
        with problems_on(form):
            patch = form.patch_with([step for each in steps if (step := each.step())])
            again = _preview_again(request, job, patch)
            messages.success(request, _("This is a new preview. Nothing has been changed or sent yet."))
            return redirect("replay-job", again.pk)
    return render_form(
        request,
        form,
        template="replay/fix.html",
        title=_("Fix payloads"),
        submit=_("Preview the fix"),
        parent=_crumb(job),
        steps=steps,
        samples=reports.samples(job)[:1],
    )


@page(Permission.READ_LOGS)
def job_items(request: PageRequest, job_id: int) -> HttpResponse:
    job, state = _job(request, job_id), request.GET.get("state", "")
    if state and state not in ItemState.values:
        raise Invalid(_("The filter %(name)s has no such value.") % {"name": "state"})
    rows = newest_first(request, reports.items_of(job, state, clean(request.GET.get("reason", ""))))
    return render_page(
        request,
        "replay/job_items.html",
        title=_("Operations"),
        parent=_crumb(job),
        job=job,
        rows=rows,
        state=state,
    )


@page(Permission.READ_LOGS)
def job_report(request: PageRequest, job_id: int) -> StreamingHttpResponse:
    return export.report(request.actor, job_id)
