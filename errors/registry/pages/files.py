"""Import with a preview, and downloads."""

from base64 import b64encode
from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.core.problems import Invalid, NotFound
from errors.base.web.forms import posted, problems_on
from errors.base.web.pages import PageRequest, page, render_page
from errors.registry.files.exporting import KINDS, export
from errors.registry.files.importing import MAX_FILE_BYTES, import_file, preview_import
from errors.registry.files.upload import Source
from errors.registry.merging import Choices, Unsettled
from errors.registry.models import Draft
from errors.registry.pages.forms import ConfirmImportForm, UploadForm
from errors.registry.pages.merging import near_and_far, posted_choices
from errors.registry.publishing import Plan


@page(Draft.access.change)
def import_page(request: PageRequest) -> HttpResponse:
    form = UploadForm(request.actor.application, posted(request), request.FILES or None)
    if form.is_valid():
        with problems_on(form):
            options = dict(form.cleaned_data)
            return _preview(
                request, Source(options.pop("file").read(MAX_FILE_BYTES + 1), ask=True, **options)
            )
    return _render(request, form=form)


@page(Draft.access.change)
@require_POST
def import_confirm(request: PageRequest) -> HttpResponse:
    form = ConfirmImportForm(request.actor.application, request.POST)
    if not form.is_valid():
        raise Invalid(_("The preview is out of date. Upload the file again."))
    options = dict(form.cleaned_data)
    source = Source(options.pop("content"), ask=True, **options)
    choices = posted_choices(request.POST, complete=True)
    try:
        import_file(request.actor, source, choices=choices)
    except Unsettled:
        return _preview(request, source, choices)
    messages.success(request, _("Saved to the draft."))
    return redirect("release-publish")


def _preview(request: PageRequest, source: Source, choices: Choices | None = None) -> HttpResponse:
    result = preview_import(request.actor, source)
    carried = asdict(source) | {"content": b64encode(source.data).decode()}
    return _render(
        request,
        result=result,
        choices=choices,
        findings=near_and_far(result.plan.findings, result.proposals),
        confirmation=ConfirmImportForm(request.actor.application, initial=carried),
    )


def _render(request: PageRequest, **context: Any) -> HttpResponse:
    plan = Plan.of(request.actor.application)
    return render_page(request, "registry/import.html", title=_("Codes"), tab="import", plan=plan, **context)


@page(Draft.access.view)
def download(request: PageRequest) -> HttpResponse:
    kind = request.GET.get("as", "json")
    if kind not in KINDS:
        raise NotFound(_("There is nothing at this address."))
    made = export(
        request.actor, kind, version=request.GET.get("version", ""), lang=request.GET.get("lang", "")
    )
    return made.response(download=kind != "catalogue" and "show" not in request.GET)
