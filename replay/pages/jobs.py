from typing import Any

from django.contrib import messages
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.core.problems import Conflict, Invalid
from errors.base.core.text import clean
from errors.base.web.forms import posted, problems_on
from errors.base.web.pages import PageRequest, Parent, page, render_form, render_page
from errors.base.web.paging import newest_first
from replay.jobs import control, export, overruling, reports, samples
from replay.jobs.approving import approve_job, why_cannot_approve
from replay.jobs.automatic import resumes_itself
from replay.jobs.changes import Contents
from replay.jobs.patches import shown_patch, unmasked_patch
from replay.jobs.previews import PREVIEW_LIFE, preview_job
from replay.models import ItemState, Job, JobState
from replay.operations.display import body_text
from replay.operations.splitting import SPLITTING
from replay.pages.job_forms import FixForm, StartForm, StepForms, posted_selection, steps_as_rows


def _job(request: PageRequest, job_id: int) -> Job:
    return request.actor.get(Job.objects.select_related("application"), pk=job_id)


def _crumb(job: Job) -> Parent:
    return _("Job %(id)s") % {"id": job.pk}, reverse("replay-job", args=[job.pk])


@page(Job.access.change)
@require_POST
def preview(request: PageRequest) -> HttpResponse:
    force = "force" in request.POST
    reason = request.POST.get("reason", "") if force else ""
    job = preview_job(request.actor, posted_selection(request.POST), force=force, reason=reason)
    return redirect("replay-job", job.pk)


@page(Job.access.view)
def job_page(request: PageRequest, job_id: int) -> HttpResponse:
    return _render_job(request, _job(request, job_id), StartForm())


def _render_job(request: PageRequest, job: Job, form: StartForm, status: int = 200) -> HttpResponse:
    # Read before any body, so that the version is never newer than what the page shows.
    contents = Contents.of(job)
    awaits_approval = contents.awaits_approval and not job.finished_at and job.state != JobState.PREPARING
    shared: dict[str, Any] = {
        "job": job,
        "parent": (_("Jobs"), reverse("admin:replay_job_changelist")),
        "title": _crumb(job)[0],
        "status": status,
        "contents": contents,
        "patch": body_text(shown_patch(job)),
        "awaits_approval": awaits_approval,
        "cannot_approve": why_cannot_approve(request.actor, contents) if awaits_approval else "",
        "edits": samples.edits(job) if awaits_approval or job.state == JobState.PREVIEW else None,
    }
    if job.state == JobState.PREVIEW:
        return render_page(
            request,
            "replay/preview.html",
            figures=reports.preview_figures(job),
            samples=samples.samples(job),
            form=form,
            is_expired=timezone.now() - job.created_at > PREVIEW_LIFE,
            **shared,
        )
    return render_page(
        request,
        "replay/job.html",
        progress=reports.progress(job),
        groups=reports.failure_groups(job) if job.started_at else [],
        in_doubt=reports.still_in_doubt(job),
        resumes_itself=resumes_itself(job, contents.targets),
        is_waiting=job.started_at is not None and job.started_at > timezone.now(),
        is_live=job.remaining or job.state == JobState.PREPARING,
        **shared,
    )


@page(Job.access.change)
@require_POST
def job_action(request: PageRequest, job_id: int) -> HttpResponse:
    """A refusal shows the job as it is now, with whatever was typed."""
    job = _job(request, job_id)
    form = StartForm(request.POST) if request.POST.get("action") == "start" else StartForm()
    if form.errors:
        return _render_job(request, job, form, Invalid.status)
    try:
        return _act(request, job, form)
    except (Conflict, Invalid) as refusal:
        messages.error(request, str(refusal))
        return _render_job(request, _job(request, job_id), form, refusal.status)


def _act(request: PageRequest, job: Job, form: StartForm) -> HttpResponse:
    actor, job_id, version = request.actor, job.pk, request.POST.get("version", "")
    match request.POST.get("action"):
        case "start":
            control.start_job(actor, job_id, version=version, **form.options())
        case "approve":
            approve_job(actor, job_id, version=version)
        case "pause":
            control.pause_job(actor, job_id)
        case "resume":
            control.resume_job(actor, job_id, version=version)
        case "cancel":
            control.cancel_job(actor, job_id)
        case "again":
            job = control.preview_again(actor, job, force_reason=request.POST.get("reason"))
        case _:
            raise Invalid(_("Choose an action."))
    return redirect("replay-job", job.pk)


@page(Job.access.change)
def job_fix(request: PageRequest, job_id: int) -> HttpResponse:
    job = _job(request, job_id)
    shown = shown_patch(job)
    rows = steps_as_rows(shown) if shown else []
    form = FixForm(posted(request), initial={"patch": shown.decode() if rows is None else ""})
    steps = StepForms(posted(request), initial=rows)
    if form.is_valid() and steps.is_valid():
        with problems_on(form):
            patch = form.patch_with([step for each in steps if (step := each.step())])
            again = control.preview_again(request.actor, job, patch=unmasked_patch(patch, job) or b"[]")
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
        samples=samples.samples(job)[:1],
    )


@page(Job.access.view)
def job_items(request: PageRequest, job_id: int) -> HttpResponse:
    job, state = _job(request, job_id), request.GET.get("state", "")
    if state and state not in ItemState.values:
        raise Invalid(_("The filter %(name)s has no such value.") % {"name": "state"})
    items = reports.items_of(job, state, clean(request.GET.get("reason", "")))
    rows = newest_first(request, items.filter(operation__edited=True) if "edited" in request.GET else items)
    return render_page(
        request,
        "replay/job_items.html",
        title=_("Operations"),
        parent=_crumb(job),
        job=job,
        rows=rows,
        state=state,
    )


@page(Job.access.view)
def job_report(request: PageRequest, job_id: int) -> StreamingHttpResponse:
    return export.report(request.actor, job_id)


@page(Job.access.change)
@require_POST
def entry_point(request: PageRequest, job_id: int) -> HttpResponse:
    job = overruling.name_entry_point(request.actor, job_id, request.POST.get("service_name", ""))
    return redirect("replay-job", job.pk)


@page(SPLITTING.change)
@require_POST
def split_all(request: PageRequest, job_id: int) -> HttpResponse:
    return redirect("replay-job", overruling.split_all(request.actor, job_id).pk)


@page(Job.access.change)
@require_POST
def ignore_reports(request: PageRequest, job_id: int) -> HttpResponse:
    return redirect("replay-job", overruling.ignore_reports(request.actor, job_id).pk)
