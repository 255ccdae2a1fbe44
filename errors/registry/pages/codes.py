"""The list of codes, the map, the inbox and the names."""

from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.core.text import folded
from errors.base.web.forms import posted
from errors.base.web.pages import PageRequest, page, render_page
from errors.registry import drafts, inbox, usage
from errors.registry.codes import is_registrable
from errors.registry.content import PublishedCode
from errors.registry.models import Draft
from errors.registry.pages.forms import SettingsForm
from errors.registry.publishing import Plan
from errors.registry.taxonomy import DOMAINS, LAYERS, Taxonomy

PAGE_SIZE = 100


def _render(request: PageRequest, tab: str, plan: Plan, **context: Any) -> HttpResponse:
    return render_page(request, f"registry/{tab}.html", title=_("Codes"), tab=tab, plan=plan, **context)


def _searchable(code: str, entry: PublishedCode) -> str:
    texts = (part for text in entry.texts.values() for part in text.values())
    words = [code, entry.description, entry.owner, *entry.endpoints, *entry.exception_classes, *texts]
    return folded("\n".join(words))


@page(Draft.access.view)
def code_list(request: PageRequest) -> HttpResponse:
    application, q = request.actor.application, request.GET.get("q", "").strip()
    plan = Plan.of(application)
    live, drafted = plan.live_content.codes, plan.content.codes
    entries = live | drafted
    after = request.GET.get("cursor", "")
    found = [
        code for code in sorted(entries) if code > after and folded(q) in _searchable(code, entries[code])
    ]
    shown = found[:PAGE_SIZE]
    daily = usage.daily_logs(application, shown)
    items = [
        {
            "code": code,
            "entry": entries[code],
            "text": entries[code].text_in(request.LANGUAGE_CODE, application.languages),
            "state": drafts.state_of(drafted.get(code), live.get(code)),
            "daily": daily.get(code),
            "logs": sum(daily.get(code, [])),
        }
        for code in shown
    ]
    rows = {"next_cursor": shown[-1] if found != shown else None}
    return _render(request, "codes", plan, items=items, rows=rows, q=q)


@page(Draft.access.view)
def code_map(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    plan = Plan.of(application)
    content, taxonomy = plan.content, Taxonomy(plan.content)
    placed = defaultdict(list)
    for code, entry in content.codes.items():
        domain = taxonomy.domain(code)
        placed[domain, None if domain is None else taxonomy.layer(code)].append((code, entry))
    others = placed.pop((None, None), [])
    domains = sorted({*DOMAINS, *map(int, content.domains), *(int(str(domain)) for domain, _layer in placed)})
    named_layers = {*LAYERS, *map(int, content.layers)}
    layers = sorted({*named_layers, *(int(str(layer)) for _domain, layer in placed)})
    # A number that occurs in logs is in use, even if it is not registered.
    taken = {
        *content.codes,
        *plan.live_content.codes,
        *inbox.dismissed_codes(application),
        *(seen.code for seen in usage.unregistered_codes(application)),
    }
    grid = [
        {
            "number": domain,
            "name": taxonomy.domain_name(domain),
            "team": taxonomy.domain_area(domain).team,
            "cells": [
                (placed[domain, layer], _next_free(domain, layer, taken) if layer in named_layers else None)
                for layer in layers
            ],
        }
        for domain in domains
    ]
    columns = [(layer, taxonomy.layer_name(layer), taxonomy.layer_area(layer).team) for layer in layers]
    return _render(request, "map", plan, grid=grid, columns=columns, others=others)


def _next_free(domain: int, layer: int, taken: set[str]) -> str | None:
    return next(
        (code for serial in range(1, 10) if (code := f"ERR-{domain}{layer}{serial}") not in taken), None
    )


@page(Draft.access.view)
def code_inbox(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    plan = Plan.of(application)
    sightings = [
        each._asdict()
        | {"in_draft": each.code in plan.content.codes, "registrable": is_registrable(each.code)}
        for each in usage.unregistered_codes(application)
    ]
    unseen = [(code, plan.live_content.codes.get(code)) for code in usage.unseen_codes(application)]
    dismissed = inbox.dismissed_codes(application)
    return _render(request, "inbox", plan, sightings=sightings, unseen=unseen, dismissed=dismissed)


@page(Draft.access.change)
@require_POST
def code_dismiss(request: PageRequest) -> HttpResponse:
    # In the address, because a browser rewrites line breaks in a form's values.
    inbox.dismiss_code(request.actor, request.GET.get("code", ""))
    return redirect("code-inbox")


@page(Draft.access.change)
@require_POST
def code_undismiss(request: PageRequest) -> HttpResponse:
    inbox.undismiss_code(request.actor, request.GET.get("code", ""))
    return redirect("code-inbox")


@page(Draft.access.change)
def registry_settings(request: PageRequest) -> HttpResponse:
    plan = Plan.of(request.actor.application)
    form = SettingsForm(posted(request), plan.content)
    if form.is_valid():
        with form.refusals():
            drafts.save_settings(request.actor, form.values(), terms=form.terms())
            messages.success(request, _("Saved to the draft."))
            return redirect("code-map")
    return _render(request, "settings", plan, form=form)
