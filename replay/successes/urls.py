from rest_framework import serializers

from errors.ingest.schema import optional_text
from errors.ingest.views import ingest_path
from replay.successes.kinds import SUCCESS


class ReportedSuccessSerializer(serializers.Serializer):
    """A success has `started_at`, `method` and `path`. A checkpoint has `reporter` and `lag_seconds`."""

    service_name = serializers.CharField()
    environment = optional_text()
    started_at = optional_text("When the request reached the service.")
    method = optional_text()
    path = optional_text("As on the wire, without the query.")
    query_sha256 = optional_text()
    body_sha256 = optional_text("Of the body, less compression and multipart boundaries.")
    user_id = optional_text()
    idempotency_key = optional_text()
    correlation_id = optional_text()
    replay_id = optional_text("The X-Replay-Id of the request, if it was a replay.")
    headers = serializers.DictField(
        child=serializers.CharField(), required=False, help_text="Host and the tenant headers."
    )
    reporter = optional_text("Names the process that sends the checkpoint.")
    lag_seconds = serializers.FloatField(
        required=False, min_value=0, help_text="All that it had to report this long ago is acknowledged."
    )
    closed = serializers.BooleanField(required=False, help_text="The process has ended.")


api = [
    ingest_path(
        "successes", SUCCESS, summary="Report writes that succeeded", record=ReportedSuccessSerializer
    )
]
