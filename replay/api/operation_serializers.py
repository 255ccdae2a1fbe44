import base64
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from replay.api.fields import IdsField, ParametersField, PatchField
from replay.asking.settling import Tally
from replay.models import Attempt, Operation
from replay.operations.display import Details
from replay.operations.history import Sent, history_of
from replay.operations.identity import replay_id
from replay.operations.requests import logs_of
from replay.reasons import explain

MAX_LOG_IDS = 100


class ReplayAttemptSerializer(serializers.ModelSerializer):
    job_id = serializers.IntegerField()

    class Meta:
        model = Attempt
        fields = [
            *("number", "job_id", "started_at", "duration_ms", "outcome", "kind", "status", "error_code"),
            *("answer", "revision", "late"),
        ]


class SentAttemptSerializer(ReplayAttemptSerializer):
    """An attempt with what it sent."""

    idempotency_key = serializers.CharField(read_only=True)
    body = serializers.CharField(
        read_only=True, allow_null=True, help_text="Masked. Null unless it is UTF-8."
    )
    body_base64 = serializers.CharField(
        read_only=True,
        allow_null=True,
        help_text="For any other body. Both are null once it is no longer kept.",
    )
    body_is_cut = serializers.BooleanField(
        read_only=True, help_text="Only its first 100,000 bytes are given."
    )

    class Meta(ReplayAttemptSerializer.Meta):
        fields = [
            *ReplayAttemptSerializer.Meta.fields,
            "idempotency_key",
            "body",
            "body_base64",
            "body_is_cut",
        ]

    def to_representation(self, sent: Sent) -> dict[str, Any]:
        own = {"idempotency_key": sent.idempotency_key, **_spelled(sent.body), "body_is_cut": sent.is_cut}
        return {**ReplayAttemptSerializer(sent.attempt).data, **own}


def _spelled(body: bytes | None) -> dict[str, str | None]:
    try:
        return {"body": None if body is None else body.decode(), "body_base64": None}
    except UnicodeDecodeError:
        return {"body": None, "body_base64": base64.b64encode(body or b"").decode()}


class OperationEditStateSerializer(serializers.Serializer):
    """Serializes `Details`."""

    made_by = serializers.CharField(source="edit.made_by")
    made_at = serializers.DateTimeField(source="edit.made_at")
    approved_by = serializers.CharField(source="edit.approved_by")
    awaits_approval = serializers.BooleanField(source="edit_awaits_approval")


class OperationRowSerializer(serializers.ModelSerializer):
    replay_id = serializers.SerializerMethodField()

    class Meta:
        model = Operation
        fields = [
            *(
                "id",
                "replay_id",
                "state",
                "service_name",
                "route",
                "user_id",
                "error_codes",
                "logs",
                "attempts",
            ),
            *("first_at", "last_at", "delivered_at", "dead_letter", "edited", "revision", "held", "note"),
            *("environment", "kept_back"),
        ]

    def get_replay_id(self, operation: Operation) -> str:
        return replay_id(operation)


class OperationRequestSerializer(serializers.Serializer):
    method = serializers.CharField()
    endpoint = serializers.CharField()
    content_type = serializers.CharField()
    body = serializers.CharField(allow_null=True, help_text="Masked, as spelled. Null unless it is UTF-8.")
    body_base64 = serializers.CharField(allow_null=True, help_text="For any other body.")


class OperationTaskSerializer(serializers.Serializer):
    id = serializers.CharField()
    queue = serializers.CharField()
    notes = serializers.ListField(
        child=serializers.CharField(), help_text="What a replay does to its chain, chord and callbacks."
    )


