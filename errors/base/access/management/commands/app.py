from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from errors.base.access.actors import command_line_actor
from errors.base.access.applications import create_application
from errors.base.access.models import Application


class Command(BaseCommand):
    help = "Creates and lists applications."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create")
        create.add_argument("slug")
        create.add_argument("--name")
        actions.add_parser("list")

    def handle(self, *, action: str, **options: Any) -> None:
        if action == "create":
            slug = options["slug"]
            try:
                create_application(
                    command_line_actor(Application.DEFAULT), slug=slug, name=options["name"] or slug
                )
            except ValidationError as error:
                raise CommandError(" ".join(error.messages)) from error
        for application in Application.objects.all():
            self.stdout.write(f"{application.slug}\t{application.name}")
