from collections.abc import Callable, Collection
from functools import partial

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.actors import Actor
from errors.base.core.problems import Invalid
from errors.base.web.api import ApplicationViewSet
from replay.api.fields import patch_in
from replay.api.jobs import NEW_JOB, job_response
from replay.api.operation_serializers import (
    AskedSerializer,
    AskingSerializer,
    OperationDecisionSerializer,
    OperationDismissalSerializer,
    OperationEditSerializer,
    OperationResendSerializer,
    OperationRevisionSerializer,
    OperationRowSerializer,
    OperationsChangedSerializer,
    OperationSerializer,
    OperationSplitSerializer,
)
from replay.asking.settling import ask_now
from replay.jobs import control, overruling
from replay.models import Operation
from replay.operations import decisions
from replay.operations.display import details_of
from replay.operations.editing import Edit, approve_edit, edit_operation, undo_edits
from replay.operations.listing import OperationFilter
from replay.operations.splitting import SPLITTING, split_operation

_decision_schema = partial(
    extend_schema, request=OperationDecisionSerializer, responses=OperationsChangedSerializer
)


@extend_schema_view(list=extend_schema(summary="List operations"))
class OperationViewSet(ListModelMixin, ApplicationViewSet):
    queryset = Operation.objects.all()
    serializer_class = OperationRowSerializer
    filterset_class = OperationFilter
    lookup_url_kwarg = "operation_id"

    @extend_schema(summary="An operation, with its request and history", responses=OperationSerializer)
    def retrieve(self, request: Request, operation_id: int) -> Response:
        return self._described(self.get_object())

    @extend_schema(summary="Edit the body", request=OperationEditSerializer, responses=OperationSerializer)
    @action(["post"], detail=True)
    def edit(self, request: Request, operation_id: int) -> Response:
        """Give `patch` or `body`. The original is kept, and a mask that is left in place keeps its value."""
        values = self.body(OperationEditSerializer)
        patch, body = patch_in(request, values), values.get("body")
        if (patch is None) == (body is None) or not isinstance(body, str | None):
            raise Invalid("Give either `patch`, or `body` as text.")
        edit = Edit(patch, (body or "").encode(), values.get("revision"), reason=values["reason"])
        return self._described(edit_operation(self.actor, operation_id, edit))

    @extend_schema(summary="Go back to the original body", responses=OperationSerializer)
    @edit.mapping.delete
    def undo_edit(self, request: Request, operation_id: int) -> Response:
        return self._described(undo_edits(self.actor, operation_id))

    @extend_schema(
        summary="Approve an edit", request=OperationRevisionSerializer, responses=OperationSerializer
    )
    @action(["post"], detail=True)
    def approve(self, request: Request, operation_id: int) -> Response:
        """As a second person, where its target asks for one."""
        values = self.body(OperationRevisionSerializer)
        return self._described(approve_edit(self.actor, operation_id, **values))

    @extend_schema(
        summary="Split an operation", request=OperationSplitSerializer, responses={201: OperationSerializer}
    )
    @action(["post"], detail=True, access=SPLITTING)
    def split(self, request: Request, operation_id: int) -> Response:
        log_ids = self.body(OperationSplitSerializer)["log_ids"]
        return self._described(split_operation(self.actor, operation_id, log_ids), status=201)

    @_decision_schema(summary="Dismiss operations", request=OperationDismissalSerializer)
    @action(["post"], detail=False)
    def dismiss(self, request: Request) -> Response:
        values = self.body(OperationDismissalSerializer)
        if ("operations" in values) == ("operation_ids" in values):
            raise Invalid("Give either `operations` or `operation_ids`.")
        if "operations" in values:
            ids = decisions.dismiss_matching(self.actor, values["operations"], values["reason"])
        else:
            ids = decisions.dismiss(self.actor, values["operation_ids"], values["reason"])
        return Response({"operation_ids": ids})

    @_decision_schema(summary="Undo a dismissal")
    @action(["post"], detail=False)
    def undismiss(self, request: Request) -> Response:
        return self._decide(decisions.undismiss)

    @_decision_schema(summary="Settle doubt: it was applied")
    @action(["post"], detail=False)
    def applied(self, request: Request) -> Response:
        return self._decide(decisions.mark_applied)

    @_decision_schema(summary="Settle doubt: it was not applied")
    @action(["post"], detail=False, url_path="not-applied")
    def not_applied(self, request: Request) -> Response:
        return self._decide(decisions.mark_not_applied)

    @extend_schema(summary="Settle doubt: send again", request=OperationResendSerializer, responses=NEW_JOB)
    @action(["post"], detail=False, url_path="send-again")
    def send_again(self, request: Request) -> Response:
        """Starts a job at once, with the same bodies. It stays a preview if it needs a second person."""
        return job_response(control.send_again(self.actor, **self.body(OperationResendSerializer)), 201)

    @extend_schema(summary="Send anyway", request=OperationDecisionSerializer, responses=NEW_JOB)
    @action(["post"], detail=False, url_path="send-anyway")
    def send_anyway(self, request: Request) -> Response:
        """For operations that are recovered, superseded or left to a person. Answers with a preview."""
        return job_response(overruling.send_anyway(self.actor, **self.body(OperationDecisionSerializer)), 201)

    @extend_schema(
        summary="Ask services whether operations in doubt were applied",
        request=AskingSerializer,
        responses=AskedSerializer,
    )
    @action(["post"], detail=False)
    def ask(self, request: Request) -> Response:
        tally = ask_now(self.actor, self.body(AskingSerializer).get("operation_ids"))
        return Response(AskedSerializer(tally).data)

    def _described(self, operation: Operation, status: int = 200) -> Response:
        details = details_of(self.actor.application, operation)
        return Response(OperationSerializer(details).data, status=status)

    def _decide(self, decide: Callable[[Actor, Collection[int], str], list[int]]) -> Response:
        values = self.body(OperationDecisionSerializer)
        return Response({"operation_ids": decide(self.actor, values["operation_ids"], values["reason"])})
