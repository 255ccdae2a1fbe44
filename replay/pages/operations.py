from django.contrib import messages
from django.db.models.functions import Left
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.access.roles import Permission
from errors.core.problems import Invalid
from errors.web.pages import PageRequest, page, render_page
from errors.web.paging import newest_first
from replay.jobs.control import send_again
from replay.models import Attempt, AttemptOutcome, Operation, State
from replay.operations import decisions
from replay.operations.display import body_diff, body_text, details_of
from replay.operations.editing import is_editable
from replay.operations.identity import replay_id
from replay.operations.listing import filtered
from replay.operations.regrouping import can_split
from replay.operations.requests import logs_of
from replay.operations.splitting import split_operation
from replay.pages.job_forms import posted_ids

MOST_LOGS = 50
TABS = (State.PENDING, State.REJECTED, State.FAILED, State.DELIVERED, State.DISMISSED)

_DECISIONS = {
    "dismiss": decisions.dismiss,
    "undismiss": decisions.undismiss,
    "applied": decisions.mark_applied,
    "not_applied": decisions.mark_not_applied,
}


@page(Permission.READ_LOGS)
def operation_list(request: PageRequest) -> HttpResponse:
    chosen = {name: value for name, value in request.GET.dict().items() if value and name != "cursor"}
    return render_page(
        request,
        "replay/operations.html",
        title=_("Operations"),
        rows=newest_first(request, filtered(request.actor.application, chosen)),
        chosen=chosen,
        query=urlencode(chosen),
        tabs=[(state.value, state.label) for state in TABS],
    )


@page(Permission.READ_LOGS)
def in_doubt(request: PageRequest) -> HttpResponse:
    rows = newest_first(request, filtered(request.actor.application, {"state": State.IN_DOUBT}), limit=200)
    unknown = Attempt.objects.filter(
        operation__in=rows.items, outcome__in=[AttemptOutcome.UNKNOWN, AttemptOutcome.LOST]
    )
    latest = unknown.order_by("operation_id", "-id").distinct("operation_id")
    evidence = {attempt.operation_id: attempt for attempt in latest}
    listed = [(operation, replay_id(operation), evidence.get(operation.pk)) for operation in rows]
    return render_page(request, "replay/in_doubt.html", title=_("In doubt"), rows=rows, listed=listed)


@page(Permission.READ_LOGS)
def operation_page(request: PageRequest, operation_id: int) -> HttpResponse:
    operation = request.actor.get(Operation.objects.all(), pk=operation_id)
    details = details_of(request.actor.application, operation)
    saved = details.request
    logs = logs_of(operation).annotate(line=Left("message", 200)).order_by("timestamp", "id")
    return render_page(
        request,
        "replay/operation.html",
        title=_("Operation %(id)s") % {"id": operation.pk},
        parent=(_("Operations"), reverse("operations")),
        operation=operation,
        details=details,
        replay_id=replay_id(operation),
        body=body_text(saved.body.shown) if saved else "",
        diff=body_diff(saved.shown.body, saved.body.shown) if saved and operation.edited else [],
        logs=logs.values("id", "timestamp", "error_code", "correlation_id", "replay_id", "line")[:MOST_LOGS],
        is_editable=saved is not None and is_editable(operation),
        can_split=can_split(operation),
    )


@page(Permission.REPLAY)
@require_POST
def decide(request: PageRequest) -> HttpResponse:
    action, reason = request.POST.get("action", ""), request.POST.get("reason", "")
    if "dismiss_matching" in request.POST:
        action = "dismiss"
        ids = decisions.dismissible(request.actor, QueryDict(request.POST["dismiss_matching"]).dict())
    else:
        ids = posted_ids(request.POST, "operation_ids")
    if action == "send_again":
        return redirect("replay-job", send_again(request.actor, ids, reason).pk)
    if action not in _DECISIONS:
        raise Invalid(_("Choose an action."))
    changed = _DECISIONS[action](request.actor, ids, reason)
    counts = {"changed": len(changed), "chosen": len(set(ids))}
    messages.success(request, _("Operations changed: %(changed)s of %(chosen)s.") % counts)
    if request.POST.get("from") in ("operations", "in-doubt"):
        return redirect(request.POST["from"])
    return redirect("operation", ids[0])


@page(Permission.MANAGE)
@require_POST
def split(request: PageRequest, operation_id: int) -> HttpResponse:
    request.actor.get(Operation.objects.all(), pk=operation_id)
    parted = split_operation(request.actor, operation_id, posted_ids(request.POST, "log_ids"))
    messages.success(
        request, _("These logs are now an operation of their own. Make a new preview to include it.")
    )
    return redirect("operation", parted.pk)
