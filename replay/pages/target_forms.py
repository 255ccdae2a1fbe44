from typing import Any

import msgspec
from django import forms
from django.contrib.postgres.fields import ArrayField
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from errors.base.core.problems import Invalid
from errors.base.web.forms import LinesField
from replay.deadletters.connections import ConnectionForm
from replay.models import Target
from replay.targets.changes import COMMON, HTTP_ONLY, KAFKA_ONLY, PACE
from replay.transport.credentials import JWT_ALGORITHMS
from replay.transport.target import KNOWN_METHODS

_SECRET_TEXT = {"rows": 3, "class": "er-mono", "autocomplete": "off", "spellcheck": "false"}
_SENT = (
    "allowed_paths",
    "allowed_methods",
    "anonymous_paths",
    "replay_reads",
    "extra_headers",
    "serves_hosts",
)
_AUTOMATIC = ("automatic", "automatic_every_minutes", "automatic_max_age_hours", "waived_codes")
_AUTH = (
    "headers",
    "jwt_key",
    "jwt_algorithm",
    "jwt_claims",
    "client_certificate",
    "client_key",
    "forget_auth",
)


class TargetForm(forms.Form):
    """The model's fields, without a ModelForm's own saving and checking: `targets.changes` does both."""

    settings: tuple[str, ...]

    def __init__(self, data: Any, target: Target, initial: dict[str, Any] | None = None) -> None:
        names = ("service_name", *self.settings)
        super().__init__(data, initial={name: getattr(target, name) for name in names} | (initial or {}))
        lists = {field.name: LinesField for field in Target._meta.fields if isinstance(field, ArrayField)}
        # Short names, which people separate with commas.
        del lists["environments"]
        self.fields = forms.fields_for_model(Target, names, field_classes=lists) | self.fields
        for field in self.fields.values():
            field.show_hidden_initial = False
        self.fields["service_name"].disabled = target.pk is not None
        self.fields["service_name"].widget.attrs["list"] = "services"

    def layout(self) -> list[tuple[Any, tuple[str, ...]]]:
        raise NotImplementedError

    def sections(self) -> list[tuple[Any, list[forms.BoundField]]]:
        return [(heading, [self[name] for name in names]) for heading, names in self.layout()]

    def values(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ("service_name", *self.settings)}


class HttpTargetForm(TargetForm):
    settings = (*HTTP_ONLY, *COMMON)

    allowed_methods = forms.MultipleChoiceField(
        label=_("Allowed methods"),
        choices=[(name, name) for name in KNOWN_METHODS],
        widget=forms.CheckboxSelectMultiple({"class": "er-choices"}),
    )
    headers = forms.CharField(
        label=_("Fixed headers"),
        required=False,
        widget=forms.Textarea(_SECRET_TEXT),
        help_text=_("One to a line, as Name: value. Credentials are never shown; entering any replaces all."),
    )
    jwt_key = forms.CharField(
        label=_("JWT key"),
        required=False,
        widget=forms.Textarea(_SECRET_TEXT),
        help_text=_("A shared secret or a private key in PEM. Each request gets a token for its user."),
    )
    jwt_algorithm = forms.ChoiceField(
        label=_("JWT algorithm"), required=False, choices=[(name, name) for name in JWT_ALGORITHMS]
    )
    jwt_claims = forms.CharField(
        label=_("Extra JWT claims"),
        required=False,
        widget=forms.Textarea(_SECRET_TEXT),
        help_text=_("A JSON object."),
    )
    client_certificate = forms.CharField(
        label=_("Client certificate, PEM"), required=False, widget=forms.Textarea(_SECRET_TEXT)
    )
    client_key = forms.CharField(
        label=_("Client key, PEM"), required=False, widget=forms.Textarea(_SECRET_TEXT)
    )
    forget_auth = forms.BooleanField(label=_("Remove the saved credentials"), required=False)

    def __init__(self, data: Any, target: Target) -> None:
        super().__init__(data, target)
        self.fields["base_url"].required = True
        self.fields["ca_certificates"].widget.attrs |= _SECRET_TEXT
        self.auth_fields = _AUTH if target.pk else _AUTH[:-1]

    def layout(self) -> list[tuple[Any, tuple[str, ...]]]:
        return [
            ("", ("service_name", "base_url", "environments", "health_path", "idempotent", "needs_approval")),
            (_("What may be sent"), _SENT),
            (_("Answers and doubt"), ("applied_path", "idempotency_window_hours", "failure_rules")),
            (_("Pace"), PACE),
            (_("Credentials and TLS"), (*self.auth_fields, "ca_certificates")),
            (_("Automatic replay"), _AUTOMATIC),
        ]

    def values(self) -> dict[str, Any]:
        data = self.cleaned_data
        auth: dict[str, Any] = {}
        if lines := [line.partition(":") for line in data["headers"].splitlines() if line.strip()]:
            if not all(colon for _name, colon, _value in lines):
                raise Invalid(gettext("Write each header as Name: value."))
            auth["headers"] = {name.strip(): value.strip() for name, _colon, value in lines}
        if data["jwt_key"] or data["jwt_claims"]:
            algorithm = data["jwt_algorithm"] or JWT_ALGORITHMS[0]
            auth["jwt"] = {
                "key": data["jwt_key"],
                "algorithm": algorithm,
                "claims": _claims(data["jwt_claims"]),
            }
        if data["client_certificate"] or data["client_key"]:
            auth["tls"] = {"certificate": data["client_certificate"], "key": data["client_key"]}
        return super().values() | ({"auth": auth or None} if auth or data["forget_auth"] else {})


def _claims(text: str) -> Any:
    try:
        return msgspec.json.decode(text or "{}")
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(gettext("The JWT claims are not valid JSON.")) from error


class KafkaTargetForm(TargetForm, ConnectionForm):
    settings = (*KAFKA_ONLY, *COMMON)

    def __init__(self, data: Any, target: Target, connection: dict[str, str]) -> None:
        super().__init__(data, target, connection)
        if target.pk is None:
            self.fields["bootstrap_servers"].required = False
            self.fields["bootstrap_servers"].help_text = _(
                "Leave it empty to connect as the service's dead-letter source does."
            )

    def layout(self) -> list[tuple[Any, tuple[str, ...]]]:
        return [
            ("", ("service_name", "allowed_topics", "bootstrap_servers", "partitioner", "needs_approval")),
            (
                _("Security"),
                tuple(name for name in ConnectionForm.base_fields if name != "bootstrap_servers"),
            ),
            (_("Pace"), (*PACE, "automatic_every_minutes")),
        ]

    def values(self) -> dict[str, Any]:
        connection = {name: self.cleaned_data[name] for name in ConnectionForm.base_fields}
        return (
            super().values()
            | {"kind": "kafka"}
            | ({"connection": connection} if connection["bootstrap_servers"] else {})
        )
