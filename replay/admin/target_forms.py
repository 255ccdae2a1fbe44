from typing import Any

import msgspec
from django import forms
from django.contrib.postgres.forms import SimpleArrayField
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from errors.base.core.problems import Invalid
from replay.deadletters.connections import SECURITY_FIELDS, ConnectionForm, visible_settings
from replay.kafka.config import KafkaConnection
from replay.models import Kind
from replay.models.secrets import Secrets
from replay.models.targets import default_methods
from replay.targets.changes import PACE, SETTINGS_OF
from replay.transport.credentials import JWT_ALGORITHMS
from replay.transport.target import KNOWN_METHODS

Fieldset = tuple[Any, dict[str, Any]]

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
_AUTH = ("headers", "jwt_key", "jwt_algorithm", "jwt_claims", "client_certificate", "client_key")


def _folded(heading: Any, names: tuple[str, ...]) -> Fieldset:
    return heading, {"fields": [names], "classes": ["collapse"]}


class TargetForm(forms.ModelForm):
    """`targets.changes` checks and saves its `values`."""

    kind: Kind

    class Meta:
        # Short names, which people separate with commas.
        field_classes = {"environments": SimpleArrayField}
        widgets = {
            "service_name": forms.TextInput({"list": "services"}),
            "ca_certificates": forms.Textarea(_SECRET_TEXT),
        }

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for field in self.fields.values():
            field.show_hidden_initial = False
        self.fields["service_name"].disabled = self.instance.pk is not None

    def values(self) -> dict[str, Any]:
        names = ("service_name", *SETTINGS_OF[self.kind])
        return {"kind": self.kind.value} | {name: self.cleaned_data[name] for name in names}

    @staticmethod
    def fieldsets(*, is_new: bool) -> list[Fieldset]:
        raise NotImplementedError


class HttpTargetForm(TargetForm):
    kind = Kind.HTTP

    allowed_methods = forms.MultipleChoiceField(
        label=_("Allowed methods"),
        initial=default_methods,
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

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["base_url"].required = True

    @staticmethod
    def fieldsets(*, is_new: bool) -> list[Fieldset]:
        first = ("service_name", "base_url", "environments", "health_path", "idempotent", "needs_approval")
        credentials = _AUTH if is_new else (*_AUTH, "forget_auth")
        return [
            (None, {"fields": [first]}),
            _folded(_("What may be sent"), _SENT),
            _folded(_("Answers and doubt"), ("applied_path", "idempotency_window_hours", "failure_rules")),
            _folded(_("Pace"), PACE),
            _folded(_("Credentials and TLS"), (*credentials, "ca_certificates")),
            _folded(_("Automatic replay"), _AUTOMATIC),
        ]

    def values(self) -> dict[str, Any]:
        data = self.cleaned_data
        auth: dict[str, Any] = {}
        if lines := [line.partition(":") for line in data["headers"].splitlines() if line.strip()]:
            if not all(colon for _name, colon, _value in lines):
                raise Invalid("headers: " + gettext("Write each header as Name: value."))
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
        raise Invalid("jwt_claims: " + gettext("The JWT claims are not valid JSON.")) from error


class KafkaTargetForm(TargetForm, ConnectionForm):
    kind = Kind.KAFKA

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.instance.pk:
            saved = Secrets.unsealed(self.instance.secrets).connection
            self.initial.update(visible_settings(KafkaConnection(**saved)))
        else:
            self.fields["bootstrap_servers"].required = False
            self.fields["bootstrap_servers"].help_text = _(
                "Leave it empty to connect as the service's dead-letter source does."
            )

    @staticmethod
    def fieldsets(*, is_new: bool) -> list[Fieldset]:
        first = ("service_name", "allowed_topics", "bootstrap_servers", "partitioner", "needs_approval")
        return [
            (None, {"fields": [first]}),
            _folded(_("Security"), SECURITY_FIELDS),
            _folded(_("Pace"), (*PACE, "automatic_every_minutes")),
        ]

    def values(self) -> dict[str, Any]:
        connection = {name: self.cleaned_data[name] for name in ConnectionForm.base_fields}
        return super().values() | ({"connection": connection} if connection["bootstrap_servers"] else {})


class CeleryTargetForm(TargetForm):
    kind = Kind.CELERY

    broker_url = forms.CharField(
        label=_("Broker URL"),
        max_length=2000,
        widget=forms.TextInput({"class": "er-mono", "autocomplete": "off", "spellcheck": "false"}),
        help_text=_("The service's own Redis or RabbitMQ, as in its Celery settings."),
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        fields = self.fields
        fields["allowed_tasks"].required = True
        fields["idempotent"].label = _("Every allowed task has the exactly-once guard")
        fields["idempotent"].help_text = _(
            "Errata then asks the workers about tasks in doubt, and may replay automatically."
        )
        fields["automatic"].help_text = _("For codes whose policy is automatic.")
        fields["rate_per_second"].label = _("Tasks per second")
        fields["concurrency"].label = _("Tasks queued or running at once")
        if self.instance.pk:
            fields["broker_url"].required = False
            fields["broker_url"].widget.attrs["placeholder"] = self.instance.broker_address
            fields["broker_url"].help_text = _("Leave it empty to keep the saved one and its password.")

    @staticmethod
    def fieldsets(*, is_new: bool) -> list[Fieldset]:
        first = (
            "service_name",
            "broker_url",
            "allowed_tasks",
            "environments",
            "idempotent",
            "needs_approval",
        )
        return [
            (None, {"fields": [first]}),
            _folded(_("Answers and doubt"), ("result_timeout_seconds", "idempotency_window_hours")),
            _folded(_("Pace"), PACE),
            _folded(_("Security"), ("ca_certificates",)),
            _folded(_("Automatic replay"), _AUTOMATIC),
        ]

    def values(self) -> dict[str, Any]:
        url = self.cleaned_data["broker_url"]
        return super().values() | ({"broker_url": url} if url else {})


FORMS: dict[str, type[TargetForm]] = {
    form.kind: form for form in (HttpTargetForm, KafkaTargetForm, CeleryTargetForm)
}
