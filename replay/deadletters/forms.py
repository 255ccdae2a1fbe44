from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from errors.base.web.forms import LinesField
from replay.deadletters.connections import ConnectionForm, visible_settings
from replay.deadletters.sources import MAX_TOPICS


class TopicsField(LinesField):
    def to_python(self, value: Any) -> Any:
        return super().to_python(value.replace(",", "\n") if isinstance(value, str) else value)


class SourceForm(forms.ModelForm, ConnectionForm):
    service_name = forms.CharField(
        label=_("Service"), max_length=200, help_text=_("The name that its dead letters get in the logs.")
    )
    topics = TopicsField(
        forms.CharField(max_length=249),
        label=_("Dead-letter topics"),
        max_length=MAX_TOPICS,
        help_text=_("One to a line."),
    )
    origin_topic = forms.CharField(
        label=_("Origin topic"),
        required=False,
        max_length=249,
        help_text=_("For records whose headers name none. A record with no origin cannot be sent back."),
    )
    enabled = forms.BooleanField(label=_("Read these topics"), required=False, initial=True)
    redrive = forms.BooleanField(
        label=_("Re-drive automatically"),
        required=False,
        help_text=_("Needs a Kafka target for this service. Records that keep coming back are parked."),
    )
    group_id = forms.CharField(
        label=_("Consumer group"),
        required=False,
        max_length=249,
        help_text=_(
            "Leave it empty to get one that nothing else uses. A new group starts from the oldest record."
        ),
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.instance.pk:
            self.initial.update(visible_settings(self.instance.connection))
