"""Import with a preview, and downloads."""

from base64 import b64encode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.core.problems import Invalid, NotFound
from errors.base.web.forms import posted, problems_on
from errors.base.web.pages import PageRequest, page, render_page
from errors.registry.files.exporting import KINDS, export
from errors.registry.files.importing import MAX_FILE_BYTES, Source, import_file, preview_import
from errors.registry.models import Draft
from errors.registry.pages.forms import ConfirmImportForm, UploadForm
from errors.registry.publishing import Plan


@page(Draft.access.change)
def import_page(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    form = UploadForm(application, posted(request), request.FILES or None)
    result = confirmation = None
    if form.is_valid():
        with problems_on(form):
            options = dict(form.cleaned_data)
            data = options.pop("file").read(MAX_FILE_BYTES + 1)
            result = preview_import(request.actor, Source(data, **options))
            initial = options | {"content": b64encode(data).decode(), "etag": result.etag}
            confirmation = ConfirmImportForm(application, initial=initial)
    return render_page(
        request,
        "registry/import.html",
        title=_("Codes"),
        tab="import",
        plan=Plan.of(application),
        form=form,
        result=result,
        confirmation=confirmation,
    )


@page(Draft.access.change)
@require_POST
def import_confirm(request: PageRequest) -> HttpResponse:
    form = ConfirmImportForm(request.actor.application, request.POST)
    if not form.is_valid():
        raise Invalid(_("The preview is out of date. Upload the file again."))
    options = dict(form.cleaned_data)
    etag, data = options.pop("etag"), options.pop("content")
    import_file(request.actor, Source(data, **options), if_match=etag)
    messages.success(request, _("Saved to the draft."))
    return redirect("release-publish")


@page(Draft.access.view)
def download(request: PageRequest) -> HttpResponse:
    kind = request.GET.get("as", "json")
    if kind not in KINDS:
        raise NotFound(_("There is nothing at this address."))
    made = export(
        request.actor, kind, version=request.GET.get("version", ""), lang=request.GET.get("lang", "")
    )
    return made.response(download=kind != "catalogue")
