"""The list of operations and the in-doubt inbox. Their buttons post to `replay.pages`."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from errors.base.web.menu import Section
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest
from errors.base.web.templatetags.errata import copy_button, moment
from replay.asking.settling import askable
from replay.models import Attempt, AttemptOutcome, Operation, State
from replay.models.operations import OperationInDoubt
from replay.operations import decisions
from replay.operations.identity import replay_id
from replay.operations.listing import STATE_LABELS, OperationFilter, checked_filter
from replay.reasons import explain
from replay.templatetags.replaying import state_badge, with_note

TABS = (
    "unrecovered",
    "pending",
    "rejected",
    "failed",
    "delivered",
    "recovered",
    "superseded",
    "dismissed",
    "held",
)


class OperationListAdmin(ApplicationAdmin):
    section = Section.REPLAY
    views = actions_detail = ()

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        chosen = {name: value for name, value in request.GET.dict().items() if value and name != "cursor"}
        # Django would also filter by any column, and "all that match" must mean the rows that are shown.
        checked_filter(request.actor.application, chosen)
        selection_name = "operation_ids" if self.has_write_permission(request) else ""
        context = {"chosen": chosen, "query": urlencode(chosen), "selection_name": selection_name}
        return super().changelist_view(request, context | self.list_context(request, chosen))

    def list_context(self, request: PageRequest, chosen: dict[str, str]) -> dict[str, Any]:
        raise NotImplementedError

    @admin.display(description=_("Operation"))
    def operation(self, operation: Operation) -> str:
        return render_to_string("replay/operation_cell.html", {"operation": operation})


@admin.register(Operation)
class OperationAdmin(OperationListAdmin):
    url_prefix = "replay/operations/"
    title, icon, menu_order = _("Operations"), "list_alt", 20
    empty_heading = _("No operations here")
    empty_text = _("An operation is one thing that a user tried to do, however many logs it left.")
    change_list_template = "replay/operations.html"
    filterset_class = OperationFilter
    list_display = ["operation", "user", "happened", "status"]
    list_classes = {"operation": "er-roomy", "user": "er-wide-only er-wrap", "happened": "er-wide-only"}

    def list_context(self, request: PageRequest, chosen: dict[str, str]) -> dict[str, Any]:
        may_dismiss = chosen and self.has_write_permission(request)
        return {
            "tabs": [(state, STATE_LABELS[state]) for state in TABS],
            "dismissible": decisions.dismissible(request.actor, chosen) if may_dismiss else [],
        }

    @admin.display(description=_("User"))
    def user(self, operation: Operation) -> str:
        return operation.user_id or "—"

    @admin.display(description=_("Happened"))
    def happened(self, operation: Operation) -> str:
        return moment(operation.first_at)

    @admin.display(description=_("State"))
    def status(self, operation: Operation) -> str:
        if operation.state == State.NOT_REPLAYABLE:
            reason = operation.no_replay
        else:
            reason = operation.withheld or (
                operation.work_state if operation.state == State.NOTHING_LOST else ""
            )
        return with_note(state_badge(operation), explain(reason) if reason else operation.note)


class InDoubtFilter(OperationFilter):
    state = None


@admin.register(OperationInDoubt)
class InDoubtAdmin(OperationListAdmin):
    url_prefix = "replay/in-doubt/"
    title, icon, menu_order = _("In doubt"), "help", 30
    intro = _(
        "Nothing proves whether these requests were applied. "
        "Look for each in the service's own data or logs, then decide."
    )
    change_list_template = "replay/in_doubt.html"
    filterset_class = InDoubtFilter
    list_per_page = 200
    list_display = ["operation", "evidence", "identifiers"]
    list_classes = {"operation": "er-roomy", "identifiers": "er-wide-only"}

    def get_queryset(self, request: PageRequest) -> QuerySet[Operation]:
        return super().get_queryset(request).filter(state=State.IN_DOUBT)

    def list_context(self, request: PageRequest, chosen: dict[str, str]) -> dict[str, Any]:
        return {"can_ask": askable().filter(application=request.actor.application).exists()}

    def get_changelist_instance(self, request: PageRequest) -> Any:
        """Reads the evidence of the whole page at once."""
        changelist = super().get_changelist_instance(request)
        ids = [operation.pk for operation in changelist.result_list]
        unknown = Attempt.objects.filter(
            operation_id__in=ids, outcome__in=[AttemptOutcome.UNKNOWN, AttemptOutcome.LOST]
        )
        latest = {
            each.operation_id: each
            for each in unknown.order_by("operation_id", "-id").distinct("operation_id")
        }
        stored = decisions.with_stored_answers(request.actor.application, ids)
        for operation in changelist.result_list:
            operation.attempt, operation.has_stored_answer = latest.get(operation.pk), operation.pk in stored
        changelist.has_stored_answer = bool(stored)
        return changelist

    @admin.display(description=_("Evidence"))
    def evidence(self, operation: Any) -> str:
        return render_to_string(
            "replay/doubt_cell.html", {"operation": operation, "attempt": operation.attempt}
        )

    @admin.display(description=_("User and replay id"))
    def identifiers(self, operation: Operation) -> str:
        name = replay_id(operation)
        return format_html(
            '<span class="er-wrap">{}</span>'
            '<div class="er-subtle er-small er-nowrap"><code>{}</code> {}</div>',
            operation.user_id or "—",
            name,
            copy_button(name),
        )
