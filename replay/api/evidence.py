"""What a preview rests on, and a person's word where that does not decide."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from replay.api.job_serializers import ReplayJobSerializer
from replay.api.jobs import ReplayView
from replay.api.operation_serializers import OperationDecisionSerializer
from replay.jobs import overruling
from replay.jobs.evidence import evidence_of
from replay.models import Job


class SuccessReportsSerializer(serializers.Serializer):
    service_name = serializers.CharField()
    environment = serializers.CharField()
    complete_until = serializers.DateTimeField(allow_null=True, help_text="Null if it reports no successes.")
    behind = serializers.BooleanField()


class ReplayEvidenceSerializer(serializers.Serializer):
    reports = SuccessReportsSerializer(many=True, help_text="A send waits while one of these is behind.")
    tenant_headers = serializers.ListField(
        child=serializers.CharField(), help_text="Of the first 1,000 operations to send."
    )
    splittable = serializers.IntegerField(help_text="Operations that may each hold several actions.")
    entry_points = serializers.ListField(
        child=serializers.CharField(), help_text="The services to choose from, if a chain names no caller."
    )


class EntryPointSerializer(serializers.Serializer):
    service_name = serializers.CharField(trim_whitespace=False)


class JobEvidence(ReplayView):
    @extend_schema(summary="What a job's preview rests on", responses=ReplayEvidenceSerializer)
    def get(self, request: Request, job_id: int) -> Response:
        job = self.actor.get(Job.objects.all(), pk=job_id)
        return Response(ReplayEvidenceSerializer(evidence_of(job)).data)


class JobEntryPoint(ReplayView):
    @extend_schema(
        summary="Name the entry point", request=EntryPointSerializer, responses={201: ReplayJobSerializer}
    )
    def post(self, request: Request, job_id: int) -> Response:
        """Of the preview's chains that name no caller. Answers with a new preview."""
        self.actor.get(Job.objects.all(), pk=job_id)
        job = overruling.name_entry_point(self.actor, job_id, **self.body(EntryPointSerializer))
        return Response(ReplayJobSerializer(job).data, status=201)


class JobSplit(ReplayView):
    changes_need = Permission.MANAGE

    @extend_schema(summary="Split all", request=None, responses={201: ReplayJobSerializer})
    def post(self, request: Request, job_id: int) -> Response:
        """Each operation whose keyless logs lie over ten minutes apart. Answers with a new preview."""
        return Response(ReplayJobSerializer(overruling.split_all(self.actor, job_id)).data, status=201)


class JobWithoutReports(ReplayView):
    @extend_schema(summary="Go on without reports of successes", request=None, responses=ReplayJobSerializer)
    def post(self, request: Request, job_id: int) -> Response:
        return Response(ReplayJobSerializer(overruling.ignore_reports(self.actor, job_id)).data)


class SendingAnyway(ReplayView):
    @extend_schema(
        summary="Send anyway", request=OperationDecisionSerializer, responses={201: ReplayJobSerializer}
    )
    def post(self, request: Request) -> Response:
        """For operations that are recovered, superseded or left to a person. Answers with a preview."""
        job = overruling.send_anyway(self.actor, **self.body(OperationDecisionSerializer))
        return Response(ReplayJobSerializer(job).data, status=201)
