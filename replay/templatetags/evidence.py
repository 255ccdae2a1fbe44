"""`{% load evidence %}`: what is known about the work of a job or an operation."""

from typing import Any

from django import template

from replay.jobs.evidence import SAMPLE, evidence_of
from replay.jobs.overruling import can_overrule
from replay.models import Job, Operation

register = template.Library()


@register.inclusion_tag("replay/job_evidence.html", takes_context=True)
def job_evidence(context: template.Context, job: Job) -> dict[str, Any]:
    sampled = job.summary.get("to_send", 0) > SAMPLE
    return {"job": job, "evidence": evidence_of(job), "sample": sampled and SAMPLE, "can": context["can"]}


@register.inclusion_tag("replay/operation_evidence.html", takes_context=True)
def operation_evidence(context: template.Context, operation: Operation) -> dict[str, Any]:
    return {"operation": operation, "can_overrule": context["can"].get("replay") and can_overrule(operation)}
