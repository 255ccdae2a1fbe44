"""What the API takes and gives."""

from rest_framework import serializers

from errors.base.web.periods import PERIODS, TIME_HELP
from errors.ingest.schema import optional_text
from errors.logs.environments import ENVIRONMENT_HELP, EVERY
from errors.reporting.metrics.attempts import MAX_ATTEMPTS
from errors.reporting.metrics.editing import EDITABLE
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.periods import DEFAULT_PERIOD
from errors.reporting.metrics.readings import Unit

EXAMPLE_COUNT = {
    "service_name": "food_fastapi",
    "endpoint": "/api/v1/fridge/add-by-text",
    "environment": "production",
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
    environment = optional_text("As in the service's logs. Without it, they count as production's.")
    event_id = optional_text("A count that is sent again with it is added once. Without it, all are.")


class MetricChangeSerializer(serializers.ModelSerializer):
    class Meta:
        model = Metric
        fields = EDITABLE


class MetricSerializer(MetricChangeSerializer):
    class Meta(MetricChangeSerializer.Meta):
        fields = ["slug", *EDITABLE]


class PeriodQuery(serializers.Serializer):
    period = serializers.ChoiceField(list(PERIODS), default=DEFAULT_PERIOD, help_text="Ends at `until`.")
    since = serializers.CharField(required=False, help_text=f"{TIME_HELP} Takes the place of `period`.")
    until = serializers.CharField(required=False, help_text=f"{TIME_HELP} Now, by default.")
    environment = serializers.CharField(default=EVERY, help_text=ENVIRONMENT_HELP)


class MetricBarSerializer(serializers.Serializer):
    start = serializers.DateTimeField()
    value = serializers.FloatField(allow_null=True)


class MetricReportSerializer(serializers.Serializer):
    since = serializers.DateTimeField()
    until = serializers.DateTimeField()
    environment = serializers.CharField()
    value = serializers.FloatField(allow_null=True, help_text="Null when unknown; `notes` says why.")
    unit = serializers.ChoiceField(Unit.values)
    currency = serializers.CharField(allow_blank=True)
    previous_value = serializers.FloatField(allow_null=True, help_text="Over the same length just before.")
    figures = serializers.DictField(
        child=serializers.FloatField(allow_null=True), help_text="What the value was worked out from."
    )
    formula = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())
    step_seconds = serializers.IntegerField()
    chart_unit = serializers.ChoiceField(Unit.values)
    chart = MetricBarSerializer(many=True)
    split_by = serializers.CharField(allow_blank=True, help_text="The figure that `breakdown` splits.")
    breakdown = serializers.DictField(
        child=serializers.DictField(child=serializers.IntegerField()),
        help_text="By `error_code`, `route`, `screen` and `service_name`; largest first.",
    )
