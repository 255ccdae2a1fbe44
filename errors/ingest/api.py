"""The quarantine through the API."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.web.api import ApiView, PageQuery, page_of
from errors.ingest import quarantine
from errors.ingest.models import QuarantinedRecord

BYTES = "application/octet-stream"


class QuarantinedRecordSerializer(serializers.ModelSerializer):
    class Meta:
        model = QuarantinedRecord
        fields = ["id", "received_at", "kind", "source", "reason", "size"]


class QuarantineChoiceSerializer(serializers.Serializer):
    ids = serializers.ListField(
        child=serializers.IntegerField(), allow_null=True, max_length=1000, help_text="null means all."
    )


class ResubmitSerializer(QuarantineChoiceSerializer):
    before = serializers.IntegerField(required=False, help_text="The last answer's `next_before`.")


class ResubmissionSerializer(serializers.Serializer):
    stored = serializers.IntegerField()
    still_refused = serializers.IntegerField()
    next_before = serializers.IntegerField(allow_null=True, help_text="Set when there is more to do.")


class DiscardedSerializer(serializers.Serializer):
    discarded = serializers.IntegerField()


class Quarantine(ApiView):
    needs = Permission.READ_LOGS

    @extend_schema(
        summary="List quarantined records",
        parameters=[PageQuery],
        responses=page_of(QuarantinedRecordSerializer),
    )
    def get(self, request: Request) -> Response:
        rows = quarantine.quarantined(self.actor)
        return self.newest_first(rows, QuarantinedRecordSerializer, self.query(PageQuery))


class Resubmit(ApiView):
    needs = Permission.REPLAY

    @extend_schema(summary="Read records again", request=ResubmitSerializer, responses=ResubmissionSerializer)
    def post(self, request: Request) -> Response:
        return Response(vars(quarantine.resubmit(self.actor, **self.body(ResubmitSerializer))))


class Discard(ApiView):
    needs = Permission.ERASE

    @extend_schema(
        summary="Discard records", request=QuarantineChoiceSerializer, responses=DiscardedSerializer
    )
    def post(self, request: Request) -> Response:
        return Response(
            {"discarded": quarantine.discard(self.actor, **self.body(QuarantineChoiceSerializer))}
        )


class Reveal(ApiView):
    needs = Permission.REVEAL

    @extend_schema(
        summary="A record's bytes; audited", request=None, responses={(200, BYTES): OpenApiTypes.BINARY}
    )
    def post(self, request: Request, record_id: int) -> HttpResponse:
        return HttpResponse(quarantine.reveal(self.actor, record_id), BYTES)


class Correct(ApiView):
    needs = Permission.REVEAL

    @extend_schema(
        summary="Store a corrected record in its place",
        request={BYTES: OpenApiTypes.BINARY},
        responses={204: None},
    )
    def post(self, request: Request, record_id: int) -> Response:
        quarantine.correct(self.actor, record_id, request.body)
        return Response(status=204)
