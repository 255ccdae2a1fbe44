"""Publishing, history, comparison and rollback."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.web.forms import posted
from errors.base.web.pages import PageRequest, page, render_page
from errors.base.web.paging import newest_first
from errors.registry import publishing
from errors.registry.content import Content
from errors.registry.diffs import diff
from errors.registry.models import Draft, Release
from errors.registry.pages.forms import PublishForm
from errors.registry.publishing import Plan


@page(Draft.access.view)
def release_list(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    rows = newest_first(request, publishing.history(application))
    return render_page(
        request,
        "registry/releases.html",
        title=_("Versions"),
        tab="releases",
        plan=Plan.of(application),
        rows=rows,
    )


@page(Draft.access.view)
def release_page(request: PageRequest, version: str) -> HttpResponse:
    application = request.actor.application
    release = publishing.find_release(application, version)
    previous = publishing.history(application).filter(pk__lt=release.pk).first()
    before = publishing.opened(previous).content if previous else Content()
    return render_page(
        request,
        "registry/release.html",
        title=release.version,
        parent=(_("Versions"), reverse("releases")),
        plan=Plan.of(application),
        release=release,
        changes=diff(before, publishing.opened(release).content),
    )


@page(Draft.access.view)
def release_compare(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    versions = ["draft", *publishing.history(application).values_list("version", flat=True)]
    newer, older = (versions * 2)[:2] if len(versions) < 3 else versions[1:3]
    sides = {"from": request.GET.get("from", older), "to": request.GET.get("to", newer)}
    old, new = (publishing.release_at(application, version).content for version in sides.values())
    return render_page(
        request,
        "registry/compare.html",
        title=_("Versions"),
        tab="compare",
        plan=Plan.of(application),
        versions=versions,
        sides=sides,
        changes=diff(old, new),
    )


@page(Draft.access.change)
def release_publish(request: PageRequest) -> HttpResponse:
    form = PublishForm(posted(request))
    if form.is_valid():
        with form.refusals():
            data = form.cleaned_data
            release = publishing.publish(
                request.actor, version=data["version"], note=data["note"], if_match=data["etag"]
            )
            return _published(request, release)
    plan = Plan.of(request.actor.application)
    # Left empty, the version follows the diff if that has to be shown again.
    form.fields["version"].widget.attrs["placeholder"] = plan.version
    return render_page(
        request,
        "registry/publish.html",
        title=_("Versions"),
        tab="publish",
        plan=plan,
        form=form,
    )


@page(Draft.access.change)
@require_POST
def release_restore(request: PageRequest, version: str) -> HttpResponse:
    return _published(
        request, publishing.restore(request.actor, version, if_match=request.POST.get("etag", ""))
    )


def _published(request: PageRequest, release: Release | None) -> HttpResponse:
    if release:
        messages.success(request, _("Version %(version)s is live.") % {"version": release.version})
    else:
        messages.info(request, _("Nothing has changed, so no version was published."))
    return redirect("releases")
