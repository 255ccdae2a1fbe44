"""The base of every endpoint: a key with the right role, strict input, and lists with a `next` link."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils import translation
from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from errors.access.actors import Actor
from errors.access.keys import bearer_token, key_actor
from errors.access.roles import Permission
from errors.core.problems import Invalid
from errors.web.paging import PAGE_SIZE, rows_before

MAX_PAGE_SIZE = 1000


class PageQuery(Serializer):
    limit = serializers.IntegerField(min_value=1, max_value=MAX_PAGE_SIZE, default=PAGE_SIZE)
    cursor = serializers.IntegerField(required=False, help_text="Taken from `next`.")


@cache
def page_of(row: type[Serializer]) -> Serializer:
    """The schema of a list."""
    fields = {"results": row(many=True), "next": serializers.URLField(allow_null=True)}
    return inline_serializer(f"{row.__name__.removesuffix('Serializer')}Page", fields)


def validated(schema: type[Serializer], data: Any, *, partial: bool = False) -> dict[str, Any]:
    """A misspelt name is an error, never a default."""
    if not isinstance(data, Mapping):
        raise Invalid("Send a JSON object.")
    serializer = schema(data=data, partial=partial)
    if unknown := sorted(data.keys() - serializer.fields.keys()):
        known = ", ".join(name for name, field in serializer.fields.items() if not field.read_only)
        raise Invalid(f"Unknown name: {unknown[0]!r}. Use: {known}.")
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


class PublicApiView(APIView):
    """Needs no key, and ignores one."""

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        with translation.override("en"):
            return super().dispatch(request, *args, **kwargs)

    def query(self, schema: type[Serializer]) -> dict[str, Any]:
        for name, values in self.request.query_params.lists():
            if len(values) > 1:
                raise Invalid(f"The parameter {name!r} is given more than once.")
        return validated(schema, self.request.query_params.dict())

    def body(self, schema: type[Serializer], *, partial: bool = False) -> dict[str, Any]:
        return validated(schema, self.request.data, partial=partial)

    def listing(self, results: Any, next_cursor: object | None, **members: Any) -> Response:
        here = self.request.build_absolute_uri()
        link = None if next_cursor is None else replace_query_param(here, "cursor", str(next_cursor))
        return Response({"results": results, "next": link, **members})

    def newest_first(self, rows: QuerySet, schema: type[Serializer], query: Mapping[str, Any]) -> Response:
        """`query` comes from PageQuery or a subclass of it."""
        found = rows_before(rows, query.get("cursor"), query["limit"])
        return self.listing(schema(found.items, many=True).data, found.next_cursor)


class ApiView(PublicApiView):
    needs: ClassVar[Permission]
    # For methods other than GET, when that takes more.
    changes_need: ClassVar[Permission | None] = None
    actor: Actor

    @classmethod
    def permission_for(cls, method: str | None) -> Permission:
        return cls.needs if method in ("GET", "HEAD", "OPTIONS") else cls.changes_need or cls.needs

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.actor = key_actor(bearer_token(request.headers.get("Authorization", "")))
        self.actor.require(self.permission_for(request.method))
