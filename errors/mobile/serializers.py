"""A mobile log as phones send it and as the API gives it back."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from errors.ingest.schema import optional_text
from errors.logs.counts import ShareSerializer
from errors.mobile.causes import evidence_of
from errors.mobile.models import Cause, MobileLog
from errors.mobile.records import SECTIONS

EXAMPLE = {
    "timestamp": "2027-01-04T09:15:02.118Z",
    "correlation_id": "3f0c9a52-6d1e-4b7a-9c35-0e8d41b7a2f6",
    "client_application": {"name": "fridge", "version": "2.4.1"},
    "device_telemetry": {"platform": "android", "battery_level": 0.64, "is_charging": False},
    "network_state": {"connection_type": "cellular", "is_internet_reachable": False},
    "error_details": {"local_error_code": "RN-NET-04", "system_message": "Network request failed"},
}


def _section(name: str) -> serializers.Serializer:
    """One of the record's four objects, over the log's own columns."""

    class Meta:
        model = MobileLog
        fields = list(SECTIONS[name])
        extra_kwargs = {member: {"required": False, "allow_null": True} for member in fields}

    schema = type(f"Mobile{name.title().replace('_', '')}", (serializers.ModelSerializer,), {"Meta": Meta})
    section: serializers.Serializer = schema(source="*", required=False)
    return section


class ReportedMobileLogSerializer(serializers.Serializer):
    """Every member is optional. One that is unknown or of the wrong type is kept in `extra`."""

    timestamp: serializers.Field = optional_text("ISO 8601, or epoch seconds or milliseconds.")
    event_id = optional_text("A record that repeats one is stored once.")
    correlation_id = optional_text("The X-Correlation-ID of the request that failed.")
    client_application = _section("client_application")
    device_telemetry = _section("device_telemetry")
    network_state = _section("network_state")
    error_details = _section("error_details")


class EvidenceSerializer(serializers.Serializer):
    cause = serializers.ChoiceField(Cause.values)
    sign = serializers.CharField()
    text = serializers.CharField()


class MobileLogSerializer(ReportedMobileLogSerializer):
    """As stored: masked, and with its likely cause."""

    id = serializers.IntegerField()
    timestamp = serializers.DateTimeField()
    received_at = serializers.DateTimeField()
    bad_timestamp = serializers.CharField(help_text="The claimed time, when it was impossible.")
    cause = serializers.ChoiceField(Cause.values)
    evidence = serializers.SerializerMethodField()
    extra = serializers.CharField(help_text="A JSON object as text, or empty.")

    @extend_schema_field(EvidenceSerializer(many=True))
    def get_evidence(self, log: MobileLog) -> Any:
        return [{"cause": each.cause, "sign": each.sign, "text": each.text} for each in evidence_of(log)]


class MobileFacetsSerializer(serializers.Serializer):
    causes = serializers.DictField(child=serializers.IntegerField())
    shares = serializers.DictField(child=ShareSerializer(many=True), help_text="The commonest values.")
    sampled = serializers.BooleanField(help_text="Only the newest logs were counted.")
