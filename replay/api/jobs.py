from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django_filters import CharFilter, ChoiceFilter, FilterSet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet
from replay.api.fields import patch_in
from replay.api.job_serializers import (
    EntryPointSerializer,
    NewReplayJobSerializer,
    ReplayEvidenceSerializer,
    ReplayItemSerializer,
    ReplayJobRowSerializer,
    ReplayJobSerializer,
    ReplayStartSerializer,
    ReplayVersionSerializer,
)
from replay.jobs import control, export, overruling, reports
from replay.jobs.approving import approve_job
from replay.jobs.evidence import evidence_of
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import ItemState, Job, JobState
from replay.operations.splitting import SPLITTING

NEW_JOB = {201: ReplayJobSerializer}


def job_response(job: Job, status: int = 200) -> Response:
    return Response(ReplayJobSerializer(job).data, status=status)


class JobFilter(FilterSet):
    state = ChoiceFilter(choices=JobState.choices)


class ItemFilter(FilterSet):
    state = ChoiceFilter(choices=ItemState.choices)
    reason = CharFilter(max_length=200)


@extend_schema_view(list=extend_schema(summary="List jobs"), retrieve=extend_schema(summary="A job"))
class JobViewSet(ListModelMixin, RetrieveModelMixin, ApplicationViewSet):
    queryset = Job.objects.all()
    filterset_class = JobFilter
    lookup_url_kwarg = "job_id"

    def get_queryset(self) -> QuerySet[Job]:
        jobs = super().get_queryset()
        return jobs.defer("selection", "patch") if self.action == "list" else jobs

    def get_serializer_class(self) -> Any:
        return ReplayJobRowSerializer if self.action == "list" else ReplayJobSerializer

    @extend_schema(summary="Preview a job", request=NewReplayJobSerializer, responses=NEW_JOB)
    def create(self, request: Request) -> Response:
        """Freezes the set and sends nothing. A large set is `preparing` before it is a `preview`."""
        values = self.body(NewReplayJobSerializer)
        patch, force, reason = patch_in(request, values), values.pop("force"), values.pop("reason")
        values.pop("patch", None)
        job = preview_job(self.actor, Selection(**values), patch=patch, force=force, reason=reason)
        return job_response(job, 201)

    @extend_schema(summary="Start a job", request=ReplayStartSerializer)
    @action(["post"], detail=True)
    def start(self, request: Request, job_id: int) -> Response:
        return job_response(control.start_job(self.actor, job_id, **self.body(ReplayStartSerializer)))

    @extend_schema(summary="Approve a job", request=ReplayVersionSerializer)
    @action(["post"], detail=True)
    def approve(self, request: Request, job_id: int) -> Response:
        """As a second person, where a target asks for one. It also approves the job's edits."""
        return job_response(approve_job(self.actor, job_id, **self.body(ReplayVersionSerializer)))

    @extend_schema(summary="Pause a job", request=None)
    @action(["post"], detail=True)
    def pause(self, request: Request, job_id: int) -> Response:
        return job_response(control.pause_job(self.actor, job_id))

    @extend_schema(summary="Resume a job", request=None)
    @action(["post"], detail=True)
    def resume(self, request: Request, job_id: int) -> Response:
        return job_response(control.resume_job(self.actor, job_id))

    @extend_schema(summary="Cancel a job", request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, job_id: int) -> Response:
        return job_response(control.cancel_job(self.actor, job_id))

    @extend_schema(summary="List a job's operations", responses=ReplayItemSerializer(many=True))
    @action(detail=True, filterset_class=ItemFilter)
    def operations(self, request: Request, job_id: int) -> Response:
        chosen = reports.items_of(self.get_object(), request.query_params.get("state"))
        items = self.paginate_queryset(self.filter_queryset(chosen))
        return self.get_paginated_response(ReplayItemSerializer(items, many=True).data)

    @extend_schema(summary="Download a job's report", responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=True)
    def report(self, request: Request, job_id: int) -> StreamingHttpResponse:
        return export.report(self.actor, job_id)

    @extend_schema(summary="The evidence behind a job's preview", responses=ReplayEvidenceSerializer)
    @action(detail=True)
    def evidence(self, request: Request, job_id: int) -> Response:
        return Response(ReplayEvidenceSerializer(evidence_of(self.get_object())).data)

    @extend_schema(summary="Name the entry point", request=EntryPointSerializer, responses=NEW_JOB)
    @action(["post"], detail=True, url_path="entry-point")
    def entry_point(self, request: Request, job_id: int) -> Response:
        """Of the preview's chains that name no caller. Answers with a new preview."""
        job = overruling.name_entry_point(self.actor, self.get_object().pk, **self.body(EntryPointSerializer))
        return job_response(job, 201)

    @extend_schema(summary="Split all", request=None, responses=NEW_JOB)
    @action(["post"], detail=True, access=SPLITTING)
    def split(self, request: Request, job_id: int) -> Response:
        """Each operation whose keyless logs lie over ten minutes apart. Answers with a new preview."""
        return job_response(overruling.split_all(self.actor, job_id), 201)

    @extend_schema(summary="Go on without reports of successes", request=None)
    @action(["post"], detail=True, url_path="ignore-reports")
    def ignore_reports(self, request: Request, job_id: int) -> Response:
        return job_response(overruling.ignore_reports(self.actor, job_id))
