from itertools import pairwise

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from errors.base.web.pages import PageRequest, page, render_page
from errors.console.logs.reading import LOGS
from errors.console.timeline.building import MAX_EVENTS, timeline_of
from errors.console.timeline.clocks import span

_KEYS = ("correlation_id", "user_id")


@page(LOGS.view)
def timeline_page(request: PageRequest) -> HttpResponse:
    typed = request.GET.get("q", "").strip()
    for key in _KEYS if typed else ():
        if timeline_of(request.actor, **{key: typed}).events:
            return redirect(f"{request.path}?{urlencode({key: typed})}")
    whose = {key: request.GET[key] for key in _KEYS if request.GET.get(key)}
    timeline = timeline_of(request.actor, **whose) if whose else None
    events = timeline.events if timeline else []
    gaps = [span(event.timestamp - before.timestamp) for before, event in pairwise(events)]
    return render_page(
        request,
        "timeline/timeline.html",
        title=_("Timeline"),
        asked=next(iter(whose.values()), typed),
        whose=whose,
        logs_query=urlencode(whose),
        rows=list(zip(events, ["", *gaps], strict=False)),
        users=sorted({event.members.get("user_id", "") for event in events} - {"", whose.get("user_id")})[:3],
        kinds={event.kind for event in events},
        cut_to=MAX_EVENTS if timeline and timeline.truncated else None,
    )
