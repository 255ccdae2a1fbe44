"""Publishing, history and diffs."""

from django.db import transaction
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.core.problems import Invalid
from errors.registry import publishing
from errors.registry.diffs import diff
from errors.registry.endpoints.codes import IF_MATCH, RegistryViewSet
from errors.registry.endpoints.merging import RegistryChangeSerializer, RegistryProposalSerializer
from errors.registry.front import wait_until_served
from errors.registry.merging import Choices, names_in
from errors.registry.models import Release
from errors.registry.rollback import Rollback, restore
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
    restore = serializers.CharField(required=False, max_length=40, help_text="The version to roll back to.")
    only = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Codes, or ids from `releases/next`. The other changes stay in the draft.",
    )
    leave = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Likewise: these stay in the draft."
    )
    take = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="With `restore`: the conflicts whose unpublished edits you give up, by id or code, or `*`.",
    )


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
    proposals = RegistryProposalSerializer(many=True, help_text="The changes one by one, with their authors.")


class RollbackPlanSerializer(serializers.Serializer):
    version = serializers.CharField(source="plan.version", help_text="Proposed.")
    changes = RegistryChangeSerializer(many=True, source="plan.changes")
    conflicts = RegistryProposalSerializer(many=True, help_text="Unpublished edits that stay in the draft.")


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
        if options.keys() & ({"only", "leave"} if "restore" in options else {"take"}):
            raise Invalid("`take` goes with `restore`; `only` and `leave` do not.")
        if old_version := options.pop("restore", ""):
            choices = Choices(take=names_in(options.pop("take", ())))
            made = restore(self.actor, old_version, choices=choices, if_match=self.if_match, **options)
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

    @extend_schema(summary="What rolling back to it would do", responses=RollbackPlanSerializer)
    @action(detail=True)
    def rollback(self, request: Request, version: str) -> Response:
        """Send its `ETag` as `If-Match` to roll back only while the same version is live."""
        rollback = Rollback.to(self.actor.application, version)
        return Response(RollbackPlanSerializer(rollback).data, headers={"ETag": rollback.plan.etag})

    @extend_schema(summary="Compare two releases", responses=RegistryDiffSerializer)
    @action(detail=True, url_path="diff/<str:other>")
    def compare(self, request: Request, version: str, other: str) -> Response:
        """What changes from `version` to `other`. Either may be `live` or `draft`."""
        old, new = (publishing.release_at(self.actor.application, each).content for each in (version, other))
        return Response(RegistryDiffSerializer({"changes": diff(old, new)}).data)
