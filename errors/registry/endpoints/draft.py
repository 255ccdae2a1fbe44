"""The draft as a whole: its settings, the inbox, import and export."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.schema import text_download
from errors.registry import drafts, inbox, usage
from errors.registry.content import Content, etag_of
from errors.registry.endpoints.codes import IF_MATCH, RegistryViewSet
from errors.registry.endpoints.merging import BaseQuery, ChoicesQuery, RegistryProposalSerializer, pop_choices
from errors.registry.endpoints.releases import RegistryDiffSerializer, RegistryFindingSerializer
from errors.registry.files.encodings import ENCODINGS
from errors.registry.files.exporting import KINDS, export
from errors.registry.files.importing import import_file, preview_import
from errors.registry.files.upload import Source
from errors.registry.validation import RegistrySettingsSerializer


class RegistryImportQuery(ChoicesQuery):
    preview = serializers.BooleanField(default=False, help_text="Changes nothing.")
    replace = serializers.BooleanField(default=False, help_text="The draft becomes exactly the file.")
    ask = serializers.BooleanField(
        default=False, help_text="Every value that may undo work is a conflict, as on the page."
    )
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
    proposals = RegistryProposalSerializer(many=True, help_text="All that the file asks for, conflicts too.")


class SightingSerializer(serializers.Serializer):
    code = serializers.CharField()
    logs = serializers.IntegerField()
    last_seen = serializers.DateTimeField()
    in_draft = serializers.BooleanField()


class CodeInboxSerializer(serializers.Serializer):
    unpublished = SightingSerializer(many=True)
    never_seen = serializers.ListField(child=serializers.CharField())
    dismissed = serializers.ListField(child=serializers.CharField())


class LoggedCodeSerializer(serializers.Serializer):
    code = serializers.CharField(trim_whitespace=False, help_text="As the inbox gives it.")


class DraftViewSet(RegistryViewSet):
    @extend_schema(summary="UI components, domains and layers", responses=RegistrySettingsSerializer)
    @action(detail=False, url_path="settings")
    def read_settings(self, request: Request) -> Response:
        return self._settings_response(drafts.draft_content(self.actor.application))

    @extend_schema(
        summary="Change UI components, domains and layers",
        parameters=[BaseQuery, IF_MATCH],
        request=RegistrySettingsSerializer,
        responses=RegistrySettingsSerializer,
    )
    @read_settings.mapping.patch
    def change_settings(self, request: Request) -> Response:
        values = self.body(RegistrySettingsSerializer)
        return self._settings_response(drafts.save_settings(self.actor, values, terms=self.terms()))

    def _settings_response(self, content: Content) -> Response:
        settings = content.without_codes()
        return Response(RegistrySettingsSerializer(settings).data, headers={"ETag": etag_of(settings)})

    @extend_schema(
        summary="Codes that occur unpublished, and codes never seen", responses=CodeInboxSerializer
    )
    @action(detail=False, url_path="inbox")
    def read_inbox(self, request: Request) -> Response:
        application = self.actor.application
        drafted = drafts.draft_content(application).codes
        seen = [
            each._asdict() | {"in_draft": each.code in drafted}
            for each in usage.unregistered_codes(application)
        ]
        lists = {
            "never_seen": usage.unseen_codes(application),
            "dismissed": inbox.dismissed_codes(application),
        }
        return Response(CodeInboxSerializer({"unpublished": seen, **lists}).data)

    @extend_schema(
        summary="Keep a code out of the inbox", request=LoggedCodeSerializer, responses={204: None}
    )
    @action(["post"], detail=False, url_path="inbox/dismiss")
    def dismiss(self, request: Request) -> Response:
        inbox.dismiss_code(self.actor, self.body(LoggedCodeSerializer)["code"])
        return Response(status=204)

    @extend_schema(summary="Return a code to the inbox", request=LoggedCodeSerializer, responses={204: None})
    @action(["post"], detail=False, url_path="inbox/undismiss")
    def undismiss(self, request: Request) -> Response:
        inbox.undismiss_code(self.actor, self.body(LoggedCodeSerializer)["code"])
        return Response(status=204)

    @extend_schema(
        summary="Import a file into the draft",
        parameters=[RegistryImportQuery, IF_MATCH],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses=RegistryImportSerializer,
    )
    @action(["post"], detail=False, url_path="import")
    def import_file(self, request: Request) -> Response:
        """The body is JSON, CSV, a workbook or a directory response.

        A 422 lists each problem in `errors`, and a 409 each conflict in `conflicts`.
        """
        options = self.query(RegistryImportQuery)
        only_preview, choices = options.pop("preview"), pop_choices(options)
        # A preview shows all that a file with no base would undo, and If-Match agrees to it.
        if not (options["ask"] or only_preview or self.if_match):
            options["ask"] = None
        source = Source(request.body, **options)
        if only_preview:
            result = preview_import(self.actor, source, choices=choices)
            return Response(RegistryImportSerializer(result).data, headers={"ETag": result.etag})
        result = import_file(self.actor, source, choices=choices, if_match=self.if_match)
        return Response(RegistryImportSerializer(result).data)

    @extend_schema(
        summary="Export the registry, or generate a file from it",
        parameters=[RegistryExportQuery],
        responses=text_download(media for _, media in KINDS.values())
        | {(200, KINDS["xlsx"][1]): OpenApiTypes.BINARY},
    )
    @action(detail=False)
    def export(self, request: Request) -> HttpResponse:
        """By default JSON, CSV and the workbook hold the draft, and the other kinds the live release."""
        options = self.query(RegistryExportQuery)
        return export(self.actor, options.pop("as"), **options).response()
