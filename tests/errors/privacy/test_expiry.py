from datetime import timedelta

import psycopg
import pytest
from django.db import connection
from django.db.models import Sum
from django.utils import timezone

from errors.ingest.batches import ingest
from errors.ingest.models import QuarantinedRecord, Receipt
from errors.logs.models import ErrorLog, FeedEntry, LogSeries, Rollup
from errors.logs.rollups import covering
from errors.privacy import expiry
from errors.privacy.status import care_status
from tests.errors.privacy.workers import read_feeds
from tests.support.logs import add_log


def ago(days):
    return timezone.now() - timedelta(days=days)


def aged(application, days, **fields):
    return add_log(application, received_at=ago(days), **{"timestamp": ago(days)} | fields)


def expire():
    while expiry.apply_retention():
        pass


def stored():
    return list(ErrorLog.objects.order_by("id"))


@pytest.fixture(autouse=True)
def constraints_checked_at_once(db):
    """A table with deferred checks pending cannot be altered, and a test is one transaction."""
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")


def test_logs_go_by_receipt_and_totals_stay(application):
    aged(application, 91)
    kept = [aged(application, 90), aged(application, 0, timestamp=ago(400))]
    read_feeds()

    expire()

    assert stored() == kept
    assert LogSeries.objects.aggregate(n=Sum("logs"))["n"] == 3


def test_counts_outlive_their_logs_by_one_period(application):
    for days in (182, 179, 91, 1):
        aged(application, days)
    read_feeds()

    expire()

    assert Rollup.objects.filter(covering()).aggregate(n=Sum("logs"))["n"] == 3


def test_an_old_imported_log_keeps_its_counts(application):
    aged(application, 0, timestamp=ago(400))

    expire()

    assert Rollup.objects.filter(covering()).aggregate(n=Sum("logs"))["n"] == 1


def test_a_day_waits_for_its_readers_but_not_for_loki(application):
    log = aged(application, 100)
    FeedEntry.objects.create(
        feed="loki", received_from=log.received_at, received_to=log.received_at, log_ids=[log.pk]
    )
    expire()
    assert stored() == [log]
    assert "triage" in care_status().waiting_for

    read_feeds()
    expire()

    assert stored() == []
    assert not FeedEntry.objects.exists()


def test_receipts_last_a_week_however_short_retention_is(application, settings):
    settings.RETENTION_DAYS = 1
    for days in (8, 6):
        aged(application, days)
        ingest(application, [b"broken %d" % days], received_at=ago(days))
    ingest(application, [b"broken today"])
    read_feeds()

    expire()

    assert stored() == []
    assert (Receipt.objects.count(), QuarantinedRecord.objects.count()) == (1, 1)


def test_a_crash_while_holding_drops_nothing(application, monkeypatch):
    log = aged(application, 100)
    read_feeds()
    with monkeypatch.context() as patch:
        patch.setattr(expiry, "_hold", lambda day: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            expire()
    assert stored() == [log]

    expire()

    assert stored() == []


@pytest.mark.django_db(transaction=True)
def test_a_long_reader_postpones_the_drop_instead_of_blocking_everyone(application, services):
    log = aged(application, 100)
    read_feeds()
    with psycopg.connect(services.data.private_database_url("test_errata")) as reader:
        reader.execute("SELECT count(*) FROM fact_error_logs")
        expire()
        assert stored() == [log]

    expire()

    assert stored() == []
