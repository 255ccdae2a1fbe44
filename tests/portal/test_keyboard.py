"""What every page does for someone at the keyboard."""

from django.utils import timezone
from playwright.sync_api import expect

from errors.base.vault.keyring import seal
from replay.models import Job, JobState


def test_the_first_tab_skips_the_sidebar_and_escape_closes_a_menu(browse):
    page = browse()
    page.goto("/admin/logs/")

    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("[name=q]")).to_be_focused()

    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Exactly these words")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_text("Exactly these words")).to_be_hidden()


def test_a_running_job_keeps_the_focus_on_pause_while_it_refreshes(browse, application):
    job = Job.objects.create(
        application=application, state=JobState.RUNNING, selection=seal(b"{}"), started_at=timezone.now()
    )
    job.counts["pending"] = 1
    job.save()
    page = browse()
    page.goto(f"/admin/replay/jobs/{job.pk}/")

    pause = page.locator("[value=pause]")
    pause.evaluate("button => { button.focus(); button.dataset.old = '' }")
    expect(page.locator("[data-old]")).to_have_count(0, timeout=30_000)

    expect(pause).to_be_focused()
