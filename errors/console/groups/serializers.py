"""Groups as the API shows and changes them."""

from rest_framework import serializers

from errors.console.groups.actions import MAX_GROUPS, MAX_NOTE_LENGTH, MAX_RELEASE_LENGTH
from errors.console.groups.details import ENDPOINT_SAMPLE
from errors.console.groups.models import GroupEvent, IgnoreRule, Status
from errors.logs.counts import ShareSerializer
from errors.logs.environments import ENVIRONMENT_HELP, EVERY


class GroupQuery(serializers.Serializer):
    environment = serializers.CharField(default=EVERY, help_text=ENVIRONMENT_HELP)


class GroupBriefSerializer(serializers.Serializer):
    """Holds no message, so a viewer may see it."""

    id = serializers.IntegerField(source="group.id")
    short_id = serializers.CharField()
    service_name = serializers.CharField(source="group.service_name")
    error_code = serializers.CharField(source="group.error_code")
    exception_class = serializers.CharField(source="group.exception_class")
    route = serializers.CharField(source="group.route")
    status = serializers.ChoiceField(Status.values, source="triage.status")
    is_new = serializers.BooleanField()
    first_seen = serializers.DateTimeField(source="group.first_seen")
    last_seen = serializers.DateTimeField(source="group.last_seen")
    logs = serializers.IntegerField(source="group.logs")
    users = serializers.IntegerField(source="triage.users")
    unrecovered = serializers.IntegerField(help_text="Operations, not logs.")
    hourly_logs = serializers.ListField(child=serializers.IntegerField(), help_text="The last 24 hours.")


class GroupSerializer(GroupBriefSerializer):
    title = serializers.CharField(source="group.title", help_text="The message without its variable parts.")
    frame = serializers.CharField(source="group.frame", help_text="Where it broke. Empty without a trace.")
    rule_version = serializers.IntegerField(source="group.rule_version")
    assignee = serializers.CharField(source="triage.assignee.username", allow_null=True)
    muted_until = serializers.DateTimeField(source="triage.muted_until", allow_null=True)
    resolved_at = serializers.DateTimeField(source="triage.resolved_at", allow_null=True)
    resolved_in = serializers.CharField(source="triage.resolved_in", help_text="The release with the fix.")
    is_ignored = serializers.BooleanField(source="triage.is_ignored")
    tracker_url = serializers.CharField(source="triage.tracker_url")
    regressed_at = serializers.DateTimeField(source="triage.regressed_at", allow_null=True)
    late_logs = serializers.IntegerField(
        source="triage.late_logs", help_text="Arrived after the resolution without reopening it."
    )


class GroupEventSerializer(serializers.ModelSerializer):
    class Meta:
        model = GroupEvent
        fields = ["id", "kind", "at", "recorded_at", "imported", "environment", "actor", "text", "until"]


class GroupSplitsSerializer(serializers.Serializer):
    release = ShareSerializer(many=True)
    environment = ShareSerializer(many=True)
    endpoint = ShareSerializer(many=True, help_text=f"Among the newest {ENDPOINT_SAMPLE} logs.")
    user_id = ShareSerializer(many=True)


class GroupMemberSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="group.id")
    short_id = serializers.CharField()
    exception_class = serializers.CharField(source="group.exception_class")
    frame = serializers.CharField(source="group.frame")
    title = serializers.CharField(source="group.title")
    logs = serializers.IntegerField(source="group.logs")


class GroupDetailsSerializer(GroupSerializer):
    latest_log = serializers.IntegerField(read_only=True, allow_null=True, help_text="The newest log's id.")
    merged = GroupMemberSerializer(many=True, read_only=True, help_text="The largest groups merged into it.")
    splits = GroupSplitsSerializer(read_only=True)
    operations = serializers.DictField(
        child=serializers.IntegerField(), read_only=True, help_text="By replay state."
    )


class GroupChangeSerializer(serializers.Serializer):
    status = serializers.ChoiceField([Status.OPEN.value, Status.RESOLVED.value], required=False)
    resolved_at = serializers.DateTimeField(
        required=False, help_text="With `resolved`: when the fix took effect, if not now."
    )
    resolved_in = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=MAX_RELEASE_LENGTH,
        help_text="With `resolved`: the release with the fix, or `next`. Older ones reopen nothing.",
    )
    tracker_url = serializers.CharField(required=False, allow_blank=True, allow_null=True)
    muted_until = serializers.DateTimeField(required=False, allow_null=True)
    assignee = serializers.CharField(required=False, allow_null=True, max_length=150)


class GroupIdsSerializer(serializers.Serializer):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**53), min_length=1, max_length=MAX_GROUPS
    )


class GroupsChangeSerializer(GroupIdsSerializer, GroupChangeSerializer):
    pass


class GroupsChangedSerializer(serializers.Serializer):
    results = GroupSerializer(many=True)


class GroupNoteSerializer(serializers.Serializer):
    text = serializers.CharField(max_length=MAX_NOTE_LENGTH)


class IgnoreRuleSerializer(serializers.ModelSerializer):
    """A log must match every field that is given, in any letter case. An asterisk matches anything."""

    class Meta:
        model = IgnoreRule
        fields = ["id", *IgnoreRule.PATTERNS, "note"]
