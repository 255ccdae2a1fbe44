from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.base.core.personal_data import scrubbed_columns
from errors.console.groups.models import AffectedUser, EventKind, GroupEvent, IgnoreRule, Triage
from errors.console.groups.retention import forget_users


def count_affected(application: Application, user: Mentions) -> int:
    return _affected(application, user).count()


def erase_affected(application: Application, user: Mentions) -> None:
    forget_users(_affected(application, user))


def count_notes(application: Application, user: Mentions) -> int:
    return len(list(_notes(application, user)))


def erase_notes(application: Application, user: Mentions) -> None:
    for row, changes in _notes(application, user):
        row.update(**changes)


def _affected(application: Application, user: Mentions) -> QuerySet[AffectedUser]:
    return AffectedUser.objects.filter(application=application, user_id=user.user_id)


def _notes(application: Application, user: Mentions) -> Iterator[tuple[QuerySet[Any], dict[str, str]]]:
    """Notes, tracker links and ignore rules that name the user, each with its new values."""
    typed: list[QuerySet[Any]] = [
        GroupEvent.objects.filter(kind=EventKind.NOTE),
        Triage.objects.all(),
        IgnoreRule.objects.all(),
    ]
    for rows in typed:
        columns = scrubbed_columns(rows.model)
        for old in rows.filter(user.may_be_in(*columns), application=application).values("pk", *columns):
            room = {name: rows.model._meta.get_field(name).max_length for name in columns}
            changes = {
                name: user.replace(old[name])[: room[name]] for name in columns if user.found_in(old[name])
            }
            if changes:
                yield rows.filter(pk=old["pk"]), changes
