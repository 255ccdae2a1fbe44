"""Describes counts for OpenAPI. The handler itself uses no serializer."""

from rest_framework import serializers

from errors.ingest.schema import optional_text
from errors.insights.attempts import MAX_ATTEMPTS

EXAMPLE_COUNT = {
    "service_name": "food_fastapi",
    "endpoint": "/api/v1/fridge/add-by-text",
    "minute": "2026-12-01T09:15:00Z",
    "attempts": 240,
    "event_id": "pod-7:2026-12-01T09:15:/fridge/add-by-text",
}


class OperationCountSerializer(serializers.Serializer):
    service_name = serializers.CharField(help_text="As in the service's logs.")
    endpoint = serializers.CharField(help_text="A route template or a path.")
    minute = serializers.CharField(help_text="ISO 8601, or epoch seconds or milliseconds.")
    attempts = serializers.IntegerField(
        min_value=0, max_value=MAX_ATTEMPTS, help_text="Requests, failed or not, without Errata's replays."
    )
    event_id = optional_text("A count that repeats one is added once. Without it, every count is added.")
