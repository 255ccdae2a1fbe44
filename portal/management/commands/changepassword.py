"""Django's command, audited. It is here because only an app listed before `auth` can replace it."""

import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.contrib.auth.models import User
from django.db import transaction

from errors.base.access.actors import COMMAND_LINE
from errors.base.access.people import audit_account


class Command(changepassword.Command):
    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> str | None:
        done = super().handle(*args, **options)
        user = User.objects.get(username=options["username"] or getpass.getuser())
        audit_account(COMMAND_LINE, "person.change_password", user)
        return done
