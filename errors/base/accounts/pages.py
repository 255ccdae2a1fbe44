"""The settings pages: people and the application."""

from copy import copy

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.access import applications, people
from errors.base.access.roles import Permission, Role
from errors.base.accounts.forms import ApplicationForm, NewApplicationForm, PersonForm, RolesForm
from errors.base.core.problems import NotFound
from errors.base.web.forms import posted, problems_on
from errors.base.web.pages import PageRequest, page, render_form, render_page, render_secret
from errors.base.web.paging import newest_first
from errors.base.web.scope import page_prefix


@page(Permission.MANAGE)
def people_list(request: PageRequest) -> HttpResponse:
    return render_page(
        request,
        "access/people.html",
        title=_("People"),
        rows=newest_first(request, people.people(request.actor).filter(is_superuser=False)),
        superusers=User.objects.filter(is_superuser=True, is_active=True),
        roles=Role.choices,
    )


@page(Permission.MANAGE)
def person_add(request: PageRequest) -> HttpResponse:
    form = PersonForm(posted(request))
    if not settings.OIDC_ISSUER:
        del form.fields["email"]
    parent = (_("People"), reverse("people"))
    if form.is_valid():
        with problems_on(form):
            if password := people.set_roles(request.actor, **form.cleaned_data):
                return render_secret(
                    request, title=form.cleaned_data["username"], secret=password, parent=parent
                )
            return redirect("people")
    return render_form(request, form, title=_("Add a person"), submit=_("Add"), parent=parent)


@page(Permission.MANAGE)
def person_roles(request: PageRequest, username: str) -> HttpResponse:
    held = request.actor.application.memberships.filter(user__username=username)
    if not held:
        raise NotFound(_("There is no such person."))
    form = RolesForm(posted(request), initial={"roles": [membership.role for membership in held]})
    if form.is_valid():
        with problems_on(form):
            people.set_roles(request.actor, username, form.cleaned_data["roles"])
            return redirect("people")
    return render_form(
        request, form, title=username, submit=_("Save"), parent=(_("People"), reverse("people"))
    )


@page(Permission.MANAGE)
@require_POST
def person_reset_password(request: PageRequest, username: str) -> HttpResponse:
    password = people.reset_password(request.actor, username)
    return render_secret(request, title=username, secret=password, parent=(_("People"), reverse("people")))


@page(Permission.MANAGE)
def application_settings(request: PageRequest) -> HttpResponse:
    # A ModelForm writes even refused values into its instance.
    form = ApplicationForm(posted(request), instance=copy(request.actor.application))
    if form.is_valid():
        applications.change_application(request.actor, form.cleaned_data)
        messages.success(request, _("Saved."))
        return redirect("application")
    return render_form(
        request, form, title=_("Application"), submit=_("Save"), template="access/application.html"
    )


@page(Permission.MANAGE)
def application_add(request: PageRequest) -> HttpResponse:
    form = NewApplicationForm(posted(request))
    if form.is_valid():
        with problems_on(form):
            application = applications.create_application(request.actor, **form.cleaned_data)
            return redirect(f"{page_prefix(application)}admin/")
    parent = (_("Application"), reverse("application"))
    return render_form(request, form, title=_("New application"), submit=_("Add"), parent=parent)
