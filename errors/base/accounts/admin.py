"""The settings pages: keys and the audit log."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import Group, User
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action
from unfold.enums import ActionVariant

from errors.base.access import keys
from errors.base.access.models import ApiKey, AuditEntry
from errors.base.accounts.filters import AuditFilter
from errors.base.accounts.forms import KeyForm
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest, render_secret
from errors.base.web.templatetags.errata import badge

# Django's groups and permissions grant nothing here.
admin.site.unregister([Group, User])


@admin.register(ApiKey)
class KeyAdmin(ApplicationAdmin):
    url_prefix, lookup_argument = "keys/", "int:key_id"
    title, icon, menu_order = _("Keys"), "key", 20
    intro = _("Services, apps and scripts use keys. Each has one role in this application.")
    add_label = _("New key")
    empty_heading, empty_text = _("No keys yet"), _("A service needs an ingest key to send its logs.")
    views = ("add",)
    form = KeyForm
    list_display = ["key", "standing", "created_at", "last_used_at"]
    list_classes = {"created_at": "er-wide-only", "last_used_at": "er-wide-only"}
    actions_row, actions_detail = ["revoke"], []

    @admin.display(description=_("Name"))
    def key(self, key: ApiKey) -> str:
        return format_html(
            '<strong class="er-wrap">{}</strong> <code class="er-subtle">{}…</code>', key.name, key.hint
        )

    @admin.display(description=_("Role"))
    def standing(self, key: ApiKey) -> str:
        return format_html(
            "{} {}", badge(key.get_role_display(), "info"), badge(_("Revoked")) if key.revoked_at else ""
        )

    def save_model(self, request: PageRequest, obj: Any, form: Any, change: bool) -> None:
        key, obj.token = keys.create_key(request.actor, **form.cleaned_data)
        obj.pk = key.pk

    def response_add(self, request: PageRequest, obj: Any, post_url_continue: None = None) -> HttpResponse:
        parent = (str(self.title), reverse(self.url_name("changelist")))
        return render_secret(request, title=obj.name, secret=obj.token, parent=parent)

    def offers(self, request: PageRequest, action_name: str, row: ApiKey) -> bool:
        return row.revoked_at is None

    @action(
        description=_("Revoke"),
        variant=ActionVariant.DANGER,
        attrs={"data-confirm": _("Whatever uses this key will stop working. Revoke it?")},
    )
    def revoke(self, request: PageRequest, key: ApiKey) -> None:
        keys.revoke_key(request.actor, key.pk)
        messages.success(request, _("%(key)s no longer works.") % {"key": key})


@admin.register(AuditEntry)
class AuditAdmin(ApplicationAdmin):
    url_prefix = "audit/"
    title, icon, menu_order = _("Audit log"), "history", 80
    empty_text = _("Every change, reveal, export and replay is recorded here.")
    views = actions_detail = ()
    filterset_class = AuditFilter
    list_display = ["at", "actor", "what"]
    list_classes = {"what": "er-most"}

    @admin.display(description=_("What"))
    def what(self, entry: AuditEntry) -> str:
        return render_to_string("access/audit_entry.html", {"entry": entry})
