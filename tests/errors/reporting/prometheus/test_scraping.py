import os
import subprocess
import sys
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from errors.base.scheduling.models import Heartbeat
from errors.logs.models import ErrorLog, Rollup
from errors.reporting.metrics.attempts import expire_attempts
from errors.reporting.prometheus import process_files
from errors.reporting.prometheus.models import MetricSample
from errors.reporting.prometheus.tasks import SAMPLE_LASTS, sample_metrics
from tests.errors.reporting.metrics.scenario import attempt, fail
from tests.errors.reporting.prometheus.series import events, samples, values
from tests.support.logs import add_log


def test_the_error_counter_has_the_contracts_labels(application, api):
    fail(application, "ERR-702", "/fridge/add-by-text", 3)
    fail(application, "ERR-813", "/items/42")
    add_log(application, error_code='say "hi"\\\n!', endpoint="")
    add_log(application, error_code="", endpoint="/api/v1/голос")

    labels = ("application", "domain", "layer", "error_code", "endpoint")
    found = values(api("metrics").get("/metrics"), "error_events_total", *labels)

    assert {key: value for key, value in found.items() if value} == {
        ("default", "7", "2", "ERR-702", "/fridge/add-by-text"): 3,
        ("default", "8", "1", "ERR-813", "/items/{id}"): 1,
        ("default", "none", "none", 'say "hi"\\\n!', "none"): 1,
        ("default", "none", "none", "none", "/голос"): 1,
    }
    assert found["default", "9", "2", "ERR-924", "/fridge/shadow-cook"] == 0


@pytest.mark.parametrize(
    ("role", "status"), [("metrics", 200), ("admin", 200), ("viewer", 403), ("ingest", 403)]
)
def test_only_metrics_and_admin_keys_may_scrape(api, client, role, status):
    assert api(role).get("/metrics/").status_code == status
    assert client.get("/metrics").status_code == 401


def test_a_key_sees_only_its_own_application(application, other_application, api):
    fail(application, "ERR-702", "/fridge/add-by-text")
    attempt(application, "/voice-note", 5, at=timezone.now())
    sample_metrics()

    found = samples(api("metrics", other_application).get("/metrics"))

    assert {sample.labels.get("application") for sample in found} == {"other", None}
    assert sum(sample.value for sample in found if "application" in sample.labels) == 0


def test_retention_lowers_no_counter(application, api, settings):
    settings.RETENTION_DAYS = 1
    fail(application, "ERR-702", "/fridge/add-by-text", 3)
    attempt(application, "/voice-note", 5)

    ErrorLog.objects.all().delete()
    Rollup.objects.all().delete()
    expire_attempts(timezone.now())

    assert events(api())["ERR-702", "/fridge/add-by-text"] == 3
    assert values(api().get("/metrics"), "errata_attempts_total", "endpoint")[("/voice-note",)] == 5


def test_a_scrape_reads_no_logs_and_writes_nothing_new(application, api):
    fail(application, "ERR-702", "/fridge/add-by-text", 3)
    scraper = api("metrics")
    scraper.get("/metrics")

    with CaptureQueriesContext(connection) as queries:
        scraper.get("/metrics")

    assert len(queries) < 30
    assert [
        each["sql"] for each in queries if "fact_error_logs" in each["sql"] or "INSERT" in each["sql"]
    ] == []


def test_business_metrics_are_exported_only_while_known_and_fresh(application, api):
    def exported():
        return values(api().get("/metrics"), "errata_business_metric", "metric", "unit")

    now = timezone.now()
    attempt(application, "/voice-note", 50, at=now)
    fail(application, "ERR-801", "/voice-note", at=now)
    sample_metrics()

    assert exported()["vtt-dropout-rate", "percent"] == 2
    assert ("double-consume-rate", "percent") not in exported()
    MetricSample.objects.update(taken_at=now - SAMPLE_LASTS)
    assert exported() == {}


def test_a_stalled_scheduler_shows_as_an_old_heartbeat(api):
    def heartbeat():
        return values(api().get("/metrics"), "errata_scheduler_heartbeat_timestamp_seconds")[()]

    assert heartbeat() == 0
    seen = Heartbeat.objects.create(role=Heartbeat.SCHEDULER, seen_at=timezone.now() - timedelta(hours=1))
    assert heartbeat() == seen.seen_at.timestamp()


def test_the_folder_of_a_killed_replica_is_removed_and_a_live_ones_is_kept(tmp_path):
    program = (
        f"import {process_files.__name__} as files\nwith files.shared_counters(): print(flush=True); input()"
    )

    def replica():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([sys.executable, "-c", program], env={"TMPDIR": str(tmp_path)}, **pipes)
        process.stdout.readline()
        [folder] = [folder for folder in tmp_path.iterdir() if folder.stat().st_mtime]
        os.utime(folder, (0, 0))
        return process, folder

    (live, live_folder), (killed, _) = replica(), replica()
    killed.kill()
    killed.communicate()
    newest, newest_folder = replica()

    assert set(tmp_path.iterdir()) == {live_folder, newest_folder}
    assert newest_folder.stat().st_mode & 0o777 == 0o700
    for process in (live, newest):
        process.communicate(b"\n")
    assert list(tmp_path.iterdir()) == []
