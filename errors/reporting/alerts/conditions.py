from datetime import timedelta

from errors.reporting.alerts.kinds import AlertKind, Condition
from errors.reporting.alerts.machine import failing_upkeep, filling_disk
from errors.reporting.alerts.spikes import group_spikes, mobile_spikes
from errors.reporting.alerts.thresholds import passed_thresholds

CONDITIONS = [
    Condition(AlertKind.SPIKE, group_spikes),
    Condition(AlertKind.MOBILE_SPIKE, mobile_spikes),
    Condition(AlertKind.METRIC, passed_thresholds),
    Condition(AlertKind.DISK, filling_disk),
    # A job that fails once is retried within five minutes.
    Condition(AlertKind.UPKEEP, failing_upkeep, patience=timedelta(minutes=10)),
]