class OperationSerializer(serializers.Serializer):
    """Serializes `Details`."""

    log_ids = serializers.SerializerMethodField()
    job_id = serializers.IntegerField(allow_null=True, help_text="The job that holds it.")
    cannot_be_sent = serializers.SerializerMethodField(help_text="Why, or empty.")
    why_not_automatic = serializers.SerializerMethodField()
    request = serializers.SerializerMethodField()
    task = OperationTaskSerializer(allow_null=True)
    curl = serializers.CharField(allow_null=True, help_text="Masked, and without the target's credentials.")
    edit = serializers.SerializerMethodField(help_text="Null unless it is edited.")
    history = serializers.SerializerMethodField(help_text="Newest first.")

    def get_fields(self) -> dict[str, serializers.Field]:
        own = OperationRowSerializer().get_fields()
        for name, field in own.items():
            field.source = f"operation.{name}"
        return own | {"replay_id": serializers.SerializerMethodField()} | super().get_fields()

    def get_replay_id(self, details: Details) -> str:
        return replay_id(details.operation)

    def get_log_ids(self, details: Details) -> list[int]:
        return list(logs_of(details.operation).order_by("id").values_list("id", flat=True)[:MAX_LOG_IDS])

    def get_cannot_be_sent(self, details: Details) -> str:
        return explain(details.obstacle)

    def get_why_not_automatic(self, details: Details) -> str:
        return explain(details.not_automatic)

    @extend_schema_field(OperationEditStateSerializer(allow_null=True))
    def get_edit(self, details: Details) -> Any:
        return OperationEditStateSerializer(details).data if details.edit else None

    @extend_schema_field(SentAttemptSerializer(many=True))
    def get_history(self, details: Details) -> Any:
        return SentAttemptSerializer(history_of(details), many=True).data

    @extend_schema_field(OperationRequestSerializer(allow_null=True))
    def get_request(self, details: Details) -> dict[str, str | None] | None:
        if details.request is None:
            return None
        shown, body = details.request.shown, details.request.body.shown
        described = {"method": shown.method, "endpoint": shown.endpoint, "content_type": shown.content_type}
        return {**described, **_spelled(body)}


class OperationRevisionSerializer(serializers.Serializer):
    revision = serializers.IntegerField(required=False, help_text="Refuse if it is no longer this one.")


class OperationEditSerializer(OperationRevisionSerializer):
    patch = PatchField()
    body = serializers.JSONField(required=False, help_text="The whole masked body as text, as it should be.")
    reason = serializers.CharField(
        default="", allow_blank=True, max_length=500, help_text="For the audit log."
    )


class OperationDecisionSerializer(serializers.Serializer):
    operation_ids = IdsField()
    reason = serializers.CharField(max_length=500)


class OperationResendSerializer(OperationDecisionSerializer):
    new_key = serializers.BooleanField(
        default=False, help_text="Only where the target repeats an answer that it stored under the old key."
    )


class OperationDismissalSerializer(OperationDecisionSerializer):
    operation_ids = IdsField(required=False)
    operations = ParametersField(
        required=False,
        help_text="The filters of GET /operations: the oldest 5,000 matches. "
        "Those in doubt only with `state=in_doubt`.",
    )


class OperationsChangedSerializer(serializers.Serializer):
    operation_ids = IdsField(help_text="Those that changed. The others were in another state.")


class OperationSplitSerializer(serializers.Serializer):
    log_ids = IdsField(help_text="These become a new operation.")


class AskingSerializer(serializers.Serializer):
    operation_ids = IdsField(required=False, help_text="By default, all that are in doubt.")


class AskedSerializer(serializers.Serializer):
    applied = serializers.IntegerField()
    not_applied = serializers.IntegerField()
    unknown = serializers.IntegerField(help_text="These stay in doubt.")
    still_running = serializers.IntegerField(help_text="Not asked about yet: a send may still be running.")
    queued = serializers.IntegerField(help_text="The workers ask about these next.")
    failures = serializers.SerializerMethodField(help_text="Why a target gave no answer, by target.")

    def get_failures(self, tally: Tally) -> dict[str, str]:
        return {label: explain(reason) for label, reason in tally.failures.items()}
