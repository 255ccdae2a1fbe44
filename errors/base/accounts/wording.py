"""Audit rows in the reader's language. They are stored in English, and the API gives them as stored."""

import re

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext_lazy, pgettext

from errors.base.access.actors import COMMAND_LINE, SYSTEM
from errors.base.access.models import AuditEntry

# Other actions' subjects are names that people chose, such as a saved view's, and are never translated.
NUMBERED_ACTIONS = r"^(job|operation|group|log|user|quarantine|set_aside)\."
_NUMBERED = {
    "job {}": gettext_lazy("job %(id)s"),
    "operation {}": gettext_lazy("operation %(id)s"),
    "group {}": gettext_lazy("group %(id)s"),
    "log {}": gettext_lazy("log %(id)s"),
    "erasure {}": gettext_lazy("erasure %(id)s"),
    "{} operations": ngettext_lazy("%(id)s operation", "%(id)s operations", "id"),
    "{} records": ngettext_lazy("%(id)s record", "%(id)s records", "id"),
    "{} logs": ngettext_lazy("%(id)s log", "%(id)s logs", "id"),
}
_DIRECTIONS = {"above": gettext_lazy("above"), "below": gettext_lazy("below")}
# Why the portal paused a job.
_PAUSES = {
    "trial": gettext_lazy("Most of the trial was not delivered."),
    "failing": gettext_lazy("The target keeps failing."),
    "rejecting": gettext_lazy("The target rejects one request after another."),
    "unauthorized": gettext_lazy("The target refuses the portal's credentials."),
    "moved": gettext_lazy("The target's address or headers have changed."),
    "approval": gettext_lazy("The target now asks for a second person's approval."),
}


def numbered_subjects(text: str) -> dict[str, str]:
    """Each subject that could hold the number in `text`: as stored, and as shown."""
    number = re.search(r"[0-9]{1,19}", text)
    if number is None:
        return {}
    return {stored.format(number[0]): shown % {"id": int(number[0])} for stored, shown in _NUMBERED.items()}


def subject_of(entry: AuditEntry) -> str:
    if re.match(NUMBERED_ACTIONS, entry.action):
        return numbered_subjects(entry.subject).get(entry.subject, entry.subject)
    if entry.action.startswith("alert_threshold."):
        return re.sub(r"(?<= )(above|below)(?= )", lambda word: str(_DIRECTIONS[word[0]]), entry.subject)
    return entry.subject


def actor_of(name: str) -> str:
    # A username has no space.
    if name.startswith("key "):
        return _("key %(name)s") % {"name": name.removeprefix("key ")}
    names = {SYSTEM: pgettext("actor", "system"), COMMAND_LINE: pgettext("actor", "command line")}
    return names.get(name, name)


def reason_of(entry: AuditEntry) -> str:
    return str(_PAUSES.get(entry.reason, entry.reason)) if entry.action == "job.pause" else entry.reason
