"""The draft's codes."""

from typing import Any

import msgspec
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet, page_response
from errors.registry import drafts
from errors.registry.codes import canonical_code
from errors.registry.content import PublishedCode, etag_of
from errors.registry.endpoints.merging import BaseQuery, pop_choices
from errors.registry.live import live_codes
from errors.registry.models import Draft
from errors.registry.validation import ErrorCodeSerializer

IF_MATCH = OpenApiParameter(
    "If-Match",
    location="header",
    description="The `ETag` that you read. If it has changed, the answer is 412.",
)


@extend_schema_serializer(many=False)
class ErrorCodePageSerializer(serializers.Serializer):
    results = ErrorCodeSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class RegistryViewSet(ApplicationViewSet):
    access = Draft.access
    lookup_value_converter = "str"

    @property
    def if_match(self) -> str | None:
        return self.request.headers.get("If-Match")

    def terms(self) -> drafts.Terms:
        query = self.query(BaseQuery)
        return drafts.Terms(choices=pop_choices(query), if_match=self.if_match, **query)


def _row(code: str, entry: PublishedCode, live: dict[str, PublishedCode]) -> dict[str, Any]:
    return {"code": code, "state": drafts.state_of(entry, live.get(code)), **msgspec.to_builtins(entry)}


class CodeViewSet(RegistryViewSet):
    lookup_url_kwarg = "code"
    # The draft is one document, so its codes come in one page.
    pagination_class, filter_backends = None, []

    @extend_schema(summary="List the draft's codes", responses=ErrorCodePageSerializer)
    def list(self, request: Request) -> Response:
        self.query(serializers.Serializer)
        live = live_codes(self.actor.application.pk)
        codes = drafts.draft_content(self.actor.application).codes
        return page_response(request, [_row(code, entry, live) for code, entry in codes.items()], None)

    @extend_schema(summary="A code in the draft", responses=ErrorCodeSerializer)
    def retrieve(self, request: Request, code: str) -> Response:
        code = canonical_code(code)
        return self._response(code, drafts.draft_content(self.actor.application).codes.get(code))

    @extend_schema(
        summary="Create a code, or replace its fields",
        parameters=[BaseQuery, IF_MATCH],
        request=ErrorCodeSerializer,
        responses={200: ErrorCodeSerializer, 201: ErrorCodeSerializer},
    )
    def update(self, request: Request, code: str) -> Response:
        """`texts` are replaced whole. A field that is left out stays, or in a new code takes its default."""
        values = self.body(ErrorCodeSerializer)
        entry, created = drafts.save_code(self.actor, code, values, replace=True, terms=self.terms())
        return self._response(code, entry, 201 if created else 200)

    @extend_schema(
        summary="Change a code",
        parameters=[BaseQuery, IF_MATCH],
        request=ErrorCodeSerializer,
        responses=ErrorCodeSerializer,
    )
    def partial_update(self, request: Request, code: str) -> Response:
        """`texts` merge by language and field."""
        values = self.body(ErrorCodeSerializer)
        return self._response(code, drafts.save_code(self.actor, code, values, terms=self.terms())[0])

    @extend_schema(
        summary="Remove a code from the draft", parameters=[BaseQuery, IF_MATCH], responses={204: None}
    )
    def destroy(self, request: Request, code: str) -> Response:
        drafts.remove_code(self.actor, code, terms=self.terms())
        return Response(status=204)

    @extend_schema(summary="Register a code from the inbox", request=None, responses=ErrorCodeSerializer)
    @action(["post"], detail=True)
    def register(self, request: Request, code: str) -> Response:
        """It starts with the status seen in its logs and the text of ERR-999."""
        return self._response(code, drafts.register_code(self.actor, code))

    @extend_schema(
        summary="Discard a code's unpublished changes",
        parameters=[BaseQuery, IF_MATCH],
        request=None,
        responses=ErrorCodeSerializer,
    )
    @action(["post"], detail=True)
    def revert(self, request: Request, code: str) -> Response:
        return self._response(code, drafts.revert_code(self.actor, code, terms=self.terms()))

    def _response(self, code: str, entry: PublishedCode | None, status: int = 200) -> Response:
        entry = drafts.existing(entry, code)
        row = _row(canonical_code(code), entry, live_codes(self.actor.application.pk))
        return Response(row, status, headers={"ETag": etag_of(entry)})
