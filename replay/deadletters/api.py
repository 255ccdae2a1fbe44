from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet
from replay.deadletters import sources
from replay.deadletters.connections import KafkaConnectionSerializer
from replay.deadletters.models import DeadLetterSource, SourceState

_PROGRESS = ("id", "state", "last_error", "last_record_at", "checked_at")


class DeadLetterSourceSerializer(KafkaConnectionSerializer):
    id = serializers.IntegerField(read_only=True)
    service_name = serializers.CharField(max_length=200)
    topics = serializers.ListField(
        child=serializers.CharField(max_length=249), min_length=1, max_length=sources.MAX_TOPICS
    )
    origin_topic = serializers.CharField(
        required=False, allow_blank=True, max_length=249, help_text="For records whose headers name none."
    )
    group_id = serializers.CharField(required=False, allow_blank=True, max_length=249)
    enabled = serializers.BooleanField(required=False, help_text="True by default.")
    redrive = serializers.BooleanField(required=False, help_text="Automatic re-drive. False by default.")
    state = serializers.ChoiceField(SourceState.values, read_only=True)
    last_error = serializers.CharField(read_only=True)
    last_record_at = serializers.DateTimeField(read_only=True, allow_null=True)
    checked_at = serializers.DateTimeField(read_only=True, allow_null=True)

    def to_representation(self, instance: DeadLetterSource) -> dict[str, Any]:
        progress = {name: getattr(instance, name) for name in _PROGRESS}
        return super().to_representation(sources.settings_of(instance) | progress)


@extend_schema_view(
    list=extend_schema(summary="List dead-letter sources"),
    retrieve=extend_schema(summary="A dead-letter source"),
)
class SourceViewSet(ListModelMixin, RetrieveModelMixin, ApplicationViewSet):
    queryset = DeadLetterSource.objects.all()
    serializer_class = DeadLetterSourceSerializer
    lookup_url_kwarg = "source_id"

    @extend_schema(summary="Add a dead-letter source")
    def create(self, request: Request) -> Response:
        source = sources.save_source(self.actor, None, self.body(DeadLetterSourceSerializer))
        return Response(DeadLetterSourceSerializer(source).data, status=201)

    @extend_schema(summary="Change a dead-letter source")
    def partial_update(self, request: Request, source_id: int) -> Response:
        changes = self.body(DeadLetterSourceSerializer, partial=True)
        return Response(DeadLetterSourceSerializer(sources.save_source(self.actor, source_id, changes)).data)

    @extend_schema(summary="Delete a dead-letter source")
    def destroy(self, request: Request, source_id: int) -> Response:
        sources.delete_source(self.actor, source_id)
        return Response(status=204)
