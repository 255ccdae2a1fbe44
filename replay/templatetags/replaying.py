"""`{% load replaying %}`: states, reasons and durations in the replay pages."""

from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.translation import gettext as _

from errors.base.web.templatetags.errata import badge
from replay.jobs.changes import address_of
from replay.jobs.evidence import SAMPLE, evidence_of
from replay.jobs.overruling import can_overrule
from replay.models import Attempt, Item, ItemState, Job, Operation, State, Target
from replay.operations.display import body_text
from replay.reasons import explain, explain_health, failure_reason

register = template.Library()
register.filter(explain)
register.filter(explain_health)
register.filter(body_text)

_TONES = {
    "good": ("delivered", "recovered"),
    "info": ("sending", "queued", "pending", "running", "preparing"),
    "warn": ("paused", "retry"),
    "doubt": ("in_doubt", "unknown", "lost"),
    "bad": ("rejected", "failed", "unauthorized"),
}


@register.filter
def tone(state: str) -> str:
    return next((name for name, states in _TONES.items() if state in states), "muted")


@register.simple_tag
def state_badge(row: Operation | Job | Item | Attempt) -> str:
    if isinstance(row, Attempt):
        return badge(row.get_outcome_display(), tone(row.outcome))
    if isinstance(row, Operation) and row.dead_letter and row.state == State.DELIVERED:
        return badge(_("Handed to Kafka"), "good")
    return badge(row.get_state_display(), tone(row.state))


def with_note(content: object, note: object) -> str:
    """A list's cell, with a smaller line under it."""
    return format_html('{}<div class="er-subtle er-small er-clamp">{}</div>', content, note)


@register.filter
def item_label(state: str) -> str:
    return str(ItemState(state).label)


@register.filter
def shares(job: Job) -> list[dict[str, object]]:
    """Each state that has items, with its width in a meter."""
    order = (*ItemState.values[2:], ItemState.SENDING, ItemState.PENDING)
    return [
        {"state": str(state), "count": count, "width": f"{100 * count / job.total:.2f}"}
        for state in order
        if (count := job.counts[state])
    ]


@register.filter
def address_for(job: Job, target: Target) -> str:
    frozen = None if job.automatic else job.addresses.get(str(target.pk))
    return frozen or address_of(target)


@register.filter
def evidence(attempt: Attempt) -> str:
    if attempt.kind:
        return explain(failure_reason(attempt.kind, attempt.error_code))
    return explain(f"http_{attempt.status}") if attempt.status else ""


@register.filter
def partial_work(operation: Operation) -> str:
    return explain("task_in_doubt" if operation.is_task else operation.work_state)


@register.filter
def span(seconds: float | None) -> str:
    if seconds is None:
        return "—"
    if seconds < 90:
        return _("%(count)s s") % {"count": max(round(seconds), 1)}
    if seconds < 90 * 60:
        return _("%(count)s min") % {"count": round(seconds / 60)}
    return _("%(count)s h") % {"count": round(seconds / 3600)}


@register.inclusion_tag("replay/job_evidence.html", takes_context=True)
def job_evidence(context: template.Context, job: Job) -> dict[str, Any]:
    sampled = job.summary.get("to_send", 0) > SAMPLE
    return {"job": job, "evidence": evidence_of(job), "sample": sampled and SAMPLE, "can": context["can"]}


@register.inclusion_tag("replay/operation_evidence.html", takes_context=True)
def operation_evidence(context: template.Context, operation: Operation) -> dict[str, Any]:
    return {"operation": operation, "can_overrule": context["can"].get("replay") and can_overrule(operation)}
