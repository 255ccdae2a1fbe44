"""The base of every endpoint: a key with the right role, one application's rows, and strict input."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils import translation
from django.utils.translation import gettext as _
from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.metadata import SimpleMetadata
from rest_framework.pagination import BasePagination
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.serializers import BaseSerializer, Serializer
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView
from rest_framework.viewsets import GenericViewSet

from errors.base.access.actors import Actor
from errors.base.access.keys import bearer_token, key_actor
from errors.base.access.roles import ADMINS_ONLY, Access, Permission
from errors.base.core.problems import Invalid, NotFound
from errors.base.web.filters import StrictFilterBackend, refuse_unknown, single_values
from errors.base.web.paging import PAGE_SIZE, SORTED_CURSOR, rows_before

MAX_PAGE_SIZE = 1000


class PageQuery(Serializer):
    limit = serializers.IntegerField(min_value=1, max_value=MAX_PAGE_SIZE, default=PAGE_SIZE)
    cursor = serializers.IntegerField(required=False, help_text="Taken from `next`.")


@cache
def page_of(row: type[Serializer]) -> Serializer:
    """The schema of a list that pages itself."""
    fields = {"results": row(many=True), "next": serializers.URLField(allow_null=True)}
    return inline_serializer(f"{row.__name__.removesuffix('Serializer')}Page", fields)


def validated(schema: type[Serializer], data: Any, *, partial: bool = False) -> dict[str, Any]:
    serializer = _strict(schema(data=data, partial=partial))
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def _strict(serializer: Any) -> Any:
    if not isinstance(serializer.initial_data, Mapping):
        raise Invalid("Send a JSON object.")
    read_only = {name for name, field in serializer.fields.items() if field.read_only}
    # What a client has read may be sent back whole.
    refuse_unknown(
        serializer.initial_data.keys() - read_only,
        [name for name in serializer.fields if name not in read_only],
    )
    return serializer


def page_response(request: Request, results: Any, next_cursor: object | None, **members: Any) -> Response:
    here = request.build_absolute_uri()
    link = None if next_cursor is None else replace_query_param(here, "cursor", str(next_cursor))
    return Response({"results": results, "next": link, **members})


class KeyAuthentication(BaseAuthentication):
    """`request.auth` is the key's Actor. So is `request.actor`, as on a page, for a FilterSet to read."""

    def authenticate(self, request: Request) -> tuple[None, Actor]:
        actor = key_actor(bearer_token(request.headers.get("Authorization", "")))
        cast(Any, request).actor = actor
        return None, actor


class RolePermission(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        view.actor.require(view.permission_for(request.method))
        return True


class KeysetPagination(BasePagination):
    """Newest first, by id."""

    cursor_schema = {"type": "integer"}

    def paginate_queryset(self, queryset: Any, request: Request, view: APIView | None = None) -> list[Any]:
        given = request.query_params
        limit = validated(PageQuery, {"limit": given.get("limit", PAGE_SIZE)})["limit"]
        self.request, self.rows = request, rows_before(queryset, given.get("cursor"), limit)
        return self.rows.items

    def get_paginated_response(self, data: Any) -> Response:
        return page_response(self.request, data, self.rows.next_cursor)

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "format": "uri", "nullable": True}
        return {
            "type": "object",
            "required": ["next", "results"],
            "properties": {"results": schema, "next": link},
        }

    def get_schema_operation_parameters(self, view: APIView) -> list[dict[str, Any]]:
        limit = {"type": "integer", "minimum": 1, "maximum": MAX_PAGE_SIZE, "default": PAGE_SIZE}
        return [
            {"name": "limit", "in": "query", "schema": limit},
            {
                "name": "cursor",
                "in": "query",
                "schema": self.cursor_schema,
                "description": "Taken from `next`.",
            },
        ]


class SortedPagination(KeysetPagination):
    """For rows that are annotated with a `sort_key`."""

    cursor_schema = {"type": "string", "pattern": SORTED_CURSOR.pattern}


class FieldlessMetadata(SimpleMetadata):
    """Answers OPTIONS without a body's fields. The schema has them, also for views with no serializer."""

    def determine_actions(self, request: Request, view: APIView) -> dict[str, Any]:
        return {}


class PublicApiView(APIView):
    """Needs no key, and ignores one."""

    metadata_class = FieldlessMetadata

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        with translation.override("en"):
            return super().dispatch(request, *args, **kwargs)

    def query(self, schema: type[Serializer]) -> dict[str, Any]:
        return validated(schema, single_values(self.request))

    def body(self, schema: type[Serializer], *, partial: bool = False) -> dict[str, Any]:
        return validated(schema, self.request.data, partial=partial)


class ApplicationViewSet(PublicApiView, GenericViewSet):
    """The model of `queryset` says who may use it, unless the class or an `@action` gives `access`."""

    authentication_classes: Sequence[Any] = [KeyAuthentication]
    permission_classes: Sequence[Any] = [RolePermission]
    pagination_class: type[BasePagination] | None = KeysetPagination
    filter_backends = [StrictFilterBackend]
    lookup_value_converter = "int"
    application_field = "application"
    access: Access | None = None

    @property
    def actor(self) -> Actor:
        return cast(Actor, self.request.auth)

    def permission_for(self, method: str | None) -> Permission:
        access = self.access or getattr(getattr(self.queryset, "model", None), "access", ADMINS_ONLY)
        return access.view if method in SAFE_METHODS else access.change

    def get_queryset(self) -> QuerySet:
        return super().get_queryset().filter(**{self.application_field: self.actor.application})

    def get_object(self) -> Any:
        key = self.kwargs[self.lookup_url_kwarg or self.lookup_field]
        if (found := self.get_queryset().filter(**{self.lookup_field: key}).first()) is None:
            raise NotFound(_("This application has no such item."))
        return found

    def get_serializer(self, *args: Any, **kwargs: Any) -> BaseSerializer:
        serializer = super().get_serializer(*args, **kwargs)
        return cast(BaseSerializer, _strict(serializer)) if "data" in kwargs else serializer


class Router(SimpleRouter):
    def __init__(self) -> None:
        super().__init__(trailing_slash=False, use_regex_path=False)
