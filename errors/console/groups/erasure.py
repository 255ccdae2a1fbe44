from django.db.models import QuerySet

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.console.groups.models import AffectedUser, EventKind, GroupEvent
from errors.console.groups.retention import forget_users


def count_affected(application: Application, user: Mentions) -> int:
    return _affected(application, user).count()


def erase_affected(application: Application, user: Mentions) -> None:
    forget_users(_affected(application, user))


def count_notes(application: Application, user: Mentions) -> int:
    return len(_notes(application, user))


def erase_notes(application: Application, user: Mentions) -> None:
    for note in _notes(application, user):
        note.text = user.replace(note.text)
        note.save(update_fields=["text"])


def _affected(application: Application, user: Mentions) -> QuerySet[AffectedUser]:
    return AffectedUser.objects.filter(application=application, user_id=user.user_id)


def _notes(application: Application, user: Mentions) -> list[GroupEvent]:
    notes = GroupEvent.objects.filter(user.may_be_in("text"), application=application, kind=EventKind.NOTE)
    return [note for note in notes if user.found_in(note.text)]
