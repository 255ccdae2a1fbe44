from typing import Any

from django.contrib import admin, messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django.views.decorators.http import require_POST

from errors.base.web.forms import chosen_ids
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest
from errors.base.web.templatetags.errata import moment
from errors.logs.setaside import retrying
from errors.logs.setaside.models import SetAsideLog

# By feed.
CONSEQUENCES = {
    "operations": _("Cannot be replayed yet"),
    "search": _("Search by words may miss it"),
    "triage": _("Raises no alert, and its user is not counted"),
    "mobile": _("Does not explain mobile logs"),
    "loki": _("Not forwarded to Loki"),
    "opensearch": _("Not forwarded to OpenSearch"),
}


@admin.register(SetAsideLog)
class SetAsideAdmin(ApplicationAdmin):
    url_prefix, in_menu = "quarantine/set-aside/", False
    title, icon = _("Logs set aside"), "task_alt"
    empty_heading = _("No log is set aside")
    empty_text = _(
        "A stored log that background work fails on waits here with the cause, and the other logs go on."
    )
    views = actions_detail = ()
    change_list_template = "setaside/list.html"
    list_display = ["log", "meaning", "tries", "next_try"]
    list_classes = {"meaning": "er-most", "tries": "er-number er-wide-only", "next_try": "er-wide-only"}

    @admin.display(description=pgettext_lazy("set aside", "Log"))
    def log(self, row: SetAsideLog) -> str:
        url = reverse("log", args=[row.log_id])
        return format_html('<a href="{}" style="white-space: nowrap">#{}</a>', url, row.log_id)

    @admin.display(description=pgettext_lazy("set aside", "What it means"))
    def meaning(self, row: SetAsideLog) -> str:
        cause = row.cause or _("The worker process died while reading it.")
        return format_html(
            '{}<div class="er-subtle er-wrap">{}</div>', CONSEQUENCES.get(row.feed, row.feed), cause
        )

    @admin.display(description=pgettext_lazy("set aside", "Tries"))
    def tries(self, row: SetAsideLog) -> int:
        return row.failures

    @admin.display(description=pgettext_lazy("set aside", "Next try"))
    def next_try(self, row: SetAsideLog) -> object:
        return moment(row.retry_at) if row.retry_at else pgettext_lazy("set aside", "Under way")

    def get_urls(self) -> list[URLPattern]:
        return [
            *super().get_urls(),
            self.route("retry/", "retry", require_POST(self.retry), self.access.change),
            self.route("discard/", "discard", require_POST(self.discard), SetAsideLog.discard_access.change),
        ]

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        context = {
            "parent": (_("Quarantine"), reverse("admin:ingest_quarantinedrecord_changelist")),
            "selection_name": "ids" if self.has_write_permission(request) else "",
        }
        return super().changelist_view(request, context)

    def retry(self, request: PageRequest) -> HttpResponse:
        count = retrying.retry(request.actor, chosen_ids(request))
        messages.success(request, _("To be tried again in a few seconds: %(count)s.") % {"count": count})
        return redirect(self.url_name("changelist"))

    def discard(self, request: PageRequest) -> HttpResponse:
        count = retrying.discard(request.actor, chosen_ids(request))
        messages.success(request, _("No longer tried: %(count)s.") % {"count": count})
        return redirect(self.url_name("changelist"))
