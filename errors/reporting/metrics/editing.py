"""Adding, changing and deleting metrics."""

from collections.abc import Collection, Mapping
from typing import Any

from django.db import transaction

from errors.base.access.actors import Actor
from errors.base.access.audit import audit, snapshot
from errors.base.access.models import Application
from errors.base.core.sql import lock_until_commit
from errors.reporting.metrics.models import Metric, StandardMetricsGiven
from errors.reporting.metrics.standard import FOR_ANY_PRODUCT, STANDARD_METRICS

# The slug is not among them: published releases, which never change, link codes by it.
EDITABLE = [
    *("name", "description", "kind", "cost_per_operation", "currency"),
    *("all_failures", "codes", "http_statuses", "status_domain", "routes", "services"),
]


@transaction.atomic
def give_standard_metrics() -> None:
    """Adds the standard metrics to every application that has never had them."""
    for application in Application.objects.exclude(pk__in=StandardMetricsGiven.objects.values("pk")):
        if StandardMetricsGiven.objects.get_or_create(application=application)[1]:
            Metric.objects.bulk_create(Metric(application=application, **each) for each in STANDARD_METRICS)


@transaction.atomic
def create_metric(actor: Actor, fields: Mapping[str, Any]) -> Metric:
    """Raises ValidationError for a bad value or a taken slug."""
    actor.require(Metric.access.change)
    lock_until_commit(f"metrics of {actor.application.pk}")
    metric = Metric(application=actor.application, slug=fields["slug"])
    _save(metric, fields)
    audit(actor, "metric.create", metric.slug, after=snapshot(metric))
    return metric


@transaction.atomic
def change_metric(actor: Actor, slug: str, changes: Mapping[str, Any]) -> Metric:
    """Raises ValidationError for a bad value."""
    actor.require(Metric.access.change)
    metric = actor.get(Metric.objects.select_for_update(no_key=True), slug=slug)
    before = snapshot(metric)
    _save(metric, changes)
    audit(actor, "metric.change", slug, before=before, after=snapshot(metric))
    return metric


@transaction.atomic
def delete_metric(actor: Actor, slug: str) -> None:
    actor.require(Metric.access.change)
    metric = actor.get(Metric.objects.select_for_update(), slug=slug)
    audit(actor, "metric.delete", slug, before=snapshot(metric))
    metric.delete()


def delete_sample_metrics(actor: Actor, spared: Collection[str]) -> None:
    """Deletes the standard metrics that need the sample's codes, unless they are edited or `spared`."""
    metrics = Metric.objects.filter(application=actor.application).exclude(slug__in=spared)
    for fields in STANDARD_METRICS:
        standard = Metric(**fields)
        as_given = {name: getattr(standard, name) for name in ("slug", *EDITABLE)}
        if standard.slug not in FOR_ANY_PRODUCT and metrics.filter(**as_given).exists():
            delete_metric(actor, standard.slug)


def _save(metric: Metric, fields: Mapping[str, Any]) -> None:
    for name in fields.keys() & EDITABLE:
        setattr(metric, name, fields[name])
    metric.full_clean()
    metric.save()
