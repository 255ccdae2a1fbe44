"""The settings document through the API."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import ADMINS_ONLY
from errors.base.web.api import ApplicationViewSet
from portal.config.applying import apply_config
from portal.config.exporting import export_config


class ConfigRequestSerializer(serializers.Serializer):
    config = serializers.DictField(help_text="Any sections of what `GET /api/v1/config/export` answers.")
    variables = serializers.DictField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False),
        default=dict,
        write_only=True,
        help_text="The value of each `${NAME}`. The portal's own environment is never read.",
    )
    prune = serializers.BooleanField(default=False, help_text="Delete what the given sections lack.")


class ConfigItemSerializer(serializers.Serializer):
    section = serializers.CharField()
    item = serializers.CharField(allow_blank=True)


class ConfigFieldSerializer(serializers.Serializer):
    name = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class ConfigChangeSerializer(ConfigItemSerializer):
    action = serializers.CharField(help_text="`add`, `change` or `delete`.")
    settings = ConfigFieldSerializer(many=True)


class ConfigOutcomeSerializer(serializers.Serializer):
    changes = ConfigChangeSerializer(many=True)
    kept = ConfigItemSerializer(many=True, help_text="What `prune` would delete.")
    notes = serializers.ListField(child=serializers.CharField())


class ConfigViewSet(ApplicationViewSet):
    access = ADMINS_ONLY

    @extend_schema(summary="All the settings as one document", responses=OpenApiTypes.OBJECT)
    def retrieve(self, request: Request) -> Response:
        """Each secret is a `${NAME}`. The export is audited."""
        return Response(export_config(self.actor))

    @extend_schema(
        summary="What a document would change",
        request=ConfigRequestSerializer,
        responses=ConfigOutcomeSerializer,
    )
    def diff(self, request: Request) -> Response:
        return Response(apply_config(self.actor, **self.body(ConfigRequestSerializer), dry_run=True))

    @extend_schema(
        summary="Apply a document", request=ConfigRequestSerializer, responses=ConfigOutcomeSerializer
    )
    def apply(self, request: Request) -> Response:
        """All of it or none. A second call changes nothing."""
        return Response(apply_config(self.actor, **self.body(ConfigRequestSerializer)))
