"""The four tabs under Alerts: the alerts themselves, channels, rules and the outbox."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Field, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action

from errors.base.core.problems import NotFound
from errors.base.web.forms import ListField, posted
from errors.base.web.menu import Section
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest, render_secret
from errors.base.web.templatetags.errata import badge, moment, number
from errors.logs.environments import EVERY
from errors.reporting.alerts import channels, outbox, rules
from errors.reporting.alerts.failures import NO_MAIL_SERVER, explain
from errors.reporting.alerts.forms import AlertSettingsForm, ChannelForm
from errors.reporting.alerts.models import (
    Alert,
    AlertSettings,
    Channel,
    Delivery,
    Medium,
    Threshold,
)
from errors.reporting.alerts.routing import Hearing
from errors.reporting.alerts.wording import with_unit
from errors.reporting.metrics.readings import units_of


@admin.register(Alert)
class AlertAdmin(ApplicationAdmin):
    """Lists the alerts that have ended, below those that are firing."""

    url_prefix = "alerts/"
    title, icon, section = _("Alerts"), "notifications", Section.INSIGHTS
    views = actions_detail = ()
    change_list_template = "alerts/alerts.html"

    def get_queryset(self, request: PageRequest) -> QuerySet:
        return super().get_queryset(request).exclude(closed_at=None)

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        firing = super().get_queryset(request).filter(closed_at=None)
        enabled = Channel.objects.filter(application=request.actor.application, enabled=True)
        listening = list(channels.with_failure(enabled))
        hearing = Hearing(request.actor.application.pk)
        context = {
            "firing": firing.order_by("id")[: self.list_per_page],
            "firing_count": firing.count(),
            "has_channels": any(each.kinds for each in listening),
            "unheard": [name for name in sorted(hearing.known) if not hearing.channels(listening, name)],
            "failing": [(each.name, each.failure) for each in listening if each.failure],
        }
        return super().changelist_view(request, context)


@admin.register(Channel)
class ChannelAdmin(ApplicationAdmin):
    url_prefix, lookup_argument = "alerts/channels/", "int:channel_id"
    title, icon, in_menu = _("Channels"), "campaign", False
    empty_heading = _("No channels yet")
    empty_text = _("Add one, and alerts start at once with sensible rules. Past alerts are not sent to it.")
    delete_question = _("Delete this channel and its messages?")
    form = ChannelForm
    list_display = ["channel", "team_badges", "environment_badges", "language"]
    list_display_links = None
    list_classes = dict.fromkeys(list_display[1:], "er-wide-only")
    actions_row = ["test", "delete"]
    change_list_template = "alerts/channels.html"

    @admin.display(description=_("Channel"))
    def channel(self, channel: Channel) -> str:
        return render_to_string("alerts/channel_cell.html", {"channel": channel})

    @admin.display(description=_("Teams"))
    def team_badges(self, channel: Channel) -> str:
        teams = format_html_join(" ", "{}", ([badge(team, "info")] for team in channel.teams))
        unnamed = _("Catch-all") if channel.kinds else _("No alerts")
        return teams or format_html('<span class="er-subtle">{}</span>', unnamed)

    @admin.display(description=_("Environments"))
    def environment_badges(self, channel: Channel) -> str:
        names = [_("All environments")] if EVERY in channel.environments else channel.environments
        badges = format_html_join(" ", "{}", ([badge(name)] for name in names))
        return badges or format_html('<span class="er-subtle">{}</span>', _("Production"))

    def get_queryset(self, request: PageRequest) -> QuerySet:
        return channels.with_failure(super().get_queryset(request))

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        return super().changelist_view(request, {"mediums": Medium.choices})

    def get_fields(self, request: PageRequest, obj: Channel | None = None) -> list[str]:
        own = channels.OWN_FIELDS[obj.medium if obj else _new_medium(request)]
        events = [name for name in own if name == "events"]
        address = [name for name in own if name not in events]
        return ["name", *address, "language", "teams", "environments", "kinds", *events, "enabled"]

    def formfield_for_dbfield(
        self, db_field: Field, request: PageRequest, **options: Any
    ) -> forms.Field | None:
        if db_field.name in ("environments", "recipients"):
            options["form_class"] = ListField
        return super().formfield_for_dbfield(db_field, request, **options)

    def get_changeform_initial_data(self, request: PageRequest) -> dict[str, Any]:
        channel = channels.new_channel(request.actor.application, _new_medium(request))
        return forms.model_to_dict(channel, channels.COMMON_FIELDS)

    def render_change_form(self, request: PageRequest, context: dict[str, Any], **options: Any) -> Any:
        response = super().render_change_form(request, context, **options)
        if options["add"]:
            response.context_data["title"] = _new_medium(request).label
        return response

    def get_fieldsets(self, request: PageRequest, obj: Channel | None = None) -> list[Any]:
        fields = self.get_fields(request, obj)
        cannot_mail = "recipients" in fields and not settings.EMAIL_HOST
        return [(None, {"fields": fields, "description": explain(NO_MAIL_SERVER) if cannot_mail else ""})]

    def save_model(self, request: PageRequest, obj: Any, form: forms.ModelForm, change: bool) -> None:
        if change:
            channels.change_channel(request.actor, obj.pk, form.cleaned_data)
        else:
            values = form.cleaned_data | {"medium": _new_medium(request)}
            channel, obj.new_secret = channels.add_channel(request.actor, values)
            obj.pk = channel.pk

    def response_add(self, request: PageRequest, obj: Any, post_url_continue: None = None) -> HttpResponse:
        address = reverse(self.url_name("changelist"))
        if obj.new_secret:
            parent = (str(self.title), address)
            return render_secret(request, title=_("Signing secret"), secret=obj.new_secret, parent=parent)
        messages.success(request, _("%(name)s is added. Send a test to be sure.") % {"name": obj})
        return redirect(address)

    def delete_model(self, request: PageRequest, obj: Any) -> None:
        channels.delete_channel(request.actor, obj.pk)

    @action(description=_("Send test"))
    def test(self, request: PageRequest, channel: Channel) -> None:
        if failure := outbox.send_test(request.actor, channel.pk).failure:
            messages.error(request, f"{_('The test was not delivered.')} {explain(failure)}")
        else:
            messages.success(request, _("The test was sent."))


def _new_medium(request: PageRequest) -> Medium:
    try:
        return Medium(request.GET.get("medium", Medium.TELEGRAM))
    except ValueError:
        raise NotFound(_("There is no such kind of channel.")) from None


@admin.register(Threshold)
class ThresholdAdmin(ApplicationAdmin):
    """Its list also has the form for the application's alert settings."""

    url_prefix, lookup_argument = "alerts/rules/", "int:threshold_id"
    title, icon, in_menu = _("Rules"), "speed", False
    add_label, delete_question = _("New threshold"), _("Delete this threshold?")
    empty_heading = _("No thresholds yet")
    empty_text = _("Every other alert works without set-up. Only you know what value of a metric is bad.")
    views = ("add",)
    fields = rules.THRESHOLD_FIELDS
    list_display = ["metric_link", "condition", "team"]
    list_select_related = ["metric"]
    list_classes = {"team": "er-wide-only"}
    actions_row = ["delete"]
    change_list_template = "alerts/rules.html"

    @admin.display(description=_("Metric"))
    def metric_link(self, threshold: Threshold) -> str:
        address = reverse("admin:insights_metric_report", args=[threshold.metric.slug])
        return format_html('<a href="{}">{}</a>', address, threshold.metric)

    @admin.display(description=_("Alerts when"))
    def condition(self, threshold: Threshold) -> str:
        text = _("%(direction)s %(value)s over %(minutes)s min") % {
            "direction": threshold.get_direction_display(),
            "value": with_unit(threshold.value, threshold.unit, threshold.metric.currency),
            "minutes": number(threshold.window_minutes),
        }
        badges = [badge(threshold.environment)] if threshold.environment else []
        if threshold.unit not in units_of(threshold.metric):
            badges.append(badge(_("The metric no longer has this unit"), "bad"))
        return format_html_join(" ", "{}", ([part] for part in (text, *badges)))

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        form = AlertSettingsForm(posted(request), instance=AlertSettings.of(request.actor.application))
        if form.is_valid():
            rules.change_settings(request.actor, form.cleaned_data)
            messages.success(request, _("The rules are saved."))
            return redirect(self.url_name("changelist"))
        return super().changelist_view(request, {"form": form})

    def formfield_for_dbfield(
        self, db_field: Field, request: PageRequest, **options: Any
    ) -> forms.Field | None:
        if db_field.name == "metric":
            options["to_field_name"] = "slug"
        return super().formfield_for_dbfield(db_field, request, **options)

    def save_model(self, request: PageRequest, obj: Any, form: forms.ModelForm, change: bool) -> None:
        obj.pk = rules.add_threshold(request.actor, **form.cleaned_data | {"metric": obj.metric.slug}).pk

    def delete_model(self, request: PageRequest, obj: Any) -> None:
        rules.delete_threshold(request.actor, obj.pk)


