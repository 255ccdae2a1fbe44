from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.web.api import ApiView, page_of
from replay.api.fields import patch_in
from replay.api.job_serializers import (
    NewReplayJobSerializer,
    ReplayItemQuery,
    ReplayItemSerializer,
    ReplayJobQuery,
    ReplayJobRowSerializer,
    ReplayJobSerializer,
    ReplayStartSerializer,
    ReplayVersionSerializer,
)
from replay.jobs import control, export, reports
from replay.jobs.approving import approve_job
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Job


class ReplayView(ApiView):
    needs = Permission.READ_LOGS
    changes_need = Permission.REPLAY


class Jobs(ReplayView):
    @extend_schema(
        summary="List jobs", parameters=[ReplayJobQuery], responses=page_of(ReplayJobRowSerializer)
    )
    def get(self, request: Request) -> Response:
        query = self.query(ReplayJobQuery)
        rows = Job.objects.filter(application=self.actor.application).defer("selection", "patch")
        rows = rows.filter(state=query["state"]) if "state" in query else rows
        return self.newest_first(rows, ReplayJobRowSerializer, query)

    @extend_schema(
        summary="Preview a job", request=NewReplayJobSerializer, responses={201: ReplayJobSerializer}
    )
    def post(self, request: Request) -> Response:
        """Freezes the set and sends nothing. A large set is `preparing` before it is a `preview`."""
        values = self.body(NewReplayJobSerializer)
        options = {
            "patch": patch_in(request, values),
            "force": values.pop("force"),
            "reason": values.pop("reason"),
        }
        values.pop("patch", None)
        job = preview_job(self.actor, Selection(**values), **options)
        return Response(ReplayJobSerializer(job).data, status=201)


class OneJob(ReplayView):
    @extend_schema(summary="A job", responses=ReplayJobSerializer)
    def get(self, request: Request, job_id: int) -> Response:
        return Response(ReplayJobSerializer(self.actor.get(Job.objects.all(), pk=job_id)).data)


class JobStart(ReplayView):
    @extend_schema(summary="Start a job", request=ReplayStartSerializer, responses=ReplayJobSerializer)
    def post(self, request: Request, job_id: int) -> Response:
        job = control.start_job(self.actor, job_id, **self.body(ReplayStartSerializer))
        return Response(ReplayJobSerializer(job).data)


class JobApproval(ReplayView):
    @extend_schema(summary="Approve a job", request=ReplayVersionSerializer, responses=ReplayJobSerializer)
    def post(self, request: Request, job_id: int) -> Response:
        """As a second person, where a target asks for one. It also approves the job's edits."""
        job = approve_job(self.actor, job_id, **self.body(ReplayVersionSerializer))
        return Response(ReplayJobSerializer(job).data)


class JobPause(ReplayView):
    @extend_schema(summary="Pause a job", request=None, responses=ReplayJobSerializer)
    def post(self, request: Request, job_id: int) -> Response:
        return Response(ReplayJobSerializer(control.pause_job(self.actor, job_id)).data)


class JobResumption(ReplayView):
    @extend_schema(summary="Resume a job", request=None, responses=ReplayJobSerializer)
    def post(self, request: Request, job_id: int) -> Response:
        return Response(ReplayJobSerializer(control.resume_job(self.actor, job_id)).data)


class JobCancellation(ReplayView):
    @extend_schema(summary="Cancel a job", request=None, responses=ReplayJobSerializer)
    def post(self, request: Request, job_id: int) -> Response:
        return Response(ReplayJobSerializer(control.cancel_job(self.actor, job_id)).data)


class JobOperations(ReplayView):
    @extend_schema(
        summary="List a job's operations",
        parameters=[ReplayItemQuery],
        responses=page_of(ReplayItemSerializer),
    )
    def get(self, request: Request, job_id: int) -> Response:
        query = self.query(ReplayItemQuery)
        job = self.actor.get(Job.objects.all(), pk=job_id)
        rows = reports.items_of(job, query.get("state"), query.get("reason"))
        return self.newest_first(rows, ReplayItemSerializer, query)


class JobReport(ReplayView):
    @extend_schema(summary="Download a job's report", responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, job_id: int) -> StreamingHttpResponse:
        return export.report(self.actor, job_id)
