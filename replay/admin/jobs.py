"""The list of jobs. A job's own page is in `replay.pages.jobs`."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from errors.base.web.menu import Section
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest
from errors.base.web.templatetags.errata import moment, number
from replay.models import Job, JobState, Target
from replay.overview import overview
from replay.templatetags.replaying import state_badge, with_note


@admin.register(Job)
class JobAdmin(ApplicationAdmin):
    url_prefix = "replay/jobs/"
    title, icon, section, menu_order = _("Jobs"), "replay", Section.REPLAY, 10
    empty_heading = _("No jobs yet")
    empty_text = _("Select logs or operations and press Replay. You see a preview before anything is sent.")
    views = actions_detail = ()
    change_list_template = "replay/jobs.html"
    list_display = ["job", "status", "progress", "delivered", "created"]
    list_classes = {
        "progress": "er-wide-only er-progress",
        "delivered": "er-number",
        "created": "er-wide-only",
    }

    def get_queryset(self, request: PageRequest) -> QuerySet[Job]:
        """Leaves out the previews that were discarded."""
        jobs = super().get_queryset(request).exclude(state=JobState.CANCELLED, started_at=None)
        return jobs.defer("selection", "patch")

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        return super().changelist_view(request, {"overview": overview(request.actor.application)})

    def get_changelist_instance(self, request: PageRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        targets = Target.objects.filter(application=request.actor.application).in_bulk()
        for job in changelist.result_list:
            job.target_labels = sorted({targets[each].label for each in job.target_ids if each in targets})
        return changelist

    @admin.display(description=_("Job"))
    def job(self, job: Any) -> str:
        address, name = reverse("replay-job", args=[job.pk]), _("Job %(id)s") % {"id": job.pk}
        link = format_html('<a class="er-link er-nowrap" href="{}">{}</a>', address, name)
        return with_note(link, ", ".join(job.target_labels))

    @admin.display(description=_("State"))
    def status(self, job: Job) -> str:
        return with_note(state_badge(job), job.pause_reason)

    @admin.display(description=_("Progress"))
    def progress(self, job: Job) -> str:
        return render_to_string("replay/meter.html", {"job": job}) if job.started_at else ""

    @admin.display(description=pgettext_lazy("operations", "Delivered"))
    def delivered(self, job: Job) -> str:
        return format_html(
            '{} <span class="er-subtle">/ {}</span>', number(job.counts["delivered"]), number(job.total)
        )

    @admin.display(description=_("Created"))
    def created(self, job: Job) -> str:
        return with_note(moment(job.created_at), _("Automatic replay") if job.automatic else job.created_by)
