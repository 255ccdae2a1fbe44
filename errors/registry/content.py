"""What a draft or a release holds. Values are shared between threads, so nothing changes them in place."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from django.db import models
from django.utils.translation import gettext_lazy as _

MAX_CODES = 2000
# The subject of changes to components, domains and layers. No code can be spelled so.
SETTINGS = "(settings)"
STANDARD_COMPONENTS = (
    "ModalAlert",
    "ModalWarning",
    "ModalConfirmation",
    "ToastNotification",
    "Banner",
    "LoginRedirect",
)
TEXT_PARTS = ("title", "message")
BLANK_TEXT = dict.fromkeys(TEXT_PARTS, "")


class ReplayPolicy(models.TextChoices):
    NEVER = "never", _("Never")
    MANUAL = "manual", _("Manual")
    AUTOMATIC = "automatic", _("Automatic")


class PublishedCode(msgspec.Struct, frozen=True, kw_only=True):
    description: str = ""
    ui_component: str = STANDARD_COMPONENTS[0]
    allow_retry: bool = False
    # {"ru": {"title": ..., "message": ...}}
    texts: dict[str, dict[str, str]] = {}
    http_status: int | None = None
    # never, manual or automatic
    replay_policy: str = "manual"
    rolls_back: bool = False
    endpoints: list[str] = []
    exception_classes: list[str] = []
    # Slugs of business metrics.
    metrics: list[str] = []
    # Overrides the second digit.
    layer: int | None = None
    owner: str = ""
    runbook: str = ""
    # Phones still get it, but no exception maps to it.
    deprecated: bool = False

    def patched(self, changes: Mapping[str, Any]) -> "PublishedCode":
        """`texts` merge by language and part. A language set to None is removed."""
        texts = dict(self.texts)
        for language, text in changes.get("texts", {}).items():
            texts[language] = BLANK_TEXT if text is None else BLANK_TEXT | texts.get(language, {}) | text
        kept = {language: text for language, text in sorted(texts.items()) if any(text.values())}
        return msgspec.structs.replace(self, **{**changes, "texts": kept})

    def is_written_in(self, language: str, default_language: str) -> bool:
        """A title may be left out only where the default language has none either."""
        text = self.texts.get(language, BLANK_TEXT)
        needs_title = self.texts.get(default_language, BLANK_TEXT)["title"]
        return bool(text["message"] and (text["title"] or not needs_title))

    def text_in(self, language: str, languages: Sequence[str]) -> dict[str, str]:
        """Title and message come from one language: this one, its base, the default, or any."""
        for candidate in (language, language.partition("-")[0], *languages, *sorted(self.texts)):
            if self.is_written_in(candidate, languages[0]):
                return self.texts[candidate]
        return BLANK_TEXT


class Area(msgspec.Struct, frozen=True, kw_only=True):
    """A domain or a layer. Without a name it has the standard one."""

    name: str = ""
    team: str = ""


class Content(msgspec.Struct, frozen=True, kw_only=True):
    ui_components: list[str] = msgspec.field(default_factory=lambda: list(STANDARD_COMPONENTS))
    # By digit.
    domains: dict[str, Area] = {}
    layers: dict[str, Area] = {}
    codes: dict[str, PublishedCode] = {}

    @classmethod
    def load(cls, stored: Any) -> "Content":
        content = msgspec.convert(stored, cls)
        # jsonb keeps no order.
        return content.with_codes(content.codes)

    def dump(self) -> Any:
        return msgspec.to_builtins(self)

    def with_codes(self, codes: Mapping[str, PublishedCode]) -> "Content":
        return msgspec.structs.replace(self, codes={code: codes[code] for code in sorted(codes)})

    def without_codes(self) -> "Content":
        return self.with_codes({})

    def patched(self, changes: Mapping[str, Any]) -> "Content":
        """Changes the settings. Domains and layers merge by digit and field."""
        merged = dict(changes)
        for axis in ("domains", "layers"):
            areas: dict[str, Area] = dict(getattr(self, axis))
            for digit, values in changes.get(axis, {}).items():
                areas[digit] = msgspec.structs.replace(areas.get(digit, Area()), **values)
            merged[axis] = {digit: area for digit, area in areas.items() if area != Area()}
        return msgspec.structs.replace(self, **merged)

    def parts(self) -> dict[str, "Part"]:
        """By subject: each code, and the settings."""
        return {**self.codes, SETTINGS: self.without_codes()}

    @staticmethod
    def of_parts(parts: Mapping[str, Any]) -> "Content":
        """A code that is None is left out."""
        settings: Content = parts[SETTINGS]
        return settings.with_codes(
            {code: entry for code, entry in parts.items() if entry and code != SETTINGS}
        )

    def languages(self) -> list[str]:
        return sorted({language for entry in self.codes.values() for language in entry.texts})


# A code, or the settings as a Content with no codes.
Part = PublishedCode | Content


def digest_of(*values: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(values, order="deterministic"), digest_size=12).hexdigest()


def etag_of(*values: object) -> str:
    return f'"{digest_of(*values)}"'
