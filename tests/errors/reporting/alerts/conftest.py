from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.target import LedgerTarget


@pytest.fixture
def later(monkeypatch):
    """later(minutes=5) moves the portal's clock on."""
    real, ahead = timezone.now, [timedelta()]
    monkeypatch.setattr(timezone, "now", lambda: real() + sum(ahead, timedelta()))
    return lambda **span: ahead.append(timedelta(**span))


@pytest.fixture
def receiver():
    with LedgerTarget() as server:
        yield server


@pytest.fixture
def slack(actor, receiver):
    """slack("/path") adds a channel. Its `heard()` gives the texts that have arrived."""
    from errors.reporting.alerts.channels import add_channel

    def add(path="/hook", **values):
        values = {"name": path, "medium": "slack", "url": receiver.url + path, "language": "en"} | values
        channel, _ = add_channel(actor, values)
        channel.heard = lambda: [each.json()["text"] for each in receiver.requests if each.target == path]
        return channel

    return add


@pytest.fixture
def work(db, monkeypatch):
    """One round of the workers, on a machine whose disk is not full."""
    from errors.console.groups.tasks import follow_groups
    from errors.reporting.alerts.tasks import (
        alert_on_groups,
        check_alert_conditions,
        send_alerts,
        send_signed_events,
    )

    monkeypatch.setattr("errors.reporting.alerts.machine.DISK_LEVELS", ())

    def run():
        for job in (follow_groups, alert_on_groups, check_alert_conditions, send_alerts, send_signed_events):
            while job():
                pass

    return run
