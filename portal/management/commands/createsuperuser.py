"""Django's command, audited. It is here because only an app listed before `auth` can replace it."""

from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.contrib.auth.models import User
from django.db import transaction

from errors.base.access.actors import COMMAND_LINE
from errors.base.access.people import audit_account, find_account


class Command(createsuperuser.Command):
    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> None:
        super().handle(*args, **options)
        created = User.objects.filter(is_superuser=True).latest("pk")
        audit_account(COMMAND_LINE, "person.create_superuser", created)

    def _validate_username(self, username: str, *arguments: Any) -> str | None:
        if username and (taken := find_account(username)):
            return f"Error: The username {taken.username} is already taken."
        return super()._validate_username(username, *arguments)  # type: ignore[misc, no-any-return]
