from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.access.roles import Permission
from errors.base.web.pages import PageRequest, page
from replay.asking.settling import ask_now
from replay.pages.job_forms import posted_ids
from replay.reasons import explain


@page(Permission.REPLAY)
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
    return redirect("in-doubt")
