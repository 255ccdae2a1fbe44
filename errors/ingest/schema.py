"""Describes the ingest endpoints for OpenAPI. The handlers themselves use no serializer."""

from collections.abc import Callable
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import (
    OpenApiExample,
    OpenApiResponse,
    PolymorphicProxySerializer,
    extend_schema,
    extend_schema_view,
)
from rest_framework import serializers

FORMS = (
    "One JSON object, an array or NDJSON; plain, gzip, deflate, zstd or br. The answer comes after the "
    "commit. A record that cannot be used is quarantined and its neighbours are stored. Retry a 503."
)
EXAMPLE_LOG = {
    "service_name": "food_fastapi",
    "error_code": "ERR-702",
    "message": "argument $2 must be text, not an array",
    "request_context": {"user_id": "usr_204", "method": "POST", "endpoint": "/api/v1/fridge/add-by-text"},
    "raw_payload": {"products": ["milk"]},
}


def optional_text(help_text: str | None = None) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, help_text=help_text)


class ReportedContextSerializer(serializers.Serializer):
    user_id = optional_text()
    method = optional_text()
    endpoint = optional_text("The path, with any query string.")
    route = optional_text("The path's template. By default, the path with its ids replaced.")
    content_type = optional_text()
    idempotency_key = optional_text()
    started_at = optional_text("When the request reached the service.")
    headers = serializers.DictField(
        child=serializers.CharField(), required=False, help_text="Credentials and cookies are dropped."
    )


class ReportedLogSerializer(serializers.Serializer):
    """Needs a `message`, an `exception_class` or an `error_code`. Unknown fields are kept."""

    timestamp = optional_text("ISO 8601, or epoch seconds or milliseconds.")
    event_id = optional_text("A record that repeats one is stored once.")
    correlation_id = optional_text()
    service_name = optional_text()
    error_code = optional_text()
    exception_class = optional_text()
    message = optional_text()
    stack_trace = optional_text()
    fingerprint = serializers.JSONField(
        required=False, help_text="Text, or a list of texts. A service's logs with the same one form a group."
    )
    message_template = optional_text("The logger's format string. Groups logs that have no stack trace.")
    http_status = serializers.IntegerField(required=False)
    environment = optional_text()
    release = optional_text()
    screen = optional_text()
    trace_id = optional_text()
    replay_id = optional_text("The X-Replay-Id of the request that failed, if it was a replay.")
    applied = optional_text("`no`, `maybe` or `yes`: whether the work was done. Leave it out if unknown.")
    caller = optional_text("The service that made the request.")
    stage = optional_text(
        "`validation` or `declined` for a client error; `caught` if the service went on. None is lost work."
    )
    guarded = serializers.BooleanField(
        required=False, help_text="Whatever was applied was committed together with its idempotency key."
    )
    request_context = ReportedContextSerializer(required=False)
    task = serializers.DictField(required=False, help_text="With the method `TASK`: its queue and headers.")
    raw_payload = serializers.JSONField(
        required=False, help_text="An object or array is the body as its bytes stand; a string is its text."
    )
    raw_payload_base64 = optional_text("Any bytes.")


class RefusedRecordSerializer(serializers.Serializer):
    index = serializers.IntegerField()
    reason = serializers.CharField()


class IngestSummarySerializer(serializers.Serializer):
    accepted = serializers.IntegerField()
    duplicates = serializers.IntegerField()
    quarantined = serializers.IntegerField()
    ignored = serializers.IntegerField(
        help_text="Lines that are no failures, such as those at the level `info`."
    )
    errors = RefusedRecordSerializer(many=True, help_text="The first 1,000.")  # type: ignore[assignment]


def ingest_schema(
    summary: str, record: type[serializers.Serializer], example: object
) -> Callable[[Any], Any]:
    """Decorates an IngestView."""
    one_or_many = PolymorphicProxySerializer(
        f"{record.__name__.removesuffix('Serializer')}Batch", [record(), record(many=True)], None, many=False
    )
    create = extend_schema(
        summary=summary,
        description=FORMS,
        request={"application/json": one_or_many, "application/x-ndjson": OpenApiTypes.STR},
        responses={
            200: IngestSummarySerializer,
            (422, "application/problem+json"): OpenApiResponse(
                IngestSummarySerializer, "Nothing was usable."
            ),
        },
        examples=[OpenApiExample("One record", example, request_only=True)] if example else [],
    )
    return extend_schema_view(create=create)
