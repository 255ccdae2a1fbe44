"""One code: its form, the phone preview, and how it occurs."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.core.problems import Invalid, NotFound
from errors.base.web.charts import Chart, Series
from errors.base.web.forms import posted
from errors.base.web.pages import PageRequest, page, render_page
from errors.registry import drafts, usage
from errors.registry.codes import canonical_code, is_registrable, valid_code
from errors.registry.content import PublishedCode, etag_of
from errors.registry.models import Draft
from errors.registry.pages.forms import CodeForm
from errors.registry.pages.merging import run_or_ask
from errors.registry.publishing import Plan
from errors.registry.taxonomy import Taxonomy


@page(Draft.access.view)
def code_page(request: PageRequest, code: str) -> HttpResponse:
    application, code = request.actor.application, canonical_code(code)
    plan = Plan.of(application)
    entry, published = plan.content.codes.get(code), plan.live_content.codes.get(code)
    form = CodeForm(posted(request), code, plan.content, application)
    del form.fields["code"]
    if request.method == "POST":
        request.actor.require(Draft.access.change)
    if form.is_valid():
        with form.refusals():
            drafts.save_code(request.actor, code, form.values(), terms=form.terms())
            return _saved(request, code)
    occurrences = _occurrences(request, code)
    if not (entry or published or occurrences["sources"] or form.is_bound):
        raise NotFound(_("The draft has no code %(code)s.") % {"code": code[:80]})
    taxonomy = Taxonomy(plan.content)
    return _render(
        request,
        code[:80],
        plan=plan,
        code=code,
        form=form if entry or form.is_bound else None,
        entry=entry or published or PublishedCode(),
        etag=etag_of(entry),
        state=drafts.state_of(entry, published) if entry or published else "unregistered",
        registrable=is_registrable(code),
        place=f"{taxonomy.domain_name(taxonomy.domain(code))} · {taxonomy.layer_name(taxonomy.layer(code))}",
        team=taxonomy.team(code),
        findings=[finding for finding in plan.findings if finding.code == code],
        **occurrences,
    )


@page(Draft.access.change)
def code_add(request: PageRequest) -> HttpResponse:
    blank = drafts.draft_content(request.actor.application).without_codes()
    form = CodeForm(posted(request), request.GET.get("code", ""), blank, request.actor.application)
    if form.is_valid():
        with form.refusals():
            code = valid_code(form.cleaned_data["code"])
            try:
                unused = drafts.Terms(if_match=etag_of(None))
                drafts.save_code(request.actor, code, form.values(), replace=True, terms=unused)
            except drafts.Stale as error:
                raise Invalid(
                    _("%(code)s already exists. Choose another number.") % {"code": code}
                ) from error
            return _saved(request, code)
    return _render(request, _("New code"), form=form, entry=PublishedCode())


@page(Draft.access.change)
@require_POST
def code_register(request: PageRequest) -> HttpResponse:
    code = valid_code(request.POST.get("code", ""))
    drafts.register_code(request.actor, code)
    messages.success(
        request, _("%(code)s is in the draft. Give it a text of its own, then publish.") % {"code": code}
    )
    return redirect("code", code)


@page(Draft.access.change)
@require_POST
def code_remove(request: PageRequest) -> HttpResponse:
    code = valid_code(request.POST.get("code", ""))
    if asked := run_or_ask(
        request, _("Remove the code"), lambda terms: drafts.remove_code(request.actor, code, terms=terms)
    ):
        return asked
    if code in drafts.draft_content(request.actor.application).codes:
        return redirect("code", code)
    messages.success(request, _("%(code)s is removed from the draft.") % {"code": code})
    return redirect("codes")


@page(Draft.access.change)
@require_POST
def code_revert(request: PageRequest) -> HttpResponse:
    code = valid_code(request.POST.get("code", ""))
    asked = run_or_ask(
        request, _("Discard changes"), lambda terms: drafts.revert_code(request.actor, code, terms=terms)
    )
    return asked or _saved(request, code)


def _saved(request: PageRequest, code: str) -> HttpResponse:
    if code not in drafts.draft_content(request.actor.application).codes:
        messages.info(request, _("%(code)s is removed from the draft.") % {"code": code})
        return redirect("codes")
    messages.success(request, _("Saved to the draft."))
    return redirect("code", code)


def _render(request: PageRequest, title: str, **context: Any) -> HttpResponse:
    return render_page(
        request, "registry/code.html", title=title, parent=(_("Codes"), reverse("codes")), **context
    )


def _occurrences(request: PageRequest, code: str) -> dict[str, Any]:
    application, days = request.actor.application, usage.recent_days()
    daily = usage.daily_logs(application, [code]).get(code, [])
    return {
        "logs": sum(daily),
        "volume": Chart(days.start, days.step, [Series(code, daily)]),
        "sources": usage.usual_sources(application, code),
        "examples": usage.example_logs(request.actor, code),
    }
