"""`{% load registry %}`: the phone preview, the cells of a diff, ticks and conflicts."""

import re
from itertools import groupby
from typing import Any

from django import template
from django.utils.translation import gettext as _

from errors.base.accounts.wording import actor_of
from errors.registry.content import PublishedCode, ReplayPolicy
from errors.registry.diffs import Change, FieldChange, flattened, step_of
from errors.registry.merging import NO_CHOICES, Choices, Proposal
from errors.registry.pages.labels import label_of
from errors.registry.pages.merging import ANSWER

register = template.Library()
register.filter("actor", actor_of)


@register.inclusion_tag("registry/phone_screen.html", takes_context=True)
def phone(context: template.Context, code: PublishedCode, language: str) -> dict[str, Any]:
    application = context.get("application")
    languages = application.languages if application else [language]
    return {"code": code, "language": language, "text": code.text_in(language, languages)}


@register.filter
def policy_name(policy: str) -> str:
    return str(ReplayPolicy(policy).label)


@register.inclusion_tag("registry/diff_row.html")
def diff_row(change: FieldChange | Proposal, **controls: Any) -> dict[str, Any]:
    return _compared(change) | controls


@register.inclusion_tag("registry/ticks.html")
def ticks(proposals: list[Proposal], choices: Choices | None, *, by_author: bool = False) -> dict[str, Any]:
    """The proposals that are no conflicts. `by_author` is for publishing, where they are the authors' own."""
    boxes: list[dict[str, Any]] = [
        {
            "proposal": each,
            "id": each.id,
            "ticked": (choices or NO_CHOICES).answer(each),
            "step": step_of([Change(each.subject, each.kind, each.fields)]),
            "authors": _names(each) if by_author else "",
        }
        for each in proposals
        if not each.conflict
    ]
    return {
        "groups": [(name, list(own)) for name, own in groupby(boxes, lambda box: box["proposal"].subject)],
        "shown": [box["id"] for box in boxes],
        "authors": sorted({box["authors"] for box in boxes} - {""}),
    }


@register.inclusion_tag("registry/conflicts.html")
def conflicts(
    proposals: list[Proposal], choices: Choices | None, other: str, default: str = ""
) -> dict[str, Any]:
    """`other` is the heading of the side that is not the draft's."""
    answers = {True: "take", False: "leave", None: default}
    shown = [
        _conflict(each, answers[(choices or NO_CHOICES).answer(each)]) for each in proposals if each.conflict
    ]
    return {"conflicts": shown, "other": other}


def _conflict(proposal: Proposal, chosen: str) -> dict[str, Any]:
    compared = _compared(proposal) if proposal.field else {}
    sides = []
    for answer, side in (("leave", "before"), ("take", "after")):
        value = getattr(proposal, side)
        if proposal.field:
            shown = {"text": value is not None, "middle": compared[side]}
        else:
            lines = (
                f"{label_of(name)}: {_shown(name, each)}" for name, each in flattened(value).items() if each
            )
            shown = {"lines": "\n".join(lines)}
        sides.append(shown | {"answer": answer, "chosen": answer == chosen})
    return compared | {
        "name": ANSWER + proposal.id,
        "subject": proposal.subject,
        "authors": _names(proposal),
        "sides": sides,
    }


def _names(proposal: Proposal) -> str:
    return ", ".join(map(actor_of, proposal.authors))


def _compared(change: FieldChange | Proposal) -> dict[str, Any]:
    """Marks the stretch of words between what both sides begin and end with."""
    before, after = (
        re.findall(r"\w+|\W", _shown(change.field, side)) for side in (change.before, change.after)
    )
    start = _shared(before, after)
    end = _shared(before[start:][::-1], after[start:][::-1])
    return {
        "field": change.field,
        "label": label_of(change.field),
        "start": "".join(before[:start]),
        "before": "".join(before[start : len(before) - end]),
        "after": "".join(after[start : len(after) - end]),
        "end": "".join(before[len(before) - end :]),
    }


def _shared(one: list[str], other: list[str]) -> int:
    differing = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def _shown(field: str, value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if field == "replay_policy":
        return policy_name(value)
    return ", ".join(value) if isinstance(value, list) else str(value)
