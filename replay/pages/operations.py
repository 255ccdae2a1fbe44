from django.contrib import messages
from django.db.models.functions import Left
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.core.problems import Invalid
from errors.base.web.pages import PageRequest, page, render_page
from replay.asking.settling import ask_now
from replay.jobs import overruling
from replay.jobs.control import send_again
from replay.models import Operation
from replay.operations import decisions
from replay.operations.display import body_diff, body_text, details_of
from replay.operations.editing import is_editable, is_same_person
from replay.operations.history import history_of
from replay.operations.identity import replay_id
from replay.operations.regrouping import can_split
from replay.operations.requests import logs_of
from replay.operations.splitting import SPLITTING, split_operation
from replay.pages.job_forms import posted_ids
from replay.reasons import explain

MAX_LOGS = 50

_LISTS = {
    "operations": "admin:replay_operation_changelist",
    "in-doubt": "admin:replay_operationindoubt_changelist",
}
_DECISIONS = {
    "dismiss": decisions.dismiss,
    "undismiss": decisions.undismiss,
    "applied": decisions.mark_applied,
    "not_applied": decisions.mark_not_applied,
}


@page(Operation.access.view)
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
        parent=(_("Operations"), reverse("admin:replay_operation_changelist")),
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


@page(Operation.access.change)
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
    if request.POST.get("from") in _LISTS:
        return redirect(reverse(_LISTS[request.POST["from"]], query=QueryDict(request.POST.get("query", ""))))
    return redirect("operation", ids[0])


@page(SPLITTING.change)
@require_POST
def split(request: PageRequest, operation_id: int) -> HttpResponse:
    request.actor.get(Operation.objects.all(), pk=operation_id)
    parted = split_operation(request.actor, operation_id, posted_ids(request.POST, "log_ids"))
    messages.success(
        request, _("These logs are now an operation of their own. Make a new preview to include it.")
    )
    return redirect("operation", parted.pk)


@page(Operation.access.change)
@require_POST
def send_anyway(request: PageRequest, operation_id: int) -> HttpResponse:
    request.actor.get(Operation.objects.all(), pk=operation_id)
    job = overruling.send_anyway(request.actor, [operation_id], request.POST.get("reason", ""))
    return redirect("replay-job", job.pk)


@page(Operation.access.change)
@require_POST
def ask(request: PageRequest) -> HttpResponse:
    chosen = posted_ids(request.POST, "operation_ids") if "operation_ids" in request.POST else None
    tally = ask_now(request.actor, chosen)
    sentences = [
        (_("Applied: %(count)s."), tally.applied),
        (_("Not applied, and free to be sent again: %(count)s."), tally.not_applied),
        (_("Still in doubt: %(count)s."), tally.unknown),
        (_("To be asked about later, since a send may still be running: %(count)s."), tally.still_running),
        (_("To be asked about in the background: %(count)s."), tally.queued),
    ]
    if summary := " ".join(sentence % {"count": count} for sentence, count in sentences if count):
        messages.info(request, summary)
    for label, reason in tally.failures.items():
        messages.error(request, f"{label}: {explain(reason)}")
    return redirect("admin:replay_operationindoubt_changelist")
