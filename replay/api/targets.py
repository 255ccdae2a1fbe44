import math
from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet, validated
from replay.deadletters.connections import KafkaConnectionSerializer
from replay.models import Target
from replay.models.secrets import Secrets
from replay.pausing import resume_automatic
from replay.targets import changes
from replay.targets.health import check_target

_STATUS = (
    *("bootstrap_servers", "automatic_paused", "checked_at", "healthy", "health_detail"),
    *("broker_address", "asked_at", "ask_failure"),
)


class ReplayTargetSerializer(serializers.ModelSerializer):
    auth = serializers.DictField(
        write_only=True,
        required=False,
        allow_null=True,
        help_text='Any of `{"headers": {...}, "jwt": {"key", "algorithm", "claims"}, '
        '"tls": {"certificate", "key"}}`. Give it again, or null, when `base_url` changes.',
    )
    connection = KafkaConnectionSerializer(
        write_only=True,
        required=False,
        help_text="For Kafka. By default, that of the service's dead-letter source.",
    )
    broker_url = serializers.CharField(
        write_only=True,
        required=False,
        max_length=2000,
        help_text="For Celery: the service's own Redis or RabbitMQ.",
    )
    signing_secret = serializers.CharField(
        write_only=True,
        required=False,
        max_length=2000,
        help_text="For HTTP. Made if absent. Another one begins a rotation.",
    )
    auth_kinds = serializers.SerializerMethodField()

    class Meta:
        model = Target
        fields = [
            "id",
            "service_name",
            "kind",
            *changes.SETTINGS,
            "auth",
            "auth_kinds",
            "connection",
            "broker_url",
            "signing_secret",
            *_STATUS,
        ]
        read_only_fields = _STATUS

    def get_auth_kinds(self, target: Target) -> list[str]:
        return Secrets.unsealed(target.secrets).auth_kinds

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for name, value in attrs.items():
            if isinstance(value, float) and math.isnan(value):
                raise serializers.ValidationError({name: "A valid number is required."})
        if "connection" in attrs:
            validated(KafkaConnectionSerializer, self.initial_data["connection"], partial=True)
        return attrs


class CreatedReplayTargetSerializer(ReplayTargetSerializer):
    signing_secret = serializers.CharField(read_only=True, allow_null=True, help_text="If made. Shown once.")


class SigningSecretSerializer(serializers.Serializer):
    signing_secret = serializers.CharField(help_text="Shown once.")


@extend_schema_view(list=extend_schema(summary="List targets"), retrieve=extend_schema(summary="A target"))
class TargetViewSet(ListModelMixin, RetrieveModelMixin, ApplicationViewSet):
    queryset = Target.objects.all()
    serializer_class = ReplayTargetSerializer
    lookup_url_kwarg = "target_id"

    @extend_schema(summary="Create a target", responses={201: CreatedReplayTargetSerializer})
    def create(self, request: Request) -> Response:
        """`service_name` and `base_url` are enough. For tasks: `kind`, `broker_url` and `allowed_tasks`."""
        target, secret = changes.create_target(self.actor, self.body(ReplayTargetSerializer))
        return Response({**ReplayTargetSerializer(target).data, "signing_secret": secret or None}, status=201)

    @extend_schema(summary="Change a target")
    def partial_update(self, request: Request, target_id: int) -> Response:
        values = self.body(ReplayTargetSerializer, partial=True)
        return Response(ReplayTargetSerializer(changes.change_target(self.actor, target_id, values)).data)

    @extend_schema(summary="Delete a target")
    def destroy(self, request: Request, target_id: int) -> Response:
        changes.delete_target(self.actor, target_id)
        return Response(status=204)

    @extend_schema(summary="Check a target's connection", request=None)
    @action(["post"], detail=True)
    def check(self, request: Request, target_id: int) -> Response:
        return Response(ReplayTargetSerializer(check_target(self.actor, target_id)).data)

    @extend_schema(summary="Add a new signing secret", request=None, responses=SigningSecretSerializer)
    @action(["post"], detail=True, url_path="rotate-secret")
    def rotate_secret(self, request: Request, target_id: int) -> Response:
        """Requests carry both signatures until the old secret is retired."""
        return Response({"signing_secret": changes.rotate_secret(self.actor, target_id)})

    @extend_schema(summary="Stop signing with the old secret", request=None)
    @action(["post"], detail=True, url_path="retire-secret")
    def retire_secret(self, request: Request, target_id: int) -> Response:
        return Response(ReplayTargetSerializer(changes.retire_secret(self.actor, target_id)).data)

    @extend_schema(summary="Resume automatic replay after a restore", request=None)
    @action(["post"], detail=True, url_path="resume-automatic")
    def resume(self, request: Request, target_id: int) -> Response:
        return Response(ReplayTargetSerializer(resume_automatic(self.actor, target_id)).data)
