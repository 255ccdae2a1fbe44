from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from errors.base.access.actors import Actor
from errors.base.core.problems import Invalid
from errors.base.core.text import clean
from errors.base.core.times import format_time
from errors.base.web.charts import Chart, Series
from errors.base.web.filters import apply_filters, refuse_unknown
from errors.base.web.pages import PageRequest, page, render_page
from errors.base.web.paging import newest_first
from errors.base.web.periods import PERIODS, Window
from errors.console.groups import actions, merging
from errors.console.groups.details import ENDPOINT_SAMPLE, GroupDetails, group_details, logs_by_release
from errors.console.groups.environments import environment_of_group
from errors.console.groups.forms import MUTES, ChangeForm
from errors.console.groups.listing import GroupFilter, Sort, State, find_group, state_counts, summarise_page
from errors.console.groups.models import GroupEvent, Triage
from errors.console.groups.releases import NEXT
from errors.console.groups.summaries import short_id
from errors.console.logs import bodies
from errors.console.logs.log_page import request_view
from errors.console.logs.records import headers_of
from errors.console.logs.traces import trace_view
from errors.logs.counts import bars_of
from errors.logs.environments import EnvironmentFilter, logged_environment
from errors.logs.models import ErrorLog, LogGroup
from errors.logs.rollups import HOUR, Bars, floor_to
from errors.registry.taxonomy import Taxonomy

RELEASES_CHARTED = 6
MESSAGE_LENGTH = 2000


