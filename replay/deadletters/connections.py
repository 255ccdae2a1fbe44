"""A Kafka connection as a page and the API take it. Its secrets are written, and never read back."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from errors.base.core.problems import Invalid
from replay.kafka.config import SASL_MECHANISMS, SECURITY_PROTOCOLS, KafkaConnection
from replay.transport.exceptions import InvalidSettingError

# Each secret, and the setting without which it has no use.
SECRETS = {
    "sasl_password": "sasl_username",
    "ssl_key_pem": "ssl_certificate_pem",
    "ssl_key_password": "ssl_certificate_pem",
}
_WHERE_SECRETS_GO = ("bootstrap_servers", "security_protocol", "sasl_mechanism", "ssl_ca_pem")
_KEPT = _("Leave it empty to keep the saved one.")
_PEM_LENGTH = 100_000


def visible_settings(connection: KafkaConnection) -> dict[str, str]:
    return {name: value for name, value in asdict(connection).items() if name not in SECRETS}


def changed_connection(old: KafkaConnection | None, changes: Mapping[str, Any]) -> KafkaConnection:
    """An empty secret keeps the saved one. Raises Invalid."""
    saved = asdict(old) if old else {"bootstrap_servers": ""}
    values = saved | {name: value for name, value in changes.items() if name not in SECRETS}
    moved = any(str(values.get(n)).split() != str(saved.get(n)).split() for n in _WHERE_SECRETS_GO)
    for secret, companion in SECRETS.items():
        values[secret] = changes.get(secret) or (saved.get(secret, "") if values.get(companion) else "")
        # Otherwise a broker of one's own would be a way to read a saved password.
        if moved and values[secret] and not changes.get(secret):
            raise Invalid(
                gettext("The brokers or their security changed, so enter %(name)s again.") % {"name": secret}
            )
    try:
        return KafkaConnection(**values)
    except InvalidSettingError as error:
        raise Invalid(f"{error.field}: {error.translated(gettext)}") from error


def _pem_field(label: Any, help_text: Any = "") -> forms.CharField:
    widget = forms.Textarea({"rows": 3, "class": "er-mono", "autocomplete": "off"})
    return forms.CharField(
        label=label, help_text=help_text, required=False, max_length=_PEM_LENGTH, widget=widget
    )


def _password_field(label: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(
        label=label, help_text=_KEPT, required=False, strip=False, max_length=2000, widget=widget
    )


class ConnectionForm(forms.Form):
    bootstrap_servers = forms.CharField(
        label=_("Brokers"), max_length=2000, help_text=_("As host:port, separated by commas.")
    )
    security_protocol = forms.ChoiceField(
        label=_("Security protocol"),
        required=False,
        choices=[("", _("TLS when there are credentials")), *((name, name) for name in SECURITY_PROTOCOLS)],
    )
    sasl_mechanism = forms.ChoiceField(label=_("SASL mechanism"), choices=[(n, n) for n in SASL_MECHANISMS])
    sasl_username = forms.CharField(label=_("SASL user name"), required=False, max_length=2000)
    sasl_password = _password_field(_("SASL password"))
    ssl_ca_pem = _pem_field(_("CA certificate, PEM"))
    ssl_certificate_pem = _pem_field(_("Client certificate, PEM"))
    ssl_key_pem = _pem_field(_("Client key, PEM"), _KEPT)
    ssl_key_password = _password_field(_("Client key's password"))


SECURITY_FIELDS = tuple(name for name in ConnectionForm.base_fields if name != "bootstrap_servers")


def _optional(length: int = 2000, **options: Any) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, max_length=length, **options)


class KafkaConnectionSerializer(serializers.Serializer):
    bootstrap_servers = serializers.CharField(max_length=2000, help_text="host:port, separated by commas.")
    security_protocol = serializers.ChoiceField(SECURITY_PROTOCOLS, required=False, allow_blank=True)
    sasl_mechanism = serializers.ChoiceField(SASL_MECHANISMS, required=False)
    sasl_username = _optional()
    sasl_password = _optional(write_only=True, trim_whitespace=False)
    ssl_ca_pem = _optional(_PEM_LENGTH)
    ssl_certificate_pem = _optional(_PEM_LENGTH)
    ssl_key_pem = _optional(_PEM_LENGTH, write_only=True)
    ssl_key_password = _optional(write_only=True, trim_whitespace=False)
