"""The roads, file imports and the SQL inbox through the API."""

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.core.problems import Invalid, NotFound
from errors.base.web.api import ApiView, PageQuery, page_of, validated
from errors.ingest.schema import RefusedRecordSerializer
from errors.ingest.sources.files import uploads
from errors.ingest.sources.inbox import setup
from errors.ingest.sources.models import Inbox, Upload
from errors.ingest.sources.overview import roads


class RoadSerializer(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()
    snippet = serializers.CharField(help_text="What to paste, with KEY where a key goes.")
    status = serializers.CharField()


class NewImportSerializer(serializers.Serializer):
    file = serializers.FileField(help_text="NDJSON, JSON or CSV, gzipped or not.")


class ImportSerializer(serializers.ModelSerializer):
    percent = serializers.IntegerField()
    refusals = RefusedRecordSerializer(many=True, help_text="The first 20.")

    class Meta:
        model = Upload
        fields = [
            *("id", "name", "size", "created_by", "created_at", "state", "percent"),
            *("accepted", "duplicates", "quarantined", "ignored", "refusals", "problem"),
        ]


class SqlInboxSerializer(serializers.ModelSerializer):
    url = serializers.SerializerMethodField(help_text="Holds the password only when it has just been made.")

    class Meta:
        model = Inbox
        fields = ["role", "url", "created_at", "last_row_at"]

    def get_url(self, inbox: Inbox) -> str:
        return setup.connection_url(inbox, self.context.get("password"))


class Roads(ApiView):
    needs = Permission.MANAGE

    @extend_schema(summary="List the ways to send logs", responses=page_of(RoadSerializer))
    def get(self, request: Request) -> Response:
        self.query(serializers.Serializer)
        return self.listing(RoadSerializer(roads(self.actor), many=True).data, None)


class Imports(ApiView):
    needs = Permission.MANAGE
    parser_classes = [MultiPartParser]

    @extend_schema(summary="List file imports", parameters=[PageQuery], responses=page_of(ImportSerializer))
    def get(self, request: Request) -> Response:
        return self.newest_first(uploads.uploads_of(self.actor), ImportSerializer, self.query(PageQuery))

    @extend_schema(
        summary="Upload a file of logs", request=NewImportSerializer, responses={202: ImportSerializer}
    )
    def post(self, request: Request) -> Response:
        """A worker imports it. Follow its progress by its id."""
        if not request.content_type.startswith("multipart/form-data"):
            raise Invalid("Send the file as multipart/form-data, as `curl -F file=@logs.csv` does.")
        # Django's own parser answers a malformed body with a 400.
        file = validated(NewImportSerializer, request._request.FILES)["file"]
        return Response(ImportSerializer(uploads.add_upload(self.actor, file)).data, status=202)


class Import(ApiView):
    needs = Permission.MANAGE

    @extend_schema(summary="A file import's progress", responses=ImportSerializer)
    def get(self, request: Request, upload_id: int) -> Response:
        return Response(ImportSerializer(self.actor.get(uploads.uploads_of(self.actor), pk=upload_id)).data)


class ImportStop(ApiView):
    needs = Permission.MANAGE

    @extend_schema(summary="Stop a file import", request=None, responses=ImportSerializer)
    def post(self, request: Request, upload_id: int) -> Response:
        return Response(ImportSerializer(uploads.stop_upload(self.actor, upload_id)).data)


class SqlInbox(ApiView):
    needs = Permission.MANAGE

    @extend_schema(summary="The SQL inbox", responses=SqlInboxSerializer)
    def get(self, request: Request) -> Response:
        inbox = setup.inbox_of(self.actor)
        if inbox is None:
            raise NotFound(_("This application has no SQL inbox."))
        return Response(SqlInboxSerializer(inbox).data)

    @extend_schema(summary="Open the SQL inbox", request=None, responses=SqlInboxSerializer)
    def post(self, request: Request) -> Response:
        """An inbox that is already open gets a new password."""
        inbox, password = setup.open_inbox(self.actor)
        return Response(SqlInboxSerializer(inbox, context={"password": password}).data)

    @extend_schema(summary="Close the SQL inbox", responses={204: None})
    def delete(self, request: Request) -> Response:
        setup.close_inbox(self.actor)
        return Response(status=204)
