import shlex
import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import BaseCommand
from django.db import transaction

from errors.base.access.actors import system_actor
from errors.base.access.models import Application
from errors.base.access.people import new_password
from portal.dashboard.first_log import new_first_log_command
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
        # `scripts/up` leaves its virtual environment off the PATH.
        errata = [str(Path(sys.argv[0]).resolve()), "--data-dir", str(settings.DATA.path)]
        self.stdout.write(
            f"\nUsername: admin\nPassword: {password}\n"
            f"It is shown once. To set a new one:\n{shlex.join([*errata, 'changepassword', 'admin'])}\n\n"
            f"Send a first log:\n{new_first_log_command(actor)}\n"
        )
