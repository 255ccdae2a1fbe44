"""Ticks and answers to conflicts, as pages post them."""

from collections.abc import Callable

from django.http import HttpResponse, QueryDict
from django.urls import reverse
from django.utils.translation import gettext as _

from errors.base.web.pages import PageRequest, render_page
from errors.registry.checks import Finding
from errors.registry.drafts import Terms
from errors.registry.merging import Choices, Proposal, Unsettled

ANSWER = "conflict-"


def posted_choices(data: QueryDict, *, complete: bool = False) -> Choices:
    """`shown` lists the rows that had a tick box. merging.js joins the ticked ones into one value."""
    ticked, shown = (
        {name for each in data.getlist(key) for name in each.split()} for key in ("take", "shown")
    )
    answers = {name.removeprefix(ANSWER): data[name] for name in data if name.startswith(ANSWER)}
    taken = ticked | {name for name, answer in answers.items() if answer == "take"}
    return Choices(frozenset(taken), frozenset((shown | answers.keys()) - taken), complete)


def run_or_ask(request: PageRequest, title: str, change: Callable[[Terms], object]) -> HttpResponse | None:
    """For a button that undoes work. Gives a page of questions if some of that work is a colleague's."""
    choices = posted_choices(request.POST)
    try:
        change(Terms(base=request.POST.get("etag", ""), choices=choices))
    except Unsettled as unsettled:
        return render_page(
            request,
            "registry/ask.html",
            title=title,
            parent=(_("Codes"), reverse("codes")),
            proposals=unsettled.proposals,
            choices=choices,
            carried={name: request.POST[name] for name in ("code", "etag", "field") if name in request.POST},
        )
    return None


def near_and_far(findings: list[Finding], proposals: list[Proposal]) -> dict[str, list[Finding]]:
    """Those that block or concern a change go above the diff. The rest are folded away below it."""
    changing = {each.subject for each in proposals}
    sides: dict[str, list[Finding]] = {"near": [], "far": []}
    for finding in findings:
        sides["near" if finding.blocking or finding.code in changing else "far"].append(finding)
    return sides
