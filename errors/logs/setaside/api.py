from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.web.api import ApiView, PageQuery, page_of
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


class SetAsideLogs(ApiView):
    needs = Permission.READ_LOGS

    @extend_schema(
        summary="List the logs that background work has set aside",
        parameters=[PageQuery],
        responses=page_of(SetAsideLogSerializer),
    )
    def get(self, request: Request) -> Response:
        return self.newest_first(
            retrying.set_aside_logs(self.actor), SetAsideLogSerializer, self.query(PageQuery)
        )


class Retry(ApiView):
    needs = Permission.REPLAY

    @extend_schema(
        summary="Try them again now", request=SetAsideChoiceSerializer, responses=SetAsideCountSerializer
    )
    def post(self, request: Request) -> Response:
        return Response({"logs": retrying.retry(self.actor, **self.body(SetAsideChoiceSerializer))})


class Discard(ApiView):
    needs = Permission.ERASE

    @extend_schema(
        summary="Stop trying them", request=SetAsideChoiceSerializer, responses=SetAsideCountSerializer
    )
    def post(self, request: Request) -> Response:
        return Response({"logs": retrying.discard(self.actor, **self.body(SetAsideChoiceSerializer))})
