"""What phones and services fetch."""

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Access, Permission
from errors.base.web.api import ApplicationViewSet
from errors.base.web.fast import FastRequest, FastResponse, FastView, RequestHead, for_django
from errors.registry.directory import CORS, PREFLIGHT, DirectoryCache, directory_document
from errors.registry.front import front
from errors.registry.languages import choose_language
from errors.registry.mappings import mappings_of
from errors.registry.models import Draft
from errors.registry.publishing import release_at

LANG = OpenApiParameter("lang", description="Wins over `Accept-Language`.")
APP = OpenApiParameter("app", description="The application's short name. Wins over the host name.")


class DirectoryEntrySerializer(serializers.Serializer):
    ui_component = serializers.CharField()
    title = serializers.CharField(allow_blank=True)
    message = serializers.CharField(allow_blank=True)
    allow_retry = serializers.BooleanField()


class DirectorySerializer(serializers.Serializer):
    version = serializers.CharField()
    synced_at = serializers.DateTimeField(help_text="When the release was published.")

    def get_fields(self) -> dict[str, serializers.Field]:
        # A serializer already has an attribute of this name.
        return super().get_fields() | {"errors": serializers.DictField(child=DirectoryEntrySerializer())}


class ErrorMappingSerializer(serializers.Serializer):
    error_code = serializers.CharField()
    http_status = serializers.IntegerField()
    exception_classes = serializers.ListField(child=serializers.CharField())
    endpoints = serializers.ListField(child=serializers.CharField(), help_text="Empty means any.")


class SuccessRulesSerializer(serializers.Serializer):
    tenant_headers = serializers.ListField(
        child=serializers.CharField(), help_text="Empty for the default rule."
    )
    never_routes = serializers.ListField(
        child=serializers.CharField(), help_text="Report no successes of these."
    )
    path_prefix = serializers.CharField(allow_blank=True)


class ErrorMappingsSerializer(serializers.Serializer):
    version = serializers.CharField()
    path_prefix = serializers.CharField(allow_blank=True)
    mappings = ErrorMappingSerializer(many=True)
    replay = SuccessRulesSerializer()


class ErrorDirectory(FastView):
    fast_methods = ("GET", "HEAD")
    preflight = PREFLIGHT

    @extend_schema(
        summary="The error directory", parameters=[APP, LANG], responses={200: DirectorySerializer, 304: None}
    )
    def get(self, request: Request) -> HttpResponse:
        """The live release, for phones. Needs no key. Honours `If-None-Match` and `Accept-Encoding`."""
        head = RequestHead.of(request)
        return for_django(DirectoryCache({}, {}).refreshed().answer(request.method, head.query, head.header))

    async def answer_fast(self, request: FastRequest) -> FastResponse:
        cache = front.cache or await front.first_cache()
        return cache.answer(request.scope["method"], request.query, request.header)


class DraftDirectory(FastView, ApplicationViewSet):
    access = Draft.access
    preflight = PREFLIGHT

    @extend_schema(summary="The draft as a directory", parameters=[LANG], responses=DirectorySerializer)
    def retrieve(self, request: Request) -> Response:
        """For testers' builds: what phones would get if the draft were published now."""
        application = self.actor.application
        language = choose_language(
            application.languages,
            asked=request.query_params.get("lang", ""),
            accepted=request.headers.get("Accept-Language", ""),
        )
        release = release_at(application, "draft")
        headers = {**CORS, "cache-control": "no-store", "content-language": language}
        return Response(directory_document(release, language, application.languages), headers=headers)


class ErrorMappings(ApplicationViewSet):
    access = Access(view=Permission.READ_MAPPINGS, change=Draft.access.change)

    @extend_schema(summary="Exceptions and their codes", responses={200: ErrorMappingsSerializer, 304: None})
    def retrieve(self, request: Request) -> HttpResponse:
        """Every published code, for services. Honours `If-None-Match` and `Accept-Encoding`."""
        self.query(serializers.Serializer)
        return for_django(
            mappings_of(self.actor.application).answer(request.method, RequestHead.of(request).header)
        )
