"""Import and export."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.registry.endpoints.codes import IF_MATCH, RegistryView
from errors.registry.endpoints.releases import RegistryDiffSerializer, RegistryFindingSerializer
from errors.registry.files.exporting import KINDS, export
from errors.registry.files.importing import ENCODINGS, Source, import_file, preview_import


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


class RegistryImport(RegistryView):
    @extend_schema(
        summary="Import a file into the draft",
        parameters=[RegistryImportQuery, IF_MATCH],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses=RegistryImportSerializer,
    )
    def post(self, request: Request) -> Response:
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


class RegistryExport(RegistryView):
    @extend_schema(
        summary="Export the registry, or generate a file from it",
        parameters=[RegistryExportQuery],
        responses={(200, "*/*"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request) -> HttpResponse:
        """By default JSON and CSV hold the draft, and the other kinds the live release."""
        options = self.query(RegistryExportQuery)
        return export(self.actor, options.pop("as"), **options).response()
