from django.contrib import messages
from django.db.models.functions import Left
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import pgettext
from django.views.decorators.http import require_POST

from errors.base.access.roles import Permission
from errors.base.core.problems import Invalid
from errors.base.web.pages import PageRequest, page, render_page
from errors.base.web.paging import newest_first
from replay.jobs.control import send_again
from replay.models import Attempt, AttemptOutcome, Operation, State, Target
from replay.operations import decisions
from replay.operations.authors import is_same_person
from replay.operations.display import body_diff, body_text, details_of
from replay.operations.editing import is_editable
from replay.operations.history import history_of
from replay.operations.identity import replay_id
from replay.operations.listing import filtered
from replay.operations.regrouping import can_split
from replay.operations.requests import logs_of
from replay.operations.splitting import split_operation
from replay.pages.job_forms import posted_ids

MAX_LOGS = 50
TABS = (
    State.PENDING,
    State.REJECTED,
    State.FAILED,
    State.DELIVERED,
    State.RECOVERED,
    State.SUPERSEDED,
    State.DISMISSED,
)

_DECISIONS = {
    "dismiss": decisions.dismiss,
    "undismiss": decisions.undismiss,
    "applied": decisions.mark_applied,
    "not_applied": decisions.mark_not_applied,
}


def _chosen(request: PageRequest) -> dict[str, str]:
    return {name: value for name, value in request.GET.dict().items() if value and name != "cursor"}


@page(Permission.READ_LOGS)
def operation_list(request: PageRequest) -> HttpResponse:
    actor, chosen = request.actor, _chosen(request)
    return render_page(
        request,
        "replay/operations.html",
        title=_("Operations"),
        rows=newest_first(request, filtered(actor.application, chosen)),
        chosen=chosen,
        query=urlencode(chosen),
        dismissible=decisions.dismissible(actor, chosen) if chosen and actor.can(Permission.REPLAY) else [],
        tabs=[(state.value, state.label) for state in TABS],
        states=[
            ("unrecovered", pgettext("operation", "Unrecovered")),
            ("held", pgettext("operation", "Held")),
            *State.choices,
        ],
    )


@page(Permission.READ_LOGS)
def in_doubt(request: PageRequest) -> HttpResponse:
    application, chosen = request.actor.application, _chosen(request)
    rows = newest_first(request, filtered(application, chosen | {"state": State.IN_DOUBT}), limit=200)
    unknown = Attempt.objects.filter(
        operation__in=rows.items, outcome__in=[AttemptOutcome.UNKNOWN, AttemptOutcome.LOST]
    )
    latest = unknown.order_by("operation_id", "-id").distinct("operation_id")
    evidence = {attempt.operation_id: attempt for attempt in latest}
    stored = decisions.with_stored_answers(application, [operation.pk for operation in rows])
    listed = [(each, replay_id(each), evidence.get(each.pk), each.pk in stored) for each in rows]
    return render_page(
        request,
        "replay/in_doubt.html",
        title=_("In doubt"),
        rows=rows,
        listed=listed,
        chosen=chosen,
        query=urlencode(chosen),
        has_stored_answer=bool(stored),
        can_ask=Target.objects.filter(application=application).exclude(applied_path="").exists(),
    )


@page(Permission.READ_LOGS)
def operation_page(request: PageRequest, operation_id: int) -> HttpResponse:
    operation = request.actor.get(Operation.objects.all(), pk=operation_id)
    application = request.actor.application
    details = details_of(application, operation)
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
        logs=logs.values("id", "timestamp", "error_code", "correlation_id", "replay_id", "line")[:MAX_LOGS],
        history=history_of(details),
        has_stored_answer=operation.doubt
        and bool(decisions.with_stored_answers(application, [operation.pk])),
        is_author=details.edit and is_same_person(application, request.actor.name, details.edit.made_by),
        is_editable=saved is not None and is_editable(operation),
        can_split=can_split(operation),
    )


@page(Permission.REPLAY)
@require_POST
def decide(request: PageRequest) -> HttpResponse:
    action, reason = request.POST.get("action", ""), request.POST.get("reason", "")
    if "dismiss_matching" in request.POST:
        parameters = QueryDict(request.POST["dismiss_matching"]).dict()
        up_to_id = max(posted_ids(request.POST, "up_to_id")) if "up_to_id" in request.POST else None
        ids = changed = decisions.dismiss_matching(request.actor, parameters, reason, up_to_id=up_to_id)
    elif action in ("send_again", "new_key"):
        job = send_again(
            request.actor, posted_ids(request.POST, "operation_ids"), reason, new_key=action == "new_key"
        )
        return redirect("replay-job", job.pk)
    elif action in _DECISIONS:
        ids = posted_ids(request.POST, "operation_ids")
        changed = _DECISIONS[action](request.actor, ids, reason)
    else:
        raise Invalid(_("Choose an action."))
    counts = {"changed": len(changed), "chosen": len(set(ids))}
    messages.success(request, _("Operations changed: %(changed)s of %(chosen)s.") % counts)
    if request.POST.get("from") in ("operations", "in-doubt"):
        return redirect(reverse(request.POST["from"], query=QueryDict(request.POST.get("query", ""))))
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
