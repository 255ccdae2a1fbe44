from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.access.roles import Permission
from errors.base.web.forms import posted, problems_on
from errors.base.web.pages import PageRequest, page, render_form, render_page
from errors.base.web.paging import newest_first
from errors.ingest.sources.pages import sources_parent
from replay.deadletters import sources
from replay.deadletters.forms import SourceForm
from replay.models.targets import Kind, Target


@page(Permission.MANAGE)
def source_list(request: PageRequest) -> HttpResponse:
    rows = newest_first(request, sources.sources_of(request.actor))
    targets = Target.objects.filter(application=request.actor.application, kind=Kind.KAFKA)
    return render_page(
        request,
        "deadletters/sources.html",
        title=_("Kafka dead letters"),
        parent=sources_parent(),
        rows=rows,
        with_target=set(targets.values_list("service_name", flat=True)),
    )


@page(Permission.MANAGE)
def source_form(request: PageRequest, source_id: int | None = None) -> HttpResponse:
    source = None if source_id is None else request.actor.get(sources.sources_of(request.actor), pk=source_id)
    form = SourceForm(posted(request), initial=sources.settings_of(source) if source else None)
    if form.is_valid():
        with problems_on(form):
            sources.save_source(request.actor, source_id, form.cleaned_data)
            messages.success(request, _("Saved."))
            return redirect("kafka-sources")
    return render_form(
        request,
        form,
        template="deadletters/form.html",
        title=source or _("New source"),
        submit=_("Save"),
        parent=(_("Kafka dead letters"), reverse("kafka-sources")),
        source=source,
    )


@page(Permission.MANAGE)
@require_POST
def source_delete(request: PageRequest, source_id: int) -> HttpResponse:
    sources.delete_source(request.actor, source_id)
    return redirect("kafka-sources")
