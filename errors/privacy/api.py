"""Data care through the API."""

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.core.personal_data import Place
from errors.base.web.api import ApplicationViewSet
from errors.ingest.rows import ID_LENGTH
from errors.privacy.erasing import erase_user, preview_erasure
from errors.privacy.models import Erasure
from errors.privacy.status import care_status


class UserToEraseSerializer(serializers.Serializer):
    user_id = serializers.CharField(max_length=ID_LENGTH, trim_whitespace=False)


class NewErasureSerializer(UserToEraseSerializer):
    reason = serializers.CharField(max_length=500, required=False, allow_blank=True)


class ErasurePreviewSerializer(serializers.Serializer):
    logs = serializers.IntegerField()
    first_at = serializers.DateTimeField(allow_null=True)
    last_at = serializers.DateTimeField(allow_null=True)
    unrecovered = serializers.IntegerField(help_text="Operations that can never be replayed afterwards.")
    changes = serializers.DictField(
        child=serializers.IntegerField(),
        help_text=f"How many will change, for each of: {', '.join(Place.values)}.",
    )
    quarantined_records = serializers.IntegerField(help_text="How many will be searched.")
    audit_rows = serializers.IntegerField(help_text="How many will be searched.")
    erased_at = serializers.DateTimeField(allow_null=True, help_text="When this user was last erased.")
    forwarded = serializers.IntegerField(
        allow_null=True, help_text="Documents to delete in OpenSearch. Null when it cannot be searched."
    )


class ErasureSerializer(serializers.ModelSerializer):
    percent = serializers.IntegerField(read_only=True)

    class Meta:
        model = Erasure
        fields = ["id", "stage", "percent", "logs", "requested_by", "requested_at", "finished_at"]


class CareStatusSerializer(serializers.Serializer):
    retention_days = serializers.IntegerField()
    oldest_day = serializers.DateField(allow_null=True)
    overdue_days = serializers.IntegerField(help_text="Days of logs past retention and still stored.")
    waiting_for = serializers.ListField(child=serializers.CharField(), help_text="Readers that hold them up.")
    database_bytes = serializers.IntegerField()
    key_fingerprint = serializers.CharField()
    older_keys = serializers.ListField(child=serializers.CharField(), help_text="Not yet retired.")


class DataCareViewSet(ApplicationViewSet):
    access = Erasure.access

    @extend_schema(summary="The state of retention and of the encryption key", responses=CareStatusSerializer)
    def retrieve(self, request: Request) -> Response:
        return Response(CareStatusSerializer(care_status()).data)


@extend_schema_view(
    list=extend_schema(summary="List erasures"), retrieve=extend_schema(summary="An erasure's progress")
)
class ErasureViewSet(ListModelMixin, RetrieveModelMixin, ApplicationViewSet):
    queryset = Erasure.objects.all()
    serializer_class = ErasureSerializer
    lookup_url_kwarg = "erasure_id"

    @extend_schema(summary="Erase a user", request=NewErasureSerializer, responses={201: ErasureSerializer})
    def create(self, request: Request) -> Response:
        """Cannot be undone. A large erasure goes on in the background until its `stage` is `done`."""
        erasure = erase_user(self.actor, **self.body(NewErasureSerializer))
        return Response(ErasureSerializer(erasure).data, status=201)

    @extend_schema(
        summary="Preview an erasure", request=UserToEraseSerializer, responses=ErasurePreviewSerializer
    )
    @action(["post"], detail=False)
    def preview(self, request: Request) -> Response:
        found = preview_erasure(self.actor, **self.body(UserToEraseSerializer))
        return Response(ErasurePreviewSerializer(found).data)
