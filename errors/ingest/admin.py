"""The quarantine's pages."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import filesizeformat
from django.urls import URLPattern, reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from unfold.decorators import action

from errors.base.core.text import clean
from errors.base.web.forms import chosen_ids, problems_on, record_id_of
from errors.base.web.menu import Section
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest, render_page
from errors.base.web.templatetags.errata import badge, moment, number
from errors.ingest import quarantine
from errors.ingest.models import QuarantinedRecord
from errors.ingest.reasons import translated
from errors.logs.setaside.retrying import set_aside_logs

MAX_EDITABLE_BYTES = 256 * 1024


class CorrectionForm(forms.Form):
    content = forms.CharField(
        label=_("The record"),
        # It holds secrets, which the browser must not keep.
        widget=forms.Textarea({"rows": 14, "class": "er-mono", "spellcheck": "false", "autocomplete": "off"}),
    )


@admin.register(QuarantinedRecord)
class QuarantineAdmin(ApplicationAdmin):
    url_prefix = "quarantine/"
    title, icon, section, menu_order = _("Quarantine"), "rule", Section.FAILURES, 90
    empty_heading = _("Nothing is in quarantine")
    empty_text = _(
        "A record that cannot become a log waits here with the reason, and its neighbours are stored."
    )
    views = actions_detail = ()
    change_list_template = "ingest/quarantine.html"
    list_display = ["why", "times", "received", "came_by", "length"]
    list_classes = {
        "times": "er-number",
        "received": "er-wide-only",
        "came_by": "er-wide-only",
        "length": "er-number er-wide-only",
    }
    actions_row = ["reveal"]

    @admin.display(description=_("Why it was refused"))
    def why(self, record: QuarantinedRecord) -> str:
        return translated(record.reason)

    @admin.display(description=_("Copies"))
    def times(self, record: QuarantinedRecord) -> str:
        return number(record.copies)

    @admin.display(description=_("Received"))
    def received(self, record: QuarantinedRecord) -> str:
        return moment(record.received_at)

    @admin.display(description=_("Source"))
    def came_by(self, record: QuarantinedRecord) -> str:
        return badge(record.get_source_display())

    @admin.display(description=_("Size"))
    def length(self, record: QuarantinedRecord) -> str:
        return filesizeformat(record.size)

    def get_queryset(self, request: PageRequest) -> QuerySet:
        return super().get_queryset(request).defer("content")

    def get_urls(self) -> list[URLPattern]:
        revealing, discarding = (
            QuarantinedRecord.reveal_access.change,
            QuarantinedRecord.discard_access.change,
        )
        return [
            self.route("", "changelist", self.changelist_view, self.access.view),
            self.route("resubmit/", "resubmit", require_POST(self.resubmit), self.access.change),
            self.route("discard/", "discard", require_POST(self.discard), discarding),
            self.route("<int:record_id>/", "reveal", self.reveal, revealing),
            self.route("<int:record_id>/correct/", "correct", require_POST(self.correct), revealing),
        ]

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        context = {
            "set_aside": set_aside_logs(request.actor).count(),
            "selection_name": "ids" if self.has_write_permission(request) else "",
        }
        return super().changelist_view(request, context)

    def resubmit(self, request: PageRequest) -> HttpResponse:
        before = request.POST.get("before", "")
        result = quarantine.resubmit(
            request.actor, chosen_ids(request), before=record_id_of(before) if before else None
        )
        report = _("Stored: %(stored)s. Still refused: %(still_refused)s.") % vars(result)
        (messages.warning if result.still_refused else messages.success)(request, report)
        _tell_of_unstored(request, result)
        query = {"cursor": result.next_before} if result.next_before else None
        return redirect(reverse(self.url_name("changelist"), query=query))

    def discard(self, request: PageRequest) -> HttpResponse:
        count = quarantine.discard(request.actor, chosen_ids(request))
        messages.success(request, _("Discarded: %(count)s.") % {"count": count})
        return redirect(self.url_name("changelist"))

    def has_reveal_permission(self, request: PageRequest) -> bool:
        return request.actor.can(QuarantinedRecord.reveal_access.change)

    @action(description=_("Reveal"), permissions=["reveal"])
    def reveal(self, request: PageRequest, record_id: int) -> HttpResponse:
        """A GET shows only the reason. A POST, which is audited, shows the content too."""
        if request.method != "POST":
            return self._record_page(request, record_id)
        content = quarantine.reveal(request.actor, record_id)
        if "download" in request.POST:
            headers = {"Content-Disposition": f'attachment; filename="quarantine-{record_id}.bin"'}
            return HttpResponse(content, "application/octet-stream", headers=headers)
        text = clean(content[:MAX_EDITABLE_BYTES].decode(errors="replace"))
        # A record that the editor cannot hold exactly would be stored changed.
        form = CorrectionForm(initial={"content": text}) if text.encode() == content else None
        return self._record_page(request, record_id, form=form, text=text)

    def correct(self, request: PageRequest, record_id: int) -> HttpResponse:
        form = CorrectionForm(request.POST)
        if form.is_valid():
            with problems_on(form):
                # Browsers send a text area's line breaks as CRLF.
                content = form.cleaned_data["content"].replace("\r\n", "\n").encode()
                outcome = quarantine.correct(request.actor, record_id, content)
                if outcome.stored:
                    messages.success(request, _("The corrected record is stored."))
                _tell_of_unstored(request, outcome)
                return redirect(self.url_name("changelist"))
        return self._record_page(request, record_id, form=form)

    def _record_page(self, request: PageRequest, record_id: int, **context: Any) -> HttpResponse:
        record = self.get_object(request, str(record_id))
        return render_page(
            request,
            "ingest/record.html",
            title=f"#{record_id}",
            parent=(str(self.title), reverse(self.url_name("changelist"))),
            record=record,
            reason=self.why(record),
            **context,
        )


def _tell_of_unstored(request: PageRequest, outcome: quarantine.Outcome) -> None:
    if outcome.duplicates:
        messages.info(request, _("Already stored, so not stored again: %(duplicates)s.") % vars(outcome))
    if outcome.ignored:
        messages.info(request, _("Ignored as ordinary log lines: %(ignored)s.") % vars(outcome))