class UndeliveredFilter(admin.SimpleListFilter):
    title, parameter_name = _("State"), "failed"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, Any]]:
        return [("on", _("Only undelivered"))]

    def queryset(self, request: Any, queryset: QuerySet) -> QuerySet:
        return queryset if self.value() is None else queryset.exclude(failure="")


@admin.register(Delivery)
class DeliveryAdmin(ApplicationAdmin):
    url_prefix, lookup_argument = "alerts/messages/", "int:delivery_id"
    title, icon, in_menu = _("Outbox"), "outbox", False
    empty_heading = _("No messages here")
    empty_text = _("Each message to a channel is listed with what became of it.")
    views = actions_detail = ()
    list_display = ["message", "channel_link", "created"]
    list_select_related = ["channel"]
    list_classes = {"message": "er-most", "channel_link": "er-wide-only", "created": "er-wide-only"}
    list_filter = [UndeliveredFilter]
    actions_row = ["retry"]
    change_list_template = "alerts/deliveries.html"

    @admin.display(description=_("Message"))
    def message(self, delivery: Delivery) -> str:
        return render_to_string("alerts/message_cell.html", {"delivery": delivery})

    @admin.display(description=_("Channel"))
    def channel_link(self, delivery: Delivery) -> str:
        address = reverse("admin:alerts_channel_change", args=[delivery.channel_id])
        return format_html('<a href="{}">{}</a>', address, delivery.channel)

    @admin.display(description=_("Created"))
    def created(self, delivery: Delivery) -> str:
        return moment(delivery.created_at)

    def offers(self, request: PageRequest, action_name: str, row: Delivery) -> bool:
        return bool(row.failure)

    @action(description=_("Try now"))
    def retry(self, request: PageRequest, delivery: Delivery) -> None:
        outbox.send_again(request.actor, delivery.pk)
        messages.success(request, _("The message will be sent in a few seconds."))
