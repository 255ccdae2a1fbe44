import json
import shlex
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import BaseCommand
from django.db import transaction

from errors.base.access.actors import system_actor
from errors.base.access.keys import create_key
from errors.base.access.models import Application
from errors.base.access.people import new_password
from errors.base.access.roles import Role
from errors.ingest.schema import EXAMPLE_LOG
from portal.demo.history import fill_demo


class Command(BaseCommand):
    help = "Migrates. On the first run, also creates the admin account and an ingest key, and prints them."

    def handle(self, **_: Any) -> None:
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        if settings.DATA.demo_marker.exists():
            fill_demo()
        if not User.objects.exists():
            self.welcome()

    @transaction.atomic
    def welcome(self) -> None:
        password = new_password()
        User.objects.create_superuser("admin", password=password)
        actor = system_actor(Application.objects.get(slug=Application.DEFAULT))
        _, key = create_key(actor, role=Role.INGEST, name="First key")
        curl = [
            *("curl", f"{settings.PUBLIC_URL}/api/v1/error-logs"),
            *("-H", f"Authorization: Bearer {key}", "-d", json.dumps(EXAMPLE_LOG)),
        ]
        self.stdout.write(
            f"\nUsername: admin\nPassword: {password}\n"
            "It is shown once. `errata changepassword admin` sets a new one.\n\n"
            f"Send a first log:\n{shlex.join(curl)}\n"
        )
