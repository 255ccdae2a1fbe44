"""Publishing, history and diffs."""

from django.db import transaction
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.registry import publishing
from errors.registry.diffs import diff
from errors.registry.endpoints.codes import IF_MATCH, RegistryViewSet
from errors.registry.front import wait_until_served
from errors.registry.models import Release
from errors.registry.validation import Prose


class ReleaseSerializer(serializers.ModelSerializer):
    class Meta:
        model = Release
        fields = ["version", "published_at", "published_by", "note", "restored_from", "summary"]


class PublicationSerializer(ReleaseSerializer):
    created = serializers.BooleanField(read_only=True, help_text="False when there was nothing to publish.")
    detail = serializers.CharField(read_only=True)

    class Meta(ReleaseSerializer.Meta):
        fields = [*ReleaseSerializer.Meta.fields, "created", "detail"]


class NewReleaseSerializer(serializers.Serializer):
    version = serializers.CharField(required=False, max_length=32, help_text="Any higher one.")
    note = Prose(publishing.MAX_NOTE)
    restore = serializers.CharField(required=False, max_length=32, help_text="The version to roll back to.")


class RegistryFieldChangeSerializer(serializers.Serializer):
    field = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class RegistryChangeSerializer(serializers.Serializer):
    subject = serializers.CharField(help_text="A code, or `(settings)`.")
    kind = serializers.CharField(help_text="`added`, `changed` or `removed`.")
    differences = RegistryFieldChangeSerializer(many=True, source="fields")


class RegistryFindingSerializer(serializers.Serializer):
    check = serializers.CharField()
    code = serializers.CharField()
    detail = serializers.CharField()
    blocking = serializers.BooleanField()


class RegistryDiffSerializer(serializers.Serializer):
    changes = RegistryChangeSerializer(many=True)


class ReleasePlanSerializer(RegistryDiffSerializer):
    live_version = serializers.CharField(allow_null=True)
    version = serializers.CharField(help_text="Proposed.")
    findings = RegistryFindingSerializer(many=True)


@extend_schema_view(list=extend_schema(summary="List releases"))
class ReleaseViewSet(ListModelMixin, RegistryViewSet):
    queryset = Release.objects.defer("content")
    serializer_class = ReleaseSerializer
    lookup_field = "version"

    @extend_schema(
        summary="Publish the draft, or roll back",
        parameters=[IF_MATCH],
        request=NewReleaseSerializer,
        responses={201: PublicationSerializer, 200: PublicationSerializer},
    )
    def create(self, request: Request) -> Response:
        """With nothing to publish, the answer is 200 and the live release. A blocking check gives 422."""
        options = self.body(NewReleaseSerializer)
        if old_version := options.pop("restore", ""):
            made = publishing.restore(self.actor, old_version, if_match=self.if_match, **options)
        else:
            made = publishing.publish(self.actor, if_match=self.if_match, **options)
        if made:
            transaction.on_commit(wait_until_served)
        release = made or publishing.find_release(self.actor.application, "live")
        detail = "Published." if made else "Nothing has changed, so no release was made."
        answer = {**ReleaseSerializer(release).data, "created": bool(made), "detail": detail}
        return Response(answer, status=201 if made else 200)

    @extend_schema(summary="What publishing would do", responses=ReleasePlanSerializer)
    @action(detail=False, url_path="next")
    def plan(self, request: Request) -> Response:
        """Send its `ETag` as `If-Match` to publish exactly this diff."""
        plan = publishing.Plan.of(self.actor.application)
        return Response(ReleasePlanSerializer(plan).data, headers={"ETag": plan.etag})

    @extend_schema(summary="A release")
    def retrieve(self, request: Request, version: str) -> Response:
        """`live` names the release in force."""
        return Response(ReleaseSerializer(publishing.find_release(self.actor.application, version)).data)

    @extend_schema(summary="Compare two releases", responses=RegistryDiffSerializer)
    @action(detail=True, url_path="diff/<str:other>")
    def compare(self, request: Request, version: str, other: str) -> Response:
        """What changes from `version` to `other`. Either may be `live` or `draft`."""
        old, new = (publishing.release_at(self.actor.application, each).content for each in (version, other))
        return Response(RegistryDiffSerializer({"changes": diff(old, new)}).data)
