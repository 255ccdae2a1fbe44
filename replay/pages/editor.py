"""Edits one payload as text, and shows the difference before it is saved."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext, gettext_lazy
from django.views.decorators.http import require_POST

from errors.base import jsontext
from errors.base.core.problems import Conflict, Invalid
from errors.base.web.forms import posted, problems_on
from errors.base.web.pages import PageRequest, page, render_form
from replay.models import Operation
from replay.operations.decisions import MAX_REASON
from replay.operations.display import body_diff
from replay.operations.editing import (
    Edit,
    approve_edit,
    edit_operation,
    editable_request,
    try_edit,
    undo_edits,
)


class BodyForm(forms.Form):
    body = forms.CharField(
        label=gettext_lazy("Payload"),
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 14, "class": "er-mono", "spellcheck": "false"}),
        help_text=gettext_lazy("A mask that you leave in place keeps its original value."),
    )
    reason = forms.CharField(
        label=gettext_lazy("Reason"),
        required=False,
        max_length=MAX_REASON,
        help_text=gettext_lazy("Needed to save. The audit log keeps it with the changes."),
    )
    revision = forms.IntegerField(widget=forms.HiddenInput)
    log_id = forms.IntegerField(widget=forms.HiddenInput, required=False)


class ApprovalForm(forms.Form):
    revision = forms.IntegerField()


def _as_text(body: bytes) -> tuple[str, str]:
    """The text and its line ending. A browser rewrites line endings, so they must all be of one kind."""
    try:
        text = body.decode()
    except UnicodeDecodeError:
        text = "\x00"
    ending = "\r\n" if "\r\n" in text else "\n"
    if set(text.replace(ending, "")) & {"\x00", "\r", "\n"}:
        raise Conflict(gettext("This payload is not plain text, so a browser would alter it. Use the API."))
    return text, ending


@page(Operation.access.change)
def edit(request: PageRequest, operation_id: int) -> HttpResponse:
    operation = request.actor.get(Operation.objects.all(), pk=operation_id)
    before = editable_request(operation).body.shown
    text, ending = _as_text(before)
    initial = {"body": text, "revision": operation.revision, "log_id": operation.log_id}
    form, diff = BodyForm(posted(request), initial=initial), None
    if form.is_valid():
        values = form.cleaned_data
        typed = values.pop("body").replace("\r\n", "\n").replace("\n", ending).encode()
        change = Edit(text=typed, **values)
        with problems_on(form):
            if jsontext.is_json(before) and not jsontext.is_json(typed):
                raise Invalid(gettext("The payload was valid JSON, and now it is not."))
            diff = body_diff(before, try_edit(request.actor, operation, change)[1].shown)
            if "save" in request.POST and not change.reason:
                form.add_error("reason", gettext("Give a reason."))
            elif "save" in request.POST:
                edit_operation(request.actor, operation_id, change)
                messages.success(request, gettext("The edit is saved. The original is kept."))
                return redirect("operation", operation_id)
    return render_form(
        request,
        form,
        template="replay/editor.html",
        title=gettext("Edit the payload"),
        submit=gettext("Show changes"),
        parent=(
            gettext("Operation %(id)s") % {"id": operation_id},
            reverse("operation", args=[operation_id]),
        ),
        diff=diff,
        is_in_job=operation.is_reserved,
    )


@page(Operation.access.change)
@require_POST
def unedit(request: PageRequest, operation_id: int) -> HttpResponse:
    undo_edits(request.actor, operation_id)
    messages.success(request, gettext("The original payload is back."))
    return redirect("operation", operation_id)


@page(Operation.access.change)
@require_POST
def approve(request: PageRequest, operation_id: int) -> HttpResponse:
    request.actor.get(Operation.objects.all(), pk=operation_id)
    form = ApprovalForm(request.POST)
    if not form.is_valid():
        raise Invalid(gettext("The selection is not valid."))
    approve_edit(request.actor, operation_id, **form.cleaned_data)
    messages.success(request, gettext("The edit is approved."))
    return redirect("operation", operation_id)
