"""The source cards, file imports and the SQL inbox through the API."""

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.core.problems import Invalid, NotFound
from errors.base.web.api import ApplicationViewSet, page_of, page_response, validated
from errors.ingest.ignored import recently_ignored
from errors.ingest.models import IgnoredCount
from errors.ingest.schema import RefusedRecordSerializer
from errors.ingest.sources.cards import ACCESS, source_cards
from errors.ingest.sources.files import uploads
from errors.ingest.sources.inbox import setup
from errors.ingest.sources.models import Inbox, Upload


class SourceCardSerializer(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()
    snippet = serializers.CharField(help_text="What to paste, with KEY where a key goes.")
    status = serializers.CharField()


class IgnoredCountSerializer(serializers.ModelSerializer):
    class Meta:
        model = IgnoredCount
        fields = ["source", "service_name", "reason", "records", "last_at"]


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


class SourcesViewSet(ApplicationViewSet):
    access = ACCESS

    @extend_schema(summary="List the ways to send logs", responses=page_of(SourceCardSerializer))
    def retrieve(self, request: Request) -> Response:
        self.query(serializers.Serializer)
        return page_response(request, SourceCardSerializer(source_cards(self.actor), many=True).data, None)

    @extend_schema(summary="What was ignored in the last week", responses=page_of(IgnoredCountSerializer))
    def ignored(self, request: Request) -> Response:
        """The 100 largest counts, by way in, service and reason."""
        self.query(serializers.Serializer)
        counts = IgnoredCountSerializer(recently_ignored(self.actor), many=True)
        return page_response(request, counts.data, None)


@extend_schema_view(
    list=extend_schema(summary="List file imports"),
    retrieve=extend_schema(summary="A file import's progress"),
)
class ImportViewSet(ListModelMixin, RetrieveModelMixin, ApplicationViewSet):
    queryset = Upload.objects.all()
    serializer_class = ImportSerializer
    lookup_url_kwarg = "upload_id"
    parser_classes = [MultiPartParser]

    @extend_schema(
        summary="Upload a file of logs", request=NewImportSerializer, responses={202: ImportSerializer}
    )
    def create(self, request: Request) -> Response:
        """A worker imports it. Follow its progress by its id."""
        if not request.content_type.startswith("multipart/form-data"):
            raise Invalid("Send the file as multipart/form-data, as `curl -F file=@logs.csv` does.")
        # Django's own parser answers a malformed body with a 400.
        file = validated(NewImportSerializer, request._request.FILES)["file"]
        return Response(ImportSerializer(uploads.add_upload(self.actor, file)).data, status=202)

    @extend_schema(summary="Stop a file import", request=None, responses=ImportSerializer)
    @action(["post"], detail=True)
    def stop(self, request: Request, upload_id: int) -> Response:
        return Response(ImportSerializer(uploads.stop_upload(self.actor, upload_id)).data)


class InboxViewSet(ApplicationViewSet):
    access = Inbox.access

    @extend_schema(summary="The SQL inbox", responses=SqlInboxSerializer)
    def retrieve(self, request: Request) -> Response:
        inbox = setup.inbox_of(self.actor)
        if inbox is None:
            raise NotFound(_("This application has no SQL inbox."))
        return Response(SqlInboxSerializer(inbox).data)

    @extend_schema(summary="Open the SQL inbox", request=None, responses=SqlInboxSerializer)
    def open(self, request: Request) -> Response:
        """An inbox that is already open gets a new password."""
        inbox, password = setup.open_inbox(self.actor)
        return Response(SqlInboxSerializer(inbox, context={"password": password}).data)

    @extend_schema(summary="Close the SQL inbox", responses={204: None})
    def destroy(self, request: Request) -> Response:
        setup.close_inbox(self.actor)
        return Response(status=204)
