"""What pages call a code's fields."""

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

LABELS = {
    "description": _("Meaning"),
    "ui_component": _("UI component"),
    "allow_retry": _("Offer a retry button"),
    "title": pgettext_lazy("dialog", "Title"),
    "message": _("Message"),
    "http_status": _("HTTP status"),
    "replay_policy": _("Replay policy"),
    "rolls_back": _("Proves that nothing was applied"),
    "endpoints": _("Endpoints"),
    "exception_classes": _("Exception classes"),
    "metrics": _("Business metrics"),
    "layer": _("Layer"),
    "owner": _("Owner"),
    "runbook": _("Runbook"),
    "deprecated": _("Deprecated"),
    "ui_components": _("UI components"),
    "domains": _("Domain"),
    "layers": _("Layer"),
    "name": _("Name"),
    "team": pgettext_lazy("people", "Team"),
}


def label_of(path: str) -> str:
    """For a diff's `allow_retry`, `texts.ru.title` or `domains.7.team`."""
    match path.split("."):
        case ["texts", language, part]:
            return f"{LABELS[part]}, {language}"
        case [axis, digit, part]:
            return f"{LABELS[axis]} {digit}: {LABELS[part]}"
    return str(LABELS[path])
