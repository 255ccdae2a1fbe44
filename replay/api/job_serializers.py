from typing import Any

from drf_spectacular.utils import extend_schema_field, inline_serializer
from rest_framework import serializers

from errors.base.web.scope import public_link
from replay.api.fields import IdsField, ParametersField, PatchField
from replay.jobs import reports
from replay.jobs.changes import Contents
from replay.jobs.samples import samples
from replay.models import Item, ItemState, Job, JobState
from replay.models.jobs import TRIAL_SIZE
from replay.reasons import explain


class NewReplayJobSerializer(serializers.Serializer):
    filter = ParametersField(required=False, help_text="The parameters of GET /error-logs.")
    log_ids = IdsField(required=False)
    operations = ParametersField(required=False, help_text="The filters of GET /operations.")
    operation_ids = IdsField(required=False)
    patch = PatchField()
    force = serializers.BooleanField(default=False, help_text="Also send what was delivered. For admins.")
    reason = serializers.CharField(default="", max_length=500, help_text="Needed with `force`.")


class ReplayVersionSerializer(serializers.Serializer):
    version = serializers.CharField(
        required=False, help_text="Refuse if the job's `version` is no longer this."
    )


class ReplayStartSerializer(ReplayVersionSerializer):
    limit = serializers.IntegerField(
        required=False, allow_null=True, min_value=1, max_value=10**12, help_text="Send only the oldest N."
    )
    trial = serializers.IntegerField(default=TRIAL_SIZE, min_value=0, max_value=1000, help_text="0 for none.")
    start_at = serializers.DateTimeField(required=False, allow_null=True)


class ReplaySkipSerializer(serializers.Serializer):
    reason = serializers.CharField()
    explanation = serializers.CharField()
    operations = serializers.IntegerField()


class ReplayPreviewSerializer(serializers.Serializer):
    logs = serializers.IntegerField()
    operations = serializers.IntegerField()
    folded = serializers.IntegerField(help_text="Logs that repeat another one in the set.")
    to_send = serializers.IntegerField()
    users = serializers.IntegerField()
    may_have_been_repeated = serializers.IntegerField()
    skipped = ReplaySkipSerializer(many=True)
    loses_data = serializers.IntegerField(help_text="Payloads from which the patch discards something.")
    notes = ReplaySkipSerializer(many=True, help_text="What the patch does to those that will be sent.")
    estimated_seconds = serializers.FloatField()


class ReplaySampleSerializer(serializers.Serializer):
    operation_id = serializers.IntegerField()
    method = serializers.CharField()
    endpoint = serializers.CharField()
    body = serializers.CharField(help_text="Masked, laid out and cut.")
    patched_body = serializers.CharField(allow_null=True)
    problem = serializers.CharField(help_text="Why the patch cannot be applied, or empty.")
    note = serializers.CharField(help_text="A `reason` of the preview's `notes`, or empty.")


class ReplayApprovalSerializer(serializers.Serializer):
    needed = serializers.BooleanField(help_text="A target asks for a second person.")
    approved_by = serializers.CharField(allow_null=True, help_text="Null again after any change.")
    approved_at = serializers.DateTimeField(allow_null=True)


class ReplayPreparingSerializer(serializers.Serializer):
    logs = serializers.IntegerField(help_text="Found so far.")
    operations = serializers.IntegerField(help_text="Found so far.")
    checked = serializers.IntegerField(help_text="Checking begins when all are found.")
    searched_to = serializers.DateTimeField(
        allow_null=True, help_text="How far back a filter's search has come."
    )


class ReplayFailureSerializer(ReplaySkipSerializer):
    state = serializers.CharField()
    example_operation_id = serializers.IntegerField()
    example_answer = serializers.CharField()


_COUNTS = inline_serializer("ReplayCounts", {state: serializers.IntegerField() for state in ItemState.values})


class ReplayJobRowSerializer(serializers.ModelSerializer):
    counts = serializers.SerializerMethodField()
    pause_reason = serializers.CharField(help_text="Empty unless it is paused.")
    pause = serializers.CharField()

    class Meta:
        model = Job
        fields = [
            *("id", "state", "counts", "automatic", "created_by", "created_at", "started_at", "finished_at"),
            *("pause", "pause_reason", "force_reason"),
        ]

    @extend_schema_field(_COUNTS)
    def get_counts(self, job: Job) -> dict[str, int]:
        return {state: job.counts[state] for state in ItemState.values}


