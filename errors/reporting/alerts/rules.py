"""What an admin can tune: the application's alert settings, and thresholds on metrics."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils.translation import gettext

from errors.base.access.actors import Actor
from errors.base.access.audit import audit, snapshot
from errors.base.core.problems import Invalid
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
    units = units_of(found)
    values["unit"] = values.get("unit") or units[0]
    if values["unit"] not in units:
        known = ", ".join(str(unit.label) for unit in units)
        raise Invalid("unit: " + gettext("This metric can be read in: %(known)s.") % {"known": known})
    if values.get("environment"):
        values["environment"] = environment_of(values["environment"])
    threshold = Threshold.objects.create(application=actor.application, metric=found, **values)
    audit(actor, "alert_threshold.add", threshold, after=snapshot(threshold))
    return threshold


@transaction.atomic
def delete_threshold(actor: Actor, threshold_id: int) -> None:
    actor.require(Threshold.access.change)
    threshold = actor.get(Threshold.objects.select_for_update(), pk=threshold_id)
    audit(actor, "alert_threshold.delete", threshold, before=snapshot(threshold))
    threshold.delete()
