"""File imports: the upload form, above each import's progress."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action

from errors.base.web.forms import posted
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest
from errors.ingest.sources.files import uploads
from errors.ingest.sources.models import Upload
from errors.ingest.sources.pages import sources_parent


class UploadForm(forms.Form):
    file = forms.FileField(label=_("File"))


@admin.register(Upload)
class UploadAdmin(ApplicationAdmin):
    url_prefix, lookup_argument, in_menu = "sources/imports/", "int:upload_id", False
    title = _("File import")
    views = actions_detail = ()
    actions_row = ["stop"]
    change_list_template = "sources/imports.html"
    list_per_page = 20

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        form = UploadForm(posted(request), request.FILES or None)
        if form.is_valid():
            uploads.add_upload(request.actor, form.cleaned_data["file"])
            return redirect(self.url_name("changelist"))
        context = {
            "parent": sources_parent(),
            "form": form,
            "limit": settings.MAX_UPLOAD_BYTES,
            "busy": uploads.open_uploads().filter(application=request.actor.application).exists(),
        }
        return super().changelist_view(request, context)

    @action(description=_("Stop"))
    def stop(self, request: PageRequest, upload: Upload) -> None:
        uploads.stop_upload(request.actor, upload.pk)
