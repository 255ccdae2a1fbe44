"""Tells whether two actors are one person."""

from errors.base.access.actors import COMMAND_LINE
from errors.base.access.models import Application, AuditEntry

_KEY = "key "


def person_behind(application: Application, name: str) -> str:
    """A key stands for whoever made it, as the audit log has it. One from the command line, for itself."""
    made = AuditEntry.objects.filter(application=application, action="key.create").order_by("-id")
    while name.startswith(_KEY):
        creation = made.filter(subject=application.masker().mask_text(name.removeprefix(_KEY))).first()
        if creation is None or creation.actor in (COMMAND_LINE, "system"):
            break
        name, made = creation.actor, made.filter(id__lt=creation.pk)
    return name


def is_same_person(application: Application, one: str, other: str) -> bool:
    return one == other or person_behind(application, one) == person_behind(application, other)
