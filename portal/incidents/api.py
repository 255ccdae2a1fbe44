from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet
from errors.console.logs.schemas import LogFilterQuery
from errors.logs.environments import ENVIRONMENT_HELP, EVERY
from portal.incidents import markdown
from portal.incidents.outcomes import Outcome
from portal.incidents.report import GROUPS_LISTED, report_on
from portal.incidents.scope import REPORTS, Scope


class IncidentQuery(LogFilterQuery):
    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {
            "environment": serializers.CharField(default=EVERY, help_text=ENVIRONMENT_HELP),
            "as": serializers.ChoiceField(["json", "markdown"], default="json"),
        }


def _money() -> serializers.DecimalField:
    return serializers.DecimalField(None, 2, allow_null=True, help_text="Null until the metric has a cost.")


class IncidentCostSerializer(serializers.Serializer):
    metric = serializers.CharField(source="metric.slug")
    currency = serializers.CharField(source="metric.currency")
    operations = serializers.IntegerField()
    operations_recovered = serializers.IntegerField()
    failed = _money()
    recovered = _money()
    lost = _money()


class IncidentGroupSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    short_id = serializers.CharField()
    heading = serializers.CharField()
    service_name = serializers.CharField()
    error_code = serializers.CharField()
    logs = serializers.IntegerField()
    fixed_at = serializers.DateTimeField(allow_null=True)


class IncidentSerializer(serializers.Serializer):
    environment = serializers.CharField(source="scope.environment.chosen")
    began_at = serializers.DateTimeField(allow_null=True)
    noticed_at = serializers.DateTimeField(allow_null=True, help_text="The earlier of the next two.")
    alerted_at = serializers.DateTimeField(allow_null=True)
    first_action_at = serializers.DateTimeField(allow_null=True)
    fixed_at = serializers.DateTimeField(allow_null=True, help_text="Null while a group is open.")
    last_failure_at = serializers.DateTimeField(allow_null=True)
    last_recovery_at = serializers.DateTimeField(source="outcomes.last_recovery_at", allow_null=True)
    logs = serializers.IntegerField()
    users = serializers.IntegerField(source="outcomes.users")
    users_with_lost_work = serializers.IntegerField(source="outcomes.users_with_lost_work")
    operations = serializers.IntegerField(source="outcomes.operations")
    still_lost = serializers.IntegerField(source="outcomes.still_lost", help_text="The last four outcomes.")
    outcomes = serializers.DictField(
        source="outcomes.counts",
        child=serializers.IntegerField(),
        help_text=f"Operations: {', '.join(f'`{name}`' for name in Outcome.values)}.",
    )
    costs = IncidentCostSerializer(source="outcomes.costs", many=True)
    group_count = serializers.IntegerField()
    open_groups = serializers.IntegerField()
    groups = IncidentGroupSerializer(many=True, help_text=f"The {GROUPS_LISTED} largest.")
    notes = serializers.ListField(child=serializers.CharField())


class IncidentViewSet(ApplicationViewSet):
    access = REPORTS

    @extend_schema(
        summary="An incident report",
        parameters=[IncidentQuery],
        responses={(200, "application/json"): IncidentSerializer, (200, "text/markdown"): OpenApiTypes.STR},
    )
    def retrieve(self, request: Request) -> Response | HttpResponse:
        """For a `group`, or any filter of the list of logs. A viewer cannot filter by words, ids or paths."""
        query = self.query(IncidentQuery)
        wants_markdown = query.pop("as") == "markdown"
        report = report_on(Scope(self.actor, query))
        return markdown.download(report) if wants_markdown else Response(IncidentSerializer(report).data)
