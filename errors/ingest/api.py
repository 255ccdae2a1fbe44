"""The quarantine through the API."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet
from errors.ingest import quarantine
from errors.ingest.models import QuarantinedRecord

BYTES = "application/octet-stream"


class QuarantinedRecordSerializer(serializers.ModelSerializer):
    class Meta:
        model = QuarantinedRecord
        fields = ["id", "received_at", "last_received_at", "copies", "kind", "source", "reason", "size"]


class QuarantineChoiceSerializer(serializers.Serializer):
    ids = serializers.ListField(
        child=serializers.IntegerField(), allow_null=True, max_length=1000, help_text="null means all."
    )


class ResubmitSerializer(QuarantineChoiceSerializer):
    before = serializers.IntegerField(required=False, help_text="The last answer's `next_before`.")


class QuarantineOutcomeSerializer(serializers.Serializer):
    stored = serializers.IntegerField()
    duplicates = serializers.IntegerField(help_text="Had been stored before.")
    ignored = serializers.IntegerField(help_text="Read as ordinary log lines.")


class ResubmissionSerializer(QuarantineOutcomeSerializer):
    still_refused = serializers.IntegerField()
    next_before = serializers.IntegerField(allow_null=True, help_text="Set when there is more to do.")


class DiscardedSerializer(serializers.Serializer):
    discarded = serializers.IntegerField()


@extend_schema_view(list=extend_schema(summary="List quarantined records"))
class QuarantineViewSet(ListModelMixin, ApplicationViewSet):
    queryset = QuarantinedRecord.objects.defer("content")
    serializer_class = QuarantinedRecordSerializer
    lookup_url_kwarg = "record_id"

    @extend_schema(summary="Read records again", request=ResubmitSerializer, responses=ResubmissionSerializer)
    @action(["post"], detail=False)
    def resubmit(self, request: Request) -> Response:
        return Response(vars(quarantine.resubmit(self.actor, **self.body(ResubmitSerializer))))

    @extend_schema(
        summary="Discard records", request=QuarantineChoiceSerializer, responses=DiscardedSerializer
    )
    @action(["post"], detail=False, access=QuarantinedRecord.discard_access)
    def discard(self, request: Request) -> Response:
        count = quarantine.discard(self.actor, **self.body(QuarantineChoiceSerializer))
        return Response({"discarded": count})

    @extend_schema(
        summary="A record's bytes; audited", request=None, responses={(200, BYTES): OpenApiTypes.BINARY}
    )
    @action(["post"], detail=True, access=QuarantinedRecord.reveal_access)
    def reveal(self, request: Request, record_id: int) -> HttpResponse:
        return HttpResponse(quarantine.reveal(self.actor, record_id), BYTES)

    @extend_schema(
        summary="Store a corrected record in its place",
        request={BYTES: OpenApiTypes.BINARY},
        responses=QuarantineOutcomeSerializer,
    )
    @action(["post"], detail=True, access=QuarantinedRecord.reveal_access)
    def correct(self, request: Request, record_id: int) -> Response:
        return Response(vars(quarantine.correct(self.actor, record_id, request.body)))
