from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet
from errors.logs.setaside import retrying
from errors.logs.setaside.models import SetAsideLog


class SetAsideLogSerializer(serializers.ModelSerializer):
    class Meta:
        model = SetAsideLog
        fields = ["id", "log_id", "feed", "cause", "failures", "failed_at", "retry_at"]
        extra_kwargs = {
            "cause": {"help_text": "Empty when the reader's process died."},
            "retry_at": {"help_text": "null while it is being tried again."},
        }


class SetAsideChoiceSerializer(serializers.Serializer):
    ids = serializers.ListField(
        child=serializers.IntegerField(), allow_null=True, max_length=1000, help_text="null means all."
    )


class SetAsideCountSerializer(serializers.Serializer):
    logs = serializers.IntegerField()


@extend_schema_view(list=extend_schema(summary="List the logs that background work has set aside"))
class SetAsideViewSet(ListModelMixin, ApplicationViewSet):
    queryset = SetAsideLog.objects.all()
    serializer_class = SetAsideLogSerializer

    @extend_schema(
        summary="Try them again now", request=SetAsideChoiceSerializer, responses=SetAsideCountSerializer
    )
    @action(["post"], detail=False)
    def retry(self, request: Request) -> Response:
        return Response({"logs": retrying.retry(self.actor, **self.body(SetAsideChoiceSerializer))})

    @extend_schema(
        summary="Stop trying them", request=SetAsideChoiceSerializer, responses=SetAsideCountSerializer
    )
    @action(["post"], detail=False, access=SetAsideLog.discard_access)
    def discard(self, request: Request) -> Response:
        return Response({"logs": retrying.discard(self.actor, **self.body(SetAsideChoiceSerializer))})
