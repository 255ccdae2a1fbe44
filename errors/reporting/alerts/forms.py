from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from errors.base.access.actors import Actor
from errors.registry.live import live_content
from errors.reporting.alerts.channels import SECRETS
from errors.reporting.alerts.kinds import AlertKind, EventType
from errors.reporting.alerts.models import AlertSettings
from errors.reporting.alerts.rules import SETTINGS


def _secret(label: Any, help_text: Any = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, max_length=2000, widget=widget, required=False)


class ChannelForm(forms.ModelForm):
    """ChannelAdmin chooses its fields, by the channel's medium."""

    actor: Actor

    token = _secret(_("Bot token"), _("From @BotFather. Add the bot to the chat first."))
    url = _secret(_("Webhook URL"), _("It is stored encrypted and never shown again."))
    signing_secret = _secret(_("Signing secret"), _("Leave it empty to have one made and shown once."))
    kinds = forms.MultipleChoiceField(
        label=_("What to send"),
        choices=AlertKind.choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    events = forms.MultipleChoiceField(
        label=_("Events to send"),
        help_text=_("Each is a request of its own, for a service to act on."),
        choices=EventType.choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Django keeps a declared field even if the admin did not ask for it.
        self.fields = {name: self.fields[name] for name in self._meta.fields or ()}
        for name, field in self.fields.items():
            if name in SECRETS and self.instance.pk:
                field.required, field.help_text = False, _("Leave it empty to keep the stored one.")
            elif name in ("token", "url", "chat_id", "recipients"):
                field.required = True
        content = live_content(self.actor.application.pk)
        areas = (*content.domains.values(), *content.layers.values())
        if teams := {*(code.owner for code in content.codes.values()), *(area.team for area in areas)} - {""}:
            known = _("The registry has: %(teams)s.") % {"teams": ", ".join(sorted(teams))}
            self.fields["teams"].help_text = f"{self.fields['teams'].help_text} {known}"


class AlertSettingsForm(forms.ModelForm):
    class Meta:
        model = AlertSettings
        fields = SETTINGS
