"""The quarantine's pages."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from errors.base.access.roles import Permission
from errors.base.core.text import clean
from errors.base.web.forms import chosen_ids, problems_on, record_id_of
from errors.base.web.pages import PageRequest, page, render_page
from errors.base.web.paging import newest_first
from errors.ingest import quarantine
from errors.logs.setaside.retrying import set_aside_logs

MAX_EDITABLE_BYTES = 256 * 1024


class CorrectionForm(forms.Form):
    content = forms.CharField(
        label=gettext_lazy("The record"),
        widget=forms.Textarea({"rows": 14, "class": "er-mono", "spellcheck": "false"}),
    )


@page(Permission.READ_LOGS)
def record_list(request: PageRequest) -> HttpResponse:
    rows = newest_first(request, quarantine.quarantined(request.actor))
    return render_page(
        request,
        "ingest/quarantine.html",
        title=_("Quarantine"),
        rows=rows,
        set_aside=set_aside_logs(request.actor).count(),
    )


@page(Permission.REPLAY)
@require_POST
def resubmit(request: PageRequest) -> HttpResponse:
    before = request.POST.get("before", "")
    result = quarantine.resubmit(
        request.actor, chosen_ids(request), before=record_id_of(before) if before else None
    )
    report = _("Stored: %(stored)s. Still refused: %(still_refused)s.") % vars(result)
    (messages.warning if result.still_refused else messages.success)(request, report)
    return redirect(
        reverse("quarantine", query={"cursor": result.next_before} if result.next_before else None)
    )


@page(Permission.ERASE)
@require_POST
def discard(request: PageRequest) -> HttpResponse:
    count = quarantine.discard(request.actor, chosen_ids(request))
    messages.success(request, _("Discarded: %(count)s.") % {"count": count})
    return redirect("quarantine")


@page(Permission.REVEAL)
@require_POST
def reveal(request: PageRequest, record_id: int) -> HttpResponse:
    content = quarantine.reveal(request.actor, record_id)
    if "download" in request.POST:
        disposition = f'attachment; filename="quarantine-{record_id}.bin"'
        return HttpResponse(content, "application/octet-stream", headers={"Content-Disposition": disposition})
    text = clean(content[:MAX_EDITABLE_BYTES].decode(errors="replace"))
    # A record that the editor cannot hold exactly would be stored changed.
    form = CorrectionForm(initial={"content": text}) if text.encode() == content else None
    return _record_page(request, record_id, form=form, text=text)


@page(Permission.REVEAL)
@require_POST
def correct(request: PageRequest, record_id: int) -> HttpResponse:
    form = CorrectionForm(request.POST)
    if form.is_valid():
        with problems_on(form):
            # Browsers send a text area's line breaks as CRLF.
            quarantine.correct(
                request.actor, record_id, form.cleaned_data["content"].replace("\r\n", "\n").encode()
            )
            messages.success(request, _("The corrected record is stored."))
            return redirect("quarantine")
    return _record_page(request, record_id, form=form)


def _record_page(
    request: PageRequest, record_id: int, *, form: CorrectionForm | None, text: str = ""
) -> HttpResponse:
    return render_page(
        request,
        "ingest/record.html",
        title=f"#{record_id}",
        parent=(_("Quarantine"), reverse("quarantine")),
        record=request.actor.get(quarantine.quarantined(request.actor), pk=record_id),
        form=form,
        text=text,
    )