class ReplayJobSerializer(ReplayJobRowSerializer):
    url = serializers.SerializerMethodField()
    percent = serializers.SerializerMethodField(help_text="Of preparing, and then of sending.")
    preparing = serializers.SerializerMethodField(help_text="Null once it is a preview.")
    preview = serializers.SerializerMethodField()
    samples = serializers.SerializerMethodField(help_text="Only in a preview.")
    failures = serializers.SerializerMethodField(help_text="Grouped by the target's answer, once started.")
    version = serializers.SerializerMethodField(help_text="Changes with an edit, or a target's address.")
    approval = serializers.SerializerMethodField()

    class Meta(ReplayJobRowSerializer.Meta):
        fields = [
            *ReplayJobRowSerializer.Meta.fields,
            *("url", "percent", "preparing", "preview", "samples", "failures", "version", "approval"),
        ]

    def get_version(self, job: Job) -> str:
        return Contents.of(job).version

    @extend_schema_field(ReplayApprovalSerializer)
    def get_approval(self, job: Job) -> Any:
        contents = Contents.of(job)
        by, at = (job.approved_by, job.approved_at) if contents.is_approved else (None, None)
        return ReplayApprovalSerializer(
            {"needed": contents.needs_approval, "approved_by": by, "approved_at": at}
        ).data

    def get_url(self, job: Job) -> str:
        return public_link(job.application, "replay-job", job.pk)

    def get_percent(self, job: Job) -> float:
        return round(reports.progress(job).percent, 1)

    @extend_schema_field(ReplayPreparingSerializer(allow_null=True))
    def get_preparing(self, job: Job) -> Any:
        if job.state != JobState.PREPARING:
            return None
        found = {"logs": job.logs, "operations": job.total, "checked": job.checked}
        return ReplayPreparingSerializer(found | {"searched_to": reports.progress(job).searched_to}).data

    @extend_schema_field(ReplayPreviewSerializer(allow_null=True))
    def get_preview(self, job: Job) -> dict[str, Any] | None:
        return reports.preview_figures(job)

    @extend_schema_field(ReplaySampleSerializer(many=True))
    def get_samples(self, job: Job) -> Any:
        return ReplaySampleSerializer(samples(job) if job.state == JobState.PREVIEW else [], many=True).data

    @extend_schema_field(ReplayFailureSerializer(many=True))
    def get_failures(self, job: Job) -> Any:
        return ReplayFailureSerializer(reports.failure_groups(job) if job.started_at else [], many=True).data


class ReplayItemSerializer(serializers.ModelSerializer):
    id = serializers.IntegerField(source="operation_id", help_text="The operation's.")
    state = serializers.ChoiceField(ItemState.choices, help_text="In this job.")
    explanation = serializers.SerializerMethodField()
    service_name = serializers.CharField(source="operation.service_name")
    environment = serializers.CharField(source="operation.environment")
    route = serializers.CharField(source="operation.route")
    user_id = serializers.CharField(source="operation.user_id")
    logs = serializers.IntegerField(source="operation.logs")
    attempts = serializers.IntegerField(source="tries")

    class Meta:
        model = Item
        fields = [
            *("id", "state", "reason", "explanation", "service_name", "route", "user_id", "logs"),
            *("environment", "happened_at", "attempts", "may_be_repeated"),
        ]

    def get_explanation(self, item: Item) -> str:
        return explain(item.reason)


class SuccessReportsSerializer(serializers.Serializer):
    service_name = serializers.CharField()
    environment = serializers.CharField()
    complete_until = serializers.DateTimeField(allow_null=True, help_text="Null if it reports no successes.")
    behind = serializers.BooleanField()


class ReplayEvidenceSerializer(serializers.Serializer):
    reports = SuccessReportsSerializer(many=True, help_text="A send waits while one of these is behind.")
    tenant_headers = serializers.ListField(
        child=serializers.CharField(), help_text="Of the first 1,000 operations to send."
    )
    splittable = serializers.IntegerField(help_text="Operations that may each hold several actions.")
    entry_points = serializers.ListField(
        child=serializers.CharField(), help_text="The services to choose from, if a chain names no caller."
    )


class EntryPointSerializer(serializers.Serializer):
    service_name = serializers.CharField(trim_whitespace=False)
