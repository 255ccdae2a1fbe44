"""The draft's history."""

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.registry import drafts
from errors.registry.endpoints.codes import IF_MATCH, RegistryViewSet
from errors.registry.endpoints.merging import BaseQuery, RegistryFieldChangeSerializer
from errors.registry.models import Edit


class RegistryEditSerializer(serializers.ModelSerializer):
    kind = serializers.CharField(source="change.kind", help_text="`added`, `changed` or `removed`.")
    differences = RegistryFieldChangeSerializer(many=True, source="change.fields")

    class Meta:
        model = Edit
        fields = ["id", "subject", "action", "made_by", "made_at", "kind", "differences"]


class RestoreValueSerializer(serializers.Serializer):
    field = serializers.CharField(required=False, help_text="Such as `texts.ru.title`. By default, all.")


@extend_schema_view(list=extend_schema(summary="Who changed what in the draft"))
class EditViewSet(ListModelMixin, RegistryViewSet):
    queryset = Edit.objects.all()
    serializer_class = RegistryEditSerializer
    filterset_fields = ["subject"]
    lookup_url_kwarg, lookup_value_converter = "edit_id", "int"

    @extend_schema(
        summary="Bring back into the draft what a change replaced",
        parameters=[BaseQuery, IF_MATCH],
        request=RestoreValueSerializer,
        responses={204: None},
    )
    @action(["post"], detail=True)
    def restore(self, request: Request, edit_id: int) -> Response:
        field = self.body(RestoreValueSerializer).get("field", "")
        drafts.restore_value(self.actor, self.get_object(), field, terms=self.terms())
        return Response(status=204)
