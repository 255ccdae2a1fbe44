import html
import os
import re
import subprocess
from datetime import timedelta

import pytest
from django.utils import timezone

from errors.base.scheduling.models import Heartbeat, Schedule
from errors.base.vault.keyring import seal
from errors.console.groups import actions
from errors.console.groups.tasks import follow_groups
from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog
from replay.models import ConsistencyCheck, Job, JobState, Pause
from tests.support.logs import add_log, add_logs, record
from tests.support.phones import add_phone_log

HOUR = timedelta(hours=1)


@pytest.fixture
def busy(application, other_application, actor):
    now = timezone.now()
    add_log(other_application)
    fixed = add_log(application, error_code="ERR-924", message="private words", timestamp=now - 30 * HOUR)
    add_log(application, error_code="ERR-924", message="private words", timestamp=now - 90 * HOUR)
    follow_groups()
    actions.resolve(actor, [fixed.group_id], at=now - HOUR)
    codes = ["ERR-924", "ERR-924", "ERR-701", "E_ODD"]
    add_logs(
        application, [record(error_code=code, message="private words", user_id="usr_77") for code in codes]
    )
    follow_groups()
    ingest(application, [b"{broken"])
    add_phone_log(application, is_internet_reachable=False)
    for state, pause in ((JobState.RUNNING, ""), (JobState.PAUSED, Pause.FAILING), (JobState.FINISHED, "")):
        Job.objects.create(
            application=application, state=state, pause=pause, selection=seal(b"{}"), started_at=now
        )


def test_the_figures_are_this_applications_own(busy, api):
    figures = api("viewer").get("/api/v1/dashboard").json()

    traffic = figures["traffic"]
    assert (traffic["logs"], traffic["logs_before"], traffic["late_logs"]) == (4, 1, 2)
    assert [(each["domain"], sum(each["values"])) for each in traffic["domains"]] == [
        (7, 1),
        (9, 2),
        (None, 1),
    ]
    assert [group["status"] for group in figures["fresh_groups"]] == ["regressed", "open", "open"]
    busiest = figures["busiest_groups"][0]
    assert (busiest["group"]["error_code"], busiest["logs"]) == ("ERR-924", 2)
    assert (figures["quarantined"], figures["unregistered_codes"]) == (1, ["E_ODD"])
    assert figures["mobile_logs"] == {"network": 1, "device": 0, "backend": 0, "app": 0}
    assert [job["pause"] for job in figures["replay"]["paused_jobs"]] == ["failing"]
    assert len(figures["replay"]["running_jobs"]) == 1
    assert api().get("/api/v1/dashboard?period=7d").json()["traffic"]["logs"] == 6


def test_a_viewer_sees_no_message_or_user(busy, api, signed_in):
    assert "private words" in signed_in("engineer").get("/admin/").text

    for text in (signed_in("viewer").get("/admin/").text, api("viewer").get("/api/v1/dashboard").text):
        assert "ERR-924" in text
        assert "private words" not in text
        assert "usr_77" not in text


@pytest.mark.parametrize(("role", "at_least"), [("viewer", 6), ("engineer", 25)])
def test_every_link_opens_for_whoever_is_shown_it(busy, signed_in, role, at_least):
    client = signed_in(role)
    page = client.get("/admin/").text.partition("<main ")[2].partition("</main>")[0]
    links = {html.unescape(link) for link in re.findall(r'href="([^"]*)"', page)}
    addresses = {f"/admin/{link}" if link.startswith("?period") else link for link in links}

    assert len(addresses) >= at_least
    assert [
        each for each in addresses if not each.startswith("/") or client.get(each).status_code != 200
    ] == []


def test_stalled_work_and_inconsistent_replay_records_are_announced(application, signed_in):
    def alarms():
        return re.findall(
            r'class="er-alarm".*?<h2>(.*?)</h2>', signed_in("viewer").get("/admin/").text, re.DOTALL
        )

    now = timezone.now()
    assert alarms() == ["The scheduler is not running"]
    Heartbeat.objects.create(role=Heartbeat.SCHEDULER, seen_at=now)
    assert alarms() == []
    Schedule.objects.create(name="anything", due_at=now - HOUR)
    ConsistencyCheck.objects.create(
        application=application, checked_at=now, findings=[{"check": "overdue", "total": 1, "examples": [7]}]
    )
    assert alarms() == ["The workers are not taking work", "Replay records are inconsistent"]


def test_the_command_on_an_empty_dashboard_sends_a_log_and_the_page_notices(browse):
    page = browse("admin")
    page.goto("/admin/")
    page.get_by_role("button", name="Get a command to paste").click()
    command = page.locator("#secret").inner_text()
    page.get_by_role("link", name="Done").click()
    page.locator("#first-log").wait_for()
    page.route("**/admin/?period=*", lambda route: route.abort(), times=1)
    page.get_by_text("Errata is not answering").wait_for()

    subprocess.run(["/bin/sh", "-c", command], env={"PATH": os.environ["PATH"]}, check=True)

    page.get_by_role("link", name="1 error", exact=True).wait_for()
    assert ErrorLog.objects.count() == 1
    assert page.locator("#stale").is_hidden()


def test_the_catch_all_code_is_charted_under_no_domain(application, api):
    for code in ("ERR-999", "ERR-924"):
        add_log(application, error_code=code)

    domains = api().get("/api/v1/dashboard").json()["traffic"]["domains"]

    assert [(each["name"], each["logs"]) for each in domains] == [("State engine", 1), ("No domain", 1)]
