"""What may be written into a draft. The API, the pages and import all go through these."""

from collections.abc import Mapping
from typing import Any

from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from errors.base.access.models import LANGUAGE_TAG, ROUTE_PATTERN
from errors.registry.content import ReplayPolicy
from errors.registry.languages import language_tag

MAX_TITLE, MAX_MESSAGE, MAX_ITEMS, MAX_LANGUAGES = 200, 2000, 50, 50
COMPONENT = RegexValidator(r"^[A-Za-z][\w.-]*\Z", _("Use one word, such as ModalAlert."))
CLASS_NAME = RegexValidator(r"^[\w.$:\\]+\Z", _("Use a class name, such as asyncpg.exceptions.DataError."))
ONE_WORD = RegexValidator(r"^[^\s,;]+\Z", _("Give one endpoint at a time, without spaces."))
METRIC = RegexValidator(r"^[-\w]+\Z", _("Use a metric's short name, such as user-friction-index."))
DIGIT = RegexValidator(r"^[0-9]\Z", _("Use one digit."))


class Strict(serializers.Serializer):
    """A misspelt name is an error at any depth."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := sorted(data.keys() - self.fields.keys())):
            known = ", ".join(name for name, field in self.fields.items() if not field.read_only)
            message = _("Unknown name. Use: %(names)s.") % {"names": known}
            raise serializers.ValidationError({unknown[0][:60]: [message]})
        return super().to_internal_value(data)


class Prose(serializers.CharField):
    def __init__(self, max_length: int, **options: Any) -> None:
        super().__init__(max_length=max_length, required=False, allow_blank=True, **options)

    def to_internal_value(self, data: Any) -> str:
        # Browsers and spreadsheets change line ends, which must not count as an edit.
        return super().to_internal_value(data).replace("\r\n", "\n").replace("\r", "\n")


class Names(serializers.ListField):
    def __init__(self, *item_validators: RegexValidator, **options: Any) -> None:
        child = serializers.CharField(max_length=200, validators=list(item_validators))
        super().__init__(child=child, required=False, max_length=MAX_ITEMS, **options)

    def to_internal_value(self, data: Any) -> list[str]:
        if isinstance(data, list) and len(data) > MAX_ITEMS:
            self.fail("max_length", max_length=MAX_ITEMS)
        return list(dict.fromkeys(super().to_internal_value(data)))


class Keyed(serializers.DictField):
    def __init__(self, key: RegexValidator, child: serializers.Field, **options: Any) -> None:
        super().__init__(child=child, required=False, **options)
        self.key = serializers.CharField(max_length=20, validators=[key])

    def run_child_validation(self, data: Any) -> Any:
        if len(data) > MAX_LANGUAGES:
            raise serializers.ValidationError(_("There are more than %(n)s entries.") % {"n": MAX_LANGUAGES})
        checked = {self.key.run_validation(language_tag(name)): value for name, value in data.items()}
        return super().run_child_validation(checked)


class CodeTextSerializer(Strict):
    title = Prose(MAX_TITLE)
    message = Prose(MAX_MESSAGE)


class ErrorCodeSerializer(Strict):
    code = serializers.CharField(read_only=True)
    state = serializers.CharField(read_only=True, help_text="`published`, `changed` or `added`.")
    description = Prose(500, help_text="What it means, for the team.")
    ui_component = serializers.CharField(required=False, max_length=60, validators=[COMPONENT])
    allow_retry = serializers.BooleanField(required=False, help_text="The phone offers a retry button.")
    texts = Keyed(
        LANGUAGE_TAG, CodeTextSerializer(allow_null=True), help_text="By language. Null removes one."
    )
    http_status = serializers.IntegerField(required=False, allow_null=True, min_value=400, max_value=599)
    replay_policy = serializers.ChoiceField(ReplayPolicy.values, required=False)
    rolls_back = serializers.BooleanField(required=False, help_text="It proves that nothing was applied.")
    endpoints = Names(ROUTE_PATTERN, ONE_WORD, help_text="Routes; `*` matches anything. Empty means any.")
    exception_classes = Names(CLASS_NAME)
    metrics = Names(METRIC)
    layer = serializers.IntegerField(
        required=False, allow_null=True, min_value=0, max_value=9, help_text="Overrides the second digit."
    )
    owner = Prose(100)
    runbook = Prose(2000)
    deprecated = serializers.BooleanField(required=False)


class RegistryAreaSerializer(Strict):
    name = Prose(100)
    team = Prose(100)


class RegistrySettingsSerializer(Strict):
    ui_components = Names(COMPONENT, allow_empty=False)
    domains = Keyed(DIGIT, RegistryAreaSerializer(), help_text="By digit.")
    layers = Keyed(DIGIT, RegistryAreaSerializer(), help_text="By digit.")
