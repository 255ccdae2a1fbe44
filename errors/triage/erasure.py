import re

from errors.access.models import Application
from errors.masking import MASK
from errors.triage.affected import forget_users
from errors.triage.models import AffectedUser, EventKind, GroupEvent


def erase_user(application: Application, user_id: str) -> None:
    forget_users(AffectedUser.objects.filter(application=application, user_id=user_id))
    mention = re.compile(rf"(?<!\w){re.escape(user_id)}(?!\w)")
    for note in GroupEvent.objects.filter(
        application=application, kind=EventKind.NOTE, text__contains=user_id
    ):
        note.text = mention.sub(MASK, note.text)
        note.save(update_fields=["text"])
