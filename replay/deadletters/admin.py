from typing import Any

from django.contrib import admin
from django.db.models import Exists, OuterRef, QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext

from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest
from errors.base.web.templatetags.errata import moment
from errors.ingest.sources.pages import sources_parent
from replay.deadletters import sources
from replay.deadletters.connections import SECURITY_FIELDS
from replay.deadletters.forms import SourceForm
from replay.deadletters.models import DeadLetterSource
from replay.models import Kind, Target


@admin.register(DeadLetterSource)
class SourceAdmin(ApplicationAdmin):
    url_prefix, lookup_argument = "sources/kafka/", "int:source_id"
    title, icon, in_menu = _("Kafka dead letters"), "stream", False
    intro = _(
        "Each record on a dead-letter topic becomes a log that can be sent back to the topic it failed on."
    )
    add_label = _("New source")
    empty_heading = _("No dead-letter topics yet")
    empty_text = _("Add a service with its topics, such as voice-activity-dlq.")
    delete_question = _("Its topics will no longer be read. Its logs stay. Delete it?")
    change_list_template, change_form_template = "deadletters/sources.html", "deadletters/form.html"
    form = SourceForm
    fieldsets = [
        (
            None,
            {"fields": ["service_name", "bootstrap_servers", "topics", "origin_topic", "enabled", "redrive"]},
        ),
        (
            _("Consumer group, SASL and TLS"),
            {"fields": ["group_id", *SECURITY_FIELDS], "classes": ["collapse"]},
        ),
    ]
    list_display, list_display_links = ["service", "status", "last_record", "sending_back"], None
    list_classes = {"last_record": "er-wide-only", "sending_back": "er-wide-only"}

    def get_queryset(self, request: PageRequest) -> QuerySet[DeadLetterSource]:
        targets = Target.objects.filter(
            application=request.actor.application, kind=Kind.KAFKA, service_name=OuterRef("service_name")
        )
        sources: QuerySet = super().get_queryset(request).annotate(has_target=Exists(targets))
        return sources

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        return super().changelist_view(request, {"parent": sources_parent()})

    @admin.display(description=_("Service"))
    def service(self, source: DeadLetterSource) -> str:
        return format_html(
            '<a class="er-link er-wrap" href="{}">{}</a><div class="er-subtle er-mono er-wrap">{}</div>',
            self.row_url(source),
            source.service_name,
            ", ".join(source.topics),
        )

    @admin.display(description=_("State"))
    def status(self, source: DeadLetterSource) -> str:
        return render_to_string("deadletters/state.html", {"source": source})

    @admin.display(description=_("Last record"))
    def last_record(self, source: DeadLetterSource) -> str:
        return moment(source.last_record_at)

    @admin.display(description=_("Re-drive"))
    def sending_back(self, source: Any) -> object:
        if source.has_target:
            return pgettext("re-drive", "Automatic") if source.redrive else _("By hand")
        address = reverse(
            "admin:replay_target_add", query={"kind": Kind.KAFKA, "service_name": source.service_name}
        )
        return format_html('<a href="{}">{}</a>', address, _("Needs a target"))

    def save_model(self, request: PageRequest, obj: Any, form: Any, change: bool) -> None:
        obj.pk = sources.save_source(request.actor, obj.pk, form.cleaned_data).pk

    def delete_model(self, request: PageRequest, obj: Any) -> None:
        sources.delete_source(request.actor, obj.pk)
