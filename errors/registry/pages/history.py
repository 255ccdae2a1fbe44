"""Who changed a code, or the names and teams, and bringing a value back."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.web.pages import PageRequest, page, render_page
from errors.base.web.paging import newest_first
from errors.registry import drafts
from errors.registry.codes import valid_code
from errors.registry.content import SETTINGS, etag_of
from errors.registry.diffs import flattened
from errors.registry.history import edits_of
from errors.registry.models import Edit
from errors.registry.pages.merging import run_or_ask
from errors.registry.publishing import Plan


@page(Edit.access.view)
def history_page(request: PageRequest) -> HttpResponse:
    """Without `code`, every change in the registry, which is how a removed code is found."""
    application, asked = request.actor.application, request.GET.get("code", "")
    subject = asked if asked in ("", SETTINGS) else valid_code(asked)
    rows = newest_first(
        request, edits_of(application, subject) if subject else Edit.objects.filter(application=application)
    )
    plan = Plan.of(application)
    parts = plan.content.parts()
    items = []
    for edit in rows:
        current = parts.get(edit.subject)
        values = flattened(current)
        restorable = [each.field for each in edit.change.fields if each.before != values.get(each.field)]
        items.append(
            {"edit": edit, "etag": etag_of(current), "is_gone": current is None, "restorable": restorable}
        )
    return render_page(
        request,
        "registry/history.html",
        title=_("Codes"),
        tab="history",
        plan=plan,
        subject=subject,
        rows=rows,
        items=items,
    )


@page(Edit.access.change)
@require_POST
def restore_value(request: PageRequest, edit_id: int) -> HttpResponse:
    actor, field = request.actor, request.POST.get("field", "")
    edit = actor.get(Edit.objects.all(), pk=edit_id)
    if asked := run_or_ask(
        request, _("Restore"), lambda terms: drafts.restore_value(actor, edit, field, terms=terms)
    ):
        return asked
    messages.success(request, _("Saved to the draft."))
    return redirect(reverse("code-history", query={"code": edit.subject}))
