"""The draft as a whole: its settings, the inbox, import and export."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.schema import text_download
from errors.registry import drafts, usage
from errors.registry.content import Content, etag_of
from errors.registry.endpoints.codes import IF_MATCH, RegistryViewSet
from errors.registry.endpoints.releases import RegistryDiffSerializer, RegistryFindingSerializer
from errors.registry.files.exporting import KINDS, export
from errors.registry.files.importing import ENCODINGS, Source, import_file, preview_import
from errors.registry.validation import RegistrySettingsSerializer


class RegistryImportQuery(serializers.Serializer):
    preview = serializers.BooleanField(default=False, help_text="Changes nothing.")
    replace = serializers.BooleanField(default=False, help_text="The draft becomes exactly the file.")
    lang = serializers.CharField(required=False, help_text="Of texts that name no language.")
    encoding = serializers.ChoiceField(list(ENCODINGS), required=False)


class RegistryExportQuery(serializers.Serializer):
    version = serializers.CharField(required=False, help_text="A version, `live` or `draft`.")
    lang = serializers.CharField(required=False)

    def get_fields(self) -> dict[str, serializers.Field]:
        return {"as": serializers.ChoiceField(list(KINDS), default="json"), **super().get_fields()}


class RegistryImportSerializer(RegistryDiffSerializer):
    notes = serializers.ListField(child=serializers.CharField())
    findings = RegistryFindingSerializer(many=True, source="plan.findings")


class SightingSerializer(serializers.Serializer):
    code = serializers.CharField()
    logs = serializers.IntegerField()
    last_seen = serializers.DateTimeField()
    in_draft = serializers.BooleanField()


class CodeInboxSerializer(serializers.Serializer):
    unpublished = SightingSerializer(many=True)
    never_seen = serializers.ListField(child=serializers.CharField())


class DraftViewSet(RegistryViewSet):
    @extend_schema(summary="UI components, domains and layers", responses=RegistrySettingsSerializer)
    @action(detail=False, url_path="settings")
    def read_settings(self, request: Request) -> Response:
        return self._settings_response(drafts.draft_content(self.actor.application))

    @extend_schema(
        summary="Change UI components, domains and layers",
        parameters=[IF_MATCH],
        request=RegistrySettingsSerializer,
        responses=RegistrySettingsSerializer,
    )
    @read_settings.mapping.patch
    def change_settings(self, request: Request) -> Response:
        values = self.body(RegistrySettingsSerializer)
        return self._settings_response(drafts.save_settings(self.actor, values, if_match=self.if_match))

    def _settings_response(self, content: Content) -> Response:
        settings = content.without_codes()
        return Response(RegistrySettingsSerializer(settings).data, headers={"ETag": etag_of(settings)})

    @extend_schema(
        summary="Codes that occur unpublished, and codes never seen", responses=CodeInboxSerializer
    )
    @action(detail=False)
    def inbox(self, request: Request) -> Response:
        application = self.actor.application
        drafted = drafts.draft_content(application).codes
        seen = [
            each._asdict() | {"in_draft": each.code in drafted}
            for each in usage.unregistered_codes(application)
        ]
        inbox = {"unpublished": seen, "never_seen": usage.unseen_codes(application)}
        return Response(CodeInboxSerializer(inbox).data)

    @extend_schema(
        summary="Import a file into the draft",
        parameters=[RegistryImportQuery, IF_MATCH],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses=RegistryImportSerializer,
    )
    @action(["post"], detail=False, url_path="import")
    def import_file(self, request: Request) -> Response:
        """The body is JSON, CSV or a directory response. A 422 lists each problem in `errors`."""
        options = self.query(RegistryImportQuery)
        only_preview = options.pop("preview")
        source = Source(request.body, **options)
        if only_preview:
            result = preview_import(self.actor, source)
            return Response(RegistryImportSerializer(result).data, headers={"ETag": result.etag})
        return Response(
            RegistryImportSerializer(import_file(self.actor, source, if_match=self.if_match)).data
        )

    @extend_schema(
        summary="Export the registry, or generate a file from it",
        parameters=[RegistryExportQuery],
        responses=text_download(media for _, media in KINDS.values()),
    )
    @action(detail=False)
    def export(self, request: Request) -> HttpResponse:
        """By default JSON and CSV hold the draft, and the other kinds the live release."""
        options = self.query(RegistryExportQuery)
        return export(self.actor, options.pop("as"), **options).response()
