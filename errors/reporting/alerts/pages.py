"""The alert pages: what fired, the channels, the rules and the outbox."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.access.roles import Permission
from errors.base.core.problems import NotFound
from errors.base.web.forms import posted, problems_on
from errors.base.web.pages import PageRequest, page, render_form, render_page, render_secret
from errors.base.web.paging import PAGE_SIZE, newest_first
from errors.reporting.alerts import channels, outbox, rules
from errors.reporting.alerts.forms import AlertSettingsForm, ChannelForm, ThresholdForm
from errors.reporting.alerts.models import Alert, AlertSettings, Channel, Delivery, Medium, Threshold
from errors.reporting.alerts.wording import details


@page(Permission.VIEW)
def alert_list(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    alerts = Alert.objects.filter(application=application)
    firing = alerts.filter(closed_at=None)
    rows = newest_first(request, alerts.exclude(closed_at=None))
    enabled = list(channels.channels_of(application).filter(enabled=True))
    return render_page(
        request,
        "alerts/alerts.html",
        title=_("Alerts"),
        firing=[(alert, details(alert)) for alert in firing.order_by("id")[:PAGE_SIZE]],
        firing_count=firing.count(),
        rows=rows,
        earlier=[(alert, details(alert)) for alert in rows],
        has_channels=bool(enabled),
        failing=[channel for channel in enabled if channel.failure],  # type: ignore[attr-defined]
    )


@page(Permission.MANAGE)
def channel_list(request: PageRequest) -> HttpResponse:
    rows = channels.channels_of(request.actor.application)
    return render_page(request, "alerts/channels.html", title=_("Alerts"), rows=rows, media=Medium.choices)


@page(Permission.MANAGE)
def channel_add(request: PageRequest) -> HttpResponse:
    chosen = request.GET.get("medium", Medium.TELEGRAM)
    if chosen not in Medium.values:
        raise NotFound(_("There is no such kind of channel."))
    medium = Medium(chosen)
    form = ChannelForm(posted(request), channels.new_channel(request.actor.application, medium))
    parent = (_("Channels"), reverse("alert-channels"))
    if form.is_valid():
        with problems_on(form):
            channel, secret = channels.add_channel(request.actor, form.cleaned_data | {"medium": medium})
            if secret:
                return render_secret(request, title=_("Signing secret"), secret=secret, parent=parent)
            messages.success(request, _("%(name)s is added. Send a test to be sure.") % {"name": channel})
            return redirect("alert-channels")
    no_server = medium == Medium.EMAIL and not settings.EMAIL_HOST
    intro = _("No mail can be sent until ERRATA_SMTP_URL is set.") if no_server else ""
    return render_form(request, form, title=medium.label, submit=_("Add channel"), parent=parent, intro=intro)


@page(Permission.MANAGE)
def channel_edit(request: PageRequest, channel_id: int) -> HttpResponse:
    channel = request.actor.get(Channel.objects.all(), pk=channel_id)
    title, form = channel.name, ChannelForm(posted(request), channel)
    if form.is_valid():
        with problems_on(form):
            channels.change_channel(request.actor, channel_id, form.cleaned_data)
            return redirect("alert-channels")
    parent = (_("Channels"), reverse("alert-channels"))
    return render_form(request, form, title=title, submit=_("Save"), parent=parent)


@page(Permission.MANAGE)
@require_POST
def channel_delete(request: PageRequest, channel_id: int) -> HttpResponse:
    channels.delete_channel(request.actor, channel_id)
    return redirect("alert-channels")


@page(Permission.MANAGE)
@require_POST
def channel_test(request: PageRequest, channel_id: int) -> HttpResponse:
    if failure := outbox.send_test(request.actor, channel_id).failure:
        messages.error(request, _("The test was not delivered: %(failure)s") % {"failure": failure})
    else:
        messages.success(request, _("The test was sent."))
    return redirect("alert-channels")


@page(Permission.MANAGE)
def rule_list(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    form = AlertSettingsForm(posted(request), instance=AlertSettings.of(application))
    if form.is_valid():
        rules.change_settings(request.actor, form.cleaned_data)
        messages.success(request, _("The rules are saved."))
        return redirect("alert-rules")
    thresholds = Threshold.objects.filter(application=application).select_related("metric")
    return render_page(request, "alerts/rules.html", title=_("Alerts"), form=form, thresholds=thresholds)


@page(Permission.MANAGE)
def threshold_add(request: PageRequest) -> HttpResponse:
    form = ThresholdForm(posted(request), request.actor.application)
    if form.is_valid():
        rules.add_threshold(request.actor, **form.cleaned_data)
        return redirect("alert-rules")
    parent = (_("Rules"), reverse("alert-rules"))
    return render_form(request, form, title=_("New threshold"), submit=_("Add"), parent=parent)


@page(Permission.MANAGE)
@require_POST
def threshold_delete(request: PageRequest, threshold_id: int) -> HttpResponse:
    rules.delete_threshold(request.actor, threshold_id)
    return redirect("alert-rules")


@page(Permission.MANAGE)
def delivery_list(request: PageRequest) -> HttpResponse:
    rows = Delivery.objects.filter(application=request.actor.application).select_related("channel")
    if "failed" in request.GET:
        rows = rows.exclude(failure="")
    return render_page(request, "alerts/deliveries.html", title=_("Alerts"), rows=newest_first(request, rows))


@page(Permission.MANAGE)
@require_POST
def delivery_retry(request: PageRequest, delivery_id: int) -> HttpResponse:
    outbox.send_again(request.actor, delivery_id)
    messages.success(request, _("The message will be sent in a few seconds."))
    return redirect("alert-deliveries")
