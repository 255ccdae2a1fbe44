from datetime import timedelta

from django import forms
from django.utils.translation import gettext_lazy as _

from errors.console.groups.actions import MAX_GROUPS, MAX_RELEASE_LENGTH

MUTES = {
    1: _("For an hour"),
    8: _("For 8 hours"),
    24: _("For a day"),
    168: _("For a week"),
    720: _("For 30 days"),
}
ACTIONS = ("resolve", "reopen", "mute", "unmute", "unassign", "merge", "link", "resolve_in", "resolve_next")


class GroupIdsField(forms.Field):
    widget = forms.MultipleHiddenInput
    default_error_messages = {"required": _("Tick at least one group first.")}

    def to_python(self, value: list[str] | None) -> list[int]:
        one = forms.IntegerField(min_value=0, max_value=2**53)
        return [one.clean(each) for each in (value or [])[: MAX_GROUPS + 1]]


class ChangeForm(forms.Form):
    """One of the buttons or menus of `triage/actions.html`."""

    ids = GroupIdsField()
    action = forms.ChoiceField(choices=[(name, name) for name in ACTIONS], required=False)
    mute_for = forms.TypedChoiceField(
        choices=list(MUTES.items()), coerce=lambda hours: timedelta(hours=int(hours)), required=False
    )
    until = forms.DateTimeField(required=False)
    assignee = forms.CharField(required=False)
    release = forms.CharField(required=False, max_length=MAX_RELEASE_LENGTH)
    tracker_url = forms.CharField(required=False)
