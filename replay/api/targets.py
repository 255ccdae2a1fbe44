import math
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.web.api import ApiView, PageQuery, page_of, validated
from replay.deadletters.connections import KafkaConnectionSerializer
from replay.models import Target
from replay.models.secrets import Secrets
from replay.pausing import resume_automatic
from replay.targets import changes
from replay.targets.health import check_target

_STATUS = (
    *("bootstrap_servers", "automatic_paused", "checked_at", "healthy", "health_detail"),
    *("asked_at", "ask_failure"),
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
    signing_secret = serializers.CharField(read_only=True, allow_null=True, help_text="Shown once.")

    class Meta(ReplayTargetSerializer.Meta):
        fields = [*ReplayTargetSerializer.Meta.fields, "signing_secret"]


class SigningSecretSerializer(serializers.Serializer):
    signing_secret = serializers.CharField(help_text="Shown once.")


class TargetView(ApiView):
    needs = Permission.MANAGE


class Targets(TargetView):
    @extend_schema(summary="List targets", parameters=[PageQuery], responses=page_of(ReplayTargetSerializer))
    def get(self, request: Request) -> Response:
        rows = Target.objects.filter(application=self.actor.application)
        return self.newest_first(rows, ReplayTargetSerializer, self.query(PageQuery))

    @extend_schema(
        summary="Create a target",
        request=ReplayTargetSerializer,
        responses={201: CreatedReplayTargetSerializer},
    )
    def post(self, request: Request) -> Response:
        """`service_name` and `base_url` are enough."""
        target, secret = changes.create_target(self.actor, self.body(ReplayTargetSerializer))
        return Response({**ReplayTargetSerializer(target).data, "signing_secret": secret or None}, status=201)


class OneTarget(TargetView):
    @extend_schema(summary="A target", responses=ReplayTargetSerializer)
    def get(self, request: Request, target_id: int) -> Response:
        return Response(ReplayTargetSerializer(self.actor.get(Target.objects.all(), pk=target_id)).data)

    @extend_schema(
        summary="Change a target", request=ReplayTargetSerializer, responses=ReplayTargetSerializer
    )
    def patch(self, request: Request, target_id: int) -> Response:
        values = self.body(ReplayTargetSerializer, partial=True)
        return Response(ReplayTargetSerializer(changes.change_target(self.actor, target_id, values)).data)

    @extend_schema(summary="Delete a target", responses={204: None})
    def delete(self, request: Request, target_id: int) -> Response:
        changes.delete_target(self.actor, target_id)
        return Response(status=204)


class TargetCheck(TargetView):
    @extend_schema(summary="Check a target's connection", request=None, responses=ReplayTargetSerializer)
    def post(self, request: Request, target_id: int) -> Response:
        return Response(ReplayTargetSerializer(check_target(self.actor, target_id)).data)


class SecretRotation(TargetView):
    @extend_schema(summary="Add a new signing secret", request=None, responses=SigningSecretSerializer)
    def post(self, request: Request, target_id: int) -> Response:
        """Requests carry both signatures until the old secret is retired."""
        return Response({"signing_secret": changes.rotate_secret(self.actor, target_id)})


class SecretRetirement(TargetView):
    @extend_schema(summary="Stop signing with the old secret", request=None, responses=ReplayTargetSerializer)
    def post(self, request: Request, target_id: int) -> Response:
        return Response(ReplayTargetSerializer(changes.retire_secret(self.actor, target_id)).data)


class AutomaticResumption(TargetView):
    @extend_schema(
        summary="Resume automatic replay after a restore", request=None, responses=ReplayTargetSerializer
    )
    def post(self, request: Request, target_id: int) -> Response:
        return Response(ReplayTargetSerializer(resume_automatic(self.actor, target_id)).data)
