"""What an admin can tune: the application's alert settings, and thresholds on metrics."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils.translation import gettext

from errors.base.access.actors import Actor
from errors.base.access.audit import audit, snapshot
from errors.base.core.problems import Conflict, Invalid
from errors.base.core.sql import lock_until_commit
from errors.logs.environments import environment_of
from errors.reporting.alerts.models import AlertSettings, Threshold
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.readings import units_of

SETTINGS = ["cool_down_minutes", "spike_factor", "spike_least_logs", "database_limit_gb"]
THRESHOLD_FIELDS = ["metric", "direction", "value", "unit", "window_minutes", "environment", "team"]


@transaction.atomic
def change_settings(actor: Actor, changes: Mapping[str, Any]) -> AlertSettings:
    actor.require(AlertSettings.access.change)
    row, _ = AlertSettings.objects.select_for_update().get_or_create(application=actor.application)
    before = snapshot(row)
    for name, value in changes.items():
        setattr(row, name, value)
    row.save()
    audit(actor, "alert_settings.change", actor.application, before=before, after=snapshot(row))
    return row


@transaction.atomic
def add_threshold(actor: Actor, *, metric: str, **values: Any) -> Threshold:
    """`metric` is a slug."""
    actor.require(Threshold.access.change)
    found = actor.get(Metric.objects.all(), slug=metric)
    values.setdefault("direction", "below" if found.higher_is_better else "above")
    threshold = Threshold(application=actor.application, metric=found)
    _save_threshold(threshold, values)
    audit(actor, "alert_threshold.add", threshold, after=snapshot(threshold))
    return threshold


@transaction.atomic
def change_threshold(actor: Actor, threshold_id: int, changes: Mapping[str, Any]) -> Threshold:
    """It keeps its metric. An alert that is firing goes on, if it still holds."""
    actor.require(Threshold.access.change)
    threshold = actor.get(Threshold.objects.select_for_update(no_key=True), pk=threshold_id)
    before = snapshot(threshold)
    _save_threshold(threshold, changes)
    audit(actor, "alert_threshold.change", threshold, before=before, after=snapshot(threshold))
    return threshold


@transaction.atomic
def delete_threshold(actor: Actor, threshold_id: int) -> None:
    actor.require(Threshold.access.change)
    threshold = actor.get(Threshold.objects.select_for_update(), pk=threshold_id)
    audit(actor, "alert_threshold.delete", threshold, before=snapshot(threshold))
    threshold.delete()


def _save_threshold(threshold: Threshold, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        setattr(threshold, name, value)
    units = units_of(threshold.metric)
    threshold.unit = threshold.unit or units[0]
    if threshold.unit not in units:
        known = ", ".join(str(unit.label) for unit in units)
        raise Invalid("unit: " + gettext("This metric can be read in: %(known)s.") % {"known": known})
    threshold.environment = threshold.environment and environment_of(threshold.environment)
    lock_until_commit(f"thresholds of {threshold.application_id}")
    equal = Threshold.objects.filter(**{name: getattr(threshold, name) for name in THRESHOLD_FIELDS})
    if equal.exclude(pk=threshold.pk or 0).exists():
        raise Conflict(gettext("This threshold exists already."))
    threshold.save()
