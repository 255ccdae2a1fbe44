"""The Sources page, file imports and the SQL inbox."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from errors.base.access.roles import Permission
from errors.base.web.forms import posted
from errors.base.web.pages import PageRequest, Parent, page, render_page, render_secret
from errors.base.web.paging import newest_first
from errors.ingest.sources.files import uploads
from errors.ingest.sources.inbox import setup
from errors.ingest.sources.overview import roads


class UploadForm(forms.Form):
    file = forms.FileField(label=gettext_lazy("File"))


def sources_parent() -> Parent:
    return _("Sources"), reverse("sources")


@page(Permission.MANAGE)
def source_list(request: PageRequest) -> HttpResponse:
    return render_page(request, "sources/sources.html", title=_("Sources"), roads=roads(request.actor))


@page(Permission.MANAGE)
def import_list(request: PageRequest) -> HttpResponse:
    form = UploadForm(posted(request), request.FILES or None)
    if form.is_valid():
        uploads.add_upload(request.actor, form.cleaned_data["file"])
        return redirect("imports")
    rows = newest_first(request, uploads.uploads_of(request.actor), 20)
    return render_page(
        request,
        "sources/imports.html",
        title=_("File import"),
        parent=sources_parent(),
        form=form,
        rows=rows,
        busy=any(upload.is_open for upload in rows),
        limit=settings.MAX_UPLOAD_BYTES,
    )


@page(Permission.MANAGE)
@require_POST
def import_stop(request: PageRequest, upload_id: int) -> HttpResponse:
    uploads.stop_upload(request.actor, upload_id)
    return redirect("imports")


@page(Permission.MANAGE)
def inbox_page(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        opened, password = setup.open_inbox(request.actor)
        if password:
            parent = (_("SQL inbox"), reverse("sql-inbox"))
            secret = setup.connection_url(opened, password)
            return render_secret(request, title=_("Connection string"), secret=secret, parent=parent)
        messages.info(request, _("The inbox is open. Only your database administrator can set its password."))
        return redirect("sql-inbox")
    inbox = setup.inbox_of(request.actor)
    return render_page(
        request,
        "sources/inbox.html",
        title=_("SQL inbox"),
        parent=sources_parent(),
        inbox=inbox,
        address=inbox and setup.connection_url(inbox, None),
        private=setup.is_private_database(),
    )


@page(Permission.MANAGE)
@require_POST
def inbox_close(request: PageRequest) -> HttpResponse:
    setup.close_inbox(request.actor)
    messages.success(request, _("The inbox is closed."))
    return redirect("sql-inbox")
