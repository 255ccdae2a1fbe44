"""The buttons beside the evidence of a preview, a job and an operation."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from errors.base.access.roles import Permission
from errors.base.web.pages import PageRequest, page
from replay.jobs import overruling
from replay.models import Operation


@page(Permission.REPLAY)
@require_POST
def entry_point(request: PageRequest, job_id: int) -> HttpResponse:
    job = overruling.name_entry_point(request.actor, job_id, request.POST.get("service_name", ""))
    return redirect("replay-job", job.pk)


@page(Permission.MANAGE)
@require_POST
def split_all(request: PageRequest, job_id: int) -> HttpResponse:
    return redirect("replay-job", overruling.split_all(request.actor, job_id).pk)


@page(Permission.REPLAY)
@require_POST
def ignore_reports(request: PageRequest, job_id: int) -> HttpResponse:
    return redirect("replay-job", overruling.ignore_reports(request.actor, job_id).pk)


@page(Permission.REPLAY)
@require_POST
def send_anyway(request: PageRequest, operation_id: int) -> HttpResponse:
    request.actor.get(Operation.objects.all(), pk=operation_id)
    job = overruling.send_anyway(request.actor, [operation_id], request.POST.get("reason", ""))
    return redirect("replay-job", job.pk)
