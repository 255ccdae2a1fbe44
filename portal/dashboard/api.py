from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet
from errors.base.web.periods import PERIODS, Window
from errors.console.groups.serializers import GroupBriefSerializer
from errors.logs.counts import MAX_LATE_COUNTED
from errors.logs.environments import ENVIRONMENT_HELP, EVERY
from errors.registry.usage import INBOX_SIZE
from portal.dashboard.figures import DASHBOARD, DEFAULT_PERIOD, figures_of


class DashboardQuery(serializers.Serializer):
    period = serializers.ChoiceField(list(PERIODS), default=DEFAULT_PERIOD)
    environment = serializers.CharField(default=EVERY, help_text=ENVIRONMENT_HELP)


class DashboardDomainSerializer(serializers.Serializer):
    domain = serializers.IntegerField(allow_null=True)
    name = serializers.CharField()
    logs = serializers.IntegerField()
    values = serializers.ListField(child=serializers.IntegerField(), help_text="For each step from `start`.")


class DashboardTrafficSerializer(serializers.Serializer):
    since = serializers.DateTimeField()
    start = serializers.DateTimeField()
    step_seconds = serializers.IntegerField()
    logs = serializers.IntegerField()
    logs_before = serializers.IntegerField(help_text="In the period before this one.")
    late_logs = serializers.IntegerField(
        help_text=f"Received today and dated before the period, up to {MAX_LATE_COUNTED}."
    )
    domains = DashboardDomainSerializer(many=True)


class DashboardHealthSerializer(serializers.Serializer):
    scheduler_stalled = serializers.BooleanField()
    worker_stalled = serializers.BooleanField()
    scheduler_seen_at = serializers.DateTimeField(allow_null=True)
    failing_jobs = serializers.ListField(child=serializers.CharField())


class DashboardJobSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    counts = serializers.DictField(child=serializers.IntegerField())
    pause = serializers.CharField(help_text="Why it is paused, or empty.")


class DashboardReplaySerializer(serializers.Serializer):
    unrecovered = serializers.IntegerField()
    in_doubt = serializers.IntegerField()
    held = serializers.IntegerField()
    running_jobs = DashboardJobSerializer(many=True)
    paused_jobs = DashboardJobSerializer(many=True)
    findings = serializers.ListField(
        child=serializers.CharField(), help_text="What the consistency check of replay found."
    )


class BusyGroupSerializer(serializers.Serializer):
    group = GroupBriefSerializer(source="summary")
    logs = serializers.IntegerField(help_text="In the period.")


class DashboardSerializer(serializers.Serializer):
    environment = serializers.CharField(source="environment.chosen")
    environments = serializers.ListField(source="environment.names", child=serializers.CharField())
    health = DashboardHealthSerializer()
    traffic = DashboardTrafficSerializer()
    group_counts = serializers.DictField(child=serializers.IntegerField(), help_text="By state.")
    fresh_groups = GroupBriefSerializer(many=True, help_text="The latest regressed and new groups.")
    busiest_groups = BusyGroupSerializer(many=True)
    replay = DashboardReplaySerializer()
    mobile_logs = serializers.DictField(child=serializers.IntegerField(), help_text="By cause.")
    quarantined = serializers.IntegerField()
    unregistered_codes = serializers.ListField(
        child=serializers.CharField(), help_text=f"The {INBOX_SIZE} most frequent."
    )


class DashboardViewSet(ApplicationViewSet):
    access = DASHBOARD

    @extend_schema(
        summary="The dashboard's figures", parameters=[DashboardQuery], responses=DashboardSerializer
    )
    def retrieve(self, request: Request) -> Response:
        """Holds no messages or user ids."""
        query = self.query(DashboardQuery)
        figures = figures_of(self.actor, Window.parse(query, DEFAULT_PERIOD), query["environment"])
        return Response(DashboardSerializer(figures).data)
