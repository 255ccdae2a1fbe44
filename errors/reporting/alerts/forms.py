from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import Application
from errors.base.web.forms import LinesField
from errors.registry.live import live_content
from errors.reporting.alerts.channels import OWN_FIELDS, SECRETS
from errors.reporting.alerts.kinds import AlertKind
from errors.reporting.alerts.models import AlertSettings, Channel, Threshold
from errors.reporting.alerts.rules import SETTINGS, THRESHOLD_FIELDS
from errors.reporting.metrics.models import Metric


def _secret(label: Any, help_text: Any = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, max_length=2000, widget=widget)


class ChannelForm(forms.ModelForm):
    token = _secret(_("Bot token"), _("From @BotFather. Add the bot to the chat first."))
    url = _secret(_("Webhook URL"), _("It is stored encrypted and never shown again."))
    signing_secret = _secret(_("Signing secret"), _("Leave it empty to have one made and shown once."))
    kinds = forms.MultipleChoiceField(
        label=_("What to send"),
        choices=AlertKind.choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    class Meta:
        model = Channel
        fields = [
            *("name", "token", "chat_id", "api_url", "url", "signing_secret", "recipients"),
            *("language", "teams", "kinds", "enabled"),
        ]
        field_classes = {"teams": LinesField, "recipients": LinesField}

    def __init__(self, data: Any, channel: Channel) -> None:
        super().__init__(data, instance=channel)
        content = live_content(channel.application_id)
        areas = (*content.domains.values(), *content.layers.values())
        if teams := {*(code.owner for code in content.codes.values()), *(area.team for area in areas)} - {""}:
            known = _("The registry has: %(teams)s.") % {"teams": ", ".join(sorted(teams))}
            self.fields["teams"].help_text = f"{self.fields['teams'].help_text} {known}"
        own = OWN_FIELDS[channel.medium]
        for name in {name for names in OWN_FIELDS.values() for name in names} - set(own):
            del self.fields[name]
        for name in own:
            field = self.fields[name]
            field.required = name not in ("api_url", "signing_secret")
            if channel.pk and name in SECRETS:
                field.required, field.help_text = False, _("Leave it empty to keep the stored one.")


class AlertSettingsForm(forms.ModelForm):
    class Meta:
        model = AlertSettings
        fields = SETTINGS


class ThresholdForm(forms.ModelForm):
    metric = forms.ChoiceField(label=_("Metric"))
    field_order = THRESHOLD_FIELDS

    class Meta:
        model = Threshold
        fields = THRESHOLD_FIELDS[1:]

    def __init__(self, data: Any, application: Application) -> None:
        super().__init__(data)
        metrics = Metric.objects.filter(application=application)
        self.fields["metric"].choices = [(each.slug, str(each)) for each in metrics]  # type: ignore[attr-defined]
