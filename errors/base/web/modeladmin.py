"""The base of every ModelAdmin: one application's rows, under its roles, in the portal's sidebar."""

from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, ClassVar, NamedTuple, cast

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import quote, unquote
from django.contrib.postgres.fields import ArrayField
from django.db import transaction
from django.db.models import Field, Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST
from django_filters import FilterSet
from unfold.admin import ModelAdmin
from unfold.dataclasses import UnfoldAction
from unfold.decorators import action
from unfold.enums import ActionVariant

from errors.base.access.audit import audit, snapshot
from errors.base.access.roles import ADMINS_ONLY, Access, Permission
from errors.base.core.problems import NotFound, Problem
from errors.base.web.changelists import KeysetChangeList
from errors.base.web.forms import REFUSALS, LinesField, add_refusal
from errors.base.web.menu import MenuItem, Section
from errors.base.web.pages import PageRequest, page
from errors.base.web.paging import PAGE_SIZE
from errors.base.web.scope import viewer


class Button(NamedTuple):
    label: str
    url: str
    question: str
    is_dangerous: bool


class ApplicationAdmin(ModelAdmin):
    """The model needs an `application` field, and says who may use it in `access`; by default only admins.

    `save_model`, `delete_model` and actions call the function that owns the change. A Problem that it raises
    is shown on the form. A method named in `actions_row` or `actions_detail` is a button that posts, and is
    called with the request and the row.
    """

    # Below /admin/. By default, APP/MODEL/.
    url_prefix = ""
    lookup_field = "pk"
    # As in a Django path, such as "str:username".
    lookup_argument = "int:object_id"
    # Where the change form is, below the row's address, such as "edit/".
    change_path = ""
    application_field = "application"
    # Which of Django's own pages it has, besides the list.
    views: tuple[str, ...] = ("add", "change")
    filterset_class: type[FilterSet] | None = None
    add_path = "add/"

    in_menu = True
    section = Section.SETTINGS
    menu_order = 50
    # A Material Symbols name.
    icon = "table_rows"
    title: Any = ""
    intro: Any = ""
    add_label: Any = gettext_lazy("Add")
    empty_heading: Any = gettext_lazy("Nothing found")
    empty_text: Any = ""
    delete_question: Any = gettext_lazy("This cannot be undone. Delete it?")
    # By column, such as "er-wide-only".
    list_classes: ClassVar[dict[str, str]] = {}

    actions_detail: Any = ("delete",)
    list_per_page = PAGE_SIZE
    show_facets = admin.ShowFacets.NEVER
    change_list_template = "web/change_list.html"
    change_form_template = "web/change_form.html"

    @property
    def access(self) -> Access:
        return getattr(self.model, "access", ADMINS_ONLY)

    @property
    def has_row_page(self) -> bool:
        return "change" in self.views

    @property
    def menu_item(self) -> MenuItem:
        title = self.title or capfirst(self.opts.verbose_name_plural)
        return MenuItem(
            self.section, self.menu_order, title, self.icon, self.url_name("changelist"), self.access.view
        )

    def url_name(self, view: str) -> str:
        return f"admin:{self.opts.app_label}_{self.opts.model_name}_{view}"

    def row_url(self, row: Model, view: str = "change") -> str:
        return reverse(self.url_name(view), args=[getattr(row, self.lookup_field)])

    def get_urls(self) -> list[URLPattern]:
        row, argument = f"<{self.lookup_argument}>/", self.lookup_argument.partition(":")[2]
        routes: list[tuple[str, str, Callable[..., Any]]] = [("", "changelist", self.changelist_view)]
        if "add" in self.views:
            routes.append((self.add_path, "add", self.add_view))
        if self.has_row_page:
            routes.append(
                (
                    row + self.change_path,
                    "change",
                    lambda request, **key: self.change_view(request, str(key[argument])),
                )
            )
        for name in dict.fromkeys([*self.actions_row, *self.actions_detail]):
            routes.append(
                (f"{row}{self.get_unfold_action(name).path}/", name, self._action_view(name, argument))
            )
        return [self.route(route, name, view, self.access.view) for route, name, view in routes]

    def route(self, route: str, name: str, view: Callable[..., Any], needs: Permission) -> URLPattern:
        """For `get_urls`. Reverse it with `url_name(name)`."""
        return path(route, page(needs)(view), name=self.url_name(name).removeprefix("admin:"))

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        actor = viewer(request)
        return actor is not None and actor.can(self.access.view)

    def has_write_permission(self, request: HttpRequest, obj: object = None) -> bool:
        actor = viewer(request)
        return actor is not None and actor.can(self.access.change)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return "add" in self.views and self.has_write_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return self.has_row_page and self.has_write_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return "delete" in (*self.actions_row, *self.actions_detail) and self.has_write_permission(request)

    def get_queryset(self, request: PageRequest) -> QuerySet:
        rows: QuerySet = super().get_queryset(request)
        return rows.filter(**{self.application_field: request.actor.application})

    def get_object(self, request: PageRequest, object_id: str, from_field: str | None = None) -> Any:
        found = self.get_queryset(request).filter(**{self.lookup_field: object_id}).first()
        if found is None:
            raise NotFound(_("This application has no such item."))
        return found

    def get_changelist(self, request: HttpRequest, **options: Any) -> type[KeysetChangeList]:
        return KeysetChangeList

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        context = {
            "title": self.menu_item.title,
            # With this, Unfold would head the page with the app's name in place of the title.
            "opts": None,
            "add_url": reverse(self.url_name("add")) if "add" in self.views else "",
            # The name of each row's checkbox, or empty for none.
            "selection_name": ACTION_CHECKBOX_NAME if self.get_actions(request) else "",
        }
        return super().changelist_view(request, context | (extra_context or {}))

    def buttons(self, request: PageRequest, row: Model, actions: Iterable[UnfoldAction]) -> list[Button]:
        named = {each.method.original_function_name: each for each in actions}
        return [
            Button(
                each.description,
                self.row_url(row, name),
                self.delete_question if name == "delete" else each.attrs.get("data-confirm", ""),
                each.variant == ActionVariant.DANGER,
            )
            for name, each in named.items()
            if (hasattr(each.method, "allowed_permissions") or self.has_write_permission(request))
            and self.offers(request, name, row)
        ]

    def get_actions(self, request: PageRequest) -> dict[str, Any]:
        """Each of these changes the selected rows."""
        return super().get_actions(request) if self.has_write_permission(request) else {}

    def offers(self, request: PageRequest, action_name: str, row: Any) -> bool:
        """Whether the action's button is shown for this row."""
        return True

    def get_exclude(self, request: HttpRequest, obj: Model | None = None) -> list[str]:
        return [*(super().get_exclude(request, obj) or ()), self.application_field]

    def formfield_for_dbfield(
        self, db_field: Field, request: PageRequest, **options: Any
    ) -> forms.Field | None:
        """Django's plain widgets, which our style sheet dresses. Only this application's rows are offered."""
        if isinstance(db_field, ArrayField):
            options.setdefault("form_class", LinesField)
        field = db_field.formfield(**options)
        if isinstance(field, forms.ModelChoiceField) and hasattr(db_field.related_model, "application"):
            field.queryset = cast(QuerySet, field.queryset).filter(application=request.actor.application)
        return field

    def change_view(self, request: PageRequest, object_id: str, *arguments: Any, **options: Any) -> Any:
        # Django unquotes the id, which would read the slug "http_404" as "http@4".
        return super().change_view(request, quote(object_id), *arguments, **options)

    def changeform_view(self, request: PageRequest, *arguments: Any, **options: Any) -> Any:
        try:
            return super().changeform_view(request, *arguments, **options)
        except REFUSALS as problem:
            if request.method != "POST":
                raise
            # The transaction is undone. Show the form again, with what was typed and why it was refused.
            request.META["errata.refusal"] = problem
            return super().changeform_view(request, *arguments, **options)

    def get_form(
        self, request: PageRequest, obj: Model | None = None, **options: Any
    ) -> type[forms.ModelForm]:
        refusal: Problem | None = request.META.get("errata.refusal")

        class Form(super().get_form(request, obj, **options)):  # type: ignore[misc]
            actor = request.actor

            def full_clean(self) -> None:
                super().full_clean()
                if refusal:
                    add_refusal(self, refusal)

        return Form

    def render_change_form(self, request: PageRequest, context: dict[str, Any], **options: Any) -> Any:
        row = self.get_object(request, unquote(context["object_id"])) if context["object_id"] else None
        context |= {
            "title": str(row or self.add_label),
            "subtitle": None,
            # Unfold would repeat the buttons in the header, as links that cannot post.
            "actions_detail": [],
            "parent": (self.menu_item.title, reverse(self.url_name("changelist"))),
            "buttons": self.buttons(request, row, self.get_actions_detail(request, row.pk)) if row else [],
        }
        response = super().render_change_form(request, context, **options)
        response.context_data["opts"] = None
        return response

    def save_model(self, request: PageRequest, obj: Model, form: forms.ModelForm, change: bool) -> None:
        """For a model with no function of its own."""
        before = snapshot(self.get_queryset(request).get(pk=obj.pk)) if change else None
        setattr(obj, self.application_field, request.actor.application)
        obj.save()
        verb = "change" if change else "add"
        audit(request.actor, f"{self.opts.model_name}.{verb}", obj, before=before, after=snapshot(obj))

    def delete_model(self, request: PageRequest, obj: Model) -> None:
        audit(request.actor, f"{self.opts.model_name}.delete", obj, before=snapshot(obj))
        copy(obj).delete()

    @action(description=gettext_lazy("Delete"), permissions=["delete"], variant=ActionVariant.DANGER)
    @transaction.atomic
    def delete(self, request: PageRequest, row: Model) -> None:
        self.delete_model(request, row)
        messages.success(request, _("%(name)s was deleted.") % {"name": row})

    def log_addition(self, *arguments: Any) -> None:
        """The audit log stands in for Django's history."""

    log_change = log_addition

    def response_add(self, request: PageRequest, obj: Model, post_url_continue: None = None) -> HttpResponse:
        return self.response_change(request, obj)

    def response_change(self, request: PageRequest, obj: Model) -> HttpResponse:
        messages.success(request, _("Saved."))
        return redirect(self.url_name("changelist"))

    def _action_view(self, name: str, argument: str) -> Callable[..., HttpResponseBase]:
        method = getattr(self, name)

        def act(request: PageRequest, **key: Any) -> HttpResponseBase:
            answer: HttpResponseBase | None = method(request, self.get_object(request, key[argument]))
            return answer or redirect(self.url_name("changelist"))

        # Without `permissions` of its own, an action changes something.
        checks_itself = hasattr(method, "allowed_permissions") and name != "delete"
        return page(self.access.view if checks_itself else self.access.change)(require_POST(act))
