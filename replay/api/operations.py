from collections.abc import Callable, Collection

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.actors import Actor
from errors.base.access.roles import Permission
from errors.base.core.problems import Invalid
from errors.base.web.api import page_of
from replay.api.fields import patch_in
from replay.api.job_serializers import ReplayJobSerializer
from replay.api.jobs import ReplayView
from replay.api.operation_serializers import (
    OperationDecisionSerializer,
    OperationDismissalSerializer,
    OperationEditSerializer,
    OperationQuery,
    OperationResendSerializer,
    OperationRevisionSerializer,
    OperationRowSerializer,
    OperationsChangedSerializer,
    OperationSerializer,
    OperationSplitSerializer,
)
from replay.jobs.control import send_again
from replay.models import Operation
from replay.operations import decisions
from replay.operations.display import details_of
from replay.operations.editing import Edit, approve_edit, edit_operation, undo_edits
from replay.operations.listing import FILTERS, filtered
from replay.operations.splitting import split_operation


class OperationView(ReplayView):
    def described(self, operation: Operation, status: int = 200) -> Response:
        return Response(
            OperationSerializer(details_of(self.actor.application, operation)).data, status=status
        )


class Operations(ReplayView):
    @extend_schema(
        summary="List operations", parameters=[OperationQuery], responses=page_of(OperationRowSerializer)
    )
    def get(self, request: Request) -> Response:
        query = self.query(OperationQuery)
        rows = filtered(self.actor.application, {name: query[name] for name in FILTERS if name in query})
        return self.newest_first(rows, OperationRowSerializer, query)


class OneOperation(OperationView):
    @extend_schema(summary="An operation, with its request and history", responses=OperationSerializer)
    def get(self, request: Request, operation_id: int) -> Response:
        return self.described(self.actor.get(Operation.objects.all(), pk=operation_id))


class OperationEdit(OperationView):
    @extend_schema(summary="Edit the body", request=OperationEditSerializer, responses=OperationSerializer)
    def post(self, request: Request, operation_id: int) -> Response:
        """Give `patch` or `body`. The original is kept, and a mask that is left in place keeps its value."""
        values = self.body(OperationEditSerializer)
        patch, body = patch_in(request, values), values.get("body")
        if (patch is None) == (body is None) or not isinstance(body, str | None):
            raise Invalid("Give either `patch`, or `body` as text.")
        edit = Edit(patch, (body or "").encode(), values.get("revision"), reason=values["reason"])
        return self.described(edit_operation(self.actor, operation_id, edit))

    @extend_schema(summary="Go back to the original body", responses=OperationSerializer)
    def delete(self, request: Request, operation_id: int) -> Response:
        return self.described(undo_edits(self.actor, operation_id))


class EditApproval(OperationView):
    @extend_schema(
        summary="Approve an edit", request=OperationRevisionSerializer, responses=OperationSerializer
    )
    def post(self, request: Request, operation_id: int) -> Response:
        """As a second person, where its target asks for one."""
        return self.described(
            approve_edit(self.actor, operation_id, **self.body(OperationRevisionSerializer))
        )


class OperationSplit(OperationView):
    changes_need = Permission.MANAGE

    @extend_schema(
        summary="Split an operation", request=OperationSplitSerializer, responses={201: OperationSerializer}
    )
    def post(self, request: Request, operation_id: int) -> Response:
        log_ids = self.body(OperationSplitSerializer)["log_ids"]
        return self.described(split_operation(self.actor, operation_id, log_ids), status=201)


class Decision(ReplayView):
    decide: Callable[[Actor, Collection[int], str], list[int]]

    @extend_schema(request=OperationDecisionSerializer, responses=OperationsChangedSerializer)
    def post(self, request: Request) -> Response:
        values = self.body(OperationDecisionSerializer)
        return Response({"operation_ids": self.decide(self.actor, values["operation_ids"], values["reason"])})


class Dismissal(ReplayView):
    @extend_schema(
        summary="Dismiss operations",
        request=OperationDismissalSerializer,
        responses=OperationsChangedSerializer,
    )
    def post(self, request: Request) -> Response:
        values = self.body(OperationDismissalSerializer)
        if ("operations" in values) == ("operation_ids" in values):
            raise Invalid("Give either `operations` or `operation_ids`.")
        if "operations" in values:
            ids = decisions.dismiss_matching(self.actor, values["operations"], values["reason"])
        else:
            ids = decisions.dismiss(self.actor, values["operation_ids"], values["reason"])
        return Response({"operation_ids": ids})


@extend_schema_view(post=extend_schema(summary="Undo a dismissal"))
class Undismissal(Decision):
    decide = staticmethod(decisions.undismiss)


@extend_schema_view(post=extend_schema(summary="Settle doubt: it was applied"))
class Applied(Decision):
    decide = staticmethod(decisions.mark_applied)


@extend_schema_view(post=extend_schema(summary="Settle doubt: it was not applied"))
class NotApplied(Decision):
    decide = staticmethod(decisions.mark_not_applied)


class SendingAgain(ReplayView):
    @extend_schema(
        summary="Settle doubt: send again",
        request=OperationResendSerializer,
        responses={201: ReplayJobSerializer},
    )
    def post(self, request: Request) -> Response:
        """Starts a job at once, with the same bodies. It stays a preview if it needs a second person."""
        job = send_again(self.actor, **self.body(OperationResendSerializer))
        return Response(ReplayJobSerializer(job).data, status=201)
