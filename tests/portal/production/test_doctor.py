import base64
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from errors.base.scheduling.models import Heartbeat, Schedule
from errors.logs.partitions import create_partitions
from errors.logs.tasks import create_partitions_ahead
from portal.production.doctor import examine

LONG = timedelta(minutes=10)
TLS = {"ERRATA_PUBLIC_URL": "https://errata.example.com", "DJANGO_ALLOW_ASYNC_UNSAFE": ""}


def problems():
    return {finding.subject for finding in examine() if finding.fix}


@pytest.fixture
def healthy(db):
    create_partitions_ahead()
    Heartbeat.objects.create(role=Heartbeat.SCHEDULER, seen_at=timezone.now())


def test_a_healthy_instance_has_no_problem(healthy):
    assert problems() == set()


def test_each_fault_shows_on_its_own_line(healthy, settings):
    now = timezone.now()
    faults = {
        "durability": lambda: connection.cursor().execute("SET LOCAL synchronous_commit = off"),
        "keys": lambda: setattr(settings, "ENCRYPTION_KEYS", [base64.b64encode(b"k" * 32).decode()]),
        "partitions": lambda: create_partitions([now.date() - timedelta(days=200)]),
        "workers": lambda: Schedule.objects.create(name="waiting", due_at=now - LONG),
        "scheduler": lambda: Heartbeat.objects.update(seen_at=now - LONG),
        "leases": lambda: setattr(settings, "CELERY_TASK_SOFT_TIME_LIMIT", 60),
        "settings": lambda: setattr(settings, "PUBLIC_URL", "http://errata.example.com"),
        "PostgreSQL": lambda: connection.cursor().execute("SET LOCAL transaction_read_only = on"),
    }
    expected = set()
    for subject, cause in faults.items():
        cause()
        expected.add(subject)
        assert problems() == expected


def test_it_reports_with_no_secrets_no_postgres_and_no_redis(errata, tmp_path):
    result = errata("doctor", "--data-dir", tmp_path / "never used", DATABASE_URL="")

    lines = [line.split()[:2] for line in result.stdout.splitlines()]
    assert lines == [
        ["PROBLEM", "settings"],
        ["ok", "leases"],
        ["PROBLEM", "Redis"],
        ["PROBLEM", "PostgreSQL"],
    ]
    assert (result.returncode, result.stderr) == (1, "")


@pytest.mark.parametrize(
    ("options", "cause"),
    [("ENCODING 'UTF8' LOCALE 'C'", "locale"), ("ENCODING 'LATIN1' LOCALE 'C'", "encoding is LATIN1")],
)
def test_migrate_refuses_a_database_that_would_give_wrong_results(errata, new_database, options, cause):
    result = errata("migrate", DATABASE_URL=new_database(f"TEMPLATE template0 {options}"))

    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert cause in line
    assert "CREATE DATABASE" in line


def test_the_deployment_checks_are_clean_behind_tls(errata):
    result = errata("check", "--deploy", "--fail-level", "WARNING", **TLS)
    assert result.returncode == 0, result.stderr
