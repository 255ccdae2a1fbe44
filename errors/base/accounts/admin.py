"""The settings pages: the application, keys, people and the audit log."""

from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action
from unfold.enums import ActionVariant

from errors.base.access import applications, keys, people
from errors.base.access.models import ApiKey, Application, AuditEntry, Person
from errors.base.access.roles import PEOPLE_ROLES
from errors.base.accounts import wording
from errors.base.accounts.filters import AuditFilter
from errors.base.accounts.forms import KeyForm, NewPersonForm, RolesForm
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest, render_secret
from errors.base.web.scope import page_prefix
from errors.base.web.templatetags.errata import badge, moment

# Django's groups and permissions grant nothing here.
admin.site.unregister([Group, User])


@admin.register(Application)
class ApplicationSettingsAdmin(ApplicationAdmin):
    """Has no list: its first page is the form of the application that the address names."""

    url_prefix = "application/"
    title, icon, menu_order = _("Application"), "tune", 10
    add_label = _("New application")
    actions_detail = ()
    change_form_template = "access/application.html"

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", "changelist", self.changelist_view, self.access.view),
            self.route("add/", "add", self.add_view, self.access.change),
        ]

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        return self.change_view(request, str(request.actor.application.pk))

    def get_queryset(self, request: PageRequest) -> QuerySet:
        return Application.objects.filter(pk=request.actor.application.pk)

    def get_fields(self, request: PageRequest, obj: Application | None = None) -> list[str]:
        return applications.SETTINGS if obj else ["name", "slug"]

    def save_model(self, request: PageRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            applications.change_application(request.actor, form.cleaned_data)
        else:
            obj.pk = applications.create_application(request.actor, **form.cleaned_data).pk

    def response_add(self, request: PageRequest, obj: Any, post_url_continue: None = None) -> HttpResponse:
        return redirect(f"{page_prefix(obj)}admin/")


@admin.register(ApiKey)
class KeyAdmin(ApplicationAdmin):
    url_prefix, lookup_argument = "keys/", "int:key_id"
    title, icon, menu_order = _("Keys"), "key", 20
    intro = _("Services, apps and scripts use keys. Each has one role in this application.")
    add_label = _("New key")
    empty_heading, empty_text = _("No keys yet"), _("A service needs an ingest key to send its logs.")
    views = ("add",)
    form = KeyForm
    list_display = ["key", "role_badges", "created_at", "last_used_at"]
    list_classes = {"created_at": "er-wide-only", "last_used_at": "er-wide-only"}
    actions_row, actions_detail = ["revoke"], []

    @admin.display(description=_("Name"))
    def key(self, key: ApiKey) -> str:
        return format_html(
            '<strong class="er-wrap">{}</strong> <code class="er-subtle">{}…</code>', key.name, key.hint
        )

    @admin.display(description=_("Role"))
    def role_badges(self, key: ApiKey) -> str:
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


@admin.register(Person)
class PersonAdmin(ApplicationAdmin):
    url_prefix, lookup_field, lookup_argument, change_path = "people/", "username", "str:username", "roles/"
    title, icon, menu_order = _("People"), "group", 30
    intro = _("Roles count in this application only. A superuser is an admin everywhere.")
    add_label = _("Add a person")
    form = RolesForm
    change_form_template = "access/person.html"
    list_display = ["name", "role_badges", "last_sign_in"]
    list_display_links = None
    list_classes = {"last_sign_in": "er-wide-only"}
    actions_detail = ["reset_password", "remove", "deactivate", "reactivate"]

    @admin.display(description=_("Username"))
    def name(self, person: Person) -> str:
        link = '<span class="er-wrap"><a href="{}">{}</a> <span class="er-subtle">{}</span></span>'
        return format_html(link, self.row_url(person), person.username, person.email)

    @admin.display(description=_("Roles"))
    def role_badges(self, person: Any) -> str:
        badges = [badge(role.label, "info") for role in PEOPLE_ROLES if role in person.roles]
        if person.is_superuser:
            badges = [badge(_("Superuser"), "warn")]
        if not person.is_active:
            badges.append(badge(_("Deactivated"), "bad"))
        return format_html_join(" ", "{}", zip(badges))

    @admin.display(description=_("Last sign-in"))
    def last_sign_in(self, person: Person) -> str:
        return moment(person.last_login)

    def get_queryset(self, request: PageRequest) -> QuerySet:
        return people.people(request.actor.application, with_superusers=True)

    def get_fields(self, request: PageRequest, obj: Person | None = None) -> list[str]:
        email = ["email"] if settings.OIDC_ISSUER else []
        return ["roles"] if obj else ["username", "has_account", *email, "roles"]

    def get_form(self, request: PageRequest, obj: Any = None, **options: Any) -> Any:
        return super().get_form(request, obj, form=RolesForm if obj else NewPersonForm, **options)

    def save_model(self, request: PageRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            people.set_roles(request.actor, obj.username, form.cleaned_data["roles"])
        else:
            obj.new_password = people.add_person(request.actor, **form.cleaned_data)

    def response_add(self, request: PageRequest, obj: Any, post_url_continue: None = None) -> HttpResponse:
        if obj.new_password:
            return self._show_password(request, obj, obj.new_password)
        return super().response_add(request, obj)

    def offers(self, request: PageRequest, action_name: str, row: Any) -> bool:
        if row == request.actor.user:
            return False
        if action_name == "reset_password":
            return request.actor.is_superuser
        if action_name == "remove":
            return not row.is_superuser
        return row.is_active == (action_name == "deactivate") and people.may_set_active(request.actor, row)

    @action(
        description=_("Reset password"),
        url_path="password",
        attrs={"data-confirm": _("The current password will stop working. Reset it?")},
    )
    def reset_password(self, request: PageRequest, person: Person) -> HttpResponse:
        password = people.reset_password(request.actor, person)
        # Otherwise, whoever resets their own is signed out before they see it.
        if person == request.user:
            update_session_auth_hash(request, person)
        return self._show_password(request, person, password)

    @action(
        description=_("Remove from this application"),
        variant=ActionVariant.DANGER,
        attrs={
            "data-confirm": _("They lose their roles here. Keys that they made go on working. Remove them?")
        },
    )
    def remove(self, request: PageRequest, person: Person) -> None:
        people.set_roles(request.actor, person.username, [])
        messages.success(request, _("%(name)s no longer has a role here.") % {"name": person})

    @action(
        description=_("Deactivate"),
        variant=ActionVariant.DANGER,
        attrs={
            "data-confirm": _(
                "They are signed out of every application and cannot sign in. "
                "Keys that they made go on working. Deactivate the account?"
            )
        },
    )
    def deactivate(self, request: PageRequest, person: Person) -> None:
        people.set_active(request.actor, person, False)
        messages.success(request, _("%(name)s can no longer sign in.") % {"name": person})

    @action(description=_("Reactivate"))
    def reactivate(self, request: PageRequest, person: Person) -> None:
        people.set_active(request.actor, person, True)
        messages.success(request, _("%(name)s can sign in again.") % {"name": person})

    def _show_password(self, request: PageRequest, person: Person, password: str) -> HttpResponse:
        parent = (str(self.title), reverse(self.url_name("changelist")))
        return render_secret(request, title=person.username, secret=password, parent=parent)


@admin.register(AuditEntry)
class AuditAdmin(ApplicationAdmin):
    url_prefix = "audit/"
    title, icon, menu_order = _("Audit log"), "history", 80
    empty_text = _("Every change, reveal, export and replay is recorded here.")
    views = actions_detail = ()
    filterset_class = AuditFilter
    list_display = ["at", "who", "what"]
    list_classes = {"what": "er-most"}

    @admin.display(description=_("Who"))
    def who(self, entry: AuditEntry) -> str:
        return wording.actor_of(entry.actor)

    @admin.display(description=_("What"))
    def what(self, entry: AuditEntry) -> str:
        context = {"entry": entry, "subject": wording.subject_of(entry), "reason": wording.reason_of(entry)}
        return render_to_string("access/audit_entry.html", context)
