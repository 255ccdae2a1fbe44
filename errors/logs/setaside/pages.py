from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from errors.base.access.roles import Permission
from errors.base.web.forms import chosen_ids
from errors.base.web.pages import PageRequest, page, render_page
from errors.base.web.paging import newest_first
from errors.logs.setaside import retrying

# By feed.
CONSEQUENCES = {
    "operations": gettext_lazy("Cannot be replayed yet"),
    "search": gettext_lazy("Search by words may miss it"),
    "triage": gettext_lazy("Raises no alert, and its user is not counted"),
    "mobile": gettext_lazy("Does not explain mobile logs"),
    "loki": gettext_lazy("Not forwarded to Loki"),
}


@page(Permission.READ_LOGS)
def log_list(request: PageRequest) -> HttpResponse:
    rows = newest_first(request, retrying.set_aside_logs(request.actor))
    return render_page(
        request,
        "setaside/list.html",
        title=_("Logs set aside"),
        parent=(_("Quarantine"), reverse("quarantine")),
        rows=rows,
        explained=[(row, CONSEQUENCES.get(row.feed, row.feed)) for row in rows],
    )


@page(Permission.REPLAY)
@require_POST
def retry(request: PageRequest) -> HttpResponse:
    count = retrying.retry(request.actor, chosen_ids(request))
    messages.success(request, _("To be tried again in a few seconds: %(count)s.") % {"count": count})
    return redirect("set-aside")


@page(Permission.ERASE)
@require_POST
def discard(request: PageRequest) -> HttpResponse:
    count = retrying.discard(request.actor, chosen_ids(request))
    messages.success(request, _("No longer tried: %(count)s.") % {"count": count})
    return redirect("set-aside")
