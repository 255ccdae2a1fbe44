from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet
from errors.console.logs.reading import LOGS
from errors.console.timeline.building import MAX_EVENTS, timeline_of
from errors.console.timeline.events import Event
from errors.mobile.models import Cause


class TraceEventSerializer(serializers.Serializer):
    """A client event also has a mobile log's members; a server event the log's main fields; a replay
    `operation_id`, `job_id`, `attempt`, `outcome`, `http_status`, `error_code` and `duration_ms`."""

    kind = serializers.ChoiceField(["client", "server", "replay"])
    id = serializers.IntegerField(help_text="Of the mobile log, the log or the attempt.")
    timestamp = serializers.DateTimeField()
    correlation_id = serializers.CharField()
    cause = serializers.ChoiceField(Cause.values, required=False, help_text="Of a client event.")
    clock_warning = serializers.CharField(help_text="Why its time may be wrong, or empty.")

    def to_representation(self, event: Event) -> dict[str, Any]:
        return event.members | super().to_representation(event)


@extend_schema_serializer(many=False)
class TraceSerializer(serializers.Serializer):
    events = TraceEventSerializer(many=True, help_text="In time order.")
    truncated = serializers.BooleanField(help_text=f"Only the newest {MAX_EVENTS} events are given.")


class TraceQuery(serializers.Serializer):
    correlation_id = serializers.CharField(required=False, trim_whitespace=False)
    user_id = serializers.CharField(required=False, trim_whitespace=False)


class TraceViewSet(ApplicationViewSet):
    access = LOGS
    filter_backends = []
    pagination_class = None
    lookup_url_kwarg = "correlation_id"
    # The registry's converter: unlike `path`, it also matches line breaks.
    lookup_value_converter = "anytext"

    @extend_schema(
        summary="A user's or a request's timeline", parameters=[TraceQuery], responses=TraceSerializer
    )
    def list(self, request: Request) -> Response:
        """Give one of the two."""
        return Response(TraceSerializer(timeline_of(self.actor, **self.query(TraceQuery))).data)

    @extend_schema(summary="A request's timeline", responses=TraceSerializer)
    def retrieve(self, request: Request, correlation_id: str) -> Response:
        """The id may hold slashes. An unknown one has no events."""
        self.query(serializers.Serializer)
        # Routing drops a trailing slash, which here may belong to the id.
        found = (
            timeline_of(self.actor, correlation_id=f"{correlation_id}/")
            if request.path.endswith("/")
            else None
        )
        if not (found and found.events):
            found = timeline_of(self.actor, correlation_id=correlation_id)
        return Response(TraceSerializer(found).data)