@page(Triage.access.view)
def group_list(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    refuse_unknown(request.GET, [*GroupFilter.base_filters, "cursor"])
    environment = logged_environment(application, request.GET.get("environment"))
    groups = LogGroup.objects.filter(application=application)
    filters = GroupFilter(request.GET, groups, request=request, environment=environment)
    rows = newest_first(request, apply_filters(filters))
    query = filters.form.cleaned_data
    filtered = bool(query["q"] or query["assignee"])
    counts = {} if filtered else state_counts(application, environment)
    return render_page(
        request,
        "triage/groups.html",
        title=_("Groups"),
        query=query,
        filtered=filtered,
        rows=rows,
        summaries=summarise_page(application, rows, environment),
        environment_filter=environment,
        tabs=[(state, label, counts.get(state)) for state, label in State.choices],
        sorts=Sort.choices,
        **_choices(request.actor),
    )


@page(Triage.access.view)
def group_page(request: PageRequest, group_id: int) -> HttpResponse:
    group = find_group(request.actor, group_id)
    if group.pk != group_id:
        return redirect(reverse("group", args=[group.pk], query=request.GET))
    environment = environment_of_group(group, request.GET.get("environment"))
    details = group_details(group, environment)
    own_logs = urlencode({"group": group.pk} | environment.log_parameters())
    since = format_time(floor_to(group.first_seen, HOUR))
    age = timezone.now() - group.last_seen
    fitting = next((name for name in ("24h", "7d", "30d") if age < PERIODS[name]), "90d")
    window = Window.parse(request.GET, fitting)
    taxonomy = Taxonomy.of(request.actor.application)
    return render_page(
        request,
        "triage/group.html",
        title=details.summary.short_id,
        parent=(_("Groups"), reverse("groups")),
        group=group,
        triage=details.summary.triage,
        summary=details.summary,
        details=details,
        environment_filter=environment,
        own_logs=own_logs,
        logs_query=f"?{own_logs}&since={since}",
        logs_since=since,
        ignore_query=_ignore_query(group),
        **_newest(details),
        chart=_chart(group, bars_of(window), environment),
        period=window.period,
        team=taxonomy.team(group.error_code),
        code=taxonomy.content.codes.get(group.error_code),
        sampled=ENDPOINT_SAMPLE if group.logs > ENDPOINT_SAMPLE else None,
        **_choices(request.actor),
    )


@page(Triage.access.change)
@require_POST
def change_groups(request: PageRequest) -> HttpResponse:
    chosen = _posted(request)
    if chosen["action"] == "merge":
        remaining = merging.merge(request.actor, chosen["ids"])
        messages.success(request, _("The groups are merged, and their later logs will come here too."))
        return redirect("group", remaining)
    count = len(_apply(request.actor, chosen))
    done = ngettext("%(count)s group changed.", "%(count)s groups changed.", count) % {"count": count}
    messages.success(request, done if count else _("Nothing needed changing."))
    back = request.POST.get("back", "")
    return redirect(
        back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "groups"
    )


@page(Triage.access.change)
@require_POST
def add_note(request: PageRequest, group_id: int) -> HttpResponse:
    actions.add_note(request.actor, find_group(request.actor, group_id).pk, request.POST.get("text", ""))
    return redirect("group", group_id)


@page(Triage.access.change)
@require_POST
def unmerge_groups(request: PageRequest, group_id: int) -> HttpResponse:
    group = find_group(request.actor, group_id)
    taken = merging.unmerge(request.actor, group.pk, _posted(request)["ids"])
    messages.success(request, _("%(name)s is a group of its own again.") % {"name": short_id(taken[0])})
    return redirect("group", group.pk)


def _posted(request: PageRequest) -> dict[str, Any]:
    form = ChangeForm(request.POST)
    if not form.is_valid():
        raise ValidationError([error for errors in form.errors.as_data().values() for error in errors])
    return form.cleaned_data


def _apply(actor: Actor, chosen: dict[str, Any]) -> list[GroupEvent]:
    ids = chosen["ids"]
    if chosen["mute_for"]:
        return actions.mute(actor, ids, timezone.now() + chosen["mute_for"])
    if chosen["assignee"]:
        return actions.assign(actor, ids, chosen["assignee"])
    match chosen["action"]:
        case "resolve":
            return actions.resolve(actor, ids)
        case "resolve_next":
            return actions.resolve(actor, ids, release=NEXT)
        case "resolve_in":
            if not chosen["release"]:
                raise Invalid(_("Name the release that has the fix."))
            return actions.resolve(actor, ids, release=chosen["release"])
        case "link":
            return actions.link(actor, ids, chosen["tracker_url"])
        case "reopen":
            return actions.reopen(actor, ids)
        case "unassign":
            return actions.assign(actor, ids, None)
        case "unmute":
            return actions.mute(actor, ids, None)
    if not chosen["until"]:
        raise Invalid(_("Choose when the mute should end."))
    return actions.mute(actor, ids, chosen["until"])


def _newest(details: GroupDetails) -> dict[str, Any]:
    """The newest log's trace and request, for the log page's own templates."""
    for listed in details.latest_logs[:1]:
        for log in ErrorLog.objects.filter(pk=listed.pk, received_at=listed.received_at):
            return {
                "log": log,
                "trace": trace_view(log.stack_trace),
                "message": log.message and bodies.shown(clean(log.message, MESSAGE_LENGTH)),
                "sent": request_view(log, headers_of(log), log.payload),
            }
    return {}


def _ignore_query(group: LogGroup) -> str:
    """Fills in the form of an ignore rule."""
    given = {
        name: getattr(group, name) for name in ("service_name", "error_code", "exception_class", "frame")
    }
    if not group.frame:
        given |= {"route": group.route, "message": group.title.replace("…", "*")}
    return urlencode({name: value for name, value in given.items() if value.strip("* ")})


def _choices(actor: Actor) -> dict[str, Any]:
    people = actions.assignable(actor.application).values_list("username", flat=True)
    return {"mutes": MUTES.items(), "people": list(people)}


def _chart(group: LogGroup, bars: Bars, environment: EnvironmentFilter) -> Chart:
    """By release, which shows at a glance which one brought the failure."""
    releases = sorted(logs_by_release(group, bars, environment).items(), key=lambda pair: -sum(pair[1]))
    series = [Series(name or _("No release"), values) for name, values in releases[:RELEASES_CHARTED]]
    if rest := [values for _name, values in releases[RELEASES_CHARTED:]]:
        series.append(Series(_("Other releases"), list(map(sum, zip(*rest, strict=True))), "c7"))
    return bars.chart(series or [Series("", [0] * len(bars))])
