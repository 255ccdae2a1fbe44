"""Publishing, history, comparison and rollback."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid
from errors.base.web.forms import posted
from errors.base.web.pages import PageRequest, page, render_page
from errors.base.web.paging import newest_first
from errors.registry import publishing
from errors.registry.content import Content
from errors.registry.diffs import diff
from errors.registry.models import Draft, Release
from errors.registry.pages.forms import PublishForm, ReleaseForm
from errors.registry.pages.merging import near_and_far, posted_choices
from errors.registry.publishing import Plan
from errors.registry.rollback import Rollback, restore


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
    choices = posted_choices(request.POST, complete=True) if form.is_bound else None
    if choices and form.is_valid():
        with form.refusals():
            if not choices.take:
                raise Invalid(_("Tick the changes to publish."))
            return _published(
                request, publishing.publish(request.actor, only=choices.take, **form.cleaned_data)
            )
    plan = Plan.of(request.actor.application)
    return render_page(
        request,
        "registry/publish.html",
        title=_("Versions"),
        tab="publish",
        plan=plan,
        form=form,
        choices=choices,
        findings=near_and_far(plan.findings, plan.proposals),
        versions={step: str(plan.highest_version.bumped(step)) for step in ("major", "minor", "patch")},
    )


@page(Draft.access.change)
def release_restore(request: PageRequest, version: str) -> HttpResponse:
    form = ReleaseForm(posted(request))
    if form.is_valid():
        with form.refusals():
            seen, note = request.POST.get("etag", ""), form.cleaned_data["note"]
            return _published(
                request, restore(request.actor, version, note=note, choices=form.choices, if_match=seen)
            )
    rollback = Rollback.to(request.actor.application, version)
    return render_page(
        request,
        "registry/restore.html",
        title=_("Roll back to %(version)s") % {"version": rollback.restored.version},
        parent=(_("Versions"), reverse("releases")),
        rollback=rollback,
        form=form,
        choices=form.choices,
    )


def _published(request: PageRequest, release: Release | None) -> HttpResponse:
    if release:
        messages.success(request, _("Version %(version)s is live.") % {"version": release.version})
    else:
        messages.info(request, _("Nothing has changed, so no version was published."))
    return redirect("releases")
