from django import forms
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from errors.base.access.applications import SETTINGS
from errors.base.access.models import ApiKey, Application
from errors.base.access.roles import DESCRIPTIONS, PEOPLE_ROLES, Role
from errors.base.web.forms import LinesField


def _described(*roles: Role) -> list[tuple[str, object]]:
    return [(role.value, format_lazy("{} — {}", role.label, DESCRIPTIONS[role])) for role in roles]


class KeyForm(forms.ModelForm):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("What will use this key."))
    role = forms.ChoiceField(
        label=_("Role"),
        choices=_described(Role.INGEST, Role.MOBILE, Role.METRICS, *PEOPLE_ROLES),
        initial=Role.INGEST,
        widget=forms.RadioSelect,
    )

    class Meta:
        model = ApiKey
        fields = ["name", "role"]


class RolesForm(forms.Form):
    roles = forms.MultipleChoiceField(
        label=_("Roles"),
        choices=_described(*PEOPLE_ROLES),
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text=_("Someone with no role loses access to this application."),
    )


class PersonForm(forms.Form):
    username = forms.CharField(
        label=_("Username"),
        max_length=150,
        validators=[UnicodeUsernameValidator()],
        help_text=_("A new name makes an account with a generated password."),
    )
    email = forms.EmailField(
        label=_("Email for single sign-on"),
        required=False,
        help_text=_("A new account with this address signs in through your provider and has no password."),
    )
    roles = forms.MultipleChoiceField(
        label=_("Roles"), choices=_described(*PEOPLE_ROLES), widget=forms.CheckboxSelectMultiple
    )


class NewApplicationForm(forms.ModelForm):
    class Meta:
        model = Application
        fields = ["name", "slug"]


class ApplicationForm(forms.ModelForm):
    class Meta:
        model = Application
        fields = SETTINGS
        field_classes = dict.fromkeys(
            ["languages", "hosts", "never_replay_routes", "tenant_headers", "masked_keys", "masked_patterns"],
            LinesField,
        )
