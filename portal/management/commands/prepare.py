import shlex
import sys
from pathlib import Path
from typing import Any, NoReturn

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import BaseCommand
from django.core.management.commands import migrate
from django.db import transaction
from tqdm import tqdm

from errors.base.access.actors import system_actor
from errors.base.access.models import Application
from errors.base.access.people import new_password
from portal.dashboard.first_log import new_first_log_command
from portal.demo.history import fill_demo


class _Migrate(migrate.Command):
    def __init__(self, bar: "tqdm[NoReturn]") -> None:
        super().__init__()
        self._bar = bar

    def migration_progress_callback(self, action: str, *_: Any, **__: Any) -> None:
        self._bar.update(int(action == "apply_success"))


class Command(BaseCommand):
    help = "Migrates. On the first run, also creates the admin account and an ingest key, and prints them."

    def handle(self, **_: Any) -> None:
        with tqdm(desc="Setting up the database", unit=" steps", delay=1, disable=None, leave=False) as bar:
            call_command(_Migrate(bar), verbosity=0, interactive=False, skip_checks=True)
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
