from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.web.api import ApiView
from replay.api.fields import IdsField
from replay.asking.settling import Tally, ask_now
from replay.reasons import explain


class AskingSerializer(serializers.Serializer):
    operation_ids = IdsField(required=False, help_text="By default, all that are in doubt.")


class AskedSerializer(serializers.Serializer):
    applied = serializers.IntegerField()
    not_applied = serializers.IntegerField()
    unknown = serializers.IntegerField(help_text="These stay in doubt.")
    still_running = serializers.IntegerField(help_text="Not asked about yet: a send may still be running.")
    queued = serializers.IntegerField(help_text="The workers ask about these next.")
    failures = serializers.SerializerMethodField(help_text="Why a target gave no answer, by target.")

    def get_failures(self, tally: Tally) -> dict[str, str]:
        return {label: explain(reason) for label, reason in tally.failures.items()}


class Asking(ApiView):
    needs = Permission.REPLAY

    @extend_schema(
        summary="Ask services whether operations in doubt were applied",
        request=AskingSerializer,
        responses=AskedSerializer,
    )
    def post(self, request: Request) -> Response:
        tally = ask_now(self.actor, self.body(AskingSerializer).get("operation_ids"))
        return Response(AskedSerializer(tally).data)
