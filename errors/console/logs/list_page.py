"""The log list, and the actions on it."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from errors.base.core.problems import Invalid
from errors.base.web.charts import Chart, Series, domain_tone
from errors.base.web.forms import problems_on
from errors.base.web.pages import PageRequest, page, render_form, render_page
from errors.base.web.paging import PAGE_SIZE
from errors.base.web.periods import with_offsets
from errors.console.logs import exports, reading, saved_views
from errors.console.logs.controls import OPENED, OPENING_WINDOW, Controls, list_address
from errors.console.logs.models import SavedView
from errors.logs.models import ErrorLog
from errors.registry.taxonomy import Taxonomy
from errors.search.counts import LogCounts, count
from errors.search.filters import TIMES, LogFilter
from errors.search.matching import find
from errors.search.positions import Position

MESSAGE_LENGTH = 240


class SaveViewForm(forms.Form):
    filter = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    name = forms.CharField(label=gettext_lazy("Name"), max_length=saved_views.MAX_NAME_LENGTH)
    replace = forms.BooleanField(
        label=gettext_lazy("Replace the view with this name, for everyone"), required=False
    )


def _filter_parameters(query: QueryDict, *others: str) -> dict[str, str]:
    """A form sends its empty fields too."""
    return {name: str(value) for name, value in query.items() if str(value).strip() and name not in others}


@page(reading.LOGS.view)
def log_list(request: PageRequest) -> HttpResponse:
    given = _filter_parameters(request.GET)
    # The date picker sends the viewer's own time, and the address may be passed on.
    if (shareable := with_offsets(given, TIMES)) != given:
        return redirect(list_address(shareable))
    parameters = _filter_parameters(request.GET, "cursor", "live", OPENED)
    opened = OPENED in given and parameters.items() >= OPENING_WINDOW.items()
    if not request.GET and reading.select(request.actor, LogFilter.parse(OPENING_WINDOW)).rows().exists():
        parameters, opened = OPENING_WINDOW, True
    controls = Controls(parameters, "live" in given, Taxonomy.of(request.actor.application), opened)
    views = saved_views.saved_views(request.actor)
    context = {
        "controls": controls,
        "kept_with_times": {
            name: value for name, value in parameters.items() if name not in ("since", "until")
        },
        "views": [(view, list_address(view.parameters), view.parameters == parameters) for view in views],
        "live_address": controls.address(live="" if controls.live else "1"),
        "filter_query": urlencode(parameters),
    }
    try:
        context |= _results(request, controls)
    except Invalid as mistake:
        context |= {
            "mistake": mistake,
            "pointer": _pointer(parameters.get("q", ""), mistake.members),
            "status": 400,
        }
    return render_page(request, "console/list.html", title=_("Logs"), **context)  # type: ignore[arg-type]


def _results(request: PageRequest, controls: Controls) -> dict[str, Any]:
    log_filter = LogFilter.parse(controls.parameters)
    after = Position.of_cursor(request.GET.get("cursor"))
    selection = reading.select(request.actor, log_filter)
    found = find(selection, limit=PAGE_SIZE, after=after)
    counts = count(selection, None if after else found)
    late = reading.late_arrivals(selection)
    return {
        "selection": selection,
        "found": found,
        "rows": reading.rows_at(found.positions, text_length=MESSAGE_LENGTH),
        "next_address": found.next and controls.address(cursor=found.next.cursor(), live=""),
        "first_address": after and controls.address(),
        "all_time_address": (selection.since or selection.until) and controls.address(since="", until=""),
        "zoom_address": controls.address(live="", since=""),
        "pinned_query": urlencode(log_filter.pinned()),
        "counts": counts,
        "chart": _chart(counts, controls.taxonomy),
        "facets": [controls.facet(*facet) for facet in counts.facets(controls.taxonomy).items() if facet[1]],
        "late": late,
        "late_address": late and list_address(late.parameters),
        "numbered_log": _numbered_log(request, controls.parameters.get("q", "").strip()),
    }


def _chart(counts: LogCounts, taxonomy: Taxonomy) -> Chart:
    series = [
        Series(taxonomy.domain_name(domain), logs, domain_tone(domain))
        for domain, logs in counts.over_time_by(taxonomy.domain).items()
    ]
    return counts.bars.chart(series)


def _numbered_log(request: PageRequest, query: str) -> int | None:
    """A small number turns up in many logs, which would bury the log that has it as its id."""
    if not (query.isascii() and query.isdigit()):
        return None
    own = ErrorLog.objects.filter(application=request.actor.application, id=int(query))
    return own.values_list("id", flat=True).first()


def _pointer(query: str, members: Mapping[str, Any]) -> tuple[str, str, str] | None:
    """The search before, at and after its mistake."""
    if "position" not in members:
        return None
    start, end = members["position"], members["position"] + members["length"]
    return query[:start], query[start:end], query[end:]


@page(reading.LOGS.view)
@require_POST
def log_export(request: PageRequest) -> StreamingHttpResponse:
    log_filter = LogFilter.parse(_filter_parameters(QueryDict(request.POST.get("filter", ""))))
    return exports.export(request.actor, log_filter, request.POST.get("as", ""))


@page(SavedView.access.change)
@require_POST
def view_save(request: PageRequest) -> HttpResponse:
    """The list's own form posts here. This page is seen only when the view is refused."""
    form = SaveViewForm(request.POST)
    parameters = _filter_parameters(QueryDict(request.POST.get("filter", "")))
    address = list_address(parameters)
    if form.is_valid():
        name, replace = form.cleaned_data["name"], form.cleaned_data["replace"]
        with problems_on(form):
            saved_views.save_view(request.actor, name=name, parameters=parameters, replace=replace)
            messages.success(request, _("The view is saved for everyone in this application."))
            return redirect(address)
    return render_form(request, form, title=_("Save the view"), submit=_("Save"), parent=(_("Logs"), address))


@page(SavedView.access.change)
@require_POST
def view_delete(request: PageRequest, view_id: int) -> HttpResponse:
    saved_views.delete_view(request.actor, view_id)
    return redirect("logs")
