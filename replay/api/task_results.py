from rest_framework import serializers

from errors.ingest.schema import optional_text
from replay.models import TaskResult


class ReportedTaskResultSerializer(serializers.Serializer):
    replay_id = serializers.CharField(help_text="The message's `x-replay-id` header.")
    attempt = serializers.IntegerField(
        required=False, min_value=1, help_text="Its `x-replay-attempt` header."
    )
    outcome = serializers.ChoiceField(TaskResult.Outcome.values)
    question = optional_text("With `applied` or `not_applied`, in place of `attempt`: as it was asked.")
    duration_ms = serializers.IntegerField(required=False, min_value=0)
    error_code = optional_text()
    exception_class = optional_text()
