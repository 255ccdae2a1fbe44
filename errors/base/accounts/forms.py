from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import ApiKey
from errors.base.access.roles import DESCRIPTIONS, PEOPLE_ROLES, Role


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


class RolesForm(forms.ModelForm):
    roles = forms.MultipleChoiceField(
        label=_("Roles"), choices=_described(*PEOPLE_ROLES), widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.initial["roles"] = getattr(self.instance, "roles", [])
        self.fields["roles"].required = not self.instance.is_superuser


class NewPersonForm(RolesForm):
    username = forms.CharField(
        label=_("Username"),
        max_length=150,
        validators=[UnicodeUsernameValidator()],
        help_text=_("A new name makes an account with a generated password."),
    )
    has_account = forms.BooleanField(
        label=_("This person already has an account"),
        required=False,
        help_text=_("From another application, or from before. They go on signing in as they do now."),
    )
    email = forms.EmailField(
        label=_("Email for single sign-on"),
        required=False,
        max_length=254,
        help_text=_("A new account with this address signs in through your provider and has no password."),
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if not settings.OIDC_ISSUER:
            del self.fields["email"]

    def validate_unique(self) -> None:
        """`add_person` decides what a taken name means."""
