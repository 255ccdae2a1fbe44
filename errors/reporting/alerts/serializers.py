import math

from rest_framework import serializers

from errors.reporting.alerts.channels import COMMON_FIELDS, SECRETS
from errors.reporting.alerts.models import Alert, AlertSettings, Channel, Delivery, Threshold
from errors.reporting.alerts.rules import SETTINGS, THRESHOLD_FIELDS
from errors.reporting.alerts.wording import details


class AlertSerializer(serializers.ModelSerializer):
    details = serializers.SerializerMethodField()

    class Meta:
        model = Alert
        fields = [
            "id",
            "kind",
            "details",
            "environment",
            "team",
            "link",
            "opened_at",
            "announced_at",
            "closed_at",
        ]

    def get_details(self, alert: Alert) -> str:
        return details(alert)


class AlertChannelSerializer(serializers.ModelSerializer):
    token = serializers.CharField(write_only=True, required=False, max_length=2000, help_text="Telegram.")
    url = serializers.CharField(write_only=True, required=False, max_length=2000, help_text="Webhooks.")
    signing_secret = serializers.CharField(
        write_only=True, required=False, max_length=2000, help_text="A signed webhook. Made if absent."
    )
    failure = serializers.CharField(
        read_only=True, allow_null=True, help_text="Why the latest attempt failed. Null before the first."
    )

    class Meta:
        model = Channel
        fields = [
            "id",
            "medium",
            *COMMON_FIELDS,
            "chat_id",
            "api_url",
            "recipients",
            "events",
            *SECRETS,
            "failure",
        ]
        extra_kwargs = {"kinds": {"allow_empty": True}}


class CreatedAlertChannelSerializer(AlertChannelSerializer):
    signing_secret = serializers.CharField(read_only=True, allow_null=True, help_text="If made. Shown once.")


class AlertDeliverySerializer(serializers.ModelSerializer):
    class Meta:
        model = Delivery
        fields = ["id", "channel", "state", "subject", "text", "attempts", "failure", "created_at", "sent_at"]


class AlertSettingsSerializer(serializers.ModelSerializer):
    class Meta:
        model = AlertSettings
        fields = SETTINGS


class AlertThresholdSerializer(serializers.ModelSerializer):
    metric = serializers.SlugField(source="metric.slug", max_length=60)

    class Meta:
        model = Threshold
        fields = ["id", *THRESHOLD_FIELDS]

    def validate_value(self, value: float) -> float:
        if math.isnan(value):
            raise serializers.ValidationError("A valid number is required.")
        return value
