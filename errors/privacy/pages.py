"""The data care pages. A user id travels only in POST bodies, to stay out of histories and access logs."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from errors.base.web.forms import posted, problems_on
from errors.base.web.pages import PageRequest, page, render_form, render_page
from errors.base.web.paging import newest_first
from errors.ingest.rows import ID_LENGTH
from errors.privacy.erasing import erase_user, preview_erasure
from errors.privacy.models import Erasure
from errors.privacy.status import care_status


class UserForm(forms.Form):
    user_id = forms.CharField(
        label=gettext_lazy("User id"),
        max_length=ID_LENGTH,
        help_text=gettext_lazy("Exactly as your services report it. You will see a preview first."),
        widget=forms.TextInput({"autocomplete": "off", "class": "er-mono"}),
    )


class ConfirmationForm(forms.Form):
    user_id = forms.CharField(max_length=ID_LENGTH, widget=forms.HiddenInput)
    reason = forms.CharField(
        label=gettext_lazy("Reason"),
        max_length=500,
        required=False,
        help_text=gettext_lazy("For the audit log, such as a ticket number. Do not name the person."),
    )
    confirmed = forms.BooleanField(label=gettext_lazy("I understand that this cannot be undone"))


@page(Erasure.access.change)
def data_care(request: PageRequest) -> HttpResponse:
    form = UserForm(posted(request))
    if form.is_valid():
        with problems_on(form):
            return _confirmation(request, form.cleaned_data["user_id"])
    rows = newest_first(request, Erasure.objects.filter(application=request.actor.application))
    running = any(erasure.finished_at is None for erasure in rows)
    return render_page(
        request,
        "privacy/care.html",
        title=_("Data care"),
        form=form,
        care=care_status(),
        rows=rows,
        running=running,
    )


def _confirmation(request: PageRequest, user_id: str) -> HttpResponse:
    form = ConfirmationForm(request.POST if "reason" in request.POST else None, initial={"user_id": user_id})
    if form.is_valid():
        erase_user(request.actor, user_id, reason=form.cleaned_data["reason"])
        return redirect("data-care")
    preview = preview_erasure(request.actor, user_id)
    changes = [(str(place.label), count) for place, count in preview.changes.items()]
    changes.append((_("Documents in OpenSearch"), preview.forwarded or 0))
    return render_form(
        request,
        form,
        template="privacy/preview.html",
        title=_("Erase a user"),
        submit=_("Erase for good"),
        parent=(_("Data care"), reverse("data-care")),
        danger=True,
        user_id=user_id,
        preview=preview,
        changes=[(label, count) for label, count in changes if count],
    )
