"""The draft: its codes, its settings, and the inbox."""

from typing import Any

import msgspec
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.web.api import ApiView, page_of
from errors.registry import drafts, usage
from errors.registry.codes import canonical_code
from errors.registry.content import Content, PublishedCode, etag_of
from errors.registry.live import live_codes
from errors.registry.validation import ErrorCodeSerializer, RegistrySettingsSerializer

IF_MATCH = OpenApiParameter(
    "If-Match",
    location="header",
    description="The `ETag` that you read. If it has changed, the answer is 412.",
)


class SightingSerializer(serializers.Serializer):
    code = serializers.CharField()
    logs = serializers.IntegerField()
    last_seen = serializers.DateTimeField()
    in_draft = serializers.BooleanField()


class CodeInboxSerializer(serializers.Serializer):
    unpublished = SightingSerializer(many=True)
    never_seen = serializers.ListField(child=serializers.CharField())


class RegistryView(ApiView):
    needs = Permission.VIEW
    changes_need = Permission.EDIT_REGISTRY

    @property
    def if_match(self) -> str | None:
        return self.request.headers.get("If-Match")

    def code_response(self, code: str, entry: PublishedCode, status: int = 200) -> Response:
        row = _row(canonical_code(code), entry, live_codes(self.actor.application.pk))
        return Response(row, status, headers={"ETag": etag_of(entry)})


def _row(code: str, entry: PublishedCode, live: dict[str, PublishedCode]) -> dict[str, Any]:
    return {"code": code, "state": drafts.state_of(entry, live.get(code)), **msgspec.to_builtins(entry)}


class Codes(RegistryView):
    @extend_schema(summary="List the draft's codes", responses=page_of(ErrorCodeSerializer))
    def get(self, request: Request) -> Response:
        self.query(serializers.Serializer)
        live = live_codes(self.actor.application.pk)
        codes = drafts.draft_content(self.actor.application).codes
        return self.listing([_row(code, entry, live) for code, entry in codes.items()], None)


class Code(RegistryView):
    @extend_schema(summary="A code in the draft", responses=ErrorCodeSerializer)
    def get(self, request: Request, code: str) -> Response:
        content = drafts.draft_content(self.actor.application)
        return self.code_response(code, drafts.entry_in(content, canonical_code(code)))

    @extend_schema(
        summary="Create a code, or replace its fields",
        parameters=[IF_MATCH],
        request=ErrorCodeSerializer,
        responses={200: ErrorCodeSerializer, 201: ErrorCodeSerializer},
    )
    def put(self, request: Request, code: str) -> Response:
        """`texts` are replaced whole. A field that is left out stays, or in a new code takes its default."""
        values = self.body(ErrorCodeSerializer)
        entry, created = drafts.save_code(self.actor, code, values, replace=True, if_match=self.if_match)
        return self.code_response(code, entry, 201 if created else 200)

    @extend_schema(
        summary="Change a code",
        parameters=[IF_MATCH],
        request=ErrorCodeSerializer,
        responses=ErrorCodeSerializer,
    )
    def patch(self, request: Request, code: str) -> Response:
        """`texts` merge by language and field."""
        values = self.body(ErrorCodeSerializer)
        return self.code_response(code, drafts.save_code(self.actor, code, values, if_match=self.if_match)[0])

    @extend_schema(summary="Remove a code from the draft", parameters=[IF_MATCH], responses={204: None})
    def delete(self, request: Request, code: str) -> Response:
        drafts.remove_code(self.actor, code, if_match=self.if_match)
        return Response(status=204)


class CodeRegistration(RegistryView):
    @extend_schema(summary="Register a code from the inbox", request=None, responses=ErrorCodeSerializer)
    def post(self, request: Request, code: str) -> Response:
        """It starts with the status seen in its logs and the text of ERR-999."""
        return self.code_response(code, drafts.register_code(self.actor, code))


class CodeReversal(RegistryView):
    @extend_schema(
        summary="Discard a code's unpublished changes",
        parameters=[IF_MATCH],
        request=None,
        responses=ErrorCodeSerializer,
    )
    def post(self, request: Request, code: str) -> Response:
        return self.code_response(code, drafts.revert_code(self.actor, code, if_match=self.if_match))


class RegistrySettings(RegistryView):
    @extend_schema(summary="UI components, domains and layers", responses=RegistrySettingsSerializer)
    def get(self, request: Request) -> Response:
        return self._response(drafts.draft_content(self.actor.application))

    @extend_schema(
        summary="Change UI components, domains and layers",
        parameters=[IF_MATCH],
        request=RegistrySettingsSerializer,
        responses=RegistrySettingsSerializer,
    )
    def patch(self, request: Request) -> Response:
        values = self.body(RegistrySettingsSerializer)
        return self._response(drafts.save_settings(self.actor, values, if_match=self.if_match))

    def _response(self, content: Content) -> Response:
        settings = content.without_codes()
        return Response(RegistrySettingsSerializer(settings).data, headers={"ETag": etag_of(settings)})


class CodeInbox(RegistryView):
    @extend_schema(
        summary="Codes that occur unpublished, and codes never seen", responses=CodeInboxSerializer
    )
    def get(self, request: Request) -> Response:
        application = self.actor.application
        drafted = drafts.draft_content(application).codes
        seen = [
            each._asdict() | {"in_draft": each.code in drafted}
            for each in usage.unregistered_codes(application)
        ]
        inbox = {"unpublished": seen, "never_seen": usage.unseen_codes(application)}
        return Response(CodeInboxSerializer(inbox).data)
